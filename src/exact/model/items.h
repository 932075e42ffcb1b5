/* Costs by context and address. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "exact/model/predictor.h"
#include "exact/model/simulator.h"

/* What a cost is charged to. See cost_visitor. */
struct origin {
	uint64_t where, pc;
};

static inline uint64_t origin_hash(struct origin origin)
{
	return origin.pc ^ origin.where * GOLDEN_RATIO;
}

/* All zeros has none. */
struct items {
	struct map first; /* by an origin's hash: 1 + the index of an item */
	VEC(struct item {
		struct origin origin;
		size_t next; /* with the same hash, likewise; 0 ends the list */
		struct costs costs;
	}) all;
};

/* Valid until the next is asked for. */
struct costs *items_at(struct items *items, struct origin origin);
/* Leaves none. */
void items_harvest(struct items *items, cost_visitor *visit, void *context);
void items_free(struct items *items);

/* Without a tree of calls, `of_addresses` has everything. */
struct item_tables {
	struct items of_addresses, of_contexts;
};

static inline struct origin in_any_context(const struct simulator_config *config,
					   struct origin origin)
{
	return (struct origin){ origin.where | (config->has_tree ? ANY_CONTEXT : 0),
				config->by_address ? origin.pc : 0 };
}

void item_tables_add(struct item_tables *tables, const struct simulator_config *config,
		     struct origin origin, enum cost cost, uint64_t amount);
void item_tables_free(struct item_tables *tables);
