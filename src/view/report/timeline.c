/*
 * The Trace Event Format, which Perfetto's viewer opens. A frame is one slice for as long as it
 * stays on its thread's stack from sample to sample.
 */
#include "base/json.h"
#include "elf/search.h"
#include "profile/name_tree.h"
#include "profile/process_tree.h"
#include "view/report/notes.h"

#include <inttypes.h>

/* A sample follows on from the one before unless so many would have fitted between them. */
#define PERIODS_BRIDGED 2

struct track {
	const struct profile_task *task; /* as of its last sample */
	uint64_t end;			 /* of its last sample */
	VEC(uint32_t) open;		 /* nodes, outermost first */
};

struct timeline {
	struct json json;
	const struct table *table;
	struct name_tree tree;
	uint32_t *ends; /* by stack */
	bool periods_are_time;
	uint64_t interval; /* between the samples of a running thread */
	struct map tracks; /* by pid and tid */
	VEC(uint32_t) path;
};

/* Microseconds, with every nanosecond. */
static void put_time(struct json *json, const char *key, uint64_t time)
{
	json_put_raw(json, key, "%" PRIu64 ".%03" PRIu64, time / 1000, time % 1000);
}

static void begin_event(struct json *json, const char *phase, const char *name, pid_t pid,
			pid_t tid)
{
	json_break(json, 0);
	json_begin_object(json, NULL);
	json_put_text(json, "ph", phase);
	json_put_text(json, "name", name);
	json_put_int(json, "pid", pid);
	json_put_int(json, "tid", tid);
}

static void put_name(struct json *json, const char *what, pid_t pid, pid_t tid, const char *name)
{
	begin_event(json, "M", what, pid, tid);
	json_begin_object(json, "args");
	json_put_text(json, "name", name);
	json_end_object(json);
	json_end_object(json);
}

/* Viewers nest slices that start together in the order of the file, so these are pairs of edges. */
static void put_edge(struct timeline *timeline, const struct track *track, const char *phase,
		     uint32_t node, uint64_t time)
{
	const struct tree_name *name =
		&timeline->tree.names.items[timeline->tree.paths.nodes.items[node].item];
	struct json *json = &timeline->json;

	begin_event(json, phase, name->text, track->task->pid, track->task->tid);
	json_put_text(json, "cat", name->function ? name->function->dso->name : "wait");
	put_time(json, "ts", time);
	json_end_object(json);
}

static void close_beyond(struct timeline *timeline, struct track *track, size_t depth,
			 uint64_t time)
{
	while (track->open.count > depth)
		put_edge(timeline, track, "E", VEC_POP(&track->open), time);
}

/* Innermost first, and without the command, which names the track. */
static void find_path(struct timeline *timeline, uint32_t node)
{
	const struct tree_node *nodes = timeline->tree.paths.nodes.items;

	for (timeline->path.count = 0; nodes[node].parent; node = nodes[node].parent)
		VEC_PUSH(&timeline->path, node);
}

static void extend(struct timeline *timeline, struct track *track, uint64_t start, uint64_t end)
{
	size_t depth = 0;

	while (depth < track->open.count && timeline->path.count &&
	       track->open.items[depth] == VEC_LAST(&timeline->path)) {
		timeline->path.count--;
		depth++;
	}
	close_beyond(timeline, track, depth, start);
	while (timeline->path.count) {
		uint32_t node = VEC_POP(&timeline->path);

		put_edge(timeline, track, "B", node, start);
		VEC_PUSH(&track->open, node);
	}
	track->end = end;
}

static struct track *track_of(struct timeline *timeline, const struct profile_task *task)
{
	uint64_t key = (uint64_t)task->pid << 32 | (uint32_t)task->tid;
	struct track *track = map_get_pointer(&timeline->tracks, key);

	if (!track) {
		track = NEW(struct track);
		map_set_pointer(&timeline->tracks, key, track);
	}
	track->task = task;
	return track;
}

static const struct profile_task *task_at(const struct timeline *timeline,
					  const struct moment *moment)
{
	uint32_t stack = timeline->table->stack_of[moment->stack];

	return stack == NO_STACK
		       ? NULL
		       : table_task(timeline->table, timeline->table->stacks.items[stack].task);
}

static bool is_waiting(const struct timeline *timeline, const struct track *track)
{
	const struct name_tree *tree = &timeline->tree;

	return track->open.count &&
	       !tree->names.items[tree->paths.nodes.items[VEC_LAST(&track->open)].item].function;
}

