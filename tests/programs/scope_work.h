/* A unit of work is exactly one page fault and, on x86-64, very nearly 100,000 instructions. */
#pragma once

#include <stddef.h>

#define PAGE 4096

/* `fresh` is memory that has not been touched. */
static inline __attribute__((always_inline)) void do_units(volatile char *fresh, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fresh[i * PAGE] = 1;
#ifdef __x86_64__
	size_t turns = count * 49997 + 1;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
#endif
}
