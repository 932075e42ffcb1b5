/* report_work: main calls parse and render, which call two loops of known lengths. */
#ifndef GRIND
#define GRIND 500
#endif

#define FUNCTION __attribute__((noipa))
#define KEEP_FRAME() __asm__ volatile("")
/* Runs 2 * turns + 1 instructions. */
#define LOOP(name)                                                                                 \
	void name(long turns);                                                                     \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name                      \
		": dec %rdi\njnz " #name "\nret\n.size " #name ", . - " #name)

LOOP(crunch);
LOOP(grind);

static volatile int sink;

__attribute__((always_inline)) static inline void tick(void)
{
	for (int i = 0; i < 100; i++)
		sink += i; /* the hot line */
}

FUNCTION static void parse(void)
{
	crunch(3000);
	KEEP_FRAME();
}

FUNCTION static void render(void)
{
	crunch(1000);
	grind(GRIND);
	tick();
}

int main(void)
{
	parse();
	render();
	return 0;
}
