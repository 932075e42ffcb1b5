#include "profile/profile.h"

#include "base/parse.h"
#include "elf/search.h"

#include <string.h>

#define SKID_CALLS_MAX 3 /* that can begin between an event and its interrupt */

/* It holds until a task changes. */
struct last_owner {
	const char *comm; /* NULL if there is none */
	pid_t pid, tid;
	int32_t cpu;
	enum thread_state state;
	uint32_t index;
};

struct profile {
	struct record_sink sink;
	struct profile_options options;
	const struct perfdata_info *info;
	struct processes processes;
	struct tasks *tasks;
	struct resolver *resolver;
	struct profile_event *events, *growing; /* the same, unless the options ask for turns */
	size_t event_count;
	struct interner owners; /* of struct profile_task */
	struct last_owner last_owner;
	struct contexts contexts;
	struct stack_set calls;
	location_list items;
};

static struct error *put(struct record_sink *sink, const struct record *record)
{
	profile_add((struct profile *)sink, record);
	return NULL;
}

static struct error *put_run(struct record_sink *sink, const struct sample_run *run)
{
	profile_add_run((struct profile *)sink, run);
	return NULL;
}

struct profile *profile_create(const struct perfdata_info *info,
			       const struct profile_options *options)
{
	struct profile *profile = NEW(struct profile);

	profile->sink = (struct record_sink){ .put = put, .put_run = put_run };
	profile->options = *options;
	profile->info = info;
	profile->tasks = tasks_create();
	profile->resolver = resolver_create(profile->tasks, info, &options->symbols);
	profile->event_count = info ? info->events.count : MAX(options->event_count, 1);
	profile->events = must_calloc(profile->event_count, sizeof(*profile->events));
	profile->growing = options->in_turns
				   ? must_calloc(profile->event_count, sizeof(*profile->events))
				   : profile->events;
	return profile;
}

static void clear_events(struct profile_event *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		stack_set_free(&events[i].stacks);
		VEC_FREE(&events[i].contexts);
		VEC_FREE(&events[i].latest);
		VEC_FREE(&events[i].moments);
		events[i] = (struct profile_event){ 0 };
	}
}

void profile_end_turn(struct profile *profile)
{
	struct profile_event *old = profile->events;

	clear_events(old, profile->event_count);
	profile->events = profile->growing;
	profile->growing = old;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	clear_events(profile->events, profile->event_count);
	clear_events(profile->growing, profile->event_count);
	if (profile->growing != profile->events)
		free(profile->growing);
	free(profile->events);
	contexts_free(&profile->contexts);
	stack_set_free(&profile->calls);
	interner_free(&profile->owners);
	processes_free(&profile->processes);
	VEC_FREE(&profile->items);
	resolver_destroy(profile->resolver);
	tasks_destroy(profile->tasks);
	free(profile);
}

static uint32_t find_owner(struct profile *profile, const struct record *record, const char *comm)
{
	struct profile_task task;

	memset(&task, 0, sizeof(task)); /* its padding is compared too */
	task.pid = profile->options.by_thread ? record->pid : 0;
	task.tid = profile->options.by_thread ? record->tid : 0;
	task.cpu = profile->options.by_cpu ? record->cpu : RECORD_NO_ID;
	task.state = record->sample.state;
	task.comm = comm;
	if (profile->options.by_process)
		task.process = processes_get(&profile->processes, record->pid);
	return intern(&profile->owners, &task, sizeof(task));
}

static uint32_t owner_of(struct profile *profile, const struct record *record, const char *comm)
{
	struct last_owner *last = &profile->last_owner;

	if (comm != last->comm || record->tid != last->tid || record->pid != last->pid ||
	    record->cpu != last->cpu || record->sample.state != last->state)
		*last = (struct last_owner){
			comm,	     record->pid,	   record->tid,
			record->cpu, record->sample.state, find_owner(profile, record, comm)
		};
	return last->index;
}

