#include "kernel/scope/scope_totals.h"

#include "kernel/count/thread_counters.h"

#include <string.h>

/* Every array of counts, causes or readings here has an item for each event. */

struct thread_totals {
	struct scope_totals *scope_totals;
	struct target_thread thread;
	struct thread_counters *counters; /* NULL once it is closed */
	bool counting;
	uint64_t stops;
	struct raw_count *total;
	struct raw_count *mark; /* the counters when `total` was last brought up to date */
	open_regions open;
};

struct scope_totals {
	const struct event_list *events;
	size_t size;
	bool enabled, per_thread;
	bool reached;	/* some thread has counted */
	bool disturbed; /* threads have stopped at breakpoints while they counted */
	pid_t pid;
	VEC(struct thread_totals *) threads; /* the closed ones too, if `per_thread` */
	struct raw_count *departed;	     /* of those that are no longer listed */
	struct raw_count *now;		     /* the result of sample() */
	struct cause failure, idle, *refusals, *judgements;
	struct regions regions; /* their totals are arrays of counts, word by word */
};

static struct raw_count *new_counts(const struct scope_totals *scope_totals)
{
	return must_calloc(scope_totals->size, sizeof(struct raw_count));
}

struct scope_totals *scope_totals_create(const struct scoped_options *options)
{
	struct scope_totals *scope_totals = NEW(struct scope_totals);

	scope_totals->events = options->events;
	scope_totals->size = options->events->events.count;
	scope_totals->enabled = !options->disabled;
	scope_totals->per_thread = options->per_thread;
	scope_totals->departed = new_counts(scope_totals);
	scope_totals->now = new_counts(scope_totals);
	scope_totals->refusals = must_calloc(scope_totals->size, sizeof(struct cause));
	scope_totals->judgements = must_calloc(scope_totals->size, sizeof(struct cause));
	scope_totals->regions.width =
		scope_totals->size * sizeof(struct raw_count) / sizeof(uint64_t);
	scope_totals->idle = scope_unreached(options->scope);
	return scope_totals;
}

static void thread_totals_free(struct thread_totals *totals)
{
	free(totals->total);
	free(totals->mark);
	free(totals);
}

void scope_totals_destroy(struct scope_totals *scope_totals)
{
	scope_totals_close_all(scope_totals);
	VEC_EACH(totals, &scope_totals->threads)
		thread_totals_free(*totals);
	VEC_FREE(&scope_totals->threads);
	regions_free(&scope_totals->regions);
	free(scope_totals->departed);
	free(scope_totals->now);
	free(scope_totals->refusals);
	free(scope_totals->judgements);
	free(scope_totals);
}

void scope_totals_enable(struct scope_totals *scope_totals, bool enabled)
{
	scope_totals->enabled = enabled;
	VEC_EACH(totals, &scope_totals->threads)
		if ((*totals)->counters)
			thread_counters_enable((*totals)->counters, enabled);
}

void scope_totals_fail(struct scope_totals *scope_totals, const struct cause *cause)
{
	if (!scope_totals->failure.id)
		scope_totals->failure = *cause;
}

/* Reads the counters into the totals' `now`. Each stop by the tracer was one context switch. */
static void sample(const struct thread_totals *totals)
{
	struct scope_totals *scope_totals = totals->scope_totals;
	int number = thread_counters_read(totals->counters, scope_totals->now);

	if (number && !scope_totals->failure.id)
		cause_set(&scope_totals->failure, CAUSE_UNKNOWN,
			  "reading the counters of thread %d: %s", totals->thread.tid,
			  strerror(number));
	for (size_t i = 0; i < scope_totals->size; i++)
		if (event_is(&scope_totals->events->events.items[i], PERF_TYPE_SOFTWARE,
			     PERF_COUNT_SW_CONTEXT_SWITCHES))
			scope_totals->now[i].value -=
				MIN(scope_totals->now[i].value, totals->stops);
}

static uint64_t growth(uint64_t from, uint64_t to)
{
	return to - MIN(from, to);
}

/* `from` may be NULL, for zeros. */
static void add_growth(const struct scope_totals *scope_totals, struct raw_count *total,
		       const struct raw_count *from, const struct raw_count *to)
{
	for (size_t i = 0; i < scope_totals->size; i++) {
		struct raw_count start = from ? from[i] : (struct raw_count){ 0 };

		total[i].value += growth(start.value, to[i].value);
		total[i].enabled_ns += growth(start.enabled_ns, to[i].enabled_ns);
		total[i].running_ns += growth(start.running_ns, to[i].running_ns);
	}
}

static void settle(struct thread_totals *totals)
{
	struct scope_totals *scope_totals = totals->scope_totals;

	sample(totals);
	if (totals->counting)
		add_growth(scope_totals, totals->total, totals->mark, scope_totals->now);
	memcpy(totals->mark, scope_totals->now, scope_totals->size * sizeof(*scope_totals->now));
}

static void open_counters(struct thread_totals *totals, bool inherit)
{
	struct scope_totals *scope_totals = totals->scope_totals;
	struct thread_counter_options options = { totals->thread.tid, scope_totals->enabled,
						  inherit };

	thread_counters_close(totals->counters);
	totals->counters =
		thread_counters_open(scope_totals->events, &options, scope_totals->refusals);
	if (!totals->counters)
		out_of_memory();
	totals->stops = 0;
	memset(totals->mark, 0, scope_totals->size * sizeof(*totals->mark));
}

