/*
 * Decides which blocks step a counter, and where r11 is the program's.
 *
 * A block's end and the starts of its successors must agree on the debt, so together they form a
 * junction. Junctions are the nodes of a graph whose edges are the blocks. The blocks of a spanning
 * tree pass their weight on as debt; only the others step a counter. The tree takes the blocks that
 * are likely to run most, so that the counters fall on the rest.
 */
#include "exact/x86_64/unit.h"

#include <string.h>

#define GROUND (2 * UNIT_BLOCKS) /* the node whose debt is 0 */
#define LARGEST_DEBT 2000	 /* that a unit takes over from another, so that none overflows */
#define RANKS 64

/* A union-find forest. A node's debt is its parent's plus its offset. */
struct forest {
	uint16_t parent[GROUND + 1];
	struct debt offset[GROUND + 1];
};

static unsigned start_of(unsigned block)
{
	return 2 * block;
}

static unsigned end_of(unsigned block)
{
	return 2 * block + 1;
}

/* Afterwards, the node's offset is from the root. */
static unsigned root(struct forest *forest, unsigned node)
{
	unsigned parent = forest->parent[node];

	if (forest->parent[parent] != parent) {
		forest->parent[node] = root(forest, parent);
		forest->offset[node] = debt_plus(forest->offset[node], forest->offset[parent]);
	}
	return forest->parent[node];
}

/* Makes the debt of `to` that of `from` plus `step`, unless the two are related already. */
static void relate(struct forest *forest, unsigned from, unsigned to, struct debt step)
{
	unsigned from_root = root(forest, from), to_root = root(forest, to);
	struct debt between = debt_minus(debt_plus(forest->offset[from], step), forest->offset[to]);

	if (from_root == to_root)
		return;
	if (to_root == GROUND) {
		forest->parent[from_root] = to_root;
		forest->offset[from_root] = debt_minus((struct debt){ 0 }, between);
	} else {
		forest->parent[to_root] = from_root;
		forest->offset[to_root] = between;
	}
}

static void join_junctions(const struct unit *unit, struct forest *forest)
{
	for (unsigned node = 0; node < 2 * unit->block_count; node++) {
		forest->parent[node] = node;
		forest->offset[node] = (struct debt){ 0 };
	}
	forest->parent[GROUND] = GROUND;
	for (unsigned i = 0; i < unit->block_count; i++) {
		const struct block *block = &unit->blocks[i];

		if (block->next.kind == EDGE_LOCAL)
			relate(forest, end_of(i), start_of(block->next.block), (struct debt){ 0 });
		if (block->taken.kind == EDGE_LOCAL)
			relate(forest, end_of(i), start_of(block->taken.block), (struct debt){ 0 });
	}
}

/* Calls, returns and indirect jumps meet code that was planned apart: no debt, and r11 stolen. */
static bool ends_at_boundary(const struct unit *unit, const struct block *block)
{
	enum shape_kind kind = block_ending(unit, block);

	return kind >= SHAPE_CALL && kind != SHAPE_JUMP;
}

static bool uses_r11(const struct unit *unit, const struct block *block)
{
	for (unsigned i = 0; i < block->length; i++)
		if (unit->instructions[block->first + i].shape.registers & 1 << R11)
			return true;
	return false;
}

/* For each block, the index of the last one that branches back to it, or 0. */
static void find_loops(const struct unit *unit, uint16_t *loop_end)
{
	memset(loop_end, 0, unit->block_count * sizeof(*loop_end));
	for (unsigned i = 0; i < unit->block_count; i++) {
		const struct edge *taken = &unit->blocks[i].taken;

		if (taken->kind == EDGE_LOCAL && taken->block <= i)
			loop_end[taken->block] = i;
	}
}

/* r11 stays in its register between blocks that use it, and throughout loops that do. */
static void want_r11(const struct unit *unit, const uint16_t *loop_end, bool *wanted)
{
	uint16_t uses_before[UNIT_BLOCKS + 1];
	unsigned until = 0;

	uses_before[0] = 0;
	for (unsigned i = 0; i < unit->block_count; i++)
		uses_before[i + 1] = uses_before[i] + uses_r11(unit, &unit->blocks[i]);
	for (unsigned i = 0; i < unit->block_count; i++) {
		if (loop_end[i] && uses_before[loop_end[i] + 1] > uses_before[i])
			until = MAX(until, loop_end[i] + 1u);
		wanted[i] = i < until || (i && uses_before[i + 1] - uses_before[i - 1] == 2);
	}
}

