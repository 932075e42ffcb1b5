/*
 * The generator's view of the program at the point being written. Whatever it emits has to leave
 * the program's state recoverable at every instruction: see struct mark.
 */
#pragma once

#include "exact/translate/unit.h"

/* Beside enum hook: these detours do their work themselves. */
enum {
	DETOUR_ENTER_SCOPE = 0x100,
	DETOUR_LEAVE_SCOPE,
};

/* A hook's way out of line, which is written after its block or its unit. */
struct detour {
	uint32_t site, resume; /* the place of the branch to it, and the code to come back to */
	uint16_t hook;
	bool has_temp; /* TEMP_REGISTERS are free there */
};

#define UNIT_DETOURS (8 * UNIT_INSTRUCTIONS)

struct writer {
	struct out out;
	struct unit *unit;
	struct translator *cache;
	uint64_t pc;
	struct debt debt;
	bool holds_stolen;
	bool slot_is_current; /* SLOT_STOLEN has the program's values, wherever else they are */
	bool is_summing;      /* see STATE_SUMMING */
	bool temp_in_slot;    /* only if the mode takes it */
	bool owed;	      /* see STATE_OWED */
	bool fell_short;      /* some branch could not reach its block */
	bool in_run;	      /* the last mark describes the state here too */
	/* The scratch register holds this address, if no code has been written since `known_at`. */
	uint64_t scratch_address;
	const uint8_t *known_at;
	/* Likewise, these stolen registers still have the values that went to their slots. */
	uint32_t intact;
	const uint8_t *intact_at;
	struct mark *next_mark;
	uint32_t marked; /* the offset that the last mark is for */
	struct detour *detours;
	unsigned detour_count;
	struct log_writer *log; /* NULL unless the mode has a log */
	bool record_is_open;	/* see STATE_IN_RECORD */
	struct backend_state backend;
};

static inline struct out cache_out(const struct translator *cache, uint32_t offset)
{
	const struct window *code = &cache->config.code;

	return (struct out){ code->local, code->local + offset, code->address };
}

static inline bool is_based(const struct writer *writer)
{
	return writer->cache->config.base_slot;
}

/* From here on, the state is the writer's, with these further STATE_ flags. */
static inline void mark(struct writer *writer, unsigned state)
{
	uint32_t code = out_offset(&writer->out);

	writer->next_mark -= writer->marked == code;
	writer->marked = code;
	state |= (writer->holds_stolen ? 0 : STATE_STOLEN) | (writer->owed ? STATE_OWED : 0);
	state |= (writer->is_summing ? STATE_SUMMING : 0) | (writer->temp_in_slot ? STATE_TEMP : 0);
	if (writer->record_is_open && !(state & (STATE_PC_IN_SCRATCH | STATE_DETOUR)))
		state |= STATE_IN_RECORD;
	*writer->next_mark++ = (struct mark){ (int32_t)(writer->pc - writer->unit->pc),
					      (uint16_t)(code - writer->unit->code),
					      (uint16_t)state, writer->debt };
	writer->in_run = state & STATE_RUN;
}

/* Before one added instruction. At the end of a run, the run's own mark covers it. */
static inline void mark_single(struct writer *writer)
{
	if (!writer->in_run)
		mark(writer, 0);
	writer->in_run = false;
}

static inline void advance(struct writer *writer, const struct instruction *instruction)
{
	writer->pc = instruction_end(instruction);
	writer->debt.instructions++;
}

static inline void settle(struct writer *writer, struct debt paid)
{
	writer->debt = debt_minus(writer->debt, paid);
	writer->owed = false;
}

/* The additions to counters that pay for a block. */
struct payment {
	unsigned count;
	struct step {
		uint32_t slot;
		int32_t amount;
		struct debt paid;
	} steps[2];
};

static inline bool leads_to_next_block(const struct block *from, const struct edge *edge)
{
	return edge->block && edge->block == from->after;
}

static inline void arrive(struct writer *writer, const struct block *from, const struct edge *edge)
{
	writer->pc = edge->pc;
	writer->debt = from->out.debt;
	writer->in_run = writer->record_is_open = false;
}

/* For a block's check of its bytes. The caller fills in the site. */
static inline uint32_t add_stale_exit(const struct writer *writer)
{
	bool holds_temp = mode_takes_temp(&writer->cache->config.mode) && !writer->temp_in_slot;

	return cache_add_exit(writer->cache, (struct exit){ .pc = writer->pc,
							    .debt = writer->debt,
							    .holds_temp = holds_temp,
							    .kind = EXIT_STALE,
							    .revision = writer->unit->revision });
}

/* Every loop has such a block, and so has each way into the unit. */
static inline bool counts_heat(const struct unit *unit, const struct block *block)
{
	return unit->source.counts_heat &&
	       (block->is_target || block->instructions == unit->instructions);
}

static inline enum hook leap_hook(enum shape_kind ending)
{
	return ending >= SHAPE_CONDITIONAL ? HOOK_LEAP : HOOK_LEAP_MIDWAY;
}

/* An architecture provides the rest. First, what a unit has before its blocks, and after them. */
void write_entry(struct writer *writer);
void write_tail(struct writer *writer);
/* Makes the branches that wait for the block lead to its code. */
void link_forward_branches(struct writer *writer, const struct block *block);
/* Compares the block's bytes with those that it was made from, and no byte beyond them. */
void write_byte_check(struct writer *writer, const struct block *block);
/* Adds to the sum, which has its registers. */
void write_sum_step(struct writer *writer, struct debt paid);
/* Its first `copied` instructions and the payment. Leaves the registers as its end wants them. */
void write_block_body(struct writer *writer, const struct block *block, unsigned copied,
		      const struct payment *payment);
/* See translate/hooks.h. */
void write_start_hooks(struct writer *writer, const struct block *block);
void write_end_hooks(struct writer *writer, const struct block *block);
/* A no-op, so that a hook which comes back here finds this state, and not a later one. */
void write_placeholder(struct writer *writer);
/* Those that are still to be written. */
void write_detours(struct writer *writer);
void write_ending(struct writer *writer, struct block *block);
void write_bridge(struct writer *writer);
/* A jump or a call that can be linked. Gives the exit's number. */
uint32_t write_exit(struct writer *writer, unsigned opcode, struct exit exit);

static inline void write_direct_call(struct writer *writer, const struct instruction *call)
{
	uint64_t callee = branch_target(call);
	const struct entry *entry = cache_entry(writer->cache, callee, ARRIVE_DIRECT_CALL);
	const uint64_t *bridge = entry ? NULL : map_find(&writer->cache->bridges, callee);

	if (bridge || (entry && unit_shares_fate(writer->unit, callee))) {
		emit_branch(&writer->out, OP_CALL, bridge ? (uint32_t)*bridge : entry->code);
		return;
	}
	write_exit(writer, OP_CALL, (struct exit){ .pc = callee, .kind = EXIT_CALL });
}
