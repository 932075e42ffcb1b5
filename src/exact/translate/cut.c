/* Cuts a unit's instructions into blocks, joins them by edges, and unrolls tight loops. */
#include "exact/isa/log.h"
#include "exact/translate/unit.h"

#define FARTHEST_EDGE (1u << 30) /* that a mark can describe */
/* A counter can be stepped about once in the time that this many instructions take. */
#define UNROLLED_LENGTH 20
#define MOST_COPIES 4

static uint64_t run_distance(const struct unit *unit, struct run run)
{
	return unit->instructions[run.first].pc - unit->pc; /* wraps, so earlier code sorts last */
}

/* The compiler has put likely paths in line, so its order is kept. */
static void sort_runs(struct unit *unit)
{
	for (unsigned i = 1; i < unit->run_count; i++) {
		struct run run = unit->runs[i];
		unsigned at = i;

		for (; at && run_distance(unit, unit->runs[at - 1]) > run_distance(unit, run); at--)
			unit->runs[at] = unit->runs[at - 1];
		unit->runs[at] = run;
	}
}

static bool has_dead_flags(const struct block *block)
{
	for (unsigned i = 0; i < block->length; i++) {
		enum flag_use use = shape_flag_use(&block->instructions[i].shape);

		if (use != FLAGS_IGNORED)
			return use == FLAGS_KILLED;
	}
	return false;
}

static void describe_block(const struct unit *unit, struct block *block)
{
	const struct instruction *last = block_last(block);

	block->ending = last->shape.kind;
	block->is_target = block->instructions->is_target;
	block->dead_flags = !unit->checked && has_dead_flags(block);
	if (is_call(block->ending))
		block->call_site = unit_shared_call(unit, last);
	if (block->ending == SHAPE_CALL)
		cache_prefetch_entry(unit->cache, branch_target(last));
	block->has_next = block->ending < SHAPE_JUMP && !block->call_site;
	block->next.pc = instruction_end(last);
	block->has_taken = has_target(block->ending);
	if (block->has_taken)
		block->taken.pc = branch_target(last);
}

static void cut_run(struct unit *unit, struct run run)
{
	struct instruction *at = &unit->instructions[run.first], *end = at + run.length;
	int longest = unit->cache->config.mode.log ? LOG_MOST_INSTRUCTIONS : UNIT_INSTRUCTIONS;

	while (at < end) {
		struct block *block = unit_add_block(unit, at->pc);

		block[-1].after = at->block = block;
		block->instructions = at;
		do {
			block->registers |= at->shape.registers;
			block->relatives += shape_is_relative(&at->shape);
		} while (++at < end && !at->leader && at - block->instructions < longest);
		block->length = (uint16_t)(at - block->instructions);
		describe_block(unit, block);
	}
}

static void resolve_edge(struct unit *unit, struct edge *edge)
{
	const struct instruction *local = unit_decoded(unit, edge->pc);

	if (local) {
		edge->block = local->block;
		return;
	}
	const struct entry *entry = unit_reach(unit, edge->pc, ARRIVE_DIRECT);
	if (!entry || edge->pc - unit->pc + FARTHEST_EDGE >= 2 * FARTHEST_EDGE)
		return;
	edge->block = unit_add_block(unit, edge->pc);
	edge->block->code = entry->code;
	edge->block->in = entry_convention(entry);
	edge->block->dead_flags = entry->dead_flags;
	edge->block->has_in = edge->block->has_out = true;
}

/* The instructions in a loop that falls straight through from its head to its latch, or 0. */
static unsigned straight_loop_length(const struct block *latch)
{
	unsigned length = 0;

	for (const struct block *block = latch->taken.block;
	     block && block->length && length < UNROLLED_LENGTH; block = block->next.block) {
		length += block->length;
		if (block == latch)
			return length;
		if (block->ending > SHAPE_CONDITIONAL)
			break;
	}
	return 0;
}

/* Makes the latch fall into a copy of its loop, and gives the copy's latch. */
static struct block *repeat_loop(struct unit *unit, struct block *latch, const struct block *first,
				 const struct block *whole)
{
	struct block *last = latch;

	latch->inverted = latch->in_loop = true;
	latch->has_taken = whole->has_next;
	latch->taken = whole->next;
	for (const struct block *from = whole->taken.block;; from = from->next.block) {
		struct block *copy = unit_add_block(unit, from->pc);

		*copy = from == first ? *whole : *from;
		copy->is_target = false;
		place_after(last, copy);
		last->next = (struct edge){ copy->pc, copy };
		last->has_next = true;
		last = copy;
		if (from == first)
			return last;
	}
}

/* A counter is a chain of dependent stores, so a short loop steps it once in several rounds. */
static void unroll(struct unit *unit, struct block *latch, unsigned *spare)
{
	unsigned length = latch->ending == SHAPE_COUNTED_LOOP ? 0 : straight_loop_length(latch);
	unsigned copies = length ? MIN(UNROLLED_LENGTH / length, MOST_COPIES) : 0;

	for (struct block *block = latch->taken.block; length && block != latch;
	     block = block->next.block)
		block->in_loop = true;
	if (copies < 2 || (copies - 1) * length > *spare)
		return;
	const struct block whole = *latch;
	*spare -= (copies - 1) * length;
	for (struct block *last = latch; --copies;)
		last = repeat_loop(unit, last, latch, &whole);
}

static void count_not_taken(struct unit *unit, struct block *block)
{
	if (block->ending != SHAPE_CONDITIONAL && block->ending != SHAPE_COUNTED_LOOP)
		return;
	place_after(block, unit_split_edge(unit, &block->next));
	block->after->not_taken = true;
}

void unit_cut(struct unit *unit)
{
	const struct translation_mode *mode = &unit->cache->config.mode;
	unsigned spare = UNIT_INSTRUCTIONS - unit->instruction_count;
	struct block *entry = unit->blocks;

	unit->block_count = 0;
	unit_add_block(unit, unit->pc);
	entry->next.pc = unit->pc;
	entry->has_next = true;
	sort_runs(unit);
	for (unsigned i = 0; i < unit->run_count; i++)
		cut_run(unit, unit->runs[i]);
	struct block *end = unit->blocks + unit->block_count;
	for (struct block *block = entry; block < end; block++) {
		if (block->has_next)
			resolve_edge(unit, &block->next);
		if (block->has_taken)
			resolve_edge(unit, &block->taken);
	}
	for (struct block *block = entry; block < end; block++) {
		if (mode->count_not_taken)
			count_not_taken(unit, block);
		else if (block->has_taken && block->taken.pc <= block->pc && !mode->log &&
			 !unit->checked)
			unroll(unit, block, &spare);
	}
	for (unsigned i = 0; i < unit->instruction_count; i++)
		unit->decoded_at[unit->instructions[i].pc - unit->pc + UNIT_REACH] = 0;
}

void unit_make_bridge(struct unit *unit)
{
	unit->block_count = unit->instruction_count = 0;
	unit->checked = false;
	unit_add_block(unit, unit->pc)->in = unit->start;
}
