#include "profile/table.h"

#include "elf/search.h"
#include "profile/overlap.h"

#include <string.h>

struct span {
	uint32_t first, count;
};

struct builder {
	struct table *table;
	struct span *spans; /* by location: its steps in `expansions` */
	VEC(uint32_t) expansions;
	VEC(bool) accepted; /* by step */
	VEC(uint32_t) items;
};

static bool has_key(const struct table *table, enum sort_key key)
{
	return sort_keys_have(&table->options.keys, key);
}

static bool has_source_key(const struct table *table)
{
	return has_key(table, KEY_SRCLINE) || has_key(table, KEY_SRCFILE);
}

static void add_step(struct builder *builder, const struct step *step)
{
	uint32_t index = intern(&builder->table->steps, step, sizeof(*step));

	if (index == builder->accepted.count)
		VEC_PUSH(&builder->accepted, table_accepts(builder->table, step->function));
	VEC_PUSH(&builder->expansions, index);
}

static void add_steps(struct builder *builder, const struct location *location)
{
	const struct table *table = builder->table;
	const struct source_frame *frames;
	struct step step;

	memset(&step, 0, sizeof(step));
	size_t count = table->options.inlined ? location_source(location, &frames) : 1;
	for (size_t i = 0; i + 1 < count; i++) {
		step.function = frames[i].function;
		add_step(builder, &step);
	}
	step.function = location->function;
	step.location = has_key(table, KEY_ADDRESS) ? location : NULL;
	if (has_source_key(table)) {
		location_source(location, &frames);
		step.file = frames[0].file;
		step.line = step.file && has_key(table, KEY_SRCLINE) ? frames[0].line : 0;
	}
	add_step(builder, &step);
}

static void expand(struct builder *builder, uint32_t location)
{
	struct span *span = &builder->spans[location];

	if (!span->count) {
		span->first = builder->expansions.count;
		add_steps(builder,
			  resolver_location(profile_resolver(builder->table->profile), location));
		span->count = builder->expansions.count - span->first;
	}
	for (uint32_t i = 0; i < span->count; i++)
		VEC_PUSH(&builder->items, builder->expansions.items[span->first + i]);
}

static uint32_t task_index(struct table *table, uint32_t owner)
{
	const struct profile_task *full = profile_task(table->profile, owner);
	struct profile_task task;

	memset(&task, 0, sizeof(task));
	task.pid = has_key(table, KEY_PID) ? full->pid : 0;
	task.tid = has_key(table, KEY_TID) ? full->tid : 0;
	task.cpu = has_key(table, KEY_CPU) ? full->cpu : 0;
	task.comm = has_key(table, KEY_COMM) ? full->comm : NULL;
	task.state = has_key(table, KEY_STATE) ? full->state : THREAD_RUNNING;
	task.process = has_key(table, KEY_CMDLINE) ? full->process : NULL;
	return intern(&table->tasks, &task, sizeof(task));
}

size_t table_self_index(const struct table *table, const struct weighted_stack *stack)
{
	size_t index = 1;

	while (table_step(table, stack->items[index])->function->inlined)
		index++;
	return index;
}

static bool adds_to_a_row(const struct builder *builder, const struct weighted_stack *stack)
{
	const struct table *table = builder->table;

	if (!table->options.children)
		return builder->accepted.items[stack->items[table_self_index(table, stack)]];
	for (size_t i = 1; i < stack->count; i++)
		if (builder->accepted.items[stack->items[i]])
			return true;
	return false;
}

static uint32_t add_stack(struct builder *builder, struct weighted_stack stack)
{
	struct table *table = builder->table;

	builder->items.count = 0;
	VEC_PUSH(&builder->items, task_index(table, stack.items[0]));
	for (size_t i = 1; i < stack.count; i++)
		expand(builder, stack.items[i]);
	stack = (struct weighted_stack){ builder->items.items, builder->items.count, stack.weight };
	if (!adds_to_a_row(builder, &stack))
		return NO_STACK;
	weight_add(&table->shown, stack.weight);
	return stack_set_add(&table->stacks, stack.items, stack.count, stack.weight);
}

