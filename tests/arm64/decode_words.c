/*
 * Prints what the decoder says of each word of its input: "-", or its form, facts and registers,
 * then whether the model can follow it, the registers that it changes, and its memory operand.
 * With the argument "stack", it prints only what each adds to the stack pointer.
 */
#include "exact/isa/arm64/decode.h"
#include "exact/isa/operands.h"

#include <stdio.h>

static void print_operands(const struct shape *shape, uint32_t word)
{
	struct operands operands;
	const struct memory_operand *memory = operands.memory;

	decode_operands((const uint8_t *)&word, sizeof(word), &operands);
	printf(" %d %u", shape->kind != SHAPE_UNUSUAL, operands.changed);
	if (operands.count)
		printf(" %d %d %d %d %ld %d %d %d", memory->form.base, memory->form.index,
		       memory->form.extend, memory->form.scale, (long)memory->displacement,
		       memory->size, memory->scalable, memory->in_code);
}

int main(int argc, char **argv)
{
	struct shape shape;

	for (uint32_t word; fread(&word, sizeof(word), 1, stdin) == 1;) {
		if (!decode_word(word, &shape)) {
			puts("-");
			continue;
		}
		if (argc > 1 && !strcmp(argv[1], "stack")) {
			printf("%ld\n",
			       (long)stack_change_of((const uint8_t *)&word, sizeof(word)));
			continue;
		}
		printf("%d %d %u", shape.form, shape.facts.flags, shape.registers);
		print_operands(&shape, word);
		putchar('\n');
	}
	return 0;
}