/*
 * A precise sample's address is the event's, while its chain is that of the interrupt, a little
 * later. Gives how many frames of the chain are no callers of the leaf: its own, with any that were
 * called meanwhile; or none, if the leaf had returned by then.
 */
static size_t frames_after(const struct function *leaf, const struct stack *stack)
{
	size_t first = 0;

	while (!leaf->dso->kernel && first < stack->depth &&
	       stack->frames[first].location->function->dso->kernel)
		first++;
	for (size_t i = first; i < MIN(stack->depth, first + SKID_CALLS_MAX + 1); i++)
		if (stack->frames[i].location->function == leaf)
			return i + 1;
	return first;
}

static void push_frames(struct profile *profile, const struct record *record,
			struct profile_event *event)
{
	const struct record_sample *sample = &record->sample;
	struct frame leaf = resolver_address(profile->resolver, record, record->mode, sample->ip);

	VEC_PUSH(&profile->items, leaf.id);
	/* Only the stack tells which of its functions an interpreter is running. */
	if ((profile->options.leaves_only && !resolver_shows_runtime_names(profile->resolver)) ||
	    !(sample->callchain_size || sample->stack_size || sample->branch_count))
		return;
	struct stack stack = resolver_stack(profile->resolver, record);
	size_t after = stack.folded ? 1 : frames_after(leaf.location->function, &stack);

	if (stack.folded)
		VEC_LAST(&profile->items) = stack.frames[0].location->id;
	event->gaps[stack.gap]++;
	if (profile->options.leaves_only)
		return;
	if (profile->options.max_stack)
		stack.depth = MIN(stack.depth, profile->options.max_stack - 1 + after);
	VEC_RESERVE(&profile->items, stack.depth);
	for (size_t i = after; i < stack.depth; i++)
		profile->items.items[profile->items.count++] = stack.frames[i].id;
	event->has_callers |= sample->callchain_size || stack.depth > 1 || stack.gap;
}

static bool is_scheduler(const struct function *function)
{
	static const char *const prefixes[] = { "__schedule",  "schedule",	 "preempt_schedule",
						"io_schedule", "__cond_resched", "perf_" };

	for (size_t i = 0; function->dso->kernel && i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(function->name, prefixes[i]))
			return true;
	return false;
}

/* Every wait ends in the scheduler, so as in wchan, its leaf is the function that called that. */
static void push_waiting_frames(struct profile *profile, const struct record *record,
				struct profile_event *event)
{
	struct stack stack = resolver_stack(profile->resolver, record);
	size_t most = profile->options.leaves_only ? 1 : profile->options.max_stack ?: stack.depth;
	size_t first = 0;

	while (first + 1 < stack.depth && is_scheduler(stack.frames[first].location->function))
		first++;
	for (size_t i = first; i < stack.depth && i - first < most; i++)
		VEC_PUSH(&profile->items, stack.frames[i].id);
	if (profile->options.leaves_only)
		return;
	event->gaps[stack.gap && record->mode == MODE_USER ? GAP_READ_FROM_OUTSIDE : stack.gap]++;
	event->has_callers = true;
}

static void push_timed_frames(struct profile *profile, const struct record *record,
			      struct profile_event *event)
{
	const struct record_sample *sample = &record->sample;

	event->states[sample->state] += sample->period;
	if (!sample->ip) {
		event->stackless[sample->state] += sample->period;
		VEC_PUSH(&profile->items,
			 resolver_address(profile->resolver, record, MODE_USER, 0).location->id);
	} else if (sample->state == THREAD_RUNNING) {
		push_frames(profile, record, event);
	} else {
		push_waiting_frames(profile, record, event);
	}
}

static bool accepts(const struct profile *profile, const struct record *sample, const char *comm)
{
	const struct profile_options *options = &profile->options;

	return !options->accept || options->accept(options->context, sample, comm);
}

