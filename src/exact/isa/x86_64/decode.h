/* Instructions, as far as the translator cares. */
#pragma once

#include "base/intern.h"
#include "exact/isa/facts.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LONGEST_INSTRUCTION 15
#define INSTRUCTION_ALIGNMENT 1
#define INSTRUCTION_ROOM 16 /* the bytes that are kept of one */

enum reg {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

#define STOLEN_REGISTERS (1u << R11)
#define SUM_REGISTERS (1u << R10)
#define TEMP_REGISTERS (1u << RCX)

/* The byte that holds the fourth bit of a base register's number. */
enum base_extension {
	BASE_NO_REX, /* none: `opcode_at` is where a REX prefix would go */
	BASE_REX,
	BASE_VEX2,
	BASE_VEX3, /* XOP and EVEX too */
};

/* All that does not depend on an instruction's displacement and immediate. */
struct shape {
	struct facts facts;
	uint8_t kind;
	uint8_t condition;
	uint8_t modrm_at, immediate_at, immediate_size;
	uint8_t opcode_at; /* after the legacy prefixes */
	uint8_t base_extension;
	bool rip_relative : 1;
	bool is_lea64 : 1;
	bool high_byte : 1;	/* uses ah, bh, ch or dh, so it can have no REX prefix */
	bool kills_flags : 1;	/* overwrites, unread, all that inc changes, and cannot fault */
	bool ignores_flags : 1; /* a move between registers, a push or a no-op */
	bool in_fs : 1;
	bool in_gs : 1; /* unless it is SHAPE_FORBIDDEN, its operand can be given another base */
	bool address32 : 1;
	bool sets_flags : 1;	/* kills them, and the carry too */
	uint8_t stack_load : 3; /* enum stack_load */
	bool is_nop : 1;
	uint16_t registers;   /* a bit for each that it names or implies; unless rip_relative, only
				 the engine's */
	uint16_t overwritten; /* of the engine's: it sets the whole of that one, unread */
} __attribute__((aligned(16)));

/*
 * Zydis does the decoding. A program has far fewer shapes than instructions, so each answer is
 * kept in a trie over the bytes that determine it, which is some twenty times faster to walk.
 * A leaf's place in `shapes` shows its length, so the next walk need not wait for the shape.
 */
#define TRIE_LEAF 0x8000 /* the rest is an index into `shapes`; 0 is nothing */
#define SHAPES_PER_LENGTH (TRIE_LEAF / (LONGEST_INSTRUCTION + 1))

extern struct shape_memo {
	uint16_t trie[8192][256];
	struct shape shapes[TRIE_LEAF]; /* all different, so that they stay in the CPU's cache */
	struct interner shape_numbers[LONGEST_INSTRUCTION + 1]; /* by length */
	unsigned trie_used;					/* the root is not counted */
} shape_memo;

/* mov eax or rax, 15: the number of rt_sigreturn. There are 16 bytes. */
static inline bool loads_sigreturn(const uint8_t *bytes)
{
	return !memcmp(bytes, "\xb8\x0f\0\0\0", 5) || !memcmp(bytes, "\x48\xc7\xc0\x0f\0\0\0", 7);
}

unsigned decode_anew(const uint8_t *bytes, size_t size, struct shape *shape);

/* Gives the length; or 0 if the bytes are no instruction, or only the start of one. */
static inline unsigned decode(const uint8_t *bytes, size_t size, struct shape *shape)
{
	unsigned node = 0;

	for (size_t i = 0; i < size; i++) {
		node = __atomic_load_n(&shape_memo.trie[node][bytes[i]], __ATOMIC_CONSUME);
		if (node & TRIE_LEAF) {
			unsigned length = (node - TRIE_LEAF) / SHAPES_PER_LENGTH;

			*shape = shape_memo.shapes[node - TRIE_LEAF];
			return length <= size ? length : 0;
		}
		if (!node)
			return decode_anew(bytes, size, shape);
	}
	return 0;
}

/* Of a direct branch, whose distance is 1 or 4 bytes long. */
static inline uint64_t shape_target(const struct shape *shape, const uint8_t *bytes, uint64_t pc)
{
	int32_t distance;

	memcpy(&distance, bytes + shape->immediate_at, sizeof(distance));
	if (shape->immediate_size == 1)
		return pc + shape->facts.length + (uint64_t)(int8_t)distance;
	return pc + shape->facts.length + (uint64_t)distance;
}

/* Of a return: how many bytes of arguments it takes off the stack. */
static inline uint16_t shape_popped(const struct shape *shape, const uint8_t *bytes)
{
	uint16_t popped = 0;

	if (shape->immediate_size)
		memcpy(&popped, bytes + shape->immediate_at, sizeof(popped));
	return popped;
}

static inline bool shape_is_relative(const struct shape *shape)
{
	return shape->rip_relative;
}

static inline bool shape_is_nop(const struct shape *shape, const uint8_t *bytes)
{
	(void)bytes;
	return shape->is_nop;
}

static inline enum flag_use shape_flag_use(const struct shape *shape)
{
	return shape->ignores_flags ? FLAGS_IGNORED
	       : shape->kills_flags ? FLAGS_KILLED
				    : FLAGS_NEEDED;
}

/* One instruction loads the stack pointer here, so none needs another to. */
static inline bool loads_stack_pointer_for(const uint8_t *earlier, const uint8_t *setter)
{
	(void)earlier, (void)setter;
	return false;
}

/* Whether the stack pointer comes from its place in a ucontext_t. */
static inline bool loads_from_ucontext(const uint8_t *earlier, const uint8_t *setter)
{
	(void)earlier;
	return (setter[0] & ~1) == 0x48 && setter[1] == 0x8b && (setter[2] & 0xf8) == 0xa0 &&
	       setter[2] != 0xa4 && !memcmp(setter + 3, "\xa0\0\0", 4);
}

/* Whether the code adds one register to the stack pointer, and then to the frame pointer. */
static inline bool shifts_both_pointers(const uint8_t bytes[2 * LONGEST_INSTRUCTION])
{
	return (bytes[0] & ~4) == 0x48 && bytes[1] == 0x01 && (bytes[2] & 0xc7) == 0xc4 &&
	       bytes[3] == bytes[0] && bytes[4] == bytes[1] && bytes[5] == bytes[2] + 1;
}

static inline bool is_pop(const uint8_t *bytes)
{
	uint8_t opcode = bytes[(bytes[0] & 0xf0) == 0x40];

	return (opcode & ~7) == 0x58 || opcode == 0x8f;
}

/* Go's preemption ends in a plain return here. */
static inline bool returns_from_preemption(const uint8_t *earlier, const uint8_t *last)
{
	(void)earlier, (void)last;
	return false;
}

/* Of one from SHAPE_CPU_QUERY on. */
enum special shape_special(const struct shape *shape, const uint8_t *bytes);
