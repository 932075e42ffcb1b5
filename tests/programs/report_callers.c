/* report_callers [signal]: spends its time in a leaf with no frame, under outer and middle. */
#include <signal.h>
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
	volatile char untouched[HOLE];

	untouched[0] = 0;
	middle();
	sink += untouched[0];
}

FUNCTION static void handler(int number)
{
	outer();
	sink += number;
}

int main(int argc, char **argv)
{
	(void)argv;
	signal(SIGUSR1, handler);
	while (clock() < CLOCKS_PER_SEC / 20) {
		if (argc > 1)
			raise(SIGUSR1);
		else
			outer();
	}
	return 0;
}
