/* Built twice, so that two libraries have different code at one offset. */
#ifndef VALUE
#define VALUE 1
#endif

int work(int input)
{
	__asm__ volatile(".rept %c0; nop; .endr" : : "i"(VALUE));
	return input + VALUE;
}
