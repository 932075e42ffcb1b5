/*
 * For jostle.c: each kind of call, return and change of stack, in as little code as will do. The
 * time grows with the square of that, so "moves" and "contexts" have runs of their own.
 */
#include "moving_returns.h"

#include <setjmp.h>
#include <signal.h>
#include <tally.h>
#include <ucontext.h>

#define ROUNDS 100
#define STACK_SIZE 65536

static __attribute__((aligned(16))) char borrowed[STACK_SIZE], own[STACK_SIZE];
static void *stacks[2], *coroutine, *handler;
static jmp_buf landing;
static ucontext_t here, fresh;

FUNCTION void empty(void)
{
}

/* Its first instruction needs no code, and its counter can come later. */
FUNCTION void padded(int goes_on)
{
	__asm__ volatile("nop" ::: "memory");
	if (goes_on)
		empty();
}

FUNCTION static void jumps_on(void)
{
	padded(1);
}

FUNCTION static void recurses(int depth)
{
	if (depth)
		recurses(depth - 1);
	KEEP_FRAME();
}

FUNCTION static void throws(void)
{
	throw_to(&handler);
	KEEP_FRAME();
}

FUNCTION static void jumps_out(void)
{
	_longjmp(landing, 1);
}

FUNCTION static void yields(void)
{
	for (;;) {
		switch_by_register(&coroutine, &stacks[1]);
		leaf(1);
	}
}

FUNCTION static void outer(void)
{
	TALLY_REGION_BEGIN("calls");
	empty();
	recurses(2);
	TALLY_REGION_END("calls");
	register_memory(jumps_on, (void *[2]){ borrowed + STACK_SIZE });
	try_call(throws, &handler);
	if (!_setjmp(landing))
		jumps_out();
	switch_by_memory(&stacks[1], &coroutine);
	leaf(1);
	KEEP_FRAME();
}

FUNCTION static void moves(void)
{
	by_register(2);
	at_return(0);
	catcher();
	KEEP_FRAME();
}

FUNCTION static void rewinds(void)
{
	setcontext(&here);
	KEEP_FRAME();
}

FUNCTION static void starts(void)
{
	fresh.uc_stack = (stack_t){ .ss_sp = borrowed, .ss_size = STACK_SIZE };
	makecontext(&fresh, rewinds, 0);
	setcontext(&fresh);
	KEEP_FRAME();
}

FUNCTION static void contexts(void)
{
	volatile int times = 0;

	getcontext(&here);
	if (times < 2)
		(times++ ? starts : rewinds)();
	leaf(1);
	KEEP_FRAME();
}

FUNCTION static void tick(int number)
{
	(void)number;
}

int main(int argc, char **argv)
{
	void (*chosen)(void) = argc < 2 ? outer : *argv[1] == 'm' ? moves : contexts;

	getcontext(&fresh);
	signal(SIGALRM, tick);
	stacks[0] = own + STACK_SIZE;
	memory_memory(yields, stacks);
	raise(SIGURG);
	for (int round = 0; round < ROUNDS; round++)
		chosen();
	raise(SIGURG);
	return 0;
}
