/*
 * Decides which blocks step a counter, and where the stolen registers are the program's.
 *
 * The first edge to reach a block sets its convention, and passes the debt on at no cost. These
 * edges form a spanning tree, which takes the paths that fall through first, as the likely ones.
 * Only the other edges need a counter: in the block before them, or in an adapter of their own.
 */
#include "exact/translate/unit.h"

#define LARGEST_DEBT 2000 /* so that none overflows, however many units hand it on */
#define NEAR_EXIT 0x4000ull

struct planner {
	struct unit *unit;
	struct block *last; /* in the order of the code */
	struct block *queue[UNIT_BLOCKS];
	unsigned queued;
};

static uint32_t lent_at_exits(uint32_t registers)
{
	return EXITS_LEND_SUM ? registers : registers & ~SUM_REGISTERS;
}

/* An exit that is close by leads on into the same large function, which will use them again. */
static uint32_t used_along(const struct block *from, const struct edge *edge)
{
	if (edge->block)
		return edge->block->used_soon;
	return edge->pc - from->pc + NEAR_EXIT < 2 * NEAR_EXIT ? lent_at_exits(~0u) : 0;
}

static uint32_t used_after(const struct block *block)
{
	if (is_boundary(block->ending))
		return 0;
	return (block->has_next ? used_along(block, &block->next) : 0) |
	       (block->has_taken ? used_along(block, &block->taken) : 0);
}

static struct convention lending(struct debt debt, uint32_t registers)
{
	return (struct convention){ debt, registers & STOLEN_REGISTERS, registers & SUM_REGISTERS,
				    registers & TEMP_REGISTERS };
}

/*
 * They stay the program's from one use to the next, and throughout loops that use them, but not in
 * an innermost loop that does not. Only a boundary needs TEMP_REGISTERS, so those stay there too.
 */
static void find_uses(struct unit *unit, uint32_t registers)
{
	for (struct block *block = unit->blocks; block; block = block->after) {
		block->used = block->registers & registers;
		block->used_in_loop = block->loop_registers & registers;
	}
	/* The second round follows back edges. */
	for (unsigned round = 0; round < 2; round++)
		for (struct block *block = unit->blocks + unit->block_count;
		     block-- > unit->blocks;)
			block->used_soon =
				block->used | block->used_in_loop | registers_lent(block->in) |
				(used_after(block) & (block->is_innermost ? TEMP_REGISTERS : ~0u));
}

/* Checks and hooked steps need scratch in every block. */
static uint32_t lendable_registers(const struct unit *unit)
{
	const struct translation_mode *mode = &unit->cache->config.mode;

	if (unit->checked || mode->log)
		return 0;
	return (mode_hooks_steps(mode) ? 0 : STOLEN_REGISTERS) | (mode->sums ? SUM_REGISTERS : 0) |
	       (mode_takes_temp(mode) ? TEMP_REGISTERS : 0);
}

static bool is_set(const struct edge *edge)
{
	return edge->block && edge->block->has_in;
}

/* The edge that the block itself has to suit, if any: its only one, or the back edge of a loop. */
static const struct edge *ruling_edge(const struct block *block)
{
	if (!block->has_taken)
		return is_set(&block->next) ? &block->next : NULL;
	if (!is_set(&block->taken))
		return NULL;
	if (!block->has_next || (block->taken.pc <= block->pc && !block->in_loop))
		return &block->taken;
	return is_set(&block->next) &&
			       convention_equal(block->next.block->in, block->taken.block->in)
		       ? &block->taken
		       : NULL;
}

/* Outside short loops, a step of the sum on both ways costs less than an adapter's jump on one. */
static bool saves_adapter(const struct unit *unit, const struct block *block, struct convention out)
{
	return unit->cache->config.mode.sums == SUMS_INSTRUCTIONS && block->has_taken &&
	       is_set(&block->taken) && !block->in_loop &&
	       block->taken.block->in.lends_sum == out.lends_sum &&
	       !(block->in.lends_sum && out.lends_sum);
}

