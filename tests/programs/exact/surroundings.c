/* Prints what a program can learn of its CPU, its stack and the kernel's random bytes. */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>

int main(int argc, char **argv)
{
	unsigned eax, ebx, ecx, edx;
	uint64_t bytes = 0;

	__cpuid(1, eax, ebx, ecx, edx);
	printf("model %x\n", eax);
	printf("avx512 %d\n", !!__builtin_cpu_supports("avx512f"));
	printf("stack %p,%p\n", __builtin_frame_address(0), (void *)argv[0]);
	printf("code %p\n", (void *)main);
	printf("at-random %lx\n", *(uint64_t *)getauxval(AT_RANDOM));
	if (getrandom(&bytes, sizeof(bytes), 0) != sizeof(bytes))
		return 1;
	printf("getrandom %lx\n", bytes);
	return 0;
}