/* It stands for that many samples. */
static void add_sample(struct profile *profile, const struct record *record, uint64_t samples)
{
	const struct profile_options *options = &profile->options;
	struct profile_event *event =
		&profile->growing[options->sum_into ? options->sum_into[record->event]
						    : record->event];
	const char *comm = tasks_thread(profile->tasks, record->pid, record->tid)->comm;
	struct weight weight = { samples, record->sample.period };

	weight_add(&event->total, weight);
	event->exact_samples += record->sample.exact_ip * samples;
	if (!accepts(profile, record, comm))
		return;
	profile->items.count = 0;
	VEC_PUSH(&profile->items, owner_of(profile, record, comm));
	if (profile->info && profile->info->events.items[record->event].time)
		push_timed_frames(profile, record, event);
	else
		push_frames(profile, record, event);
	uint32_t stack =
		stack_set_add(&event->stacks, profile->items.items, profile->items.count, weight);
	if (options->keep_moments && (record->sample.ip || record->sample.state != THREAD_RUNNING))
		VEC_PUSH(&event->moments, (struct moment){ record->time, weight.period, stack });
}

static void add_cost(struct profile_event *event, struct context_cost cost)
{
	while (event->latest.count <= cost.context)
		VEC_PUSH(&event->latest, 0);
	uint32_t *latest = &event->latest.items[cost.context];

	if (*latest && event->contexts.items[*latest - 1].owner == cost.owner) {
		weight_add(&event->contexts.items[*latest - 1].weight, cost.weight);
		return;
	}
	VEC_PUSH(&event->contexts, cost);
	*latest = event->contexts.count;
}

static uint64_t cost_of(const struct profile *profile, const struct record *record, size_t event)
{
	if (event == record->event)
		return profile->options.counts_calls ? record->call.calls : 0;
	return event < record->call.cost_count ? record->call.costs[event] : 0;
}

static void add_context(struct profile *profile, const struct record *record, uint32_t owner,
			uint32_t context, bool is_cut)
{
	bool is_too_deep = profile_most_frames(profile) == STACK_DEPTH_MAX &&
			   profile->contexts.depths.items[context] > STACK_DEPTH_MAX;

	for (size_t i = 0; i < profile->event_count; i++) {
		struct profile_event *event = &profile->events[i];
		uint64_t cost = cost_of(profile, record, i);

		if (!cost)
			continue;
		add_cost(event, (struct context_cost){ owner, context, { 1, cost } });
		event->gaps[is_too_deep ? GAP_TOO_DEEP : is_cut ? GAP_CALLS_NOT_SEEN : GAP_NONE]++;
		event->has_callers = true;
	}
}

static void add_call(struct profile *profile, const struct record *record)
{
	const struct profile_options *options = &profile->options;
	uint32_t node = contexts_add(&profile->contexts, profile->resolver, record);
	struct context context = contexts_get(&profile->contexts, node);
	const char *comm = tasks_thread(profile->tasks, record->pid, record->tid)->comm;
	struct record sample = *record;

	sample.type = RECORD_SAMPLE;
	sample.sample = (struct record_sample){ record->call.callee, .period = record->call.calls };
	if (options->counts_calls && record->call.calls)
		add_sample(profile, &sample, 1);
	if (!accepts(profile, &sample, comm))
		return;
	const uint32_t edge[] = { owner_of(profile, &sample, comm), context.callee, context.site };
	stack_set_add(&profile->calls, edge, ARRAY_SIZE(edge),
		      (struct weight){ 1, record->call.calls });
	if (!options->leaves_only)
		add_context(profile, record, edge[0], node, context.cut);
}

static void change_tasks(struct profile *profile, const struct record *record)
{
	tasks_apply(profile->tasks, record);
	profile->last_owner.comm = NULL;
	if (record->type == RECORD_EXIT)
		call_ids_end_thread(&profile->contexts.ids, record->tid);
}

/* The addresses whose samples can be added as one with this. */
static struct range stretch_of(struct profile *profile, const struct record *sample)
{
	if (!profile->options.symbols.only_functions || profile->options.keep_moments)
		return (struct range){ 0 };
	resolver_address(profile->resolver, sample, sample->mode, sample->sample.ip);
	return resolver_stretch(profile->resolver);
}

