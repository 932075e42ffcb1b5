/* Threads and processes that change code, or are killed, while guards are being lifted. */
#include "guards.h"

#include <time.h>

static volatile bool is_watching;

static void clear_trap_flag(int signal, siginfo_t *info, void *context)
{
	SAVED(context, EFL) &= ~0x100;
}

/* 'w' or '-', as the kernel has it for the lowest mapping. */
static char may_write(int maps)
{
	char line[sizeof("00010000-00110000 rw") - 1] = { 0 };

	CHECK(raw_call(SYS_pread64, maps, (long)line, sizeof(line)) == sizeof(line));
	return line[sizeof(line) - 1];
}

static __attribute__((noipa)) int write_and_call(int maps, char when, char *where)
{
	while (may_write(maps) != when)
		;
	*where = 9;
	return call();
}

/* The first time leaves nothing to be translated at the second. */
static int change_code_once_it_is_writable(void *unused)
{
	int maps = open("/proc/self/maps", O_RDONLY);

	CHECK(write_and_call(maps, may_write(maps), &(char){ 0 }) == 1);
	is_watching = true;
	CHECK(write_and_call(maps, 'w', code + 1) == 9);
	return 0;
}

/* The other areas keep the engine busy with their guards, once it has removed the first. */
REFUSED(thread_changes_its_code_while_another_is_let_go, "trap flag")
{
	for (int i = 500; i >= 0; i--) {
		area = map(i ? map(NULL, 2 * LARGE, PROT_NONE) : (void *)0x10000, LARGE, RWX);
		code = memcpy(area, FUNCTION(1), SIZE);
		CHECK(call() == 1);
	}
	handle(SIGTRAP, clear_trap_flag, 0);
	start(&thread, change_code_once_it_is_writable, NULL);
	while (!is_watching)
		;
	usleep(10000);
	__asm__ volatile("pushf; orq $0x100, (%%rsp); popf; nop; nop" ::: "memory");
	join(&thread);
}

#define AREAS 24

static char *areas[AREAS];

static void write_to(char *page)
{
	page[PAGE / 2] = 1;
}

static void let_kernel_write_to(char *page)
{
	CHECK(getcwd(page + PAGE / 2, PAGE / 2));
}

static void protect(char *page)
{
	CHECK(!mprotect(page, LARGE, RWX));
}

static void ignore_faults(char *page)
{
	signal(SIGSEGV, SIG_IGN);
}

static __attribute__((noipa)) void visit_until_killed(void (*visit)(char *), long delay_ns)
{
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	CHECK(!timer_create(CLOCK_MONOTONIC, &death, &timer));
	CHECK(!timer_settime(timer, 0, &(struct itimerspec){ .it_value = { 0, delay_ns } }, NULL));
	for (int i = 0; i < AREAS; i++)
		visit(areas[i]);
	for (;;)
		pause();
}

/* The victim spends most of its life in the engine's hands, to have the guards lifted. */
static void outlive_victim(void (*visit)(char *), unsigned round)
{
	for (int i = 0; i < AREAS; i++) {
		areas[i] = map(map(NULL, 2 * LARGE, PROT_NONE), LARGE, RWX);
		code = memcpy(areas[i], FUNCTION(1), SIZE);
		CHECK(call() == 1);
	}
	pid_t victim = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

	if (!victim)
		visit_until_killed(visit, 300000 + 17000 * round); /* NOLINT(*.Vfork) */
	CHECK(status_of(victim) == 128 + SIGKILL && !socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	for (int i = 0; i < AREAS; i++) {
		code = areas[i];
		if (round % 2)
			change_code();
		CHECK(write(pair[1], FUNCTION(2), SIZE) == SIZE);
		CHECK(read(pair[0], code, SIZE) == SIZE && call() == 2);
	}
}

UNSTEPPED(child_that_shares_memory_is_killed_as_guards_are_lifted)
{
	void (*const visits[])(char *) = { write_to, let_kernel_write_to, protect, ignore_faults };

	for (unsigned i = 0; i < 4 * 20; i++) {
		pid_t child = fork();

		if (!child) {
			outlive_victim(visits[i % 4], i / 4);
			_exit(0);
		}
		CHECK(!status_of(child));
	}
}
