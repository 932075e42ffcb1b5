/* call_graph CASE [ROUNDS]: reaches `leaf` by every way that a call graph has to follow. */
#include "stack_routines.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define STACK_SIZE 65536

static long rounds = 10;
static sigjmp_buf landing;
static ucontext_t home, away;

FUNCTION static long fib(long n)
{
	long sum = n < 2 ? n : fib(n - 1) + fib(n - 2);

	KEEP_FRAME();
	return sum;
}

static void odd(long depth);

FUNCTION static void even(long depth)
{
	if (depth)
		odd(depth - 1);
	leaf(10);
	KEEP_FRAME();
}

FUNCTION static void odd(long depth)
{
	even(depth - 1);
	KEEP_FRAME();
}

FUNCTION static void last(void)
{
	leaf(100);
}

FUNCTION static void middle(void)
{
	last();
}

FUNCTION static void recursion(void)
{
	fib(rounds);
	even(2 * rounds);
	for (long i = 0; i < rounds; i++)
		middle();
}

FUNCTION static void thrower(int depth)
{
	if (depth)
		thrower(depth - 1);
	else if (rounds)
		siglongjmp(landing, 1);
	KEEP_FRAME();
}

FUNCTION static void jumps(void)
{
	for (volatile long i = 0; i < rounds; i++) {
		if (!sigsetjmp(landing, 0))
			thrower(3);
		leaf(100);
	}
}

FUNCTION static void escaping_handler(int number)
{
	leaf(number);
	thrower(1);
	KEEP_FRAME();
}

FUNCTION static void signalled(void)
{
	raise(SIGUSR1);
	KEEP_FRAME();
}

FUNCTION static void escapes(void)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = escaping_handler, .sa_flags = SA_ONSTACK },
		  NULL);
	for (volatile long i = 0; i < rounds; i++) {
		if (!sigsetjmp(landing, 1))
			signalled();
		leaf(100);
	}
}

FUNCTION static void yielder(void)
{
	leaf(100);
	swapcontext(&away, &home);
	leaf(100);
	KEEP_FRAME();
}

FUNCTION static void generator(void)
{
	for (;;)
		yielder();
}

FUNCTION static void resumer(void)
{
	swapcontext(&home, &away);
	leaf(1000);
	KEEP_FRAME();
}

FUNCTION static void run_coroutine(void *stack)
{
	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	makecontext(&away, generator, 0);
	for (long i = 0; i < rounds; i++)
		resumer();
}

FUNCTION static void coroutine(void)
{
	static char stack[STACK_SIZE];

	run_coroutine(stack);
}

FUNCTION static void nested_stack(void)
{
	char stack[STACK_SIZE];

	run_coroutine(stack);
}

FUNCTION static void *worker(void *unused)
{
	for (long i = 0; i < rounds; i++)
		middle();
	return unused;
}

FUNCTION static void tasks(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	if (fork())
		wait(NULL);
	worker(NULL);
	KEEP_FRAME();
}

FUNCTION static void tick(int number)
{
	(void)number;
}

/* The signals fall in every part of the hooks. */
FUNCTION static void storm(void)
{
	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (long i = 0; i < rounds; i++) {
		fib(10);
		middle();
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { { "recursion", recursion },
		      { "jumps", jumps },
		      { "escapes", escapes },
		      { "coroutine", coroutine },
		      { "nested_stack", nested_stack },
		      { "tasks", tasks },
		      { "storm", storm } };

	if (argc > 2)
		rounds = strtol(argv[2], NULL, 10);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name))
			cases[i].run();
	return 0;
}
