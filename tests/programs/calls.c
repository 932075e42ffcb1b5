/*
 * Spends its time in one leaf, three quarters of it by way of heavy() and the rest by way of
 * light(). Usage: calls [ROUNDS [DEPTH]], where DEPTH is that of a recursion above both.
 */
#include <stdlib.h>

#ifndef WORK
#define WORK 1000
#endif
#define KEEP __attribute__((noipa))

static volatile unsigned long sink;

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
	return value * value + (value >> 3); /* the line of scramble */
}

KEEP static unsigned long leaf(unsigned long count)
{
	unsigned long value = count;

	while (count--)
		value = scramble(value); /* the line of the loop */
	return value;
}

KEEP static void heavy(void)
{
	sink += leaf(3 * WORK);
}

KEEP static void light(void)
{
	sink += leaf(1000);
}

KEEP static void descend(long depth, long rounds)
{
	if (depth > 0)
		descend(depth - 1, rounds);
	for (; !depth && rounds > 0; rounds--) {
		heavy();
		light();
	}
	sink++;
}

int main(int argc, char **argv)
{
	descend(argc > 2 ? atol(argv[2]) : 0, argc > 1 ? atol(argv[1]) : 1);
	return 0;
}