struct thread_totals *thread_totals_open(struct scope_totals *scope_totals,
					 const struct target_thread *thread,
					 const struct thread_totals *parent)
{
	struct thread_totals *totals = NEW(struct thread_totals);

	*totals = (struct thread_totals){ .scope_totals = scope_totals,
					  .thread = *thread,
					  .total = new_counts(scope_totals),
					  .mark = new_counts(scope_totals) };
	if (parent)
		regions_fork(&totals->open, &parent->open);
	open_counters(totals, false);
	VEC_PUSH(&scope_totals->threads, totals);
	scope_totals->pid = scope_totals->pid ? scope_totals->pid : thread->pid;
	return totals;
}

void thread_totals_count(struct thread_totals *totals, bool counting)
{
	if (!totals || totals->counting == counting)
		return;
	settle(totals);
	totals->counting = counting;
	totals->scope_totals->reached = true;
}

void thread_totals_note_stop(struct thread_totals *totals)
{
	if (totals && totals->scope_totals->enabled)
		totals->stops++;
}

void thread_totals_note_breakpoint(struct thread_totals *totals)
{
	if (totals)
		totals->scope_totals->disturbed = true;
}

void thread_totals_mark_region(struct thread_totals *totals, const char *name, bool begin)
{
	if (!totals)
		return;
	sample(totals);
	(begin ? regions_begin : regions_end)(&totals->scope_totals->regions, &totals->open, name,
					      (const uint64_t *)totals->scope_totals->now);
}

static void close_regions(struct thread_totals *totals)
{
	if (totals->open.count)
		sample(totals);
	regions_abandon(&totals->scope_totals->regions, &totals->open,
			(const uint64_t *)totals->scope_totals->now);
}

void thread_totals_exec(struct thread_totals *totals, const struct target_thread *thread)
{
	if (!totals)
		return;
	close_regions(totals);
	totals->thread = *thread;
}

void thread_totals_hand_over(struct thread_totals *totals)
{
	if (!totals)
		return;
	close_regions(totals);
	settle(totals);
	open_counters(totals, true);
}

void thread_totals_close(struct thread_totals *totals)
{
	if (!totals || !totals->counters)
		return;
	struct scope_totals *scope_totals = totals->scope_totals;

	close_regions(totals);
	settle(totals);
	thread_counters_close(TAKE(totals->counters));
	if (scope_totals->per_thread)
		return;
	add_growth(scope_totals, scope_totals->departed, NULL, totals->total);
	size_t index = scope_totals->threads.count - 1;
	while (scope_totals->threads.items[index] != totals)
		index--;
	scope_totals->threads.items[index] = VEC_LAST(&scope_totals->threads);
	scope_totals->threads.count--;
	thread_totals_free(totals);
}

void scope_totals_close_all(struct scope_totals *scope_totals)
{
	for (size_t i = scope_totals->threads.count; i--;)
		thread_totals_close(scope_totals->threads.items[i]);
}

/* A stop costs time, cycles and cache lines, and runs the kernel;
 * it adds no work to the program. */
static bool feels_breakpoints(const struct event *event)
{
	if (event->kind == EVENT_HARDWARE)
		return !event->counters[0].attr.exclude_kernel ||
		       !(event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ||
			 event_is(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
	return event->kind != EVENT_BREAKPOINT &&
	       !event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS) &&
	       !event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN) &&
	       !event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void judge(const struct scope_totals *scope_totals, const struct raw_count *counts,
		  struct reading *readings)
{
	for (size_t i = 0; i < scope_totals->size; i++) {
		if (scope_totals->refusals[i].id) {
			readings[i] = (struct reading){ .cause = &scope_totals->refusals[i] };
		} else if (scope_totals->failure.id) {
			readings[i] = (struct reading){ .cause = &scope_totals->failure };
		} else {
			readings[i] = thread_counters_judge(scope_totals->events, i,
							    scope_totals->pid, &counts[i], NULL,
							    &scope_totals->judgements[i]);
			readings[i].disturbed =
				scope_totals->disturbed &&
				feels_breakpoints(&scope_totals->events->events.items[i]);
		}
	}
}

static void judge_totals(const struct scope_totals *scope_totals, const struct raw_count *counts,
			 struct reading *readings)
{
	judge(scope_totals, counts, readings);
	for (size_t i = 0; i < scope_totals->size; i++)
		if (readings[i].status == READING_IDLE && !scope_totals->reached &&
		    scope_totals->idle.id)
			readings[i].cause = &scope_totals->idle;
}

static const struct raw_count *total_now(struct thread_totals *totals)
{
	if (totals->counters && totals->counting)
		settle(totals);
	return totals->total;
}

void scope_totals_read(struct scope_totals *scope_totals, struct reading *readings)
{
	AUTO_FREE struct raw_count *sum = new_counts(scope_totals);

	add_growth(scope_totals, sum, NULL, scope_totals->departed);
	VEC_EACH(totals, &scope_totals->threads)
		add_growth(scope_totals, sum, NULL, total_now(*totals));
	judge_totals(scope_totals, sum, readings);
}

bool scope_totals_read_thread(struct scope_totals *scope_totals, size_t index,
			      struct target_thread *thread, struct reading *readings)
{
	if (index >= scope_totals->threads.count)
		return false;
	*thread = scope_totals->threads.items[index]->thread;
	judge_totals(scope_totals, total_now(scope_totals->threads.items[index]), readings);
	return true;
}

const struct region *scope_totals_read_region(struct scope_totals *scope_totals, size_t index,
					      struct reading *readings)
{
	if (index >= scope_totals->regions.list.count)
		return NULL;
	const struct region *region = &scope_totals->regions.list.items[index];

	judge(scope_totals, (const struct raw_count *)region->totals, readings);
	return region;
}
