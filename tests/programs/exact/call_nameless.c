/* Once stripped, it has exported functions that jump to code with no name. */
#include "stack_routines.h"

#define TURNS 100000

static volatile long sink;

/* As code written in assembly often is, this has no unwind table. */
void undescribed(long turns);
ROUTINE(undescribed, "jmp 1f");
__asm__("1: dec %rdi; jnz 1b; ret");

FUNCTION static void nameless(void)
{
	for (long turn = 0; turn < TURNS; turn++)
		sink++;
}

FUNCTION void to_nameless(void);
void to_nameless(void)
{
	nameless();
}

FUNCTION __attribute__((cold)) void rare(void);
void rare(void)
{
	sink++;
}

FUNCTION void with_cold_part(void);
void with_cold_part(void)
{
	leaf(1);
	if (sink)
		rare();
	leaf(100);
	KEEP_FRAME();
}

FUNCTION static void drive(void)
{
	to_nameless();
	with_cold_part();
	undescribed(TURNS);
	KEEP_FRAME();
}

int main(void)
{
	drive();
	return 0;
}