static struct convention choose_out(const struct unit *unit, const struct block *block)
{
	struct convention out = { 0 };

	if (is_boundary(block->ending) || block->hooks.ends_leap)
		return out;
	const struct edge *ruling = ruling_edge(block);
	if (ruling)
		return ruling->block->in;
	struct debt debt = block_debt(block);
	if (unit->cache->config.mode.counting == COUNT_TOTALS &&
	    abs(debt.instructions) < LARGEST_DEBT)
		out.debt = debt;
	uint32_t lent = registers_lent(block->in) | block->used;
	out = lending(out.debt, lent & used_after(block));
	return saves_adapter(unit, block, out) ? block->taken.block->in : out;
}

static struct block *adapt(struct unit *unit, struct edge *edge, struct convention from,
			   struct convention to)
{
	if (convention_equal(from, to))
		return NULL;
	struct block *adapter = unit_split_edge(unit, edge);
	adapter->in = from;
	adapter->out = to;
	return adapter;
}

/* Gives the adapter, if the edge needs one. */
static struct block *connect(struct planner *planner, struct edge *edge, struct convention out)
{
	struct block *to = edge->block;

	if (!to)
		return adapt(planner->unit, edge, out,
			     lending(out.debt, lent_at_exits(registers_lent(out))));
	if (!to->has_in) {
		/* `out` can be another unit's convention, and lend what this one may not. */
		uint32_t kept = to->is_innermost || to->is_loop_head
					? to->used_soon
					: lendable_registers(planner->unit);

		to->in = lending(out.debt, (registers_lent(out) & kept) | to->used_in_loop);
		to->has_in = true;
	}
	if (!to->has_out && !to->is_queued) {
		to->is_queued = true;
		planner->queue[planner->queued++] = to;
	}
	return adapt(planner->unit, edge, out, to->in);
}

static void plan_block(struct planner *planner, struct block *block)
{
	block->out = choose_out(planner->unit, block);
	block->out.holds_temp |= block->ending == SHAPE_COUNTED_LOOP &&
				 mode_takes_temp(&planner->unit->cache->config.mode);
	block->has_out = true;
	struct block *adapter = block->has_next ? connect(planner, &block->next, block->out) : NULL;
	if (adapter)
		place_after(block, adapter);
	adapter = block->has_taken ? connect(planner, &block->taken, block->out) : NULL;
	if (!adapter)
		return;
	while (planner->last->after)
		planner->last = planner->last->after;
	planner->last->after = adapter;
}

static void count_predecessors(struct unit *unit)
{
	for (const struct block *block = unit->blocks; block; block = block->after) {
		if (block->next.block)
			block->next.block->predecessors++;
		if (block->taken.block)
			block->taken.block->predecessors++;
	}
}

/* A hook at a block's start meets no debt, and has scratch free. */
static void set_hooked_starts(struct unit *unit)
{
	for (struct block *block = unit->blocks->after; block; block = block->after)
		block->has_in |= hooks_at_start(block->hooks);
}

void unit_plan(struct unit *unit)
{
	struct planner planner;

	if ((unit->registers | registers_lent(unit->start)) & lendable_registers(unit))
		find_uses(unit, lendable_registers(unit));
	planner.unit = unit;
	planner.queue[0] = planner.last = unit->blocks;
	planner.queued = 1;
	unit->blocks[0].in = unit->start;
	if (unit->cache->config.mode.hooks)
		set_hooked_starts(unit);
	for (unsigned i = 0; i < planner.queued; i++) {
		for (struct block *block = planner.queue[i], *next; block && !block->has_out;
		     block = next) {
			next = block->has_next ? block->next.block : block->taken.block;
			plan_block(&planner, block);
		}
	}
	count_predecessors(unit);
}
