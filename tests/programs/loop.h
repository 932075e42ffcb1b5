/* LOOP(name) defines name(turns), which runs exactly 2 * turns + 1 instructions,
 * the last a return. */
#pragma once

#if defined(__x86_64__)
#define LOOP_BODY "1: dec %rdi; jnz 1b; ret"
#elif defined(__aarch64__)
#define LOOP_BODY "1: subs x0, x0, #1; b.ne 1b; ret"
#else
#define LOOP_BODY "1: subs r0, r0, #1; bne 1b; bx lr"
#endif

#define LOOP(name) LOOP_NAMED(name)
#define LOOP_NAMED(name)                                                                           \
	void name(long turns) __asm__(#name);                                                      \
	__asm__(".pushsection .text; .balign 4; .globl " #name "; .type " #name                    \
		", %function; " #name ": " LOOP_BODY "; .size " #name ", . - " #name               \
		"; .popsection")
