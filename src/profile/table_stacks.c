#include "profile/table_stacks.h"

#include <string.h>

#define NO_STEP UINT32_MAX

struct span {
	uint32_t first, count;
};

/* The frame of a context's innermost caller, in the task that needed it last. */
struct known_callers {
	uint32_t task; /* plus one */
	uint32_t frame;
};

struct pending_callers {
	uint32_t context, site, entry;
};

struct builder {
	struct table *table;
	struct span *spans; /* by location: its steps in `expansions` */
	VEC(uint32_t) expansions;
	uint32_t *tasks;	       /* by the profile's task, the table's plus one */
	VEC(bool) reaches_accepted;    /* by frame: it or one of its callers is accepted */
	struct known_callers *callers; /* by context */
	VEC(struct pending_callers) pending;
	location_list locations, steps;
};

static void add_step(struct builder *builder, const struct step *step)
{
	uint32_t index = intern(&builder->table->steps, step, sizeof(*step));

	if (index == builder->table->accepted.count)
		VEC_PUSH(&builder->table->accepted, table_accepts(builder->table, step->function));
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
	step.location = table_has_key(table, KEY_ADDRESS) ? location : NULL;
	if (table_has_source_key(table)) {
		location_source(location, &frames);
		step.file = frames[0].file;
		step.line = step.file && table_has_key(table, KEY_SRCLINE) ? frames[0].line : 0;
	}
	add_step(builder, &step);
}

static struct span span_of(struct builder *builder, uint32_t location)
{
	struct span *span = &builder->spans[location];

	if (!span->count) {
		span->first = builder->expansions.count;
		add_steps(builder,
			  resolver_location(profile_resolver(builder->table->profile), location));
		span->count = builder->expansions.count - span->first;
	}
	return *span;
}

/* That of the function that holds the location's code. */
static uint32_t own_step(struct builder *builder, uint32_t location)
{
	struct span span = span_of(builder, location);

	return builder->expansions.items[span.first + span.count - 1];
}

static uint32_t add_task(struct table *table, const struct profile_task *full)
{
	struct profile_task task;

	memset(&task, 0, sizeof(task));
	task.pid = table_has_key(table, KEY_PID) ? full->pid : 0;
	task.tid = table_has_key(table, KEY_TID) ? full->tid : 0;
	task.cpu = table_has_key(table, KEY_CPU) ? full->cpu : 0;
	task.comm = table_has_key(table, KEY_COMM) ? full->comm : NULL;
	task.state = table_has_key(table, KEY_STATE) ? full->state : THREAD_RUNNING;
	task.process = table_has_key(table, KEY_CMDLINE) ? full->process : NULL;
	return intern(&table->tasks, &task, sizeof(task));
}

static uint32_t task_of(struct builder *builder, uint32_t owner)
{
	uint32_t *task = &builder->tasks[owner];

	*task = *task ?: add_task(builder->table, profile_task(builder->table->profile, owner)) + 1;
	return *task - 1;
}

static uint32_t descend(struct builder *builder, uint32_t caller, uint32_t item)
{
	uint32_t frame = tree_child(&builder->table->frames, caller, item);
	bool reaches = caller != TREE_ROOT && (builder->reaches_accepted.items[caller] ||
					       builder->table->accepted.items[item]);

	if (frame == builder->reaches_accepted.count)
		VEC_PUSH(&builder->reaches_accepted, reaches);
	return frame;
}

/* Of `count` locations, innermost first. */
static uint32_t frame_of_locations(struct builder *builder, uint32_t task,
				   const uint32_t *locations, size_t count)
{
	uint32_t frame = descend(builder, TREE_ROOT, task);

	for (size_t i = 0; i < count; i++) {
		struct span span = span_of(builder, locations[i]);

		for (uint32_t at = span.first; at < span.first + span.count; at++)
			VEC_PUSH(&builder->steps, builder->expansions.items[at]);
	}
	while (builder->steps.count)
		frame = descend(builder, frame, VEC_POP(&builder->steps));
	return frame;
}

/* It goes up only to where another has been, so deep stacks cost no more than shallow ones. */
static uint32_t frame_of_callers(struct builder *builder, uint32_t task, uint32_t node)
{
	const struct contexts *contexts = profile_contexts(builder->table->profile);
	struct context context = contexts_get(contexts, node);

	while (builder->callers[node].task != task + 1 && context.parent != TREE_ROOT) {
		struct context parent = contexts_get(contexts, context.parent);
		uint32_t site = own_step(builder, context.site);
		uint32_t entry = context.has_entry ? own_step(builder, parent.callee) : NO_STEP;

		VEC_PUSH(&builder->pending, (struct pending_callers){ node, site, entry });
		node = context.parent;
		context = parent;
	}
	uint32_t frame = context.parent == TREE_ROOT ? descend(builder, TREE_ROOT, task)
						     : builder->callers[node].frame;
	while (builder->pending.count) {
		struct pending_callers next = VEC_POP(&builder->pending);

		if (next.entry != NO_STEP)
			frame = descend(builder, frame, next.entry);
		frame = descend(builder, frame, next.site);
		builder->callers[next.context] = (struct known_callers){ task + 1, frame };
	}
	return frame;
}

