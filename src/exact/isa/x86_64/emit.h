/* Named emitters for the few instructions that the translator adds. None checks for room. */
#pragma once

#include "exact/isa/x86_64/decode.h"

#include <string.h>

struct out {
	uint8_t *start, *at; /* `start` is the code window's */
	uint64_t address;    /* of `start`, in the program */
};

enum opcode {
	OP_GROUP1 = 0x81,
	OP_GROUP1_SHORT = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_LEA = 0x8d,
	OP_STORE_IMMEDIATE = 0xc7,
	OP_CALL = 0xe8,
	OP_JUMP = 0xe9,
	OP_GROUP3 = 0xf7, /* with 2 for a register: not */
	OP_GROUP5 = 0xff,
	OP_LOAD_BYTE = 0x1b6,	/* movzx, of two bytes */
	OP_CONDITIONAL = 0x180, /* with a condition added: the two-byte form */
};

/* What OP_GROUP1 does, in the place of a register. */
enum group1 {
	GROUP1_ADD = 0,
	GROUP1_BORROW = 3, /* sbb */
	GROUP1_AND = 4,
	GROUP1_COMPARE = 7
};

/* What OP_GROUP5 does, in the place of a register. */
enum group5 {
	GROUP5_INC = 0,
	GROUP5_DEC = 1,
	GROUP5_CALL = 2,
	GROUP5_JUMP = 4,
	GROUP5_PUSH = 6
};

enum condition {
	IF_CARRY = OP_CONDITIONAL + 2,
	IF_NOT_BELOW,
	IF_EQUAL,
	IF_NOT_EQUAL,
	IF_NEGATIVE = OP_CONDITIONAL + 8,
	IF_NOT_NEGATIVE
};

enum short_branch {
	SHORT_LOOP = 0xe2,
	SHORT_JRCXZ = 0xe3,
	SHORT_JUMP = 0xeb
};

enum prefix {
	PREFIX_CS = 0x2e,
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	PREFIX_ADDRESS32 = 0x67
};

enum rex {
	REX = 0x40,
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8
};

#define VEX3 0xc4
#define JUMP_SIZE 5
#define SHORT_BRANCH_SIZE 2
#define NEAR_SIZE 7 /* of what emit_near() writes */
#define NO_BASE RSP
#define NO_INDEX RSP
#define SYSCALL_BYTES "\x0f\x05"
#define SYSCALL_SIZE 2
#define LAHF_BYTES "\x9f"
#define PUT_BACK_BYTES "\x4c\x89\x19" /* mov [rcx], r11 */
#define SETO_AL_BYTES "\x0f\x90\xc0"

static inline uint32_t out_offset(const struct out *out)
{
	return (uint32_t)(out->at - out->start);
}

static inline bool fits_8(int64_t value)
{
	return value == (int8_t)value;
}

static inline bool fits_32(int64_t value)
{
	return value == (int32_t)value;
}

static inline void emit_byte(struct out *out, unsigned byte)
{
	*out->at++ = (uint8_t)byte;
}

static inline void emit_bytes(struct out *out, const void *bytes, size_t size)
{
	memcpy(out->at, bytes, size);
	out->at += size;
}

static inline void emit_32(struct out *out, uint32_t value)
{
	emit_bytes(out, &value, sizeof(value));
}

