/* A library whose `entry` runs 2 * turns + 1 instructions. */
__asm__(".text\n.globl entry\n.type entry, @function\n"
	"entry: dec %rdi\njnz entry\nret\n.size entry, . - entry");
