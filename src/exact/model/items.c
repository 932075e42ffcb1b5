#include "exact/model/items.h"

struct costs *items_at(struct items *items, struct origin origin)
{
	uint64_t *first = map_slot(&items->first, origin_hash(origin));

	for (size_t number = *first; number;) {
		struct item *item = &items->all.items[number - 1];

		if (item->origin.pc == origin.pc && item->origin.where == origin.where)
			return &item->costs;
		number = item->next;
	}
	VEC_PUSH(&items->all, (struct item){ origin, .next = *first });
	*first = items->all.count;
	return &VEC_LAST(&items->all).costs;
}

void items_harvest(struct items *items, cost_visitor *visit, void *context)
{
	VEC_EACH(item, &items->all)
		visit(context, item->origin.where, item->origin.pc, &item->costs);
	items->all.count = 0;
	map_free(&items->first);
}

void items_free(struct items *items)
{
	map_free(&items->first);
	VEC_FREE(&items->all);
}

/* A system call can be taken back, at its address and in its context alike. So it keeps both. */
void item_tables_add(struct item_tables *tables, const struct simulator_config *config,
		     struct origin origin, enum cost cost, uint64_t amount)
{
	if (config->has_tree && cost == COST_SYSTEM_CALLS) {
		items_at(&tables->of_contexts, origin)->of[cost] += amount;
		return;
	}
	items_at(&tables->of_addresses, in_any_context(config, origin))->of[cost] += amount;
	if (config->has_tree)
		items_at(&tables->of_contexts, (struct origin){ origin.where, 0 })->of[cost] +=
			amount;
}

void item_tables_free(struct item_tables *tables)
{
	items_free(&tables->of_addresses);
	items_free(&tables->of_contexts);
}
