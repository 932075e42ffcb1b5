#include "base/alloc.h"
#include "exact/model/compiler.h"

#include <sys/mman.h>

/* An item takes about 230 bytes. */
#define MANY_ADDRESSES 150000
#define MANY_CONTEXTS 40000

static bool itemises(const struct simulator_config *config)
{
	return config->by_address || config->log & LOG_CONTEXT;
}

static size_t size_for(const struct simulator_config *config)
{
	return sizeof(struct simulator) + itemises(config) * sizeof(struct origins);
}

/* Mapped, since a short thread touches little of it. */
struct simulator *simulator_create(const struct simulator_config *config)
{
	struct simulator *simulator = mmap(NULL, size_for(config), PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (simulator == MAP_FAILED)
		out_of_memory();
	simulator->config = *config;
	simulator->config.caches = model_caches_or_default(&config->caches);
	simulator->itemises = itemises(config);
	simulator->now = FIRST_TIME;
	simulator->allocator_sp = UINT64_MAX;
	simulator_move(simulator, 0);
	stages_init(simulator);
	if (config->log & LOG_EVERYTHING) {
		const struct cache_geometry *levels = simulator->config.caches.level;

		first_level_init(&simulator->data, levels[MODEL_D1]);
		first_level_init(&simulator->code, levels[MODEL_I1]);
		last_level_init(&simulator->last_level, levels[MODEL_LL]);
	}
	return simulator;
}

void simulator_empty_caches(struct simulator *simulator)
{
	if (!(simulator->config.log & LOG_EVERYTHING))
		return;
	stages_finish_probes(simulator);
	first_level_empty(&simulator->data);
	first_level_empty(&simulator->code);
	last_level_free(&simulator->last_level);
	last_level_init(&simulator->last_level, simulator->config.caches.level[MODEL_LL]);
}

void simulator_destroy(struct simulator *simulator)
{
	if (simulator->compiler)
		compiler_destroy(simulator->compiler);
	steps_free(simulator);
	item_tables_free(&simulator->items);
	VEC_FREE(&simulator->counted);
	pages_free(&simulator->pages);
	first_level_free(&simulator->data);
	first_level_free(&simulator->code);
	last_level_free(&simulator->last_level);
	stages_free(simulator);
	munmap(simulator, size_for(&simulator->config));
}

void simulator_move(struct simulator *simulator, uint64_t where)
{
	if (where != simulator->where)
		runs_charge_context(simulator);
	simulator->where = where;
	simulator->where_of_runs =
		in_any_context(&simulator->config, (struct origin){ where, 0 }).where;
}

void simulator_fetch(struct simulator *simulator, uint64_t pc, unsigned length)
{
	simulator_arrive(simulator, pc);
	if (simulator->config.log & LOG_EVERYTHING)
		follow_probe(simulator, probe_for(pc, length, PROBE_CODE), pc);
}

void simulator_charge(struct simulator *simulator, uint64_t pc, enum cost cost, int64_t times)
{
	charge(simulator, pc, cost, (uint64_t)times);
}

const struct costs *simulator_totals(struct simulator *simulator)
{
	stages_finish_probes(simulator);
	stages_finish_sites(simulator);
	runs_charge_addresses(simulator);
	return &simulator->totals;
}

enum harvest simulator_due_harvest(const struct simulator *simulator)
{
	const struct stage *misses = &simulator->misses, *branches = &simulator->branches;
	const struct item_tables *own = &simulator->items;

	if (own->of_addresses.all.count + misses->addresses + branches->addresses > MANY_ADDRESSES)
		return HARVEST_ALL;
	return own->of_contexts.all.count + misses->contexts + branches->contexts > MANY_CONTEXTS
		       ? HARVEST_CONTEXTS
		       : HARVEST_NOTHING;
}

void simulator_harvest(struct simulator *simulator, enum harvest harvest, cost_visitor *visit,
		       void *context)
{
	runs_charge_context(simulator);
	stages_harvest(simulator, harvest, visit, context);
	items_harvest(&simulator->items.of_contexts, visit, context);
	if (harvest != HARVEST_ALL)
		return;
	struct costs rest = *simulator_totals(simulator);

	costs_subtract(&rest, &simulator->harvested);
	simulator->harvested = simulator->totals;
	if (!simulator->itemises)
		visit(context, 0, 0, &rest);
	items_harvest(&simulator->items.of_addresses, visit, context);
}
