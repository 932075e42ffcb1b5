/* A recording from the exact engine. */
#include "exact/exact.h"
#include "kernel/probe/probe.h"
#include "perfdata/calls.h"
#include "recorder/exact_events.h"
#include "recorder/name_saver.h"
#include "scope/scope.h"

#include <inttypes.h>
#include <pthread.h>

/* For stacks when no period is given. A prime, so that it keeps step with no loop. */
#define DEFAULT_PERIOD 100003
#define LEAST_FLUSH_NS 450000000
#define FLUSH_SHARE 20 /* of the run so far, which kill -9 can lose */
#define BATCH_NS 200000000
#define EVENT_NAME "instructions:u"

struct exact_source {
	struct record_source source;
	struct record_sink sink;
	struct recording *recording;
	struct exact_options options;
	struct costs *weights; /* of the options' events */
	struct scope *scope;
	struct exact *exact;
	struct cause why; /* it stands in for the hardware counter */
	uint64_t began, flush_at;
	/* The engine's thread and tally's both use the writer, and the fields below. */
	pthread_mutex_t lock;
	struct error *failure;
	bool begun, failed;
	uint64_t time;
	pid_t batch; /* the thread whose samples came last, or 0 */
};

const char *record_exact_obstacle(const struct record_settings *settings)
{
	const struct sampling *sampling = &settings->sampling;
	const struct {
		bool given;
		const char *name;
	} options[] = {
		{ settings->cgroup, "-G" },
		{ settings->all_cpus, "-a" },
		{ settings->cpus_given, "-C" },
		{ settings->tids.count, "-t" },
		{ settings->delay_ms, "-D" },
		{ settings->control, "--control" },
		{ sampling->no_inherit, "-i" },
		{ sampling->branch_filter, "-b" },
		{ sampling->addresses || sampling->physical_addresses, "-d" },
		{ sampling->weights, "-W" },
		{ sampling->raw, "-R" },
		{ sampling->cpu, "--sample-cpu" },
		{ sampling->switches, "--switch-events" },
		{ sampling->waits, "--off-cpu" },
		{ sampling->has_clock && sampling->clock != CLOCK_MONOTONIC, "-k" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].given)
			return options[i].name;
	return NULL;
}

static struct perf_event_attr attr_of(const struct exact_options *options)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = MAX(options->period, 1),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD |
			       (!options->call_stacks ? 0
				: options->period     ? PERF_SAMPLE_CALLCHAIN
						      : PERF_SAMPLE_IDENTIFIER),
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.precise_ip = 3,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
	};
}

static struct error *add_calls_event(struct exact_source *exact)
{
	uint64_t id = exact_event_count(&exact->options) + 1;
	char name[] = CALLS_EVENT_NAME;

	return perfdata_add_event(
		exact->recording->writer,
		&(struct perfdata_event){ .attr = calls_attr(attr_of(&exact->options)),
					  .name = name,
					  .ids = { &id, 1, 1 },
					  .method = SAMPLING_EXACT_CALLS });
}

static struct error *begin_file(struct exact_source *exact)
{
	struct recording *recording = exact->recording;
	const struct record_settings *settings = recording->settings;
	const struct event *asked = settings->events.events.items;
	char name[] = EVENT_NAME;
	uint64_t id = 1;
	struct perfdata_event event = {
		.attr = attr_of(&exact->options),
		.name = name,
		.ids = { &id, 1, 1 },
		.method = exact->options.period ? SAMPLING_EXACT_PERIODIC : SAMPLING_EXACT_COMPLETE,
		.requested = asked ? asked->requested : NULL,
		.cause = exact->why,
	};

	TRY(exact_events_add(recording, &event));
	if (exact->options.call_stacks && !exact->options.period)
		TRY(add_calls_event(exact));
	if (!exact->options.period && settings->zstd_level == ZSTD_LEVEL_UNSET)
		perfdata_compress_if_large(recording->writer);
	TRY(perfdata_begin(recording->writer, settings->command_line));
	return record_first_commands(recording);
}

static void note_outcome(struct exact_source *exact, struct error *error)
{
	exact->failure = error;
	exact->failed = error;
}

/* With the lock held. The file begins only once the engine has taken the target. */
static bool can_write(struct exact_source *exact)
{
	if (!exact->begun)
		note_outcome(exact, begin_file(exact));
	exact->begun = true;
	return !exact->failed;
}

