/* report_callers: spends its time in a leaf that has no frame, under outer and middle. */
#include <time.h>

#ifndef HOLE
#define HOLE 1
#endif

#define FUNCTION __attribute__((noipa))

static volatile unsigned long sink;

FUNCTION static void leaf(void)
{
	for (int i = 0; i < 500000; i++)
		sink += i;
}

FUNCTION static void middle(void)
{
	leaf();
	sink++;
}

FUNCTION static void outer(void)
{
	middle();
	sink++;
}

int main(void)
{
	volatile char untouched[HOLE];

	untouched[0] = 0;
	while (clock() < CLOCKS_PER_SEC / 20)
		outer();
	return untouched[0];
}
