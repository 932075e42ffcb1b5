#include <stdio.h>

int main(void)
{
	puts("tally version " TALLY_VERSION);
	return 0;
}
