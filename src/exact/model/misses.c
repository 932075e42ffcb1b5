/* The stage that takes the first level's misses through fresh pages, streams and the last level. */
#include "exact/model/state.h"

#define PREFETCHED_PROBES 12
#define PREFETCHED_BYTES 1024 /* of a batch, which another core may have */

/* A *tally* has a field for each kind of probe, and one for those that are streamed. */
#define FIELD_BITS 16
#define STREAMED_FIELD 3
#define HALF_FULL 0x8000800080008000

_Static_assert(BATCH_PROBES < 1 << FIELD_BITS, "a batch fits a field");

/* The cost of each field. The last level's is the one after it. */
static const enum cost tallied[] = { COST_READ_L1_MISSES, COST_WRITE_L1_MISSES,
				     COST_FETCH_L1_MISSES, COST_STREAMED_L1_MISSES };

static void add_tallies(struct costs *costs, struct tallies tallies)
{
#pragma GCC unroll 4
	for (unsigned field = 0; field < ARRAY_SIZE(tallied); field++) {
		costs->of[tallied[field]] += (uint16_t)(tallies.first_level >> field * FIELD_BITS);
		costs->of[tallied[field] + 1] +=
			(uint16_t)(tallies.last_level >> field * FIELD_BITS);
	}
}

static struct origin origin_of_probe(const struct simulator *simulator, const uint64_t *probe)
{
	return origin_among(simulator, simulator->origins->probe_wheres,
			    simulator->origins->probe_pcs, probe_number(simulator, probe));
}

static void flush(struct simulator *simulator, struct recent_miss *recent)
{
	struct item_tables *tables = &simulator->misses.items;
	bool is_of_context = simulator->config.has_tree && !recent->origin.pc;

	add_tallies(items_at(is_of_context ? &tables->of_contexts : &tables->of_addresses,
			     recent->origin),
		    recent->tallies);
	recent->tallies = (struct tallies){ 0 };
}

static NEVER_INLINE void make_room(struct simulator *simulator, struct recent_miss *recent,
				   struct origin origin)
{
	if (recent->tallies.first_level)
		flush(simulator, recent);
	else
		VEC_PUSH(&simulator->recent_in_use, recent);
	recent->origin = origin;
}

/* To find an item takes longer than the rest of a miss, so they are gathered first. */
static ALWAYS_INLINE void gather(struct simulator *simulator, struct origin origin,
				 struct tallies more)
{
	size_t place = origin_hash(origin) * GOLDEN_RATIO >> (64 - RECENT_BITS);
	struct recent_miss *recent = &simulator->origins->recent[place];
	uint64_t differs = (recent->origin.pc ^ origin.pc) | (recent->origin.where ^ origin.where);
	uint64_t held = recent->tallies.first_level;

	if (UNLIKELY(differs | (held & HALF_FULL) || !held))
		make_room(simulator, recent, origin);
	recent->tallies.first_level += more.first_level;
	recent->tallies.last_level += more.last_level;
}

static ALWAYS_INLINE void itemise(struct simulator *simulator, const uint64_t *probe,
				  struct tallies more)
{
	struct origin origin = origin_of_probe(simulator, probe);

	gather(simulator, in_any_context(&simulator->config, origin), more);
	if (simulator->config.has_tree)
		gather(simulator, (struct origin){ origin.where, 0 }, more);
}

void misses_flush(struct simulator *simulator)
{
	VEC_EACH(recent, &simulator->recent_in_use)
		flush(simulator, *recent);
	simulator->recent_in_use.count = 0;
}

static NEVER_INLINE void touch_pages(struct simulator *simulator, const uint64_t *probe)
{
	struct extent extent = probe_extent(*probe);
	unsigned fresh = pages_touch(&simulator->pages, extent.first);

	if ((extent.first ^ extent.last) >> MODEL_PAGE_SHIFT)
		fresh += pages_touch(&simulator->pages, extent.last);
	simulator->misses.totals.of[COST_FRESH_PAGES] += fresh;
	if (simulator->itemises && fresh)
		item_tables_add(&simulator->misses.items, &simulator->config,
				origin_of_probe(simulator, probe), COST_FRESH_PAGES, fresh);
}

/* Code and data come in no order that the CPU could predict, so no branch tells them apart. */
static ALWAYS_INLINE void settle_probe(struct simulator *simulator, const struct last_level *cache,
				       bool itemises, const uint64_t *place, struct tallies *sum)
{
	uint64_t probe = *place;
	struct extent extent = probe_extent(probe);
	bool is_data = !(probe & PROBE_CODE);

	if (UNLIKELY(OPAQUE(is_data &
			    !pages_are_known(&simulator->pages, extent.first, extent.last))))
		touch_pages(simulator, place);
	if (UNLIKELY(probe & PROBE_WAS_CACHED))
		return;
	uint64_t tally = 1ull << ((uint16_t)probe >> PROBE_KIND_SHIFT) * FIELD_BITS |
			 (uint64_t)pages_stream(&simulator->pages, extent.last, is_data)
				 << STREAMED_FIELD * FIELD_BITS;
	uint64_t deep = last_level_misses(cache, extent) ? tally : 0;

	sum->first_level += tally;
	sum->last_level += deep;
	if (itemises)
		itemise(simulator, place, (struct tallies){ tally, deep });
}

static ALWAYS_INLINE void settle_with(struct simulator *simulator, struct cache_shape shape,
				      bool itemises, const uint64_t *probes, size_t count)
{
	const struct last_level cache = { shape, simulator->last_level.lines };
	struct tallies sum = { 0 };

	for (const uint64_t *probe = probes; probe < probes + count; probe++) {
		__builtin_prefetch(probe + PREFETCHED_BYTES / sizeof(*probe));
		if (LIKELY(probe < probes + BATCH_PROBES - PREFETCHED_PROBES))
			__builtin_prefetch(last_level_set(&cache, probe[PREFETCHED_PROBES] >>
									  PROBE_ADDRESS_SHIFT));
		settle_probe(simulator, &cache, itemises, probe, &sum);
	}
	add_tallies(&simulator->misses.totals, sum);
}

/* The default shape has loops of its own, with constants for its masks and shifts. */
void misses_settle(struct simulator *simulator, const void *batch, size_t size)
{
	const struct cache_shape usual =
		cache_shape_of((struct cache_geometry)MODEL_DEFAULT_LAST_LEVEL);
	const struct cache_shape shape = simulator->last_level.shape;
	size_t count = size / sizeof(uint64_t);

	if (memcmp(&shape, &usual, sizeof(shape)) != 0)
		settle_with(simulator, shape, simulator->itemises, batch, count);
	else if (simulator->itemises)
		settle_with(simulator, usual, true, batch, count);
	else
		settle_with(simulator, usual, false, batch, count);
}
