/*
 * A unit is what is translated at one time: the code that direct branches and call returns lead
 * to from one address, within a bound. It goes through three steps: discover, plan, generate.
 * Much of it is a guess. A wrong guess makes code that never runs, and has no other effect.
 */
#pragma once

#include "exact/x86_64/cache.h"
#include "exact/x86_64/decode.h"

#define UNIT_INSTRUCTIONS 400
#define UNIT_BLOCKS (3 * UNIT_INSTRUCTIONS + 1) /* with an adapter on each edge */
#define UNIT_EXITS (4 * UNIT_INSTRUCTIONS)
#define UNIT_SIZE 0x10000 /* what a mark's offset can reach */

struct instruction {
	uint64_t pc;
	uint8_t bytes[16];
	struct shape shape;
	bool leader;	/* begins a block */
	bool is_target; /* of a branch in the unit */
	uint16_t block;
};

enum edge_kind {
	EDGE_NONE,
	EDGE_LOCAL,    /* to a block of this unit */
	EDGE_EXTERNAL, /* to code that exists; only an adapter has one */
	EDGE_EXIT,     /* to code that does not */
};

struct edge {
	uint64_t pc;
	struct entry entry; /* EDGE_EXTERNAL */
	uint16_t block;	    /* EDGE_LOCAL */
	uint8_t kind;
};

/* A block with no instructions is an adapter: it changes one convention into another. */
struct block {
	uint64_t pc;
	uint16_t first, length;
	struct edge taken, next;
	uint32_t shared_call; /* the code of its last instruction, where another unit has that */
	bool not_taken;	      /* an adapter that counts its conditional branch's falling through */
	bool inverted;	      /* `taken` is for when the program's branch is not */
	bool is_target;
	/* From the plan. */
	struct convention in, out;
	struct debt step; /* what its counter stands for; zero if it has none */
	/* From the generator; 0 until then. */
	uint32_t code, call_site, landing;
};

struct unit {
	struct translator *cache;
	uint64_t pc;
	enum arrival arrival;
	struct convention start;
	struct code_page source; /* but for the bytes */
	bool checked;
	struct instruction instructions[UNIT_INSTRUCTIONS];
	struct block blocks[UNIT_BLOCKS]; /* in the order of their code; the first is an adapter */
	unsigned instruction_count, block_count;
	uint32_t code;
};

/* Anything but VERDICT_READY is about the very first instruction, and leaves no unit. */
void unit_discover(struct unit *unit, struct translation *result);
void unit_plan(struct unit *unit);
void unit_generate(struct unit *unit);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->pc + instruction->shape.facts.length;
}

/* Of a direct branch; for `ret`, the number of bytes that it pops. */
int64_t instruction_immediate(const struct instruction *instruction);

static inline uint64_t branch_target(const struct instruction *instruction)
{
	return instruction_end(instruction) + (uint64_t)instruction_immediate(instruction);
}

static inline const struct instruction *block_last(const struct unit *unit,
						   const struct block *block)
{
	return &unit->instructions[block->first + block->length - 1];
}

static inline enum shape_kind block_ending(const struct unit *unit, const struct block *block)
{
	return block->length ? block_last(unit, block)->shape.kind : SHAPE_PLAIN;
}

static inline struct debt block_weight(const struct unit *unit, const struct block *block)
{
	bool branches = block->length && block_last(unit, block)->shape.facts.flags & FACT_BRANCH;

	return (struct debt){ (int16_t)block->length, branches };
}

/* Whether a branch to this page is sure to be forgotten when its target is. */
static inline bool unit_shares_fate(const struct unit *unit, uint64_t pc, const struct page *page)
{
	if (unit->source.trust == TRUST_FIXED)
		return page && page->mapping == unit->source.mapping;
	return page_of(pc) == page_of(unit->pc);
}