static uint32_t add_row(struct table *table, uint32_t task, const struct step *step)
{
	bool by_dso =
		has_key(table, KEY_DSO) || step->location || (has_source_key(table) && !step->file);
	struct row_key key;

	memset(&key, 0, sizeof(key));
	memcpy(&key.task, table_task(table, task), sizeof(key.task));
	key.dso = by_dso ? step->function->dso : NULL;
	key.function = has_key(table, KEY_SYMBOL) ? step->function : NULL;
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

static struct row *row_for(struct builder *builder, uint32_t task, uint32_t step)
{
	struct table *table = builder->table;
	uint64_t *id = map_slot(&table->row_ids, (uint64_t)task << 32 | step);

	if (!*id)
		*id = add_row(table, task, table_step(table, step)) + 1;
	return &table->rows.items[*id - 1];
}

static void sum_rows(struct builder *builder)
{
	struct table *table = builder->table;
	AUTO(vec_guard) VEC(size_t) last_stack = { 0 }; /* by row */

	for (size_t index = 0; index < stack_set_count(&table->stacks); index++) {
		struct weighted_stack stack = stack_set_get(&table->stacks, index);
		size_t self = table_self_index(table, &stack);
		bool children = table->options.children;

		for (size_t i = children ? 1 : self; i < (children ? stack.count : self + 1); i++) {
			if (!builder->accepted.items[stack.items[i]])
				continue;
			struct row *row = row_for(builder, stack.items[0], stack.items[i]);
			if (row->id >= last_stack.count)
				VEC_PUSH(&last_stack, SIZE_MAX);
			if (i == self)
				weight_add(&row->self, stack.weight);
			if (last_stack.items[row->id] != index)
				weight_add(&row->children, stack.weight);
			last_stack.items[row->id] = index;
		}
	}
}

/* The step of the function that holds the location's code. */
static uint32_t own_step(struct builder *builder, uint32_t location)
{
	builder->items.count = 0;
	expand(builder, location);
	return VEC_LAST(&builder->items);
}

/*
 * A context's own cost lies at no one address, so the rows take theirs from the addresses instead.
 * Rows of whole functions keep in `children` what ran in their name, such as their cold parts.
 */
static void take_selves(struct builder *builder, const struct stack_set *addresses)
{
	struct table *table = builder->table;
	bool fine = has_source_key(table) || has_key(table, KEY_ADDRESS);
	size_t known = table->rows.count;
	AUTO_FREE uint64_t *least = must_calloc(known + 1, sizeof(*least));

	VEC_EACH(row, &table->rows) {
		least[row->id] = fine || !table->options.children ? 0 : row->children.period;
		row->children.period -= row->self.period;
		row->self = (struct weight){ 0 };
	}
	for (size_t i = 0; i < stack_set_count(addresses); i++) {
		struct weighted_stack cost = stack_set_get(addresses, i);
		uint32_t key[] = { task_index(table, cost.items[0]),
				   own_step(builder, cost.items[1]) };

		if (!builder->accepted.items[key[1]])
			continue;
		stack_set_add(&table->selves, key, ARRAY_SIZE(key), cost.weight);
		weight_add(&row_for(builder, key[0], key[1])->self, cost.weight);
	}
	AUTO_FREE uint64_t *overlaps = overlaps_find(table);
	VEC_EACH(row, &table->rows) {
		row->children.period += row->self.period - MIN(overlaps[row->id], row->self.period);
		row->children.period = MAX(row->children.period, row->self.period);
		if (row->id < known)
			row->children.period = MAX(row->children.period, least[row->id]);
	}
}

static void take_calls(struct builder *builder, const struct stack_set *calls)
{
	struct table *table = builder->table;

	for (size_t i = 0; i < stack_set_count(calls); i++) {
		struct weighted_stack edge = stack_set_get(calls, i);
		uint32_t site = edge.items[2];
		uint32_t key[] = { task_index(table, edge.items[0]),
				   own_step(builder, edge.items[1]),
				   site == NO_CALLER ? site : own_step(builder, site) };

		if (!edge.weight.period)
			continue;
		stack_set_add(&table->calls, key, ARRAY_SIZE(key), edge.weight);
		if (builder->accepted.items[key[1]])
			row_for(builder, key[0], key[1])->calls += edge.weight.period;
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
	bool by_context = stack_set_count(&source->contexts);
	const struct stack_set *stacks = by_context ? &source->contexts : &source->stacks;
	size_t locations = resolver_location_count(profile_resolver(profile));
	struct builder builder = { table,
				   .spans = must_calloc(locations + 1, sizeof(struct span)) };

	VEC_RESERVE(&builder.accepted, locations + 1);
	*table = (struct table){ .profile = profile, .event = event, .options = *options };
	table->stack_of = must_calloc(stack_set_count(&source->stacks) + 1, sizeof(uint32_t));
	table->options.children &= source->has_callers;
	table->options.inlined &=
		!has_source_key(table) && !has_key(table, KEY_ADDRESS) && !by_context;
	memset(table->stack_of, 0xff, stack_set_count(&source->stacks) * sizeof(uint32_t));
	for (size_t i = 0; i < stack_set_count(stacks); i++) {
		uint32_t index = add_stack(&builder, stack_set_get(stacks, i));

		if (!by_context)
			table->stack_of[i] = index;
		if (options->progress)
			options->progress(options->progress_context, i, stack_set_count(stacks));
	}
	sum_rows(&builder);
	if (by_context)
		take_selves(&builder, &source->stacks);
	take_calls(&builder, profile_calls(profile));
	VEC_SORT(&table->rows, compare_rows);
	table->total = options->relative ? table->shown : source->total;
	free(builder.spans);
	VEC_FREE(&builder.expansions);
	VEC_FREE(&builder.accepted);
	VEC_FREE(&builder.items);
}

void table_free(struct table *table)
{
	stack_set_free(&table->stacks);
	stack_set_free(&table->selves);
	stack_set_free(&table->calls);
	free(table->stack_of);
	VEC_FREE(&table->rows);
	interner_free(&table->tasks);
	interner_free(&table->steps);
	interner_free(&table->row_keys);
	map_free(&table->row_ids);
}
