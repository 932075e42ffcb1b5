/*
 * A unit is what is translated at one time: the code that direct branches and call returns lead
 * to from one address, within a bound. It goes through four steps: discover, cut, plan, generate.
 * Much of it is a guess. A wrong guess makes code that never runs, and has no other effect.
 */
#pragma once

#include "exact/translate/cache.h"

#define UNIT_INSTRUCTIONS LONGEST_BLOCK
/* Each instruction can end a block, with three more on its edges and two in other units. */
#define UNIT_BLOCKS (6 * UNIT_INSTRUCTIONS + 2)
#define UNIT_EXITS (4 * UNIT_INSTRUCTIONS)
#define UNIT_SIZE 0x10000 /* what a mark's offset can reach */
#define UNIT_REACH 0x8000 /* how far a unit extends on each side of its first address */

struct instruction {
	uint8_t bytes[INSTRUCTION_ROOM];
	struct shape shape;
	uint64_t pc;
	struct block *block; /* the one that it begins */
	bool leader;	     /* it begins one */
	bool is_target;	     /* of a branch in the unit */
};

/* Instructions decoded one after another. */
struct run {
	uint16_t first, length;
};

/* With no block, an edge is an exit: it leads to code that is not translated. */
struct edge {
	uint64_t pc;
	struct block *block;
};

/*
 * A block with no instructions is an adapter, which changes one convention into another, or stands
 * for code in another unit.
 */
struct block {
	uint64_t pc;
	const struct instruction *instructions;
	struct edge taken, next;
	struct block *after; /* in the order of their code */
	uint16_t length;
	uint8_t ending; /* enum shape_kind */
	bool has_taken, has_next;
	bool not_taken; /* an adapter that counts its conditional branch's falling through */
	bool inverted;	/* `taken` is for when the program's branch is not */
	bool in_loop;	/* `next` stays in a tight loop, so `taken` is the less likely */
	bool is_target;
	uint16_t predecessors;
	bool dead_flags; /* see struct entry */
	struct block_hooks hooks;
	uint32_t registers; /* of its instructions */
	uint16_t relatives; /* how many of them have an operand that is relative to the pc */
	/* From loops.c. */
	bool is_innermost; /* it is in a loop that holds no other */
	bool is_loop_head;
	uint32_t loop_registers; /* of that loop, or else of the outermost one around it */
	/* From the plan. */
	/* Of the engine's registers: those used here or before a boundary,
	 * and in its inner loop. */
	uint32_t used, used_soon, used_in_loop;
	bool has_in, has_out, is_queued;
	struct convention in, out;
	/* From the generator, unless they are in another unit; 0 until then. */
	uint32_t code, call_site, landing;
	uint32_t last_forward; /* the site of a branch to it, which holds the site before, or 0 */
	uint32_t last_short;   /* the same for short ones, which hold a distance */
	uint32_t guessed_code; /* from the unit's, before any is written */
};

struct unit {
	struct translator *cache;
	uint64_t pc;
	enum arrival arrival;
	struct convention start;
	struct code_page source; /* but for the bytes */
	bool checked;
	bool was_misjudged; /* a short branch did not reach */
	uint8_t revision;   /* how many checks have failed on the way here */
	uint32_t registers; /* of all its instructions */
	unsigned instruction_count, run_count, block_count;
	uint32_t code, entry, first_exit, mark_count;
	struct instruction instructions[UNIT_INSTRUCTIONS];
	struct run runs[UNIT_INSTRUCTIONS];
	struct block blocks[UNIT_BLOCKS]; /* the first is an adapter, and comes first in the code */
	struct mark marks[UNIT_SIZE];
	/* For each address within reach, 1 + the index of the instruction there. */
	uint16_t decoded_at[2 * UNIT_REACH];
};

/* Anything but VERDICT_READY is about the very first instruction, and leaves no unit. */
void unit_discover(struct unit *unit, struct translation *result);
void unit_cut(struct unit *unit);
void unit_plan(struct unit *unit);
/* In place of those two: a unit with no instructions, which jumps to its pc through the table. */
void unit_make_bridge(struct unit *unit);
/* False if it was misjudged. Nothing leads to its code then, and a second attempt cannot fail. */
bool unit_generate(struct unit *unit);
/* After each attempt. Notes what the translator has to know of the code, which can run already. */
void unit_register(struct unit *unit);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->pc + instruction->shape.facts.length;
}

