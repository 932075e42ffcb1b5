/*
 * Known numbers of instructions on x86-64, arm64 and ARM. spin(N) runs 2N + 1 of them, the last
 * of which is its return.
 */
#include <tally.h>

#if defined(__x86_64__)
#define SPIN "1: dec %rdi; jnz 1b; ret"
#elif defined(__aarch64__)
#define SPIN "1: subs x0, x0, #1; b.ne 1b; ret"
#else
#define SPIN "1: subs r0, r0, #1; bne 1b; bx lr"
#endif

void spin(unsigned long turns) __asm__("spin");
__asm__(".pushsection .text; .balign 4; .globl spin; .type spin, %function; spin: " SPIN
	"; .size spin, . - spin; .popsection");

int main(void)
{
	spin(1000);
	TALLY_REGION_BEGIN("loop");
	spin(500000);
	TALLY_REGION_END("loop");
	return 0;
}