static struct error *write_record(struct recording *recording, const struct record *record)
{
	struct record_sink *file = perfdata_sink(recording->writer);

	TRY(file->put(file, record));
	return record->type == RECORD_COMM && record->comm.exec
		       ? record_command_of(recording, record->pid, record->time)
		       : NULL;
}

/*
 * Readers sort by time, so the times are made to keep the engine's order. A complete profile's
 * samples come in batches, and compress far better where those share a time.
 */
static uint64_t time_of(struct exact_source *exact, const struct record *record)
{
	bool batched = !exact->options.period &&
		       (record->type == RECORD_SAMPLE || record->type == RECORD_CALL);
	bool goes_on =
		batched && record->tid == exact->batch && record->time < exact->time + BATCH_NS;

	exact->batch = batched ? record->tid : 0;
	if (!goes_on)
		exact->time = MAX(exact->time, record->time);
	return exact->time;
}

static struct exact_source *source_of(struct record_sink *sink)
{
	return (void *)((char *)sink - offsetof(struct exact_source, sink));
}

/* Where nothing watches for lists of code, a reader may yet find one. */
static bool names_by_time(struct record_sink *sink, pid_t pid)
{
	struct name_saver *name_saver = source_of(sink)->recording->name_saver;

	return !TALLY_ANALYSIS || !name_saver || name_saver_has_code_list(name_saver, pid);
}

/* Takes the lock, and sets the record's time. Gives the file, or NULL if it cannot be written. */
static struct record_sink *begin_put(struct record_sink *sink, struct record *record)
{
	struct exact_source *exact = source_of(sink);

	pthread_mutex_lock(&exact->lock);
	record->time = time_of(exact, record);
	return can_write(exact) ? perfdata_sink(exact->recording->writer) : NULL;
}

/* Keeps the error for drain(), so the engine gets none. */
static struct error *end_put(struct record_sink *sink, struct error *error)
{
	struct exact_source *exact = source_of(sink);

	if (error)
		note_outcome(exact, error);
	pthread_mutex_unlock(&exact->lock);
	return NULL;
}

static struct error *put(struct record_sink *sink, const struct record *record)
{
	struct record timed = *record;
	struct record_sink *file = begin_put(sink, &timed);

	return end_put(sink, file ? write_record(source_of(sink)->recording, &timed) : NULL);
}

static struct error *put_run(struct record_sink *sink, const struct sample_run *run)
{
	struct sample_run timed = *run;
	struct record_sink *file = begin_put(sink, &timed.shared);

	return end_put(sink, file ? sink_put_run(file, &timed) : NULL);
}

static struct error *put_calls(struct record_sink *sink, const struct call_run *run)
{
	struct call_run timed = *run;
	struct record_sink *file = begin_put(sink, &timed.shared);

	return end_put(sink, file ? sink_put_calls(file, &timed) : NULL);
}

/*
 * Each flush writes every address that has run since the last. So they grow rarer, and leave out a
 * young process, which will mostly end soon.
 */
static void flush_when_due(struct exact_source *exact)
{
	uint64_t now = monotonic_ns();

	if (now < exact->flush_at)
		return;
	exact_flush(exact->exact, now - LEAST_FLUSH_NS);
	exact->flush_at = monotonic_ns() + MAX(LEAST_FLUSH_NS, (now - exact->began) / FLUSH_SHARE);
}

static struct error *drain(struct record_source *source)
{
	struct exact_source *exact = (struct exact_source *)source;

	flush_when_due(exact);
	pthread_mutex_lock(&exact->lock);
	if (can_write(exact))
		note_outcome(exact, perfdata_end_round(exact->recording->writer));
	struct error *error = TAKE(exact->failure);
	pthread_mutex_unlock(&exact->lock);
	return error;
}

static struct error *finish(struct record_source *source)
{
	struct exact_source *exact = (struct exact_source *)source;
	struct recording *recording = exact->recording;

