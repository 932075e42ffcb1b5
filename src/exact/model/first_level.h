/* A first-level cache, with true LRU. Addresses are virtual, and a write allocates. */
#pragma once

#include "event/model.h"
#include "exact/model/probe.h"
#include "exact/model/tuning.h"

#include <stdbool.h>
#include <stddef.h>

#define HINT_BITS 16
#define HINT_COUNT (1 << HINT_BITS)
/* Time moves in steps that leave room for the number of a way in its set. */
#define TICK 64
/* Times are also valid as doubles, in the same order. */
#define FIRST_TIME (1ull << 62)
#define USUAL_WAYS 8

/* Where a line can be, in a cache of any level. */
struct cache_shape {
	uint32_t sets, ways, line_shift;
};

/*
 * A set is the times of its ways, and then their *tags*: the addresses of their lines. A way's
 * number is its index in either. Before the first set is one that stays empty, so way 0 has no
 * line.
 *
 * A *hint*, at the low bits of a line's number, is the way of the line that was used last with
 * those bits. So a hit needs no search. If that way has gone to a line with other bits, a miss
 * needs none either: any line with the same ones was older, and has gone before.
 */
struct first_level {
	struct cache_shape shape;
	bool is_usual; /* USUAL_WAYS, sets by a mask, and every way can be hinted at */
	uint64_t *used, *tags;
	uint16_t hints[HINT_COUNT];
};

static inline struct cache_shape cache_shape_of(struct cache_geometry cache)
{
	return (struct cache_shape){ cache.size / cache.line / cache.ways, cache.ways,
				     __builtin_ctz(cache.line) };
}

static inline uint64_t set_for(const struct cache_shape *shape, uint64_t line)
{
	uint64_t sets = shape->sets;

	return sets & (sets - 1) ? line % sets : line & (sets - 1);
}

/* Makes the access, if it lies in one line and that has a hint. */
static ALWAYS_INLINE bool first_level_hits(struct first_level *cache, uint64_t probe, uint64_t now)
{
	uint64_t address = probe >> PROBE_ADDRESS_SHIFT;
	unsigned way = cache->hints[(address >> cache->shape.line_shift) % HINT_COUNT];
	uint64_t offset = address - cache->tags[way];

	if (UNLIKELY((offset | (offset + (uint8_t)probe)) >> cache->shape.line_shift))
		return false;
	cache->used[way] = now;
	return true;
}

enum outcome {
	HINTED = 0,
	SEARCHED = 1,
	MISSED = 3,
};

/* `cache` is all zeros before. */
void first_level_init(struct first_level *cache, struct cache_geometry geometry);
void first_level_free(struct first_level *cache);
void first_level_empty(struct first_level *cache);
/* Any access. One that spans lines uses them all, each a TICK after `*now`, which it moves on. */
enum outcome first_level_use(struct first_level *cache, uint64_t probe, uint64_t *now);
/* The lines in this range stay cached, but the next access to each is SEARCHED. */
void first_level_force_searches(struct first_level *cache, uint64_t start, uint64_t end);