static inline uint64_t branch_target(const struct instruction *branch)
{
	return shape_target(&branch->shape, branch->bytes, branch->pc);
}

static inline bool has_target(enum shape_kind kind)
{
	return 1 << kind & (1 << SHAPE_CONDITIONAL | 1 << SHAPE_COUNTED_LOOP | 1 << SHAPE_JUMP);
}

static inline bool is_call(enum shape_kind kind)
{
	return kind == SHAPE_CALL || kind == SHAPE_INDIRECT_CALL;
}

/* These meet code that was planned apart: with no debt, and with the registers stolen. */
static inline bool is_boundary(enum shape_kind kind)
{
	return kind >= SHAPE_CALL && kind != SHAPE_JUMP;
}

/* Each call has one translation, because its return address has one place in the tables. */
static inline uint32_t unit_shared_call(const struct unit *unit, const struct instruction *call)
{
	const struct entry *entry =
		unit->checked ? NULL : cache_entry(unit->cache, call->pc, ENTRY_CALL_SITE);

	return entry ? entry->code : 0;
}

/* Whether its last instruction goes on to the next, and that one's address. */
static inline bool run_flows_on(const struct unit *unit, struct run run, uint64_t *pc)
{
	const struct instruction *last = &unit->instructions[run.first + run.length - 1];

	*pc = instruction_end(last);
	return last->shape.kind < SHAPE_JUMP;
}

static inline struct instruction *unit_decoded(struct unit *unit, uint64_t pc)
{
	uint64_t at = pc - unit->pc + UNIT_REACH;
	unsigned number = at < ARRAY_SIZE(unit->decoded_at) ? unit->decoded_at[at] : 0;

	return number ? &unit->instructions[number - 1] : NULL;
}

static inline struct block *unit_add_block(struct unit *unit, uint64_t pc)
{
	static const struct block empty;
	struct block *block = &unit->blocks[unit->block_count++];

	*block = empty;
	block->pc = pc;
	return block;
}

/* Puts a block on an edge. It is not in the order of the code yet. */
static inline struct block *unit_split_edge(struct unit *unit, struct edge *edge)
{
	struct block *adapter = unit_add_block(unit, edge->pc);

	adapter->next = *edge;
	adapter->has_next = true;
	edge->block = adapter;
	return adapter;
}

static inline void place_after(struct block *place, struct block *block)
{
	block->after = place->after;
	place->after = block;
}

static inline const struct instruction *block_last(const struct block *block)
{
	return &block->instructions[block->length - 1];
}

/* The debt at its end, if it stepped no counter. */
static inline struct debt block_debt(const struct block *block)
{
	bool branches = block->ending >= SHAPE_CONDITIONAL && block->ending != SHAPE_SYSCALL;

	return debt_plus(block->in.debt, (struct debt){ (int16_t)block->length, branches });
}

/* Whether it has no checks, hooks, log or countdown, which make each block's code large. */
static inline bool unit_is_plain(const struct unit *unit)
{
	const struct translation_mode *mode = &unit->cache->config.mode;

	return !unit->checked && !mode->log && !mode->hooks && mode->counting != COUNT_DOWN;
}

/* Whether a branch to this page is sure to be forgotten when its target is. */
static inline bool unit_shares_fate(const struct unit *unit, uint64_t pc)
{
	if (unit->source.trust != TRUST_FIXED)
		return page_of(pc) == page_of(unit->pc);
	const struct page *page = cache_page(unit->cache, pc);
	return page && page->mapping == unit->source.mapping;
}

/* Code that the unit may branch to with no exit in between, or NULL. */
static inline const struct entry *unit_reach(const struct unit *unit, uint64_t pc, unsigned kind)
{
	const struct entry *entry = cache_entry(unit->cache, pc, kind);

	return entry && unit_shares_fate(unit, pc) ? entry : NULL;
}
