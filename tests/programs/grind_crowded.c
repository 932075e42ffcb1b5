/* More calling contexts, and more addresses that miss, than the model keeps at a time. */
#define LINES 4096

static volatile char memory[LINES][64];
static unsigned state;

static __attribute__((noinline)) void level0(void)
{
	state = state * 1103515245 + 12345;
	__asm__("" : "+r"(state)); /* or the lint's analyser follows the sequence for ever */
	if (state >> 30 & 1)
		memory[state >> 20][0]++;
}

#define LEVEL(name, below)                                                                         \
	static __attribute__((noinline)) void name(void)                                           \
	{                                                                                          \
		below();                                                                           \
		below();                                                                           \
		below();                                                                           \
		below();                                                                           \
		memory[state >> 20][1]++;                                                          \
	}

LEVEL(level1, level0)
LEVEL(level2, level1)
LEVEL(level3, level2)
LEVEL(level4, level3)
LEVEL(level5, level4)
LEVEL(level6, level5)
LEVEL(level7, level6)
LEVEL(level8, level7)

#ifdef __x86_64__
#define LOAD "mov (line * 64)(%0), %%al"
#define SCRATCH "rax"
#else
#define LOAD "ldr x9, [%0, line * 64]"
#define SCRATCH "x9"
#endif

/* Each load misses in a cache of less than 512 lines. */
static __attribute__((noinline)) void wide(void)
{
	__asm__ volatile(".set line, 0\n.rept 160000\n" LOAD
			 "\n.set line, (line + 1) %% 512\n.endr" ::"r"(memory)
			 : SCRATCH);
}

int main(void)
{
	for (int round = 0; round < 8; round++) {
		level8();
		wide();
	}
	return 0;
}
