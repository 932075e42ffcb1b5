/* Sorts and sums numbers. With -DPLANTED=N, checksum() takes N more turns of its loop. */
#include <stdio.h>
#include <stdlib.h>

#ifndef PLANTED
#define PLANTED 0
#endif
#define COUNT 20000

static unsigned numbers[COUNT];
static volatile unsigned turns = COUNT + PLANTED; /* volatile, so both builds get one loop */

static int ascending(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

	return (a > b) - (a < b);
}

static __attribute__((noinline)) unsigned checksum(void)
{
	unsigned sum = 0;

	for (unsigned i = 0; i < turns; i++)
		sum = sum * 31 + numbers[i % COUNT];
	return sum;
}

int main(void)
{
	for (unsigned i = 0, state = 1; i < COUNT; i++)
		numbers[i] = state = state * 1664525 + 1013904223;
	qsort(numbers, COUNT, sizeof(*numbers), ascending);
	printf("%u\n", checksum() & 1);
	return 0;
}
