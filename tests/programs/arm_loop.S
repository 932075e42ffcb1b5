/*
 * For arm64 and ARM: exactly 1,000,000 instructions from _start to the exit system call, of which
 * 999,996 come from `spin` on. TURNS changes the length by two instructions each.
 */
#ifndef TURNS
#define TURNS 499996
#endif
#ifdef __aarch64__
#define COUNTER x1
#define STATUS x0
#define EXIT mov x8, #93
#else
#define COUNTER r1
#define STATUS r0
#define EXIT mov r7, #1
#endif

	.text
	.globl _start, spin
	.type _start, %function
	.type spin, %function
_start:	ldr COUNTER, =TURNS
	nop
	nop
	b spin
	.size _start, . - _start

spin:	nop
1:	subs COUNTER, COUNTER, #1
	bne 1b
	mov STATUS, #0
	EXIT
	svc #0
	.size spin, . - spin

	.section .note.GNU-stack, "", %progbits
