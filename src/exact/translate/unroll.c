/*
 * Unrolls a tight loop. A counter in memory is a chain of dependent stores, and each round would
 * wait for the last one's. Copies of the loop hand their debt on, so that only one of them pays.
 */
#include "exact/translate/loops.h"

/* A counter can be stepped about once in the time that this many instructions take. */
#define UNROLLED_LENGTH 32
#define BRANCHY_LENGTH 56 /* a round leaves some of them out */
#define MODEST_LENGTH 20
#define MOST_COPIES 8

/* Among the loop's blocks, or -1. */
static int place_of(const struct tight_loop *loop, const struct block *block)
{
	int place = (int)loop->count;

	while (place-- && loop->blocks[place] != block)
		continue;
	return place;
}

static bool has_one_way_round(const struct tight_loop *loop)
{
	for (unsigned i = 0; i < loop->count; i++)
		if (place_of(loop, loop->blocks[i]->next.block) >= 0 &&
		    place_of(loop, loop->blocks[i]->taken.block) >= 0)
			return false;
	return true;
}

/* Copies make large programs slower to translate. They gain least with the sum, or with hooks. */
static unsigned unrolled_length(const struct translation_mode *mode, const struct tight_loop *loop)
{
	bool is_modest = mode->hooks || (mode->sums && !(loop->registers & SUM_REGISTERS));

	for (unsigned i = 0; i < loop->count; i++)
		if (loop->blocks[i]->ending == SHAPE_COUNTED_LOOP)
			return 0;
	if (mode->count_not_taken)
		return 0;
	if (has_one_way_round(loop))
		return is_modest ? MODEST_LENGTH : UNROLLED_LENGTH;
	return is_modest ? 0 : BRANCHY_LENGTH;
}

/* The loop itself is the first. */
struct copies {
	const struct tight_loop *loop;
	unsigned count;
	struct block *added;
};

static struct block *block_in(const struct copies *copies, unsigned copy, unsigned place)
{
	return copy ? &copies->added[(copy - 1) * copies->loop->count + place]
		    : copies->loop->blocks[place];
}

/*
 * An edge to the head starts the next round. Blocks that lie before the head end a round, so they
 * go with the next copy, and what fell through still does.
 */
static void move_edge(const struct copies *copies, unsigned copy, int from, struct edge *edge)
{
	int to = place_of(copies->loop, edge->block);
	int head = place_of(copies->loop, copies->loop->head);
	unsigned reached = (copies->count + copy + (to <= head) - (from < head)) % copies->count;

	if (to >= 0)
		edge->block = block_in(copies, reached, (unsigned)to);
}

/* So that it falls into the block after it, if it branched there. */
static void straighten(struct block *block)
{
	struct edge taken = block->taken;

	if (!block->has_taken || taken.block != block->after || !taken.block)
		return;
	block->inverted = block->in_loop = true;
	block->has_taken = block->has_next;
	block->taken = block->next;
	block->has_next = true;
	block->next = taken;
}

static void add_copies(struct unit *unit, const struct copies *copies)
{
	const struct tight_loop *loop = copies->loop;
	struct block *last = loop->blocks[loop->count - 1];

	for (unsigned i = 0; i < (copies->count - 1) * loop->count; i++) {
		struct block *copy = unit_add_block(unit, 0);

		*copy = *loop->blocks[i % loop->count];
		copy->is_target = false;
		place_after(last, copy);
		last = copy;
	}
}

unsigned unroll(struct unit *unit, const struct tight_loop *loop, unsigned spare)
{
	unsigned length = unrolled_length(&unit->cache->config.mode, loop);
	unsigned rounds = MIN(length, loop->length + spare) / loop->length;
	struct copies copies = { loop, MIN(rounds, MOST_COPIES), unit->blocks + unit->block_count };

	for (unsigned i = 0; i < loop->count; i++)
		loop->blocks[i]->in_loop = place_of(loop, loop->blocks[i]->taken.block) < 0;
	if (copies.count < 2)
		return 0;
	add_copies(unit, &copies);
	for (unsigned copy = 0; copy < copies.count; copy++) {
		for (unsigned place = 0; place < loop->count; place++) {
			struct block *block = block_in(&copies, copy, place);

			move_edge(&copies, copy, (int)place, &block->next);
			move_edge(&copies, copy, (int)place, &block->taken);
			straighten(block);
		}
	}
	return (copies.count - 1) * loop->length;
}
