/* The two last stages, and the rings of batches that lead to them. */
#include "exact/model/state.h"

#define PREFETCHED_PROBES 12
#define PREFETCHED_BYTES 1024 /* of a batch, which another core may have */

/* A *tally* has a field for each kind of probe, and one for those that are streamed. */
#define FIELD_BITS 16
#define STREAMED_FIELD 3

_Static_assert(BATCH_PROBES < 1 << FIELD_BITS, "a batch fits a field");

struct tallies {
	uint64_t first_level, last_level; /* of misses */
};

static void charge_in(struct simulator *simulator, struct stage *stage, const struct origin *origin,
		      enum cost cost, uint64_t amount)
{
	stage->totals.of[cost] += amount;
	if (simulator->itemises && amount)
		itemise(simulator, origin->where, origin->pc, cost, amount);
}

static void charge_misses(struct simulator *simulator, const struct origin *origin,
			  struct tallies tallies)
{
	/* Each is followed by the last level's. */
	static const enum cost costs[] = { COST_READ_L1_MISSES, COST_WRITE_L1_MISSES,
					   COST_FETCH_L1_MISSES, COST_STREAMED_L1_MISSES };

	for (unsigned field = 0; field < ARRAY_SIZE(costs); field++) {
		charge_in(simulator, &simulator->misses, origin, costs[field],
			  (uint16_t)(tallies.first_level >> field * FIELD_BITS));
		charge_in(simulator, &simulator->misses, origin, costs[field] + 1,
			  (uint16_t)(tallies.last_level >> field * FIELD_BITS));
	}
}

static NEVER_INLINE void touch_pages(struct simulator *simulator, uint64_t probe, size_t index)
{
	struct extent extent = probe_extent(probe);
	unsigned fresh = pages_touch(&simulator->pages, extent.first);

	if ((extent.first ^ extent.last) >> MODEL_PAGE_SHIFT)
		fresh += pages_touch(&simulator->pages, extent.last);
	charge_in(simulator, &simulator->misses, &simulator->probe_origins[index], COST_FRESH_PAGES,
		  fresh);
}

/* Code and data come in no order that the CPU could predict, so no branch tells them apart. */
static ALWAYS_INLINE void settle_probe(struct simulator *simulator, const struct last_level *cache,
				       uint64_t probe, size_t index, struct tallies *tallies)
{
	struct extent extent = probe_extent(probe);
	bool is_data = !(probe & PROBE_CODE);

	if (UNLIKELY(OPAQUE(is_data &
			    !pages_are_known(&simulator->pages, extent.first, extent.last))))
		touch_pages(simulator, probe, index);
	if (UNLIKELY(probe & PROBE_WAS_CACHED))
		return;
	uint64_t tally = 1ull << ((uint16_t)probe >> PROBE_KIND_SHIFT) * FIELD_BITS |
			 (uint64_t)pages_stream(&simulator->pages, extent.last, is_data)
				 << STREAMED_FIELD * FIELD_BITS;

	tallies->first_level += tally;
	if (last_level_misses(cache, extent))
		tallies->last_level += tally;
}

static ALWAYS_INLINE void settle_with(struct simulator *simulator, struct cache_shape shape,
				      bool itemises, const uint64_t *probes, size_t count)
{
	const struct last_level cache = { shape, simulator->last_level.lines };
	struct tallies tallies = { 0 };

	for (const uint64_t *probe = probes; probe < probes + count; probe++) {
		__builtin_prefetch(probe + PREFETCHED_BYTES / sizeof(*probe));
		if (LIKELY(probe < probes + BATCH_PROBES - PREFETCHED_PROBES))
			__builtin_prefetch(last_level_set(&cache, probe[PREFETCHED_PROBES] >>
									  PROBE_ADDRESS_SHIFT));
		settle_probe(simulator, &cache, *probe, (size_t)(probe - probes), &tallies);
		if (itemises) {
			charge_misses(simulator, &simulator->probe_origins[probe - probes],
				      tallies);
			tallies = (struct tallies){ 0 };
		}
	}
	charge_misses(simulator, simulator->probe_origins, tallies);
}

/* The default shape has a loop of its own, where constants take the place of divisions and shifts.
 */
static void settle_probes(struct simulator *simulator, const void *batch, size_t size)
{
	const struct cache_shape usual =
		cache_shape_of((struct cache_geometry)MODEL_DEFAULT_LAST_LEVEL);
	const struct cache_shape shape = simulator->last_level.shape;
	size_t count = size / sizeof(uint64_t);

	if (!simulator->itemises && !memcmp(&shape, &usual, sizeof(shape)))
		settle_with(simulator, usual, false, batch, count);
	else
		settle_with(simulator, shape, simulator->itemises, batch, count);
}

