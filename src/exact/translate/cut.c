/* Cuts a unit's instructions into blocks, and joins them by edges. */
#include "exact/isa/log.h"
#include "exact/translate/loops.h"

#define FARTHEST_EDGE (1u << 30) /* that a mark can describe */

static uint64_t run_start(const struct unit *unit, struct run run)
{
	return unit->instructions[run.first].pc;
}

/* A unit that is jumped to in mid-loop begins with the part that falls into its start. */
static uint64_t first_in_order(const struct unit *unit)
{
	for (unsigned i = 1; i < unit->run_count && unit->arrival == ARRIVE_DIRECT; i++) {
		uint64_t next;

		if (run_flows_on(unit, unit->runs[i], &next) && next == unit->pc)
			return run_start(unit, unit->runs[i]);
	}
	return unit->pc;
}

/* The compiler has put likely paths in line, so its order is kept. Earlier code sorts last. */
static void sort_runs(struct unit *unit)
{
	uint64_t first = first_in_order(unit);

	for (unsigned i = 1; i < unit->run_count; i++) {
		struct run run = unit->runs[i];
		uint64_t distance = run_start(unit, run) - first;
		unsigned at = i;

		for (; at && run_start(unit, unit->runs[at - 1]) - first > distance; at--)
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

/* A leap begins one, so that a stop can tell from the stack pointer whether it has been made. */
static bool begins_block(const struct unit *unit, const struct instruction *instruction)
{
	return instruction->leader ||
	       (instruction->shape.stack_load > STACK_FROM_FRAME && unit->cache->config.mode.hooks);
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
		} while (++at < end && !begins_block(unit, at) &&
			 at - block->instructions < longest);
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

static void count_not_taken(struct unit *unit, struct block *block)
{
	if (block->ending != SHAPE_CONDITIONAL && block->ending != SHAPE_COUNTED_LOOP)
		return;
	place_after(block, unit_split_edge(unit, &block->next));
	block->after->not_taken = true;
}

static bool leads_back(const struct block *from, const struct edge *edge)
{
	return edge->block && edge->block <= from;
}

void unit_cut(struct unit *unit)
{
	const struct translation_mode *mode = &unit->cache->config.mode;
	bool goes_back = false;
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
		goes_back |= leads_back(block, &block->next) || leads_back(block, &block->taken);
	}
	/* With checks or a log, no register is lent, and a counter is the least of the cost. */
	if (goes_back && !unit->checked && !mode->log)
		unit_find_loops(unit, (unsigned)(end - entry));
	for (struct block *block = entry; mode->count_not_taken && block < end; block++)
		count_not_taken(unit, block);
	for (unsigned i = 0; i < unit->instruction_count; i++)
		unit->decoded_at[unit->instructions[i].pc - unit->pc + UNIT_REACH] = 0;
}

void unit_make_bridge(struct unit *unit)
{
	unit->block_count = unit->instruction_count = 0;
	unit->checked = false;
	unit_add_block(unit, unit->pc)->in = unit->start;
}
