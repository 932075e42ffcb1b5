#include "exact/account/records.h"

#include "stream/record.h"

#include <sys/mman.h>

static void put(const struct task *task, struct record *record)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct record_sink *sink = exact->options.sink;

	if (!sink || exact->results.sink_failed)
		return;
	record->mode = MODE_USER;
	record->pid = task->pid;
	record->tid = task->tid;
	record->cpu = RECORD_NO_ID;
	record->time = record->time ?: monotonic_ns();
	AUTO(error_guard) struct error *error = sink->put(sink, record);
	exact->results.sink_failed = error;
	if (error)
		engine_refuse(exact, "%s", error->message);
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

static uint64_t count_of(const struct exact_options *options, size_t event,
			 const struct costs *costs)
{
	return options->events ? costs_weigh(costs, &options->events[event])
			       : costs->of[COST_INSTRUCTIONS];
}

void records_call(struct task *task, struct record_call call, const struct costs *costs)
{
	struct exact *exact = task->exact;

	call.cost_count = MAX(exact->options.event_count, 1);
	exact->results.call_costs.count = 0;
	for (size_t i = 0; i < call.cost_count; i++)
		VEC_PUSH(&exact->results.call_costs, count_of(&exact->options, i, costs));
	call.costs = exact->results.call_costs.items;
	put(task, &(struct record){ .type = RECORD_CALL,
				    .event = call.cost_count,
				    .time = task->account.summed_at,
				    .call = call });
}

void records_costs(struct task *task, uint64_t pc, const struct costs *costs)
{
	const struct exact_options *options = &task->exact->options;

	for (uint32_t event = 0; event < MAX(options->event_count, 1); event++) {
		uint64_t count = count_of(options, event, costs);

		if ((int64_t)count > 0)
			put(task,
			    &(struct record){
				    .type = RECORD_SAMPLE,
				    .event = event,
				    .time = task->account.summed_at,
				    .sample = { .ip = pc, .period = count, .exact_ip = true } });
	}
}
