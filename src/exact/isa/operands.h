/* Which memory an instruction reads and writes. A plain count needs none of this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_REGISTER 0xff
#define MOST_MEMORY_OPERANDS 2
#define SHORTEST_VECTOR 16

/* What an address has besides its displacement. */
struct address_form {
	uint8_t base, index, scale;
	bool in_fs, in_gs, address32; /* x86 */
	uint8_t extend;		      /* arm64: of the index, as an addition's field says it */
};

struct memory_operand {
	struct address_form form;
	int64_t displacement; /* from the registers as they are before the instruction */
	uint16_t size;	      /* of one element */
	bool only_writes;
	bool in_code;  /* the displacement is from the instruction's end */
	bool scalable; /* that and the size are for vectors of SHORTEST_VECTOR bytes */
	/* A gather or scatter has `lanes`, and its index and mask are vector or mask registers. */
	uint8_t lanes, index_size, vector_index, mask;
	bool mask_is_vector;
};

struct operands {
	struct memory_operand memory[MOST_MEMORY_OPERANDS]; /* in the order of their accesses */
	uint8_t count;
	bool repeats;	      /* a string instruction, whose last operand is at rdi */
	int32_t stack_change; /* by a constant */
	uint32_t changed;     /* a bit for each general register, but for `stack_change` */
	bool changes_fs;
};

/* Of an instruction that decode() has accepted. */
void decode_operands(const uint8_t *bytes, unsigned length, struct operands *operands);
/* The constant that it adds to the stack pointer, or 0. */
int64_t stack_change_of(const uint8_t *bytes, unsigned length);
