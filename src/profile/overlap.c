#include "profile/overlap.h"

/* A function's own cost: at a row's addresses, and on stacks with that row among the callers. */
struct part {
	uint32_t row, function;
	uint64_t at_row, under_row;
	uint32_t next; /* of its function, plus one */
};

/* Code that runs on in another function's name, as a cold part does, is *stray*. */
struct row_sums {
	uint64_t stray, may_call_stray;
	uint32_t open; /* how many of its frames the walk is in */
};

struct function_sums {
	int64_t excess;			 /* of its own cost by stack over that by address */
	uint32_t first_part, part_count; /* the first is an index plus one */
};

struct search {
	const struct table *table;
	VEC(struct function_sums) functions;
	struct map by_function, by_pair; /* each one's index, plus one */
	VEC(struct part) parts;
	struct row_sums *rows;
	VEC(uint32_t) open_rows;
};

static uint32_t index_of(struct search *search, const struct function *function)
{
	uint64_t *number = map_slot(&search->by_function, (uintptr_t)function);

	if (!*number) {
		VEC_PUSH(&search->functions, (struct function_sums){ 0 });
		*number = search->functions.count;
	}
	return *number - 1;
}

static void add_excess(struct search *search, uint32_t location, uint64_t period)
{
	const struct resolver *resolver = profile_resolver(search->table->profile);
	uint32_t function = index_of(search, resolver_location(resolver, location)->function);
	int64_t *excess = &search->functions.items[function].excess;

	*excess = (int64_t)((uint64_t)*excess + period);
}

/* Of the profile's stacks, since the table's are filtered. */
static void find_excesses(struct search *search, const struct profile_event *event)
{
	const struct contexts *contexts = profile_contexts(search->table->profile);

	VEC_EACH(cost, &event->contexts)
		add_excess(search, contexts_get(contexts, cost->context).callee,
			   cost->weight.period);
	for (size_t i = 0; i < stack_set_count(&event->stacks); i++) {
		struct weighted_stack stack = stack_set_get(&event->stacks, i);

		add_excess(search, stack.items[1], -stack.weight.period);
	}
}

static uint64_t pair_of(uint32_t row, uint32_t function)
{
	return (uint64_t)row << 32 | function;
}

static struct part *part_for(struct search *search, uint32_t row, uint32_t function)
{
	uint64_t *number = map_slot(&search->by_pair, pair_of(row, function));

	if (!*number) {
		struct function_sums *sums = &search->functions.items[function];

		VEC_PUSH(&search->parts, (struct part){ row, function, .next = sums->first_part });
		*number = sums->first_part = search->parts.count;
		sums->part_count++;
	}
	return &search->parts.items[*number - 1];
}

static void add_address(struct search *search, struct weighted_stack cost)
{
	const struct table *table = search->table;
	uint32_t function = index_of(search, table_step(table, cost.items[1])->function);

	part_for(search, table_row_id(table, cost.items[0], cost.items[1]), function)->at_row +=
		cost.weight.period;
}

/*
 * The row that a stack ends in, `own`, has none of it in its Children yet. The others are among
 * both the open rows and the function's parts, so the shorter list will do.
 */
static void add_stack(struct search *search, const struct table_stack *stack, uint32_t own)
{
	uint32_t function = index_of(search, table_function(search->table, stack->frame));
	struct function_sums sums = search->functions.items[function];

	if (sums.excess > 0 || sums.part_count > search->open_rows.count) {
		VEC_EACH(row, &search->open_rows)
			if (*row != own && (sums.excess > 0 ||
					    map_find(&search->by_pair, pair_of(*row, function))))
				part_for(search, *row, function)->under_row += stack->weight.period;
		return;
	}
	for (uint32_t number = sums.first_part; number;) {
		struct part *part = &search->parts.items[number - 1];

		if (part->row != own && search->rows[part->row].open)
			part->under_row += stack->weight.period;
		number = part->next;
	}
}

static void add_stacks(struct search *search)
{
	for (struct table_walk walk = { 0 }; table_walk_on(search->table, &walk);) {
		uint32_t row = table_row_id(search->table, walk.task, walk.step);

		if (row != NO_ROW && walk.at.is_leaving)
			search->open_rows.count -= !--search->rows[row].open;
		else if (row != NO_ROW && !search->rows[row].open++)
			VEC_PUSH(&search->open_rows, row);
		if (walk.stack)
			add_stack(search, walk.stack, row);
	}
}

static void sum_parts(const struct search *search, uint64_t *overlaps)
{
	VEC_EACH(part, &search->parts) {
		int64_t excess = search->functions.items[part->function].excess;
		struct row_sums *row = &search->rows[part->row];

		overlaps[part->row] += MIN(part->at_row, part->under_row);
		if (excess > 0)
			row->may_call_stray += MIN(part->under_row, (uint64_t)excess);
		else
			row->stray += MIN(part->at_row, -(uint64_t)excess);
	}
	for (size_t i = 0; i < search->table->rows.count; i++)
		overlaps[i] += MIN(search->rows[i].stray, search->rows[i].may_call_stray);
}

uint64_t *overlaps_find(const struct table *table)
{
	AUTO_FREE struct row_sums *rows = must_calloc(table->rows.count + 1, sizeof(*rows));
	uint64_t *overlaps = must_calloc(table->rows.count + 1, sizeof(*overlaps));
	struct search search = { table, .rows = rows };

	if (!table->options.children)
		return overlaps;
	find_excesses(&search, profile_event(table->profile, table->event));
	for (size_t i = 0; i < stack_set_count(&table->selves); i++)
		add_address(&search, stack_set_get(&table->selves, i));
	add_stacks(&search);
	sum_parts(&search, overlaps);
	map_free(&search.by_function);
	map_free(&search.by_pair);
	VEC_FREE(&search.functions);
	VEC_FREE(&search.open_rows);
	VEC_FREE(&search.parts);
	return overlaps;
}
