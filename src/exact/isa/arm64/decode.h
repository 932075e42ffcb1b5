/*
 * Instructions, as far as the translator cares. Most are copied as they are, so the decoder needs
 * only an instruction's class: whether it depends on its address, and which registers it may use.
 */
#pragma once

#include "base/word.h"
#include "exact/isa/facts.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LONGEST_INSTRUCTION 4
#define INSTRUCTION_ALIGNMENT 4
#define INSTRUCTION_ROOM 4 /* the bytes that are kept of one */

enum reg {
	X14 = 14,
	X15,
	X16,
	X17,
	X18,
	FRAME_POINTER = 29,
	LINK = 30,
	ZERO = 31, /* or the stack pointer, where the instruction says so */
	SP = 31,
};

#define SUM_REGISTERS (1u << X14 | 1u << X15)
#define TEMP_REGISTERS 0u
#define STOLEN_REGISTERS (1u << X16 | 1u << X17)

/* The lowest bits of the fields that name registers, as the architecture manual calls them. */
enum field {
	RD = 0, /* and Rt */
	RN = 5,
	RA = 10, /* and Rt2 */
	RM = 16, /* and Rs */
};

#define NOP 0xd503201f
#define EXTEND_NONE 3 /* uxtx */

/* Those that are not simply copied, besides branches. */
enum form {
	FORM_COPIED,
	FORM_PREFIX, /* movprfx: nothing may come between it and the next */
	FORM_ADDRESS,
	FORM_LITERAL,
	FORM_LOAD_EXCLUSIVE,
	FORM_STORE_EXCLUSIVE,
	FORM_CLEAR_EXCLUSIVE,
};

struct shape {
	struct facts facts;
	uint8_t kind, form, stack_load;
	/* A bit for each of x0 to x30 that it may read or write. There can be more than it does. */
	uint32_t registers;
};

/* False for an encoding whose class is unknown.
 * One that is merely unallocated faults when it runs. */
bool decode_word(uint32_t word, struct shape *shape);

/* Gives the length, or 0. */
static inline unsigned decode(const uint8_t *bytes, size_t size, struct shape *shape)
{
	return size >= LONGEST_INSTRUCTION && decode_word(word_at(bytes), shape)
		       ? LONGEST_INSTRUCTION
		       : 0;
}

static inline bool shape_is_relative(const struct shape *shape)
{
	return shape->form == FORM_ADDRESS || shape->form == FORM_LITERAL;
}

static inline bool shape_is_nop(const struct shape *shape, const uint8_t *bytes)
{
	(void)shape;
	return word_at(bytes) == NOP;
}

static inline uint32_t bits_of(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((1u << count) - 1);
}

static inline int64_t signed_bits_of(uint32_t word, unsigned lowest, unsigned count)
{
	int64_t sign = 1ll << (count - 1);

	return (bits_of(word, lowest, count) ^ sign) - sign;
}

static inline enum reg register_of(uint32_t word, enum field field)
{
	return bits_of(word, field, 5);
}

static inline bool is_unconditional(uint32_t branch)
{
	return bits_of(branch, 26, 5) == 0x05;
}

static inline bool tests_flags(uint32_t branch)
{
	return bits_of(branch, 24, 8) == 0x54;
}

static inline bool tests_bit(uint32_t branch)
{
	return bits_of(branch, 25, 6) == 0x1b;
}

/* Where a direct branch or a literal load has its distance, in words. */
struct distance_field {
	unsigned lowest, count;
};

static inline struct distance_field distance_field_of(uint32_t word)
{
	if (is_unconditional(word))
		return (struct distance_field){ 0, 26 };
	return (struct distance_field){ 5, tests_bit(word) ? 14 : 19 };
}

static inline int64_t distance_of(uint32_t word)
{
	struct distance_field field = distance_field_of(word);

	return 4 * signed_bits_of(word, field.lowest, field.count);
}

/* Of a direct branch. */
static inline uint64_t shape_target(const struct shape *shape, const uint8_t *bytes, uint64_t pc)
{
	(void)shape;
	return pc + (uint64_t)distance_of(word_at(bytes));
}

/* What adr or adrp gives. */
static inline uint64_t address_formed(uint32_t word, uint64_t pc)
{
	uint64_t distance = (uint64_t)(4 * signed_bits_of(word, 5, 19)) + bits_of(word, 29, 2);

	return word >> 31 ? (pc & ~0xfffull) + (distance << 12) : pc + distance;
}

/* The counters never change the flags, so nothing needs to know when those are dead. */
static inline enum flag_use shape_flag_use(const struct shape *shape)
{
	(void)shape;
	return FLAGS_NEEDED;
}

/* mov x8, 139: the number of rt_sigreturn. */
static inline bool loads_sigreturn(const uint8_t *bytes)
{
	return word_at(bytes) == 0xd2801168;
}

/* The stack pointer cannot be loaded itself.
 * Whether the first loads what the second moves to it. */
bool loads_stack_pointer_for(const uint8_t *earlier, const uint8_t *setter);

/* Whether the stack pointer comes from its place in a ucontext_t. */
static inline bool loads_from_ucontext(const uint8_t *earlier, const uint8_t *setter)
{
	(void)setter;
	return earlier && (word_at(earlier) & 0xfffffc00) == 0xf940d800;
}

/* Whether the code adds one register to the stack pointer, and then to the frame pointer. */
static inline bool shifts_both_pointers(const uint8_t bytes[2 * LONGEST_INSTRUCTION])
{
	uint32_t first = word_at(bytes), addend = first & 0x001f0000;

	return first == (0x8b2063ff | addend) &&
	       word_at(bytes + LONGEST_INSTRUCTION) == (0x8b0003bd | addend);
}

static inline bool is_pop(const uint8_t *bytes)
{
	(void)bytes;
	return false;
}

/*
 * How Go goes back to the code that a signal has preempted: by ret x27, or in older versions by
 * add sp, sp, #N and br x27. `earlier` can be NULL.
 */
static inline bool returns_from_preemption(const uint8_t *earlier, const uint8_t *last)
{
	return word_at(last) == 0xd65f0360 || (word_at(last) == 0xd61f0360 && earlier &&
					       (word_at(earlier) & 0xffc003ff) == 0x910003ff);
}

/* Of one from SHAPE_CPU_QUERY on. */
enum special shape_special(const struct shape *shape, const uint8_t *bytes);
