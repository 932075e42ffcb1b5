/* Makes a child whose stack lies in main's frame, so that it returns above `spawner`. */
#define _GNU_SOURCE
#include "stack_routines.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#define STACK_SIZE 16384

FUNCTION static int child(void *unused)
{
	leaf(10000);
	return !!unused;
}

FUNCTION static void spawner(char *stack)
{
	clone(child, stack + STACK_SIZE, SIGCHLD, 0);
	KEEP_FRAME();
}

int main(void)
{
	__attribute__((aligned(16))) char stack[STACK_SIZE];
	int status;

	spawner(stack);
	leaf(100000);
	return wait(&status) < 0 || status;
}
