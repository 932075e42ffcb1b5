#include "exact/model/first_level.h"

#include "base/alloc.h"
#include "base/util.h"

#define SET_ALIGNMENT (2 * USUAL_WAYS * sizeof(uint64_t))
/* No CPU takes an address with the high bits of either. */
#define NO_LINE (0xb7e5ull << 48)
#define NEEDS_SEARCH (0xa5c3ull << 48) /* is added to a tag */

static uint64_t first_way(const struct first_level *cache, uint64_t set)
{
	return (set + 1) * 2 * cache->shape.ways;
}

void first_level_init(struct first_level *cache, struct cache_geometry geometry)
{
	struct cache_shape shape = cache->shape = cache_shape_of(geometry);
	uint64_t end = first_way(cache, shape.sets);

	cache->is_usual =
		shape.ways == USUAL_WAYS && !(shape.sets & (shape.sets - 1)) && end <= UINT16_MAX;
	cache->used = aligned_alloc(SET_ALIGNMENT, ALIGN_UP(end * sizeof(uint64_t), SET_ALIGNMENT));
	if (!cache->used)
		out_of_memory();
	cache->tags = cache->used + shape.ways;
	first_level_empty(cache);
}

void first_level_free(struct first_level *cache)
{
	free(cache->used);
}

void first_level_empty(struct first_level *cache)
{
	for (uint64_t first = 0; first < first_way(cache, cache->shape.sets);
	     first += first_way(cache, 0))
		for (uint64_t way = first; way < first + cache->shape.ways; way++) {
			cache->used[way] = 0;
			cache->tags[way] = NO_LINE;
		}
}

void first_level_force_searches(struct first_level *cache, uint64_t start, uint64_t end)
{
	end = MIN(end, PROBE_ADDRESSES);
	for (uint64_t set = 0; set < cache->shape.sets; set++) {
		uint64_t *tags = cache->tags + first_way(cache, set);

		for (uint64_t *tag = tags; tag < tags + cache->shape.ways; tag++)
			if (*tag >= start && *tag < end)
				*tag += NEEDS_SEARCH;
	}
}

/* The way that has the line, or else the one that was used longest ago. */
static uint64_t choose_way(const struct first_level *cache, uint64_t line, enum outcome *outcome)
{
	uint64_t first = first_way(cache, set_for(&cache->shape, line));
	uint64_t tag = line << cache->shape.line_shift, least = UINT64_MAX;

	*outcome = SEARCHED;
	for (unsigned way = 0; way < cache->shape.ways; way++) {
		if (cache->tags[first + way] == tag ||
		    cache->tags[first + way] == tag + NEEDS_SEARCH)
			return first + way;
		least = MIN(least, cache->used[first + way] + way);
	}
	*outcome = MISSED;
	return first + least % TICK;
}

static enum outcome use_line(struct first_level *cache, uint64_t line, uint64_t now)
{
	uint64_t tag = line << cache->shape.line_shift, way = cache->hints[line % HINT_COUNT];
	enum outcome outcome = HINTED;

	if (cache->tags[way] != tag) {
		way = choose_way(cache, line, &outcome);
		/* An access can end in the line after the last, but one that starts there wraps. */
		cache->tags[way] = tag < PROBE_ADDRESSES ? tag : tag + NEEDS_SEARCH;
		cache->hints[line % HINT_COUNT] = way <= UINT16_MAX ? (uint16_t)way : 0;
	}
	cache->used[way] = now;
	return outcome;
}

enum outcome first_level_use(struct first_level *cache, uint64_t probe, uint64_t *now)
{
	struct extent extent = probe_extent(probe);
	enum outcome outcome = HINTED;

	for (uint64_t line = extent.first >> cache->shape.line_shift;
	     line <= extent.last >> cache->shape.line_shift; line++)
		outcome |= use_line(cache, line, *now += TICK);
	return outcome;
}