	exact_finish(exact->exact);
	TRY(drain(source));
	const struct cause *cause = exact_cause(exact->exact);
	if (cause) {
		record_explain(recording, cause, "the profile is incomplete");
		perfdata_set_shortfall(recording->writer, cause);
		recording->falls_short = true;
		return NULL;
	}
	uint64_t instructions = exact_read(exact->exact).of[COST_INSTRUCTIONS];
	if (exact->options.period)
		record_note(recording,
			    "%" PRIu64 " instructions, sampled at exactly every %" PRIu64,
			    instructions, exact->options.period);
	else
		record_note(recording, "%" PRIu64 " instructions, each counted at its address%s",
			    instructions, exact->options.call_stacks ? ", and every call" : "");
	exact_events_report(recording, exact->exact);
	if (exact->options.reproducible)
		record_note(recording, "%s", exact_variation(exact->exact));
	return NULL;
}

static void destroy(struct record_source *source)
{
	struct exact_source *exact = (struct exact_source *)source;

	if (exact->exact)
		exact_destroy(exact->exact);
	if (exact->scope)
		scope_destroy(exact->scope);
	error_destroy(exact->failure);
	free(exact->weights);
	free(exact);
}

static uint64_t period_of(const struct record_settings *settings)
{
	const struct event *event = settings->events.events.items;
	bool own = event && event->own_period && !event->counters->attr.freq;

	return own ? event->counters->attr.sample_period : settings->sampling.period;
}

static struct error *prepare(struct exact_source *exact)
{
	const struct record_settings *settings = exact->recording->settings;
	bool stacks = settings->sampling.call_graph;
	bool sampled = stacks || settings->sampling.frequency_given;
	uint64_t period = period_of(settings) ?: sampled ? DEFAULT_PERIOD : 0;

	if (exact_events_are_complete(settings) || settings->exact_calls)
		period = 0;
	exact->scope = scope_create(settings->start_at, settings->only_in);
	exact->options = (struct exact_options){
		.scope = exact->scope,
		.reproducible = settings->reproducible,
		.profile = period ? EXACT_PROFILE_SAMPLED : EXACT_PROFILE_COMPLETE,
		.period = period,
		.call_stacks = stacks,
		.sink = &exact->sink,
		.names_by_time = names_by_time,
	};
	exact->weights = exact_events_choose(settings, &exact->options);
	if (!scope_narrows(exact->scope))
		return NULL;
	if (record_attaches(settings))
		return scope_check_processes(exact->scope, settings->pids.items,
					     settings->pids.count);
	return scope_check_command(exact->scope, settings->command);
}

static void announce(const struct exact_source *exact)
{
	const struct cause *why = &exact->why;
	const struct recording *recording = exact->recording;

	for (size_t i = 0; scope_remark(exact->scope, i); i++)
		record_note(recording, "%s", scope_remark(exact->scope, i));
	if (exact->weights) {
		if (period_of(recording->settings) || recording->settings->sampling.frequency_given)
			record_note(recording, "these events are counted whole, not sampled");
		return;
	}
	bool brief = cause_is_missing_pmu(why->id) && !recording->settings->verbose;
	if (why->id)
		record_note(recording, "recording " EVENT_NAME " with the exact engine (%s)%s%s",
			    cause_name(why->id), brief ? "" : ": ", brief ? "" : why->detail);
	else if (recording->settings->engine == RECORD_ENGINE_AUTO)
		record_note(recording, "recording " EVENT_NAME " with the exact engine");
	if (exact->options.period != period_of(recording->settings))
		record_note(recording, "the exact engine samples by count: using -c %d",
			    DEFAULT_PERIOD);
}

struct error *record_exact_start(struct recording *recording, struct record_source **source)
{
	struct exact_source *exact = NEW(struct exact_source);

	*exact = (struct exact_source){ .source = { -1, drain, NULL, finish, destroy },
					.sink = { put, put_run, put_calls },
					.recording = recording,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.began = monotonic_ns(),
					.flush_at = monotonic_ns() + LEAST_FLUSH_NS,
					.time = monotonic_ns() };
	*source = &exact->source;
	if (recording->settings->engine == RECORD_ENGINE_AUTO &&
	    !exact_events_are_complete(recording->settings))
		probe_pmu_counts(&exact->why);
	TRY(prepare(exact));
	exact->exact = exact_create(&exact->options);
	if (exact_start(exact->exact, recording->attached ?: recording->command)) {
		announce(exact);
		return drain(*source);
	}
	recording->exact_refusal = *exact_cause(exact->exact);
	destroy(TAKE(*source));
	return NULL;
}