static void place_r11(struct unit *unit, struct forest *junctions, const uint16_t *loop_end)
{
	bool wanted[UNIT_BLOCKS], holds[GROUND];

	want_r11(unit, loop_end, wanted);
	memset(holds, 0, 2 * unit->block_count);
	for (unsigned i = 0; i < unit->block_count; i++)
		holds[root(junctions, start_of(i))] |= wanted[i];
	for (unsigned i = 0; i < unit->block_count; i++)
		if (ends_at_boundary(unit, &unit->blocks[i]))
			holds[root(junctions, end_of(i))] = false;
	for (unsigned i = 0; i < unit->block_count; i++) {
		unit->blocks[i].in.holds_r11 = holds[root(junctions, start_of(i))];
		unit->blocks[i].out.holds_r11 = holds[root(junctions, end_of(i))];
	}
}

/* Guesses how often blocks run, as a logarithm: loops repeat, and most branches fall through. */
static void rank_blocks(const struct unit *unit, const uint16_t *loop_end, uint8_t *rank)
{
	float often[UNIT_BLOCKS];

	memset(often, 0, unit->block_count * sizeof(*often));
	often[0] = 1;
	for (unsigned i = 0; i < unit->block_count; i++) {
		const struct block *block = &unit->blocks[i];
		float runs = loop_end[i] ? 6 * often[i] + 0.5f : often[i] + 0.002f;
		bool backward = block->taken.kind == EDGE_LOCAL && block->taken.block <= i;
		float taken = !block->next.kind	   ? 1
			      : !block->taken.kind ? 0
			      : backward	   ? 0.8f
						   : 0.3f;
		uint32_t bits;

		if (block->taken.kind == EDGE_LOCAL)
			often[block->taken.block] += runs * taken;
		if (block->next.kind == EDGE_LOCAL)
			often[block->next.block] += runs * (1 - taken);
		memcpy(&bits, &runs, sizeof(bits));
		int half_octaves = (int)(bits >> 22) - 2 * 127 + 20;
		/* An adapter that is not empty costs a jump as well. */
		rank[i] = block->length ? MAX(0, MIN(half_octaves, RANKS - 2)) : RANKS - 1;
	}
}

static bool is_large(struct debt debt)
{
	return abs(debt.instructions) > LARGEST_DEBT || abs(debt.branches) > LARGEST_DEBT;
}

static void pin_boundaries(const struct unit *unit, struct forest *forest)
{
	relate(forest, GROUND, start_of(0), unit->start.debt);
	if (is_large(unit->start.debt))
		relate(forest, GROUND, end_of(0), (struct debt){ 0 });
	for (unsigned i = 0; i < unit->block_count; i++) {
		const struct block *block = &unit->blocks[i];

		if (block->next.kind == EDGE_EXTERNAL)
			relate(forest, GROUND, end_of(i), block->next.entry.debt);
		else if (ends_at_boundary(unit, block))
			relate(forest, GROUND, end_of(i), (struct debt){ 0 });
	}
}

static void grow_tree(const struct unit *unit, struct forest *forest, const uint8_t *rank)
{
	uint16_t first[RANKS] = { 0 }, next[UNIT_BLOCKS]; /* lists of 1 + a block's index */

	for (unsigned i = unit->block_count; i--;) {
		next[i] = first[rank[i]];
		first[rank[i]] = i + 1;
	}
	for (unsigned level = RANKS; level--;) {
		for (unsigned link = first[level]; link; link = next[link - 1]) {
			const struct block *block = &unit->blocks[link - 1];

			if (block->next.kind != EDGE_EXTERNAL || !is_large(block->next.entry.debt))
				relate(forest, start_of(link - 1), end_of(link - 1),
				       block_weight(unit, block));
		}
	}
}

static void place_counters(struct unit *unit, struct forest *forest, const uint16_t *loop_end)
{
	uint8_t rank[UNIT_BLOCKS];

	rank_blocks(unit, loop_end, rank);
	pin_boundaries(unit, forest);
	grow_tree(unit, forest, rank);
	for (unsigned i = 0; i < unit->block_count; i++) {
		root(forest, start_of(i));
		root(forest, end_of(i));
		unit->blocks[i].in.debt = forest->offset[start_of(i)];
		unit->blocks[i].out.debt = forest->offset[end_of(i)];
	}
}

void unit_plan(struct unit *unit)
{
	static struct forest forest;
	enum counting counting = unit->cache->config.counting;
	uint16_t loop_end[UNIT_BLOCKS];

	join_junctions(unit, &forest);
	find_loops(unit, loop_end);
	/* Checks and traces need r11 at the start of every block. */
	if (!unit->checked && counting != COUNT_TRACE)
		place_r11(unit, &forest, loop_end);
	if (counting == COUNT_TOTALS)
		place_counters(unit, &forest, loop_end);
	unit->blocks[0].in = unit->start;
	for (unsigned i = 0; i < unit->block_count; i++) {
		struct block *block = &unit->blocks[i];

		if (block->next.kind == EDGE_EXTERNAL)
			block->out.holds_r11 = block->next.entry.holds_r11;
		block->step = debt_minus(debt_plus(block->in.debt, block_weight(unit, block)),
					 block->out.debt);
	}
}
