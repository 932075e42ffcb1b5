#include "profile/table.h"

#include "elf/search.h"
#include "profile/overlap.h"
#include "profile/table_stacks.h"

#include <string.h>

#define NOT_SEEN (NO_ROW - 1)

bool table_walk_on(const struct table *table, struct table_walk *walk)
{
	while (tree_walk_on(&table->frames, &walk->at)) {
		const struct tree_node *node = tree_at(&table->frames, walk->at.node);
		const struct frame_sum *sum = &table->sums.items[walk->at.node];

		if (node->parent == TREE_ROOT) {
			walk->task = node->item;
		} else if (!sum->total.samples) {
			walk->at.is_leaving = true;
		} else {
			walk->step = node->item;
			walk->stack = walk->at.is_leaving || sum->stack == NO_STACK
					      ? NULL
					      : &table->stacks.items[sum->stack];
			return true;
		}
	}
	return false;
}

static uint32_t add_row(struct table *table, uint32_t task, const struct step *step)
{
	bool by_dso = table_has_key(table, KEY_DSO) || step->location ||
		      (table_has_source_key(table) && !step->file);
	struct row_key key;

	memset(&key, 0, sizeof(key));
	memcpy(&key.task, table_task(table, task), sizeof(key.task));
	key.dso = by_dso ? step->function->dso : NULL;
	key.function = table_has_key(table, KEY_SYMBOL) ? step->function : NULL;
	key.file = step->file;
	key.line = step->line;
	key.address = step->location ? step->location->address : 0;
	uint32_t id = intern(&table->row_keys, &key, sizeof(key));
	if (id == table->rows.count)
		VEC_PUSH(&table->rows, (struct row){ .key = key, .id = id });
	return id;
}

/* The map's values are ids plus one. */
uint32_t table_row_id(const struct table *table, uint32_t task, uint32_t step)
{
	const uint64_t *id = map_find(&table->row_ids, (uint64_t)task << 32 | step);

	return id ? (uint32_t)*id - 1 : NO_ROW;
}

static struct row *row_for(struct table *table, uint32_t task, uint32_t step)
{
	uint64_t *id = map_slot(&table->row_ids, (uint64_t)task << 32 | step);

	if (!*id)
		*id = add_row(table, task, table_step(table, step)) + 1;
	return &table->rows.items[*id - 1];
}

/* By frame. Rows are made in the order of the stacks, each from its innermost frame outwards. */
static uint32_t *find_rows(struct table *table)
{
	uint32_t *rows = must_calloc(table->sums.count, sizeof(*rows));

	for (size_t frame = 0; frame < table->sums.count; frame++)
		rows[frame] = NOT_SEEN;
	VEC_EACH(stack, &table->stacks)
		for (uint32_t frame = stack->frame; frame && rows[frame] == NOT_SEEN;
		     frame = table_caller(table, frame)) {
			uint32_t step = table_item(table, frame);

			rows[frame] = table->accepted.items[step]
					      ? row_for(table, stack->task, step)->id
					      : NO_ROW;
		}
	return rows;
}

static void sum_children(struct table *table)
{
	AUTO_FREE uint32_t *rows = find_rows(table);
	AUTO_FREE uint32_t *open = must_calloc(table->rows.count, sizeof(*open));

	for (struct table_walk walk = { 0 }; table_walk_on(table, &walk);) {
		uint32_t id = rows[walk.at.node];

		if (id != NO_ROW && walk.at.is_leaving)
			open[id]--;
		else if (id != NO_ROW && !open[id]++)
			weight_add(&table->rows.items[id].children,
				   table->sums.items[walk.at.node].total);
	}
}

static void sum_rows(struct table *table)
{
	if (table->options.children)
		sum_children(table);
	VEC_EACH(stack, &table->stacks) {
		uint32_t step = table_item(table, table_self_frame(table, stack->frame));

		if (!table->accepted.items[step])
			continue;
		struct row *row = row_for(table, stack->task, step);
		weight_add(&row->self, stack->weight);
		if (!table->options.children)
			weight_add(&row->children, stack->weight);
	}
}

/*
 * A context's own cost lies at no one address, so the rows take theirs from the addresses instead.
 * Rows of whole functions keep in `children` what ran in their name, such as their cold parts.
 */
static void take_selves(struct table *table)
{
	bool fine = sort_keys_split_functions(&table->options.keys);
	size_t known = table->rows.count;
	AUTO_FREE uint64_t *least = must_calloc(known + 1, sizeof(*least));

	VEC_EACH(row, &table->rows) {
		least[row->id] = fine || !table->options.children ? 0 : row->children.period;
		row->children.period -= row->self.period;
		row->self = (struct weight){ 0 };
	}
	for (size_t i = 0; i < stack_set_count(&table->selves); i++) {
		struct weighted_stack cost = stack_set_get(&table->selves, i);

		weight_add(&row_for(table, cost.items[0], cost.items[1])->self, cost.weight);
	}
	AUTO_FREE uint64_t *overlaps = overlaps_find(table);
	VEC_EACH(row, &table->rows) {
		row->children.period += row->self.period - MIN(overlaps[row->id], row->self.period);
		row->children.period = MAX(row->children.period, row->self.period);
		if (row->id < known)
			row->children.period = MAX(row->children.period, least[row->id]);
	}
}

static void take_calls(struct table *table)
{
	for (size_t i = 0; i < stack_set_count(&table->calls); i++) {
		struct weighted_stack edge = stack_set_get(&table->calls, i);

		if (table->accepted.items[edge.items[1]])
			row_for(table, edge.items[0], edge.items[1])->calls += edge.weight.period;
	}
}

/* Among equals, a caller was seen after its callee, and comes before it. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return ORDER(b->children.period, a->children.period) ?: ORDER(a->self.period, b->self.period) ?: ORDER(b->id, a->id);
}

void table_build(struct table *table, const struct profile *profile, size_t event,
		 const struct table_options *options)
{
	const struct profile_event *source = profile_event(profile, event);

	*table = (struct table){ .profile = profile, .event = event, .options = *options };
	table->options.children &= source->has_callers;
	table->options.inlined &=
		!sort_keys_split_functions(&options->keys) && !table_is_by_context(table);
	table_take_stacks(table);
	table->total = options->relative ? table->shown : source->total;
	if (options->without_rows)
		return;
	sum_rows(table);
	if (table_is_by_context(table))
		take_selves(table);
	take_calls(table);
	VEC_SORT(&table->rows, compare_rows);
}

void table_free(struct table *table)
{
	tree_free(&table->frames);
	VEC_FREE(&table->accepted);
	VEC_FREE(&table->sums);
	VEC_FREE(&table->stacks);
	stack_set_free(&table->selves);
	stack_set_free(&table->calls);
	free(table->stack_of);
	VEC_FREE(&table->rows);
	interner_free(&table->tasks);
	interner_free(&table->steps);
	interner_free(&table->row_keys);
	map_free(&table->row_ids);
}
