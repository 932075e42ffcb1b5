/*
 * Work of a known size for --start-at, --only-in and regions: touch(N) takes exactly N page faults.
 * The first argument names a scenario.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tally.h>
#include <unistd.h>

#define PAGE 4096
#define PAGES 16384
#define THREADS 4
#define KEPT __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static volatile char *pages;
static unsigned next_page;
static jmp_buf landing;

static inline __attribute__((always_inline)) void touch(unsigned count)
{
	unsigned first = __atomic_fetch_add(&next_page, count, __ATOMIC_RELAXED);

	for (unsigned i = 0; i < count; i++)
		pages[(size_t)(first + i) % PAGES * PAGE] = 1;
}

KEPT static void callee(unsigned count)
{
	touch(count);
}

KEPT void work(unsigned count)
{
	touch(count);
	callee(count);
	AFTER_CALL();
}

KEPT void descend(unsigned depth)
{
	touch(1);
	if (depth > 1)
		descend(depth - 1);
	AFTER_CALL();
}

KEPT static void ping(unsigned depth);

KEPT void pong(unsigned depth)
{
	touch(1);
	if (depth > 1)
		ping(depth - 1);
	AFTER_CALL();
}

KEPT static void ping(unsigned depth)
{
	pong(depth);
	touch(10);
}

KEPT void leap(int away)
{
	touch(5);
	if (away)
		longjmp(landing, 1);
}

KEPT void quit(void)
{
	touch(30);
	_exit(7);
}

KEPT void split(void)
{
	if (fork() == 0)
		touch(1000);
	else
		wait(NULL);
}

KEPT void never(void)
{
	touch(1);
}

static void calls(void)
{
	for (int i = 0; i < 3; i++) {
		touch(100);
		work(10);
	}
	touch(100);
}

static void recursion(void)
{
	descend(20);
	touch(100);
}

static void mutual(void)
{
	ping(3);
}

static void *thread_main(void *unused)
{
	for (int i = 0; i < 25; i++) {
		TALLY_REGION_BEGIN("thread");
		work(1);
		touch(3);
		TALLY_REGION_END("thread");
		touch(7);
	}
	return unused;
}

static void threads(void)
{
	pthread_t ids[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&ids[i], NULL, thread_main, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

static void forks(void)
{
	split();
	touch(2000);
}

static void escape(void)
{
	if (!setjmp(landing))
		leap(1);
	touch(100);
}

static void escape_elsewhere(void)
{
	if (!setjmp(landing))
		longjmp(landing, 1);
	calls();
	recursion();
}

static void nested(void)
{
	TALLY_REGION_BEGIN("outer");
	touch(10);
	for (int i = 0; i < 3; i++) {
		TALLY_REGION_BEGIN("inner");
		TALLY_REGION_BEGIN("inner");
		touch(20);
		TALLY_REGION_END("inner");
		TALLY_REGION_END("inner");
	}
	TALLY_REGION_END("outer");
	touch(100);
}

static void unbalanced(void)
{
	TALLY_REGION_END("never begun");
	TALLY_REGION_BEGIN("whole");
	TALLY_REGION_END("whole");
	TALLY_REGION_BEGIN("never ended");
}

static void many_names(void)
{
	char name[16];

	for (int i = 0; i < 5000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		TALLY_REGION_BEGIN(name);
		TALLY_REGION_END(name);
	}
}

static void on_trap(int signal)
{
	_exit(signal);
}

static void own_trap(void)
{
	signal(SIGTRAP, on_trap);
	calls();
	raise(SIGTRAP);
}

/* Works and answers once for each byte of input. */
static void serve(void)
{
	for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
		TALLY_REGION_BEGIN("request");
		work(10);
		TALLY_REGION_END("request");
		touch(100);
		if (write(STDOUT_FILENO, &byte, 1) != 1)
			return;
	}
}

static void daemonize(void)
{
	work(10);
	if (fork() == 0)
		serve();
}

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "calls", calls },	      { "recursion", recursion },
	{ "mutual", mutual },	      { "threads", threads },
	{ "forks", forks },	      { "quit", quit },
	{ "escape", escape },	      { "escape-elsewhere", escape_elsewhere },
	{ "nested", nested },	      { "unbalanced", unbalanced },
	{ "many-names", many_names }, { "own-trap", own_trap },
	{ "serve", serve },	      { "daemonize", daemonize },
};

/* Takes the faults of the code and the stack beforehand, which leaves only those of touch(). */
KEPT static void warm_up(void)
{
	extern const volatile char __executable_start[], etext[];
	volatile char stack[16 * PAGE];

	for (size_t i = 0; i < sizeof(stack); i += PAGE)
		stack[i] = 0;
	for (const volatile char *code = __executable_start; code < etext; code += PAGE)
		stack[0] = *code;
	touch(0);
}

int main(int argc, char **argv)
{
	warm_up();
	pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((char *)pages, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	return 0;
}
