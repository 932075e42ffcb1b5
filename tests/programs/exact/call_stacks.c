/*
 * call_stacks CASE [ROUNDS]: makes calls on other stacks, above and below its own, by each way of
 * loading the stack pointer. With ROUNDS, a timer sends signals all the while. A CASE that is not
 * listed has a stack moved.
 */
#define _GNU_SOURCE
#include "moving_returns.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#define STACK_SIZE (256L << 10)
#define LODGING_SIZE (32L << 10)
#define GUARD_SIZE (64L << 10)

enum {
	LOWEST,
	BELOW,
	OWN,
	ABOVE,
	HIGHEST,
	ASIDE,
	STACKS
};

static char *memory;
static long rounds = 3;
static void (*action)(void), (*afterwards)(void);
static borrower *borrow;
static switcher *switch_to;
static void *stacks[2], *coroutine, *handler;
static jmp_buf landing;
static ucontext_t here, there;

static char *bottom_of(int stack)
{
	return memory + stack * (GUARD_SIZE + STACK_SIZE) + GUARD_SIZE;
}

FUNCTION static void inner(void)
{
	leaf(100);
	action();
	leaf(100);
	KEEP_FRAME();
}

FUNCTION static void outer(void)
{
	leaf(10);
	if (!_setjmp(landing))
		borrow(inner, stacks);
	afterwards();
	leaf(10);
	KEEP_FRAME();
}

FUNCTION static void returns(void)
{
}

FUNCTION static void throws(void)
{
	_longjmp(landing, 1);
}

FUNCTION static void throws_from_afar(void)
{
	volatile char room[1000];

	room[0] = 1;
	leaf(room[0]);
	throw_to(&handler);
	KEEP_FRAME();
}

FUNCTION static void catches(void)
{
	try_call(throws_from_afar, &handler);
	KEEP_FRAME();
}

FUNCTION static void innermost(void)
{
	leaf(1);
	KEEP_FRAME();
}

FUNCTION static void nests(void)
{
	borrow(innermost, (void *[2]){ bottom_of(LOWEST) + STACK_SIZE });
	memory_frame(innermost, (void *[2]){ bottom_of(HIGHEST) + STACK_SIZE });
	KEEP_FRAME();
}

FUNCTION static void bystander(void)
{
	for (;;) {
		leaf(10000);
		swapcontext(&there, &here);
	}
}

FUNCTION static void swaps(void)
{
	swapcontext(&here, &there);
	KEEP_FRAME();
}

/* The call is a coroutine's start. It gives way to `outer`, which lets it end. */
FUNCTION static void yields(void)
{
	switch_to(&coroutine, &stacks[1]);
	leaf(1);
	switch_to(&coroutine, &stacks[1]);
	abort();
}

FUNCTION static void resumes(void)
{
	leaf(10000);
	switch_to(&stacks[1], &coroutine);
	KEEP_FRAME();
}

/* They move the stack pointer as far as another stack lies. */
FUNCTION static void arrays(void)
{
	for (volatile long size = 16; size < STACK_SIZE; size *= 8) {
#pragma GCC diagnostic ignored "-Wvla"
		volatile char array[size];

		array[0] = 1;
		leaf(array[0]);
	}
}

FUNCTION static void passes(void)
{
	by_register(2);
	by_number(2);
	at_return(2);
	rebuilt();
	catcher();
	leaf(1);
	KEEP_FRAME();
}

FUNCTION static void rewinder(void)
{
	volatile char room[1000];

	room[0] = 1;
	leaf(room[0]);
	setcontext(&here);
	abort();
}

/* It returns to `here`, with the registers that a call keeps. */
FUNCTION static void redirect(int number, siginfo_t *info, void *context)
{
	mcontext_t *to = &((ucontext_t *)context)->uc_mcontext;

	(void)number, (void)info;
#ifdef __x86_64__
	memcpy(to->gregs, here.uc_mcontext.gregs, (REG_RIP + 1) * sizeof(*to->gregs));
#else
	memcpy(&to->regs[19], &here.uc_mcontext.regs[19], 12 * sizeof(*to->regs));
	to->sp = here.uc_mcontext.sp;
	to->pc = here.uc_mcontext.pc;
#endif
}