static uint32_t frame_of_context(struct builder *builder, uint32_t task, uint32_t node)
{
	const struct contexts *contexts = profile_contexts(builder->table->profile);
	size_t most = profile_most_frames(builder->table->profile);
	uint32_t callee = own_step(builder, contexts_get(contexts, node).callee);

	if (contexts->depths.items[node] <= most)
		return descend(builder, frame_of_callers(builder, task, node), callee);
	builder->locations.count = 0;
	contexts_walk(contexts, node, most, &builder->locations);
	return frame_of_locations(builder, task, builder->locations.items,
				  builder->locations.count);
}

static void extend_sums(struct table *table)
{
	while (table->sums.count < table->frames.nodes.count)
		VEC_PUSH(&table->sums, (struct frame_sum){ .stack = NO_STACK });
}

uint32_t table_add_stack(struct table *table, uint32_t task, uint32_t frame, struct weight weight)
{
	extend_sums(table);
	struct frame_sum *sum = &table->sums.items[frame];

	if (sum->stack == NO_STACK) {
		sum->stack = table->stacks.count;
		VEC_PUSH(&table->stacks, (struct table_stack){ task, .frame = frame });
	}
	weight_add(&table->stacks.items[sum->stack].weight, weight);
	weight_add(&sum->total, weight);
	weight_add(&table->shown, weight);
	return sum->stack;
}

static void sum_frames(struct table *table)
{
	extend_sums(table);
	for (size_t frame = table->sums.count; frame-- > 1;)
		weight_add(&table->sums.items[tree_at(&table->frames, frame)->parent].total,
			   table->sums.items[frame].total);
}

/* Only the stacks that add to a row are kept. */
static uint32_t add_stack(struct builder *builder, uint32_t task, uint32_t frame,
			  struct weight weight)
{
	struct table *table = builder->table;
	bool is_kept = table->options.children
			       ? builder->reaches_accepted.items[frame]
			       : builder->table->accepted
					 .items[table_item(table, table_self_frame(table, frame))];

	return is_kept ? table_add_stack(table, task, frame, weight) : NO_STACK;
}

static void show_progress(const struct table *table, size_t done, size_t total)
{
	if (table->options.progress)
		table->options.progress(table->options.progress_context, done, total);
}

static void add_contexts(struct builder *builder, const struct profile_event *source)
{
	builder->callers = must_calloc(profile_contexts(builder->table->profile)->tree.nodes.count,
				       sizeof(*builder->callers));
	VEC_EACH(cost, &source->contexts) {
		uint32_t task = task_of(builder, cost->owner);

		add_stack(builder, task, frame_of_context(builder, task, cost->context),
			  cost->weight);
		show_progress(builder->table, cost - source->contexts.items,
			      source->contexts.count);
	}
}

static void add_samples(struct builder *builder, const struct stack_set *stacks)
{
	for (size_t i = 0; i < stack_set_count(stacks); i++) {
		struct weighted_stack stack = stack_set_get(stacks, i);
		uint32_t task = task_of(builder, stack.items[0]);
		uint32_t frame =
			frame_of_locations(builder, task, stack.items + 1, stack.count - 1);

		builder->table->stack_of[i] = add_stack(builder, task, frame, stack.weight);
		show_progress(builder->table, i, stack_set_count(stacks));
	}
}

static void add_selves(struct builder *builder, const struct stack_set *addresses)
{
	for (size_t i = 0; i < stack_set_count(addresses); i++) {
		struct weighted_stack cost = stack_set_get(addresses, i);
		uint32_t key[] = { task_of(builder, cost.items[0]),
				   own_step(builder, cost.items[1]) };

		if (builder->table->accepted.items[key[1]])
			stack_set_add(&builder->table->selves, key, ARRAY_SIZE(key), cost.weight);
	}
}

static void add_calls(struct builder *builder, const struct stack_set *calls)
{
	for (size_t i = 0; i < stack_set_count(calls); i++) {
		struct weighted_stack edge = stack_set_get(calls, i);
		uint32_t site = edge.items[2];
		uint32_t key[] = { task_of(builder, edge.items[0]),
				   own_step(builder, edge.items[1]),
				   site == NO_CALLER ? site : own_step(builder, site) };

		if (edge.weight.period)
			stack_set_add(&builder->table->calls, key, ARRAY_SIZE(key), edge.weight);
	}
}

static void builder_free(struct builder *builder)
{
	free(builder->spans);
	VEC_FREE(&builder->expansions);
	free(builder->tasks);
	VEC_FREE(&builder->reaches_accepted);
	free(builder->callers);
	VEC_FREE(&builder->pending);
	VEC_FREE(&builder->locations);
	VEC_FREE(&builder->steps);
}

void table_take_stacks(struct table *table)
{
	const struct profile *profile = table->profile;
	const struct profile_event *source = profile_event(profile, table->event);
	size_t count = stack_set_count(&source->stacks);
	AUTO(builder_free)
	struct builder builder = {
		table,
		.spans = must_calloc(resolver_location_count(profile_resolver(profile)),
				     sizeof(struct span)),
		.tasks = must_calloc(profile_task_count(profile), sizeof(uint32_t)),
	};

	VEC_PUSH(&builder.reaches_accepted, false);
	table->stack_of = must_calloc(count, sizeof(*table->stack_of));
	memset(table->stack_of, 0xff, count * sizeof(*table->stack_of));
	if (table_is_by_context(table)) {
		add_contexts(&builder, source);
		add_selves(&builder, &source->stacks);
	} else {
		add_samples(&builder, &source->stacks);
	}
	add_calls(&builder, profile_calls(profile));
	sum_frames(table);
}
