/* Scenarios for --start-at, --only-in and regions, named by the first argument. */
#include "scope_work.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tally.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGES 16384
#define THREADS 4
#define KEPT __attribute__((noinline, used))
/* Keeps the call before it from becoming a jump. */
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static volatile char *pages;
static unsigned next_page;
static jmp_buf landing;
static char **arguments;

static inline __attribute__((always_inline)) void touch(unsigned count)
{
	unsigned first = __atomic_fetch_add(&next_page, count, __ATOMIC_RELAXED);

	do_units(pages + (size_t)first * PAGE, count);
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

KEPT void nothing(void)
{
	AFTER_CALL();
}

static void idle(void)
{
	for (int i = 0; i < 1000; i++)
		nothing();
}

static void region_fork(void)
{
	TALLY_REGION_BEGIN("parent");
	if (fork() == 0) {
		TALLY_REGION_BEGIN("child");
		touch(1000);
		TALLY_REGION_END("child");
	} else {
		wait(NULL);
		touch(100);
	}
	TALLY_REGION_END("parent");
}

/* Each further argument is "+NAME", "-NAME" or an amount of work. */
static void script(void)
{
	for (char **word = arguments + 2; *word; word++) {
		unsigned amount = 0;

		for (const char *digit = *word; *digit >= '0' && *digit <= '9'; digit++)
			amount = 10 * amount + (unsigned)(*digit - '0');
		if (**word == '+')
			TALLY_REGION_BEGIN(*word + 1);
		else if (**word == '-')
			TALLY_REGION_END(*word + 1);
		touch(amount);
	}
}

static void no_name(void)
{
	TALLY_REGION_BEGIN(NULL);
	touch(3);
	TALLY_REGION_END(NULL);
}

static void on_user_signal(int signal)
{
	(void)signal;
	work(20);
}

KEPT void interrupted(void)
{
	touch(5);
	raise(SIGUSR1);
	touch(5);
}

static void signals(void)
{
	signal(SIGUSR1, on_user_signal);
	raise(SIGUSR1);
	interrupted();
}

KEPT void relay(void)
{
	touch(3);
	callee(4); /* a jump */
}

static void tail_call(void)
{
	relay();
	touch(100);
}

/* These two run the scenario that the next argument names, in a new program. */
static void spawn(void)
{
	pid_t child;

	work(1);
	posix_spawn(&child, arguments[0], NULL, NULL, arguments + 1, environ);
	wait(NULL);
	work(1);
}

static void *execute(void *unused)
{
	work(2);
	execv(arguments[0], arguments + 1);
	return unused;
}

static void thread_exec(void)
{
	pthread_t id;

	pthread_create(&id, NULL, execute, NULL);
	pause();
}

static void *after_leader(void *leader)
{
	pthread_join(*(pthread_t *)leader, NULL);
	calls();
	return NULL;
}

static void leader_exit(void)
{
	static pthread_t leader, id;

	leader = pthread_self();
	pthread_create(&id, NULL, after_leader, &leader);
	pthread_exit(NULL);
}

KEPT void crash(void)
{
	TALLY_REGION_BEGIN("fatal");
	touch(30);
	__builtin_trap();
}

KEPT static void plunge(unsigned depth)
{
	if (depth)
		plunge(depth - 1);
	else
		work(1);
	AFTER_CALL();
}

/* The next argument is the number of nested calls. */
static void deep(void)
{
	plunge((unsigned)strtoul(arguments[2], NULL, 10));
	touch(100);
}

static ucontext_t outer, inner;

KEPT void yielder(void)
{
	touch(5);
	swapcontext(&inner, &outer);
	touch(50);
}

static void coroutine(void)
{
	static char stack[16 * PAGE];

	getcontext(&inner);
	inner.uc_stack =
		(stack_t){ .ss_sp = memset(stack, 0, sizeof(stack)), .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, yielder, 0);
	swapcontext(&outer, &inner);
	swapcontext(&outer, &inner);
}

static void fork_for_ever(void)
{
	signal(SIGCHLD, SIG_IGN);
	while (fork())
		;
	TALLY_REGION_BEGIN("orphan");
	TALLY_REGION_END("orphan");
	_exit(0);
}

/* The pipe ends only once every orphan has run to its exit. */
static void killed_parents(void)
{
	int ends[2];

	if (pipe(ends))
		exit(1);
	for (int round = 0; round < 40; round++) {
		pid_t parent = fork();

		if (!parent)
			fork_for_ever();
		usleep(1000 + 50 * round);
		kill(parent, SIGKILL);
		waitpid(parent, NULL, 0);
	}
	close(ends[1]);
	if (read(ends[0], &(char){ 0 }, 1))
		exit(1);
}

static void many_names(void)
{
	char name[16];

	for (int i = 0; i < 4100; i++) {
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
	{ "calls", calls },
	{ "recursion", recursion },
	{ "mutual", mutual },
	{ "threads", threads },
	{ "forks", forks },
	{ "quit", quit },
	{ "escape", escape },
	{ "escape-elsewhere", escape_elsewhere },
	{ "nested", nested },
	{ "many-names", many_names },
	{ "own-trap", own_trap },
	{ "serve", serve },
	{ "daemonize", daemonize },
	{ "region-fork", region_fork },
	{ "script", script },
	{ "no-name", no_name },
	{ "signals", signals },
	{ "tail-call", tail_call },
	{ "spawn", spawn },
	{ "thread-exec", thread_exec },
	{ "leader-exit", leader_exit },
	{ "crash", crash },
	{ "idle", idle },
	{ "deep", deep },
	{ "coroutine", coroutine },
	{ "killed-parents", killed_parents },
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
	arguments = argv;
	pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((char *)pages, (size_t)PAGES * PAGE, MADV_NOHUGEPAGE);
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].run();
	return 0;
}
