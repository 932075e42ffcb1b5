/*
 * A program of many cases: `PROGRAM CASE ROUNDS` runs one, which checks what it sees and exits 0.
 * The macro that declares a case tells tests/exact/cases.py how to judge its count.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define CASE(name)                                                                                 \
	static void name(void);                                                                    \
	static const struct row name##_row                                                         \
		__attribute__((used, section("rows"))) = { #name, name };                          \
	static void name(void)

/* It always runs the same instructions, so the stepper gives its count. */
#define STEPPED(name) CASE(name)
/* The same, and each round costs the same:
 * the stepper's counts for 1 and 2 give that for `many`. */
#define SCALED(name, many) CASE(name)
/* Its count depends on timing, or stepping would change what it does. */
#define UNSTEPPED(name) CASE(name)
/* It gets no count, but a cause whose detail has these words. */
#define REFUSED(name, words) CASE(name)

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define EACH_ROUND(round) for (unsigned round = 0; round < rounds; round++)
#define OPAQUE __attribute__((noinline))
#ifndef PAGE
#define PAGE 4096
#endif
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define RWX (RW | PROT_EXEC)
#ifdef __aarch64__
#define SAVED(context, name) (((ucontext_t *)(context))->uc_mcontext.SAVED_##name)
#define SAVED_RIP pc
#else
#define SAVED(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])
#endif

struct row {
	const char *name;
	void (*run)(void);
};

extern const struct row __start_rows[], __stop_rows[];
static unsigned rounds __attribute__((unused));
static char **arguments;

static inline _Noreturn void fail(int line, const char *condition)
{
	dprintf(STDERR_FILENO, "line %d: %s is false (errno %d)\n", line, condition, errno);
	_exit(1);
}

/* Unlike syscall(), it runs the same instructions whatever the result. */
static inline long raw_call(long number, long first, long second, long third)
{
#ifdef __aarch64__
	__asm__ volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; mov x3, 0; mov x4, 0;"
			 "svc 0; mov %0, x0"
			 : "+r"(number)
			 : "r"(first), "r"(second), "r"(third)
			 : "x0", "x1", "x2", "x3", "x4", "x8", "memory");
#else
	__asm__ volatile("xor %%r10d, %%r10d; syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r10", "r11", "memory", "cc");
#endif
	return number;
}

static inline void spin(uint64_t times)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(times) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(times) : : "cc");
#endif
}

static inline void *map(void *address, size_t size, int prot)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
	void *start = mmap(address, size, prot, flags, -1, 0);

	CHECK(start != MAP_FAILED);
	return start;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags };

	CHECK(!sigaction(signal, &action, NULL));
}

static inline void mask(int how, int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	CHECK(!sigprocmask(how, &set, NULL));
}

static inline void set_alarm(long first_us, long interval_us)
{
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, interval_us }, { 0, first_us } },
			 NULL));
}

static inline pid_t in_child(void (*body)(void))
{
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child) {
		body();
		_exit(0);
	}
	return child;
}

/* As a shell gives it. */
static inline int status_of(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, __WALL) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* A thread that, unlike a pthread, costs the same to start and join whoever runs first. */
struct thread {
	pid_t tid, running;
	_Alignas(16) char stack[32 * 1024];
};

static inline void start(struct thread *thread, int (*body)(void *), void *argument)
{
	int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
		    CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;

	thread->running = 1;
	thread->tid = clone(body, thread->stack + sizeof(thread->stack), flags, argument, NULL,
			    NULL, &thread->running);
	CHECK(thread->tid > 0);
}

static inline void join(struct thread *thread)
{
	raw_call(SYS_futex, (long)&thread->running, FUTEX_WAIT, 1);
	CHECK(!thread->running);
}

/* A semaphore with the same property. */
struct gate {
	int ends[2];
};

static inline struct gate gate_create(void)
{
	struct gate gate;

	CHECK(!pipe(gate.ends));
	return gate;
}

static inline void gate_open(const struct gate *gate)
{
	CHECK(raw_call(SYS_write, gate->ends[1], (long)"", 1) == 1);
}

static inline void gate_pass(const struct gate *gate)
{
	char byte;

	CHECK(raw_call(SYS_read, gate->ends[0], (long)&byte, 1) == 1);
}

/* The first mapping whose line in /proc/self/maps has both texts. */
static inline bool find_mapping(const char *permissions, const char *name, char **low, char **high)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	bool found = false;

	CHECK(maps);
	while (!found && fgets(line, sizeof(line), maps))
		found = strstr(line, permissions) && strstr(line, name) &&
			sscanf(line, "%p-%p", (void **)low, (void **)high) == 2;
	fclose(maps);
	return found;
}

#ifndef OWN_MAIN
int main(int argc, char **argv)
{
	CHECK(argc == 3);
	arguments = argv;
	for (const char *digit = argv[2]; *digit; digit++)
		rounds = 10 * rounds + (*digit - '0');
	for (const struct row *row = __start_rows; row < __stop_rows; row++) {
		if (!strcmp(row->name, argv[1])) {
			row->run();
			_exit(0);
		}
	}
	fail(__LINE__, "the case's name");
}
#endif