FUNCTION static void trapper(void)
{
	raise(SIGUSR1);
	abort();
}

/* As libunwind throws, on this stack and from another; and by a signal's context. */
FUNCTION static void rewinds(void)
{
	volatile int times = 0;

	getcontext(&here);
	leaf(10);
	if (++times == 1)
		rewinder();
	else if (times == 2)
		borrow(rewinder, (void *[2]){ bottom_of(LOWEST) + STACK_SIZE });
	else if (times == 3)
		trapper();
	KEEP_FRAME();
}

FUNCTION static void lodger(void)
{
	leaf(10000);
	KEEP_FRAME();
}

FUNCTION static void lets(void *stack)
{
	ucontext_t lodging;

	getcontext(&lodging);
	lodging.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = LODGING_SIZE };
	lodging.uc_link = &here;
	makecontext(&lodging, lodger, 0);
	swapcontext(&here, &lodging);
	leaf(1);
	KEEP_FRAME();
}

/* A coroutine begins further up this stack, where a throw could lead. */
FUNCTION static void lodges(void)
{
	char stack[LODGING_SIZE];

	lets(stack);
	KEEP_FRAME();
}

/* It moves the stack of its caller, which has no pointers into it, as OCaml does to grow one. */
FUNCTION static void move_caller(void)
{
	char *top = bottom_of(BELOW) + STACK_SIZE, *sp = stacks[1];

	stacks[1] = memcpy(sp + (bottom_of(ABOVE) - bottom_of(BELOW)), sp, (size_t)(top - sp));
}

FUNCTION static void mover(void)
{
	stacks[0] = bottom_of(HIGHEST) + STACK_SIZE;
	register_memory(move_caller, stacks);
	KEEP_FRAME();
}

FUNCTION static void before_move(void)
{
	mover();
	leaf(1);
	KEEP_FRAME();
}

FUNCTION static void *drive(void *unused)
{
	static borrower *const borrowers[] = { memory_memory,	memory_register,   memory_frame,
					       register_memory, register_register, register_frame };

	if (!action)
		memory_memory(before_move, (void *[2]){ bottom_of(BELOW) + STACK_SIZE });
	for (long round = 0; action && round < 24 * rounds; round++) {
		borrow = borrowers[round / 4 % 6];
		stacks[0] = bottom_of(round & 2 ? ABOVE : BELOW) + STACK_SIZE;
		switch_to = round & 1 ? switch_by_register : switch_by_memory;
		outer();
		leaf(1000);
	}
	return unused;
}

FUNCTION static void tick(int number)
{
	(void)number;
}

static void start_storm(void)
{
	sigset_t alarm;

	signal(SIGALRM, tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*action)(void), (*afterwards)(void);
	} cases[] = { { "returns", returns, returns }, { "throws", throws, returns },
		      { "nests", nests, returns },     { "swaps", swaps, returns },
		      { "yields", yields, resumes },   { "arrays", arrays, arrays },
		      { "catches", catches, catches }, { "passes", passes, passes },
		      { "rewinds", rewinds, rewinds }, { "lodges", lodges, lodges } };
	struct sigaction redirection = { .sa_sigaction = redirect, .sa_flags = SA_SIGINFO };
	pthread_attr_t attributes;
	pthread_t thread;

	sigfillset(&redirection.sa_mask);
	sigaction(SIGUSR1, &redirection, NULL);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name)) {
			action = cases[i].action;
			afterwards = cases[i].afterwards;
		}
	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : rounds;
	memory = mmap(NULL, STACKS * (GUARD_SIZE + STACK_SIZE), PROT_NONE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int stack = 0; stack < STACKS; stack++)
		mprotect(bottom_of(stack), STACK_SIZE, PROT_READ | PROT_WRITE);
	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = bottom_of(ASIDE), .ss_size = STACK_SIZE };
	makecontext(&there, bystander, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, bottom_of(OWN), STACK_SIZE);
	pthread_create(&thread, &attributes, drive, NULL);
	if (argc > 2)
		start_storm();
	return pthread_join(thread, NULL);
}
