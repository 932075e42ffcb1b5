/* The instructions that the compiler needs, beyond those of the translator. */
#pragma once

#include "exact/isa/x86_64/emit.h"

/* Those of two operands work on 64 bits, unless emit_op() is told otherwise. */
enum more_opcodes {
	OP_ADD = 0x03,
	OP_SUBTRACT = 0x2b,
	OP_XOR = 0x33,
	OP_COMPARE = 0x3b,
	OP_PUSH = 0x50,
	OP_POP = 0x58,
	OP_TEST_BYTE = 0x84,
	OP_SHIFT = 0xc1,
	OP_PREFETCH_TO_WRITE = 0x10d, /* with 1 for a register */
	OP_PREFETCH = 0x118,	      /* with 0 for a register: for one use; with 1: to keep */
	OP_LOAD_DOUBLES = 0x128,
	OP_OR_DOUBLES = 0x156,
	OP_LEAST_DOUBLES = 0x15d,
	OP_HIGH_DOUBLE = 0x115, /* unpckhpd */
	OP_FROM_VECTOR = 0x17e, /* movd, to the operand */
	OP_LOAD_16 = 0x1b7,
};

enum shift {
	SHIFT_LEFT = 4,
	SHIFT_RIGHT
};

#define ON_RAX 5 /* the short form of an operation of group 1 */
#define LONGEST_NOP 11

/* A register, or [base + (index << shift) + displacement]. */
struct operand {
	uint8_t base, index, shift;
	bool is_register;
	int32_t displacement;
};

static inline struct operand in_register(unsigned reg)
{
	return (struct operand){ reg, NO_INDEX, .is_register = true };
}

static inline struct operand in_memory(unsigned base, int64_t displacement)
{
	return (struct operand){ base, NO_INDEX, .displacement = (int32_t)displacement };
}

static inline struct operand in_array(unsigned base, unsigned index, unsigned shift,
				      int32_t displacement)
{
	return (struct operand){ base, index, shift, .displacement = displacement };
}

static inline unsigned extension_bits(unsigned reg, struct operand operand)
{
	return (reg & 8 ? REX_R : 0) | (operand.index & 8 ? REX_X : 0) |
	       (operand.base & 8 ? REX_B : 0);
}

static inline void emit_operand(struct out *out, unsigned reg, struct operand operand)
{
	if (operand.is_register)
		emit_modrm(out, 3, reg, operand.base);
	else
		emit_memory_operand(out, reg, operand.base, operand.index, operand.shift,
				    operand.displacement);
}

/* op reg, operand; on `size` bytes, 4 or 8 */
static inline void emit_op(struct out *out, unsigned size, unsigned opcode, unsigned reg,
			   struct operand operand)
{
	unsigned rex = (size == 8 ? REX_W : 0) | extension_bits(reg, operand);

	if (rex)
		emit_byte(out, REX | rex);
	if (opcode > UINT8_MAX)
		emit_byte(out, 0x0f);
	emit_byte(out, opcode);
	emit_operand(out, reg, operand);
}

static inline void emit_with_value(struct out *out, unsigned size, enum group1 operation,
				   struct operand operand, int64_t value)
{
	if (operand.is_register && operand.base == RAX && size == 8 && !fits_8(value))
		emit_bytes(out, (const uint8_t[]){ REX | REX_W, operation << 3 | ON_RAX }, 2);
	else
		emit_op(out, size, fits_8(value) ? OP_GROUP1_SHORT : OP_GROUP1, operation, operand);
	emit_bytes(out, &value, fits_8(value) ? 1 : 4);
}

static inline void emit_store_32(struct out *out, struct operand operand, uint32_t value)
{
	emit_op(out, 4, OP_STORE_IMMEDIATE, 0, operand);
	emit_32(out, value);
}

static inline void emit_shift(struct out *out, enum shift shift, unsigned reg, unsigned bits)
{
	emit_op(out, 8, OP_SHIFT, shift, in_register(reg));
	emit_byte(out, bits);
}

/* bextr, of the low half. `control` is a register. */
static inline void emit_extraction(struct out *out, unsigned reg, struct operand operand,
				   unsigned control)
{
	emit_bytes(out,
		   (const uint8_t[]){ VEX3, (~extension_bits(reg, operand) & 7) << 5 | 2,
				      (~control & 15) << 3, 0xf7 },
		   4);
	emit_operand(out, reg, operand);
}

/* AVX, on 16 bytes. `first` is the source before the operand, or 0 where there is none. */
static inline void emit_on_vector(struct out *out, unsigned opcode, unsigned reg, unsigned first,
				  struct operand operand)
{
	emit_bytes(out,
		   (const uint8_t[]){ VEX3, (~extension_bits(reg, operand) & 7) << 5 | 1,
				      (~first & 15) << 3 | 1, (uint8_t)opcode },
		   4);
	emit_operand(out, reg, operand);
}

static inline void emit_store_16(struct out *out, unsigned reg, struct operand operand)
{
	emit_byte(out, 0x66);
	emit_op(out, 4, OP_STORE, reg, operand);
}

/* OP_PUSH or OP_POP */
static inline void emit_on_stack(struct out *out, unsigned opcode, unsigned reg)
{
	if (reg & 8)
		emit_byte(out, REX | REX_B);
	emit_byte(out, opcode + (reg & 7));
}

/* One instruction, of LONGEST_NOP bytes. */
static inline void emit_long_nop(struct out *out)
{
	emit_bytes(out, (const uint8_t[]){ 0x66, 0x66, PREFIX_CS, 0x0f, 0x1f }, 5);
	emit_operand(out, 0, in_array(RAX, RAX, 0, INT32_MAX));
}