static inline void emit_modrm(struct out *out, unsigned mod, unsigned reg, unsigned rm)
{
	emit_byte(out, mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static inline void emit_indexed_rex_w(struct out *out, unsigned reg, unsigned base, unsigned index)
{
	emit_byte(out, REX | REX_W | (reg & 8 ? REX_R : 0) | (index & 8 ? REX_X : 0) |
			       (base & 8 ? REX_B : 0));
}

static inline void emit_rex_w(struct out *out, unsigned reg, unsigned base)
{
	emit_indexed_rex_w(out, reg, base, NO_INDEX);
}

/* op reg, [rip + ...], where the caller knows `address` to be in reach */
static inline void emit_near(struct out *out, enum opcode opcode, unsigned reg, uint64_t address)
{
	emit_rex_w(out, reg, 0);
	emit_byte(out, opcode);
	emit_modrm(out, 0, reg, RBP);
	emit_32(out, (uint32_t)(address - (out->address + out_offset(out) + 4)));
}

/* The operand [address + (index << shift)]. */
static inline void emit_baseless_operand(struct out *out, unsigned reg, enum reg index,
					 unsigned shift, uint32_t address)
{
	emit_modrm(out, 0, reg, RSP);
	emit_modrm(out, shift, index, RBP); /* as a SIB byte, where rbp means no base */
	emit_32(out, address);
}

/* The operand [address], with no register. */
static inline void emit_absolute(struct out *out, unsigned reg, uint32_t address)
{
	emit_baseless_operand(out, reg, NO_INDEX, 0, address);
}

/* op reg, gs:[slot]. The slot is the last four bytes. */
static inline void emit_on_slot(struct out *out, enum opcode opcode, unsigned reg, uint32_t slot)
{
	emit_byte(out, PREFIX_GS);
	emit_rex_w(out, reg, 0);
	emit_byte(out, opcode);
	emit_absolute(out, reg, slot);
}

/* The operand [base + (index << shift) + displacement]. */
static inline void emit_memory_operand(struct out *out, unsigned reg, enum reg base, enum reg index,
				       unsigned shift, int32_t displacement)
{
	bool has_sib = index != NO_INDEX || (base & 7) == RSP;
	unsigned mod = !displacement && (base & 7) != RBP ? 0 : fits_8(displacement) ? 1 : 2;

	emit_modrm(out, mod, reg, has_sib ? RSP : base);
	if (has_sib)
		emit_modrm(out, shift, index, base);
	emit_bytes(out, &displacement, mod == 2 ? 4 : mod);
}

/* op reg, gs:[base + offset], on `size` bytes. An offset of 128 or more is the last four. */
static inline void emit_in_area(struct out *out, unsigned size, enum opcode opcode, unsigned reg,
				enum reg base, uint32_t offset)
{
	unsigned rex = (size == 8 ? REX_W : 0) | (reg & 8 ? REX_R : 0) | (base & 8 ? REX_B : 0);

	emit_byte(out, PREFIX_GS);
	if (rex)
		emit_byte(out, REX | rex);
	if (opcode > UINT8_MAX)
		emit_byte(out, 0x0f);
	emit_byte(out, opcode);
	if (base == NO_BASE)
		emit_absolute(out, reg, offset);
	else
		emit_memory_operand(out, reg, base, NO_INDEX, 0, (int32_t)offset);
}

static inline void emit_not(struct out *out, enum reg reg)
{
	emit_rex_w(out, 0, reg);
	emit_byte(out, OP_GROUP3);
	emit_modrm(out, 3, 2, reg);
}

/* op reg, [base + displacement] */
static inline void emit_on_memory(struct out *out, enum opcode opcode, unsigned reg, enum reg base,
				  int32_t displacement)
{
	emit_rex_w(out, reg, base);
	emit_byte(out, opcode);
	emit_memory_operand(out, reg, base, NO_INDEX, 0, displacement);
}

static inline void emit_spill(struct out *out, enum reg reg, uint32_t slot)
{
	emit_on_slot(out, OP_STORE, reg, slot);
}

static inline void emit_fill(struct out *out, enum reg reg, uint32_t slot)
{
	emit_on_slot(out, OP_LOAD, reg, slot);
}

static inline void emit_lea(struct out *out, enum reg reg, enum reg base, int32_t displacement)
{
	emit_on_memory(out, OP_LEA, reg, base, displacement);
}

/* lea reg, [base + index + displacement] */
static inline void emit_sum(struct out *out, enum reg reg, enum reg base, enum reg index,
			    int32_t displacement)
{
	emit_indexed_rex_w(out, reg, base, index);
	emit_byte(out, OP_LEA);
	emit_memory_operand(out, reg, base, index, 0, displacement);
}

static inline void emit_add_r11_to_rcx(struct out *out, int32_t displacement)
{
	emit_sum(out, RCX, RCX, R11, displacement);
}

/* pext rcx, r11, [mask] */
static inline void emit_extract_from_r11(struct out *out, uint32_t mask)
{
	emit_bytes(out, (const uint8_t[]){ VEX3, 0xe2, 0x82 | (~R11 & 15) << 3, 0xf5 }, 4);
	emit_absolute(out, RCX, mask);
}

/* movzx ecx, r11w */
static inline void emit_index_from_r11(struct out *out)
{
	emit_bytes(out, (const uint8_t[]){ REX | REX_B, 0x0f, 0xb7 }, 3);
	emit_modrm(out, 3, RCX, R11);
}

static inline void emit_move(struct out *out, enum reg to, enum reg from)
{
	emit_rex_w(out, to, from);
	emit_byte(out, OP_LOAD);
	emit_modrm(out, 3, to, from);
}

/* cmp [r11 + displacement], value; of 1 or 4 bytes */
static inline void emit_compare_at_r11(struct out *out, int32_t displacement, const uint8_t *value,
				       unsigned size)
{
	emit_byte(out, REX | REX_B);
	emit_byte(out, OP_GROUP1 - (size == 1));
	emit_memory_operand(out, GROUP1_COMPARE, R11, NO_INDEX, 0, displacement);
	emit_bytes(out, value, size);
}

/* add al, 127, which overflows if seto has set al; and sahf */
static inline void emit_flags_from_ax(struct out *out)
{
	emit_bytes(out, (const uint8_t[]){ 0x04, INT8_MAX, 0x9e }, 3);
}

/* call, jmp or push [table + rcx * 8] */
static inline void emit_through_table(struct out *out, enum group5 operation, uint32_t table)
{
	emit_byte(out, OP_GROUP5);
	emit_baseless_operand(out, operation, RCX, 3, table);
}

/* movzx ecx, r11b */
static inline void emit_byte_from_r11(struct out *out)
{
	emit_bytes(out, (const uint8_t[]){ REX | REX_B, 0x0f, 0xb6 }, 3);
	emit_modrm(out, 3, RCX, R11);
}

/* push gs:[slots + rcx * 8] */
static inline void emit_push_from_slots(struct out *out, uint32_t slots)
{
	emit_byte(out, PREFIX_GS);
	emit_through_table(out, GROUP5_PUSH, slots);
}

static inline void emit_pop_r11(struct out *out)
{
	emit_bytes(out, (const uint8_t[]){ REX | REX_B, 0x58 + (R11 & 7) }, 2);
}

static inline void emit_ret(struct out *out, uint16_t popped)
{
	emit_byte(out, popped ? 0xc2 : 0xc3);
	emit_bytes(out, &popped, popped ? sizeof(popped) : 0);
}

/* mov reg32, value */
static inline void emit_set32(struct out *out, enum reg reg, uint32_t value)
{
	if (reg & 8)
		emit_byte(out, REX | REX_B);
	emit_byte(out, 0xb8 + (reg & 7));
	emit_32(out, value);
}

/* One instruction, as short as the value allows. */
static inline void emit_set(struct out *out, enum reg reg, uint64_t value)
{
	int64_t distance = (int64_t)(value - (out->address + out_offset(out) + 7));

	if (value <= UINT32_MAX) {
		emit_set32(out, reg, (uint32_t)value);
	} else if (fits_32(distance)) {
		emit_near(out, OP_LEA, reg, value);
	} else {
		emit_rex_w(out, 0, reg);
		emit_byte(out, 0xb8 + (reg & 7));
		emit_bytes(out, &value, sizeof(value));
	}
}

/* To an offset in the code window, for a short branch that is written next. */
static inline int short_distance(const struct out *out, uint32_t target)
{
	return (int)(target - (out_offset(out) + SHORT_BRANCH_SIZE));
}

/* `distance` is from the end of the instruction. */
static inline void emit_short_branch(struct out *out, unsigned opcode, int distance)
{
	emit_byte(out, opcode);
	emit_byte(out, (unsigned)distance);
}

/* To an offset in the code window. Gives the offset of the distance. */
static inline uint32_t emit_branch(struct out *out, unsigned opcode, uint32_t target)
{
	if (opcode >= OP_CONDITIONAL)
		emit_byte(out, 0x0f);
	emit_byte(out, opcode);
	uint32_t site = out_offset(out);
	emit_32(out, target - (site + 4));
	return site;
}

/* The same, with idle prefixes so that the distance lies in one aligned word: see patch_branch. */
static inline uint32_t emit_patchable_branch(struct out *out, unsigned opcode, uint32_t target)
{
	while ((out_offset(out) + (opcode >= OP_CONDITIONAL ? 2 : 1)) % 8 > 4)
		emit_byte(out, PREFIX_CS);
	return emit_branch(out, opcode, target);
}

/* Makes the distance at `site` lead to what is written next. No thread can be running it yet. */
static inline void link_here(const struct out *out, uint32_t site)
{
	memcpy(out->start + site, &(uint32_t){ out_offset(out) - (site + 4) }, 4);
}

/* One store, within an aligned word, so a running thread sees either the old bytes or the new. */
static inline void patch_code(uint8_t *window, uint32_t site, const void *bytes, size_t size)
{
	uint64_t *word = (uint64_t *)(window + (site & ~7u)), value = *word;

	memcpy((uint8_t *)&value + site % 8, bytes, size);
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static inline void patch_branch(uint8_t *window, uint32_t site, uint32_t target)
{
	patch_code(window, site, &(uint32_t){ target - (site + 4) }, sizeof(uint32_t));
}

/* An 8-byte no-op whose last five bytes, when jumped to, are a jump. Gives their offset. */
static inline uint32_t emit_jump_inside_nop(struct out *out, uint32_t target)
{
	emit_bytes(out, (const uint8_t[]){ 0x0f, 0x1f }, 2);
	emit_modrm(out, 2, 0, RSP);
	return emit_branch(out, OP_JUMP, target) - 1;
}
