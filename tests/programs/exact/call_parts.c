/* A function that goes on in a warm part and comes back, as BOLT splits them. */
#include "stack_routines.h"

void split(void);
ROUTINE(split, "push %rbx; jmp split.warm; 1: pop %rbx; ret");
__asm__(".type split.warm, @function\n"
	"split.warm: mov $100, %edi; call leaf; jmp 1b\n"
	".size split.warm, . - split.warm");

int main(void)
{
	split();
	leaf(10000);
	return 0;
}