void profile_add(struct profile *profile, const struct record *record)
{
	if (profile->options.by_process)
		processes_apply(&profile->processes, record);
	if (record->type == RECORD_SAMPLE)
		add_sample(profile, record, 1);
	else if (record->type == RECORD_CALL)
		add_call(profile, record);
	else
		change_tasks(profile, record);
}

void profile_add_run(struct profile *profile, const struct sample_run *run)
{
	struct record sample = run->shared;
	const char *comm = tasks_thread(profile->tasks, sample.pid, sample.tid)->comm;
	bool is_accepted = accepts(profile, &sample, comm);

	if (profile->options.by_process)
		processes_apply(&profile->processes, &sample);
	for (size_t first = 0, end; first < run->count; first = end) {
		sample.sample.ip = run->sums[first].ip;
		sample.sample.period = run->sums[first].period;
		/* What a filter refuses must open no file. */
		struct range alike = is_accepted ? stretch_of(profile, &sample)
						 : (struct range){ 0, UINT64_MAX };

		for (end = first + 1; end < run->count && range_holds(alike, run->sums[end].ip);
		     end++)
			sample.sample.period += run->sums[end].period;
		add_sample(profile, &sample, end - first);
	}
}

struct record_sink *profile_sink(struct profile *profile)
{
	return &profile->sink;
}

void profile_name_processes(struct profile *profile)
{
	processes_complete(&profile->processes, profile->info);
}

const struct processes *profile_processes(const struct profile *profile)
{
	return &profile->processes;
}

size_t profile_event_count(const struct profile *profile)
{
	return profile->event_count;
}

const struct profile_event *profile_event(const struct profile *profile, size_t index)
{
	return &profile->events[index];
}

const struct stack_set *profile_calls(const struct profile *profile)
{
	return &profile->calls;
}

const struct contexts *profile_contexts(const struct profile *profile)
{
	return &profile->contexts;
}

size_t profile_most_frames(const struct profile *profile)
{
	return MIN(profile->options.max_stack ?: STACK_DEPTH_MAX, STACK_DEPTH_MAX);
}

size_t profile_task_count(const struct profile *profile)
{
	return profile->owners.entries.count;
}

const struct profile_task *profile_task(const struct profile *profile, uint32_t index)
{
	return profile->owners.entries.items[index].bytes;
}

const struct resolver *profile_resolver(const struct profile *profile)
{
	return profile->resolver;
}

static int compare_totals(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;

	return ORDER(b->self.period, a->self.period) ?: strcmp(a->name, b->name);
}

struct function_totals {
	struct interner names;
	VEC(struct function_total) found;
};

static struct function_total *total_at(const struct profile *profile,
				       struct function_totals *totals, uint32_t location)
{
	const char *name = function_label(resolver_location(profile->resolver, location)->function);
	uint32_t index = intern_string(&totals->names, name);

	if (index >= totals->found.count)
		VEC_PUSH(&totals->found, (struct function_total){ .name = name });
	return &totals->found.items[index];
}

size_t profile_function_totals(struct profile *profile, size_t event,
			       struct function_total **totals)
{
	const struct stack_set *stacks = &profile->events[event].stacks;
	struct function_totals sums = { 0 };

	for (size_t i = 0; i < stack_set_count(stacks); i++) {
		struct weighted_stack stack = stack_set_get(stacks, i);

		weight_add(&total_at(profile, &sums, stack.items[1])->self, stack.weight);
	}
	for (size_t i = 0; i < stack_set_count(&profile->calls); i++) {
		struct weighted_stack edge = stack_set_get(&profile->calls, i);

		if (edge.weight.period)
			total_at(profile, &sums, edge.items[1])->calls += edge.weight.period;
	}
	interner_free(&sums.names);
	VEC_SORT(&sums.found, compare_totals);
	*totals = sums.found.items;
	return sums.found.count;
}
