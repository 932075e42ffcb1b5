/* A client of Cachegrind and Callgrind. The first argument names what it does. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define KEPT __attribute__((noinline))
#define CACHEGRIND_START 0x43470000
#define CACHEGRIND_STOP 0x43470001
#define LINES 256

static volatile char small[LINES * 64] __attribute__((aligned(64)));
static volatile char large[1 << 20] __attribute__((aligned(64)));

KEPT static int work(int laps)
{
	volatile int sum = 0;

	for (int i = 0; i < laps; i++)
		sum += i;
	return sum;
}

KEPT static int bench_inner(void)
{
	return work(1000) + 1;
}

KEPT static int bench_outer(int depth)
{
	return (depth ? bench_outer(depth - 1) : bench_inner()) + work(10);
}

KEPT static void walk(const volatile char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 64)
		(void)bytes[i];
}

static void *in_thread(void *unused)
{
	work(200);
	return unused;
}

static void calls(void)
{
	for (int i = 0; i < 5; i++)
		bench_outer(2);
	walk(large, sizeof(large));
	walk(large, sizeof(large));
}

static void dumps(void)
{
	work(1);
	CALLGRIND_ZERO_STATS;
	work(10);
	CALLGRIND_DUMP_STATS_AT("first part");
	work(20);
	CALLGRIND_DUMP_STATS;
	CALLGRIND_TOGGLE_COLLECT;
	work(40);
	CALLGRIND_TOGGLE_COLLECT;
	work(80);
}

static void instruments(void)
{
	work(1);
	walk(small, sizeof(small));
	CALLGRIND_START_INSTRUMENTATION;
	VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_START, 0, 0, 0, 0, 0);
	work(10);
	walk(small, sizeof(small));
	VALGRIND_DO_CLIENT_REQUEST_STMT(CACHEGRIND_STOP, 0, 0, 0, 0, 0);
	CALLGRIND_STOP_INSTRUMENTATION;
	work(100);
}

static void threads(void)
{
	pthread_t thread;

	work(10);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}

static void forks(void)
{
	if (!fork())
		_exit(work(30) < 0);
	wait(NULL);
	work(10);
}

KEPT static void leap(jmp_buf back)
{
	work(10);
	longjmp(back, 1);
}

static void leaps(void)
{
	jmp_buf back;

	for (volatile int i = 0; i < 5; i++)
		if (!setjmp(back))
			leap(back);
}

static void asks(void)
{
	printf("%u\n", RUNNING_ON_VALGRIND);
}

static void prints(void)
{
	VALGRIND_PRINTF("hello\n");
}

static void dies(void)
{
	work(10);
	raise(SIGUSR1);
}

static void exits(void)
{
	exit(work(10) < 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "calls", calls },     { "dumps", dumps }, { "instruments", instruments },
		      { "threads", threads }, { "forks", forks }, { "asks", asks },
		      { "prints", prints },   { "dies", dies },	  { "leaps", leaps },
		      { "exits", exits } };

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
