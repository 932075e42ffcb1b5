#include "exact/account/records.h"

#include "stream/record.h"

#include <sys/mman.h>

/* With the results locked. Gives NULL if the record is to go nowhere. */
static struct record_sink *address(const struct task *task, struct record *record)
{
	record->mode = MODE_USER;
	record->pid = task->pid;
	record->tid = task->tid;
	record->cpu = RECORD_NO_ID;
	record->time = record->time ?: monotonic_ns();
	return task->exact->results.sink_failed ? NULL : task->exact->options.sink;
}

static void check(struct exact *exact, struct error *error)
{
	if (!error)
		return;
	exact->results.sink_failed = true;
	engine_refuse(exact, "%s", error->message);
	error_destroy(error);
}

static void put(const struct task *task, struct record *record)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct record_sink *sink = address(task, record);

	if (sink)
		check(exact, sink->put(sink, record));
}

void records_comm(struct task *task, bool exec)
{
	put(task, &(struct record){ .type = RECORD_COMM, .comm = { task->comm, exec } });
}

void records_fork(struct task *child, const struct task *parent)
{
	put(child, &(struct record){ .type = RECORD_FORK, .task = { parent->pid, parent->tid } });
}

void records_exit(struct task *task)
{
	put(task, &(struct record){ .type = RECORD_EXIT, .task = { task->pid, task->tid } });
}

/* The child of a vfork shares the space, and is a process of its own to a profile. */
void records_mapping(struct space *space, const struct vma *vma)
{
	pid_t told = 0;

	EACH_TASK_IN(task, space) {
		if (task->pid == told)
			continue;
		told = task->pid;
		put(task, &(struct record){
				  .type = RECORD_MMAP,
				  .mmap = {
					  .start = vma->range.start,
					  .size = vma->range.end - vma->range.start,
					  .offset = vma->offset,
					  .path = *vma->path ? vma->path : "//anon",
					  .protection = (uint32_t)vma->prot,
					  .flags = vma->shared ? MAP_SHARED : MAP_PRIVATE,
					  .device = vma->device,
					  .inode = vma->inode,
				  },
			  });
	}
}

void records_sample(struct task *task, uint64_t pc, uint64_t period, const uint64_t *stack,
		    size_t depth)
{
	put(task, &(struct record){
			  .type = RECORD_SAMPLE,
			  .sample = { .ip = pc,
				      .period = period,
				      .exact_ip = true,
				      .callchain = stack,
				      .callchain_size = depth },
		  });
}

bool records_need_true_times(const struct task *task)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	const struct exact_options *options = &exact->options;

	return options->sink && options->names_by_time &&
	       options->names_by_time(options->sink, task->pid);
}

void records_begin_sums(struct task *task)
{
	task->account.summed_at = monotonic_ns();
}

void records_begin_calls(struct task *task, struct gathered_calls *calls)
{
	struct exact *exact = task->exact;

	records_begin_sums(task);
	calls->weights = exact->options.events;
	calls->event_count = exact_event_count(&exact->options);
	calls->count = 0;
	VEC_RESERVE(&exact->results.call_costs, ARRAY_SIZE(calls->items) * calls->event_count);
	calls->costs = exact->results.call_costs.items;
}

void records_put_calls(struct task *task, struct gathered_calls *calls, bool is_last)
{
	struct call_run run = { { RECORD_CALL, .event = (uint32_t)calls->event_count,
				  .time = task->account.summed_at },
				calls->items,
				calls->count,
				is_last };
	struct record_sink *sink = address(task, &run.shared);

	calls->count = 0;
	if (sink && run.count)
		check(task->exact, sink_put_calls(sink, &run));
}

void records_instructions(struct task *task, struct instruction_sums *sums)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct address_sum weighed[ARRAY_SIZE(sums->items)];
	size_t count = sums->count;

	sums->count = 0;
	for (uint32_t event = 0; count && event < exact_event_count(&exact->options); event++) {
		uint64_t weight =
			count_of_event(exact->options.events, event, &(struct costs){ { 1 } });
		struct sample_run run = { { RECORD_SAMPLE, .event = event,
					    .time = task->account.summed_at,
					    .sample.exact_ip = true },
					  weighed,
					  count };
		struct record_sink *sink = address(task, &run.shared);

		if (!sink || (int64_t)weight <= 0)
			continue;
		for (size_t i = 0; i < count; i++)
			weighed[i] = (struct address_sum){ sums->items[i].ip,
							   sums->items[i].period * weight };
		check(exact, sink_put_run(sink, &run));
	}
}

void records_costs(struct task *task, uint64_t pc, const struct costs *costs)
{
	const struct exact_options *options = &task->exact->options;

	for (uint32_t event = 0; event < exact_event_count(options); event++) {
		uint64_t count = count_of_event(options->events, event, costs);

		if ((int64_t)count > 0)
			put(task,
			    &(struct record){
				    .type = RECORD_SAMPLE,
				    .event = event,
				    .time = task->account.summed_at,
				    .sample = { .ip = pc, .period = count, .exact_ip = true } });
	}
}
