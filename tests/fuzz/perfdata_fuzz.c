/* The input is a perf.data file. */
#include "fuzz.h"
#include "perfdata/read/reader.h"
#include "profile/processes.h"
#include "profile/wall.h"
#include "stream/tasks.h"

static void check_sample(const struct record *record, struct tasks *tasks)
{
	const struct record_sample *sample = &record->sample;
	const struct thread *thread = tasks_thread(tasks, record->pid, record->tid);
	const struct mapping *mapping = address_space_find(thread->space, sample->ip);

	fuzz_touch(sample->callchain, sample->callchain_size * sizeof(uint64_t));
	fuzz_touch(sample->branches, sample->branch_count * sizeof(*sample->branches));
	fuzz_touch(sample->user_registers.values,
		   (size_t)__builtin_popcountll(sample->user_registers.mask) * sizeof(uint64_t));
	fuzz_touch(sample->stack, sample->stack_size);
	fuzz_touch(sample->raw, sample->raw_size);
	fuzz_touch_string(thread->comm);
	if (mapping) {
		REQUIRE(mapping->start <= sample->ip && sample->ip < mapping->end);
		fuzz_touch_string(mapping->file->path);
	}
}

static size_t check_run(struct perfdata_reader *reader)
{
	struct sample_run run;

	if (!perfdata_rest_of_run(reader, &run))
		return 0;
	REQUIRE(run.shared.type == RECORD_SAMPLE);
	fuzz_touch(run.sums, run.count * sizeof(*run.sums));
	return run.count;
}

static void check_info(const struct perfdata_info *info)
{
	VEC_EACH(event, &info->events) {
		REQUIRE(event->name);
		fuzz_touch_string(event->name);
		fuzz_touch_string(perfdata_event_origin(event));
		fuzz_touch_string(cause_name(event->cause.id));
	}
	VEC_EACH(word, &info->command_line)
		fuzz_touch_string(*word);
	fuzz_touch(info->tracing_data.items, info->tracing_data.count);
}

static struct error *check_wall(struct record_sink *sink, const struct record *record)
{
	(void)sink;
	REQUIRE(record->type != RECORD_SAMPLE || record->sample.state < THREAD_STATE_COUNT);
	return NULL;
}

static void check_processes(struct processes *processes, const struct perfdata_info *info)
{
	processes_complete(processes, info);
	VEC_EACH(process, &processes->all) {
		size_t depth = 0;

		fuzz_touch_string((*process)->line);
		for (const struct process *above = *process; above; above = above->parent)
			REQUIRE(depth++ < processes->all.count);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(perfdata_guard) struct perfdata_reader *reader = NULL;
	uint64_t samples = 0;

	if (!fuzz_succeeded(perfdata_open(fuzz_path(data, size), &reader)))
		return 0;
	struct record_sink sink = { .put = check_wall };
	struct wall wall = wall_begin(reader, true, &sink);
	AUTO(processes_free) struct processes processes = { 0 };
	struct tasks *tasks = tasks_create();
	for (const struct record *record; (record = perfdata_next(reader));) {
		tasks_apply(tasks, record);
		processes_apply(&processes, record);
		wall_put(&wall, record);
		if (record->type != RECORD_SAMPLE)
			continue;
		REQUIRE(record->event < perfdata_info(reader)->events.count);
		check_sample(record, tasks);
		samples += 1 + (samples % 2 ? 0 : check_run(reader));
	}
	REQUIRE(samples == perfdata_totals(reader)->samples);
	check_info(perfdata_info(reader));
	check_processes(&processes, perfdata_info(reader));
	wall_end(&wall);
	tasks_destroy(tasks);
	return 0;
}
