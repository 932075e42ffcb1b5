/*
 * call_exchanges [jump]: as with greenlet, coroutines share the stack, and copy their frames away
 * when they yield. With an argument, the function that holds them all ends in a longjmp, and
 * otherwise in a tail call.
 */
#include "stack_routines.h"

#include <setjmp.h>
#include <stddef.h>
#include <string.h>

#define ROUNDS 10

#ifdef __x86_64__
#define EXCHANGE                                                                                   \
	"mov %rsp, %rdi; call save; cmp $1, %rax; je 1f;"                                          \
	"add %rax, %rsp; add %rax, %rbp; call restore; 1:"
#else
#define EXCHANGE                                                                                   \
	"mov x0, sp; bl save; cmp x0, 1; b.eq 1f;"                                                 \
	"add sp, sp, x0; add x29, x29, x0; bl restore; 1:"
#endif

void exchange(void);
ROUTINE(exchange, SAVE EXCHANGE RESTORE);

static struct coroutine {
	char *sp, frames[4096];
} parent, first, second, *running = &parent, *next;
static char *shared_end;
static jmp_buf landing;

/* Gives the distance to the next one's stack pointer, or 1 if that has yet to start. */
FUNCTION __attribute__((used)) static ptrdiff_t save(char *sp)
{
	running->sp = sp;
	memcpy(running->frames, sp, (size_t)(shared_end - sp));
	running = next;
	return next->sp ? next->sp - sp : 1;
}

FUNCTION __attribute__((used)) static void restore(void)
{
	memcpy(running->sp, running->frames, (size_t)(shared_end - running->sp));
}

FUNCTION static void go_to(struct coroutine *coroutine, void (*start)(void))
{
	next = coroutine;
	exchange();
	if (start && !running->sp)
		start();
}

/* Both yield from the same depth, so the stack pointer does not move between them. */
FUNCTION static void ping(void)
{
	go_to(&parent, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		leaf(100);
		go_to(&second, NULL);
	}
	go_to(&parent, NULL);
	KEEP_FRAME();
}

FUNCTION static void pong(void)
{
	for (;;) {
		go_to(&first, NULL);
		leaf(1000);
	}
}

FUNCTION static void run_both(void)
{
	char room[1024];

	shared_end = (char *)((size_t)room & -16ul);
	go_to(&first, ping);
	go_to(&second, pong);
	KEEP_FRAME();
}

FUNCTION static void holder(int jumps)
{
	run_both();
	if (jumps) {
		leaf(10);
		_longjmp(landing, 1);
	}
	leaf(10);
}

int main(int argc, char **argv)
{
	(void)argv;
	if (!_setjmp(landing))
		holder(argc > 1);
	leaf(10000);
	return 0;
}
