/* The rings of batches that lead to the two last stages, and the stage of the predictor. */
#include "exact/model/state.h"

static void settle_sites(struct simulator *simulator, const void *batch, size_t size)
{
	const uint32_t *sites = batch;
	const uint32_t **missed = simulator->mispredicted;
	size_t count =
		predictor_follow(&simulator->predictor, sites, size / sizeof(*sites), missed);

	for (size_t i = 0; i < count; i++) {
		enum cost cost = site_is_indirect(*missed[i]) ? COST_INDIRECT_MISSES
							      : COST_CONDITIONAL_MISSES;
		size_t number = site_number(simulator, missed[i]);

		simulator->branches.totals.of[cost]++;
		if (simulator->itemises)
			item_tables_add(&simulator->branches.items, &simulator->config,
					origin_among(simulator, simulator->origins->site_wheres,
						     simulator->origins->site_pcs, number),
					cost, 1);
	}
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
	simulator->misses.settle = misses_settle;
	simulator->branches.settle = settle_sites;
	begin_probes(simulator);
	begin_sites(simulator);
}

void stages_free(struct simulator *simulator)
{
	pthread_mutex_destroy(&simulator->misses.lock);
	pthread_mutex_destroy(&simulator->branches.lock);
	VEC_FREE(&simulator->recent_in_use);
	item_tables_free(&simulator->misses.items);
	item_tables_free(&simulator->branches.items);
}

static void count_items(struct stage *stage)
{
	stage->addresses = stage->items.of_addresses.all.count;
	stage->contexts = stage->items.of_contexts.all.count;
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
		count_items(stage);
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
	count_items(stage);
	costs_add(&simulator->totals, &stage->totals);
	stage->totals = (struct costs){ 0 };
}

static void pass(struct simulator *simulator, struct stage *stage, const void *end)
{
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

static void harvest_stage(struct stage *stage, enum harvest harvest, cost_visitor *visit,
			  void *context)
{
	items_harvest(&stage->items.of_contexts, visit, context);
	if (harvest == HARVEST_ALL)
		items_harvest(&stage->items.of_addresses, visit, context);
	count_items(stage);
}

void stages_harvest(struct simulator *simulator, enum harvest harvest, cost_visitor *visit,
		    void *context)
{
	stages_finish_probes(simulator);
	stages_finish_sites(simulator);
	misses_flush(simulator);
	harvest_stage(&simulator->misses, harvest, visit, context);
	harvest_stage(&simulator->branches, harvest, visit, context);
}
