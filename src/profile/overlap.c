#include "profile/overlap.h"

/* A function's own cost: at a row's addresses, and on stacks with that row among the callers. */
struct part {
	uint32_t row, function;
	uint64_t at_row, under_row;
};

/* Code that runs on in another function's name, as a cold part does, is *stray*. */
struct row_sums {
	uint64_t stray, may_call_stray;
	size_t last_stack; /* plus one */
};

struct search {
	const struct table *table;
	struct interner functions;
	VEC(int64_t) excesses; /* of each one's own cost by stack over that by address */
	struct map by_pair;    /* each part's index, plus one */
	VEC(struct part) parts;
	struct row_sums *rows;
};

static uint32_t index_of(struct search *search, const struct function *function)
{
	uintptr_t identity = (uintptr_t)function;
	uint32_t index = intern(&search->functions, &identity, sizeof(identity));

	if (index == search->excesses.count)
		VEC_PUSH(&search->excesses, 0);
	return index;
}

/* Of the profile's stacks, since the table's are filtered. */
static void add_excesses(struct search *search, const struct stack_set *stacks, int sign)
{
	const struct resolver *resolver = profile_resolver(search->table->profile);

	for (size_t i = 0; i < stack_set_count(stacks); i++) {
		struct weighted_stack stack = stack_set_get(stacks, i);
		uint32_t function =
			index_of(search, resolver_location(resolver, stack.items[1])->function);
		int64_t *excess = &search->excesses.items[function];

		*excess = (int64_t)((uint64_t)*excess + (uint64_t)sign * stack.weight.period);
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
		VEC_PUSH(&search->parts, (struct part){ .row = row, .function = function });
		*number = search->parts.count;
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

/* The row that a stack ends in has none of it in its Children yet. */
static void add_stack(struct search *search, size_t index)
{
	const struct table *table = search->table;
	struct weighted_stack stack = stack_set_get(&table->stacks, index);
	uint32_t function = index_of(search, table_step(table, stack.items[1])->function);
	bool has_stray = search->excesses.items[function] > 0;

	for (size_t i = 1; i < stack.count; i++) {
		uint32_t row = table_row_id(table, stack.items[0], stack.items[i]);

		if (row == NO_ROW || search->rows[row].last_stack == index + 1)
			continue;
		search->rows[row].last_stack = index + 1;
		if (i > 1 && (has_stray || map_find(&search->by_pair, pair_of(row, function))))
			part_for(search, row, function)->under_row += stack.weight.period;
	}
}

static void sum_parts(const struct search *search, uint64_t *overlaps)
{
	VEC_EACH(part, &search->parts) {
		int64_t excess = search->excesses.items[part->function];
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
	const struct profile_event *event = profile_event(table->profile, table->event);
	AUTO_FREE struct row_sums *rows = must_calloc(table->rows.count + 1, sizeof(*rows));
	uint64_t *overlaps = must_calloc(table->rows.count + 1, sizeof(*overlaps));
	struct search search = { table, .rows = rows };

	if (!table->options.children)
		return overlaps;
	add_excesses(&search, &event->contexts, 1);
	add_excesses(&search, &event->stacks, -1);
	for (size_t i = 0; i < stack_set_count(&table->selves); i++)
		add_address(&search, stack_set_get(&table->selves, i));
	for (size_t i = 0; i < stack_set_count(&table->stacks); i++)
		add_stack(&search, i);
	sum_parts(&search, overlaps);
	interner_free(&search.functions);
	map_free(&search.by_pair);
	VEC_FREE(&search.excesses);
	VEC_FREE(&search.parts);
	return overlaps;
}