/* A wait has its exact start and end; a gap beside it goes to the code that ran. */
static void add_moment(struct timeline *timeline, const struct moment *moment)
{
	const struct profile_task *task = task_at(timeline, moment);

	if (!task)
		return;
	struct track *track = track_of(timeline, task);
	uint64_t length = timeline->periods_are_time ? moment->period : timeline->interval;
	uint64_t start = MAX(track->end, moment->time - MIN(length, moment->time));
	bool waits = task->state != THREAD_RUNNING;

	if (start - track->end > PERIODS_BRIDGED * timeline->interval)
		close_beyond(timeline, track, 0, track->end);
	else if (!waits)
		start = track->end;
	else if (is_waiting(timeline, track))
		close_beyond(timeline, track, track->open.count - 1, track->end);
	find_path(timeline, timeline->ends[timeline->table->stack_of[moment->stack]]);
	extend(timeline, track, start, MAX(start, moment->time));
}

static int compare_times(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median, of the periods if they are time, and else of the gaps between a thread's samples. */
static uint64_t usual_interval(const struct timeline *timeline, const moment_list *moments)
{
	AUTO(vec_guard) VEC(uint64_t) intervals = { 0 };
	AUTO(map_free) struct map last_times = { 0 };

	VEC_EACH(moment, moments) {
		const struct profile_task *task = task_at(timeline, moment);

		if (!task || task->state != THREAD_RUNNING)
			continue;
		uint64_t *last = map_slot(&last_times, (uint32_t)task->tid);
		if (timeline->periods_are_time)
			VEC_PUSH(&intervals, moment->period);
		else if (*last && moment->time > *last)
			VEC_PUSH(&intervals, moment->time - *last);
		*last = moment->time;
	}
	VEC_SORT(&intervals, compare_times);
	return intervals.count ? intervals.items[intervals.count / 2] : 1;
}

static void write_threads(struct timeline *timeline, const struct perfdata_event *event)
{
	const moment_list *moments =
		&profile_event(timeline->table->profile, timeline->table->event)->moments;

	timeline->periods_are_time = event_is_clock(event);
	timeline->interval = usual_interval(timeline, moments);
	VEC_EACH(moment, moments)
		add_moment(timeline, moment);
	MAP_EACH(entry, &timeline->tracks) {
		AUTO_FREE struct track *track = (struct track *)(uintptr_t)entry->value;

		close_beyond(timeline, track, 0, track->end);
		put_name(&timeline->json, "thread_name", track->task->pid, track->task->tid,
			 track->task->comm);
		VEC_FREE(&track->open);
	}
}

static void put_life_edge(struct json *json, const struct process_branch *branch, const char *phase,
			  uint64_t time)
{
	const struct process *process = branch->process;

	begin_event(json, phase, process->name, process->pid, process->pid);
	json_put_text(json, "cat", "process");
	json_put_textf(json, "id", "0x%" PRIx32, process->id);
	put_time(json, "ts", time);
	json_begin_object(json, "args");
	json_put_text(json, "command", process->line);
	json_put_int(json, "parent", process->parent ? process->parent->pid : 0);
	json_put_uint(json, "self", branch->self.period);
	json_put_uint(json, "total", branch->total.period);
	json_end_object(json);
	json_end_object(json);
}

/* Each has a track of its own for its life. A pid is named after the last program that had it. */
static void write_processes(struct json *json, const struct table *table)
{
	const struct processes *processes = profile_processes(table->profile);
	AUTO(vec_guard) process_tree tree = { 0 };

	process_tree_build(table, &tree);
	VEC_EACH(branch, &tree) {
		const struct process *process = branch->process;

		if (!branch->total.samples && (!process->start || table_is_filtered(table)))
			continue;
		if (map_get_pointer(&processes->latest, (uint32_t)process->pid) == process)
			put_name(json, "process_name", process->pid, process->pid, process->line);
		put_life_edge(json, branch, "b", process->start ?: processes->first_time);
		put_life_edge(json, branch, "e", process->end ?: processes->last_time);
	}
}

static void write_notes(struct json *json, const struct report *report, const struct table *table)
{
	AUTO(notes_free) note_list notes = { 0 };

	notes_on_everything(&notes, report, table);
	json_begin_object(json, "metadata");
	json_begin_array(json, "notes");
	VEC_EACH(note, &notes)
		json_put_text(json, NULL, *note);
	json_end_array(json);
	json_end_object(json);
}

void report_timeline(FILE *out, const struct report *report)
{
	const struct table *table = report->tables.items;
	const struct perfdata_event *event = report_event(report, table);
	struct timeline timeline = { { .out = out, .style = JSON_STYLE_COMPACT }, .table = table };
	struct json *json = &timeline.json;

	timeline.ends = name_tree_add(&timeline.tree, table);
	json_begin_object(json, NULL);
	json_begin_array(json, "traceEvents");
	write_processes(json, table);
	if (!perfdata_event_is_complete(event))
		write_threads(&timeline, event);
	json_end_array(json);
	write_notes(json, report, table);
	json_end_object(json);
	putc('\n', out);
	free(timeline.ends);
	name_tree_free(&timeline.tree);
	map_free(&timeline.tracks);
	VEC_FREE(&timeline.path);
}