static void settle_sites(struct simulator *simulator, const void *batch, size_t size)
{
	const uint32_t *sites = batch;
	const uint32_t **missed = simulator->mispredicted;
	size_t count =
		predictor_follow(&simulator->predictor, sites, size / sizeof(*sites), missed);

	for (size_t i = 0; i < count; i++)
		charge_in(simulator, &simulator->branches,
			  &simulator->site_origins[missed[i] - sites],
			  site_is_indirect(*missed[i]) ? COST_INDIRECT_MISSES
						       : COST_CONDITIONAL_MISSES,
			  1);
}

static union batch *being_filled(struct stage *stage)
{
	return &stage->batches[stage->filled % BATCH_COUNT];
}

static void begin_probes(struct simulator *simulator)
{
	simulator->next_probe = being_filled(&simulator->misses)->probes;
	simulator->probes_end = simulator->next_probe + BATCH_PROBES;
}

static void begin_sites(struct simulator *simulator)
{
	simulator->next_site = being_filled(&simulator->branches)->sites;
	simulator->sites_end = simulator->next_site + BATCH_SITES;
}

void stages_init(struct simulator *simulator)
{
	pthread_mutex_init(&simulator->misses.lock, NULL);
	pthread_mutex_init(&simulator->branches.lock, NULL);
	simulator->misses.settle = settle_probes;
	simulator->branches.settle = settle_sites;
	begin_probes(simulator);
	begin_sites(simulator);
}

void stages_free(struct simulator *simulator)
{
	pthread_mutex_destroy(&simulator->misses.lock);
	pthread_mutex_destroy(&simulator->branches.lock);
}

static size_t waiting(const struct stage *stage)
{
	return stage->filled - stage->done;
}

/* With the stage's lock, which it lets go of. Settles a batch if more than `left` are waiting. */
static bool settle_next(struct simulator *simulator, struct stage *stage, size_t left)
{
	bool has_work = waiting(stage) > left;

	if (has_work) {
		size_t next = stage->done % BATCH_COUNT;

		stage->settle(simulator, &stage->batches[next], stage->sizes[next]);
		stage->done++;
	}
	pthread_mutex_unlock(&stage->lock);
	return has_work;
}

static void work_off(struct simulator *simulator, struct stage *stage, size_t left)
{
	while (waiting(stage) > left) {
		pthread_mutex_lock(&stage->lock);
		settle_next(simulator, stage, left);
	}
}

static bool help_with(struct simulator *simulator, struct stage *stage)
{
	return waiting(stage) && !pthread_mutex_trylock(&stage->lock) &&
	       settle_next(simulator, stage, 0);
}

bool simulator_help(struct simulator *simulator)
{
	return help_with(simulator, &simulator->branches) ||
	       help_with(simulator, &simulator->misses);
}

/* `end` is in the batch that is being filled. */
static void finish(struct simulator *simulator, struct stage *stage, const void *end)
{
	union batch *batch = being_filled(stage);

	work_off(simulator, stage, 0);
	stage->settle(simulator, batch, (size_t)((const char *)end - (char *)batch));
	costs_add(&simulator->totals, &stage->totals);
	stage->totals = (struct costs){ 0 };
}

/* Items belong to the thread that follows the log. */
static void pass(struct simulator *simulator, struct stage *stage, const void *end)
{
	if (simulator->itemises) {
		finish(simulator, stage, end);
		return;
	}
	stage->sizes[stage->filled % BATCH_COUNT] =
		(size_t)((const char *)end - (char *)being_filled(stage));
	stage->filled++;
	work_off(simulator, stage, BATCH_COUNT - 1);
}

void stages_pass_probes(struct simulator *simulator)
{
	pass(simulator, &simulator->misses, simulator->next_probe);
	begin_probes(simulator);
}

void stages_pass_sites(struct simulator *simulator)
{
	pass(simulator, &simulator->branches, simulator->next_site);
	begin_sites(simulator);
}

void stages_finish_probes(struct simulator *simulator)
{
	finish(simulator, &simulator->misses, simulator->next_probe);
	begin_probes(simulator);
}

void stages_finish_sites(struct simulator *simulator)
{
	finish(simulator, &simulator->branches, simulator->next_site);
	begin_sites(simulator);
}
