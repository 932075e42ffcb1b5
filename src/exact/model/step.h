/* A *step* is a record's plans, made ready for one thread: a flat list of what is to be done. */
#pragma once

#include "exact/costs.h"
#include "exact/isa/log.h"
#include "exact/model/probe.h"

#include <stddef.h>
#include <string.h>

/* Those up to OP_OPERAND have an address: `value` plus their word of the record,
 * or the step's pc. */
enum op_kind {
	OP_FETCH, /* an instruction that may need another line than the one before */
	OP_READ,
	OP_WRITE,
	OP_OPERAND, /* only a value */
	/* From here to OP_LANES, the next `size` ops are its operands. */
	OP_ALLOCATE,
	OP_ENTER, /* a call, which may be of an allocator */
	OP_LEAVE, /* a return */
	OP_SYSTEM_CALL,
	OP_STRING,
	OP_FAR, /* an access, and in the place of a second operand what to add to its address */
	OP_LANES,
	OP_FALL, /* a conditional branch that was not taken. These come last */
};

struct op {
	union {
		int32_t value;
		struct {
			uint8_t pattern, lanes, index_size, scale;
		};
	};
	uint8_t kind : 4, word : 4;
	uint8_t size;
	uint16_t offset; /* of its instruction, from the step's pc */
};

struct step {
	uint32_t key;
	uint16_t
		op_count; /* the first is the first instruction's OP_FETCH, if there are any such */
	uint16_t last_offset, length;
	uint16_t heat; /* how often compiled code has lacked it, or a way on from it */
	uint8_t fall_count;
	/* ENDING_CONDITIONAL or ENDING_INDIRECT, if it is for the predictor; or 0. */
	uint8_t ending;
	/* For the compiler: how many links it has, and offsets in the code, or 0. */
	uint8_t links;
	uint32_t entry, body, link;
	uint64_t pc;
	struct step *next; /* in its bucket */
	struct op ops[];
};

/* Those that are not yet itemised. Only with `accesses_by_address`, it lies before each step. */
struct runs {
	uint64_t where, count;
};

static inline struct runs *runs_of(struct step *step)
{
	return (struct runs *)step - 1;
}

static inline uint32_t record_key(const uint8_t *record)
{
	return __atomic_load_n((const uint32_t *)record, __ATOMIC_RELAXED);
}

static inline int record_size(uint32_t key)
{
	return log_record_size(key % LOG_PLAN_ALIGNMENT);
}

static inline uint64_t record_word(const uint8_t *record, unsigned word)
{
	uint64_t value;

	memcpy(&value, record + log_word_offset(word), sizeof(value));
	return value;
}

static inline uint64_t op_address(const struct step *step, const struct op *op,
				  const uint8_t *record)
{
	return (uint64_t)op->value + (op->word ? record_word(record, op->word) : step->pc);
}

/* The low bits of the probes of an access or a fetch. */
static inline unsigned op_flags(const struct op *op)
{
	return op->kind == OP_FETCH ? PROBE_CODE : op->kind == OP_WRITE ? PROBE_WRITES : 0;
}

/* With its operands. */
static inline unsigned op_length(const struct op *op)
{
	return op->kind >= OP_ALLOCATE && op->kind <= OP_LANES ? 1 + op->size : 1;
}

static inline uint64_t op_pc(const struct step *step, const struct op *op)
{
	return step->pc + op->offset;
}

/* The cost that it always adds 1 to, or 0. */
static inline enum cost op_tally(const struct op *op)
{
	return op->kind == OP_READ    ? COST_READS
	       : op->kind == OP_WRITE ? COST_WRITES
	       : op->kind == OP_FALL  ? COST_CONDITIONALS
				      : 0;
}

static inline enum cost ending_tally(const struct step *step)
{
	return step->ending == ENDING_INDIRECT ? COST_INDIRECTS : COST_CONDITIONALS;
}
