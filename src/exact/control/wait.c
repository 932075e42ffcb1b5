#include "exact/control/wait.h"

#include "exact/state/space.h"
#include "host/files.h"

#include <signal.h>
#include <string.h>

struct task *task_get(struct exact *exact, pid_t tid)
{
	uint64_t *slot = map_slot(&exact->tasks, (uint64_t)tid);

	if (!*slot) {
		struct task *task = NEW(struct task);

		task->exact = exact;
		task->account.is_muted = engine_starts_muted(exact);
		task->pid = task->tid = tid;
		*slot = (uintptr_t)task;
	}
	return (struct task *)*slot;
}

void task_read_comm(struct task *task)
{
	char comm[sizeof(task->comm) + 1];

	if (!host_read(comm, sizeof(comm), "/proc/%d/task/%d/comm", task->pid, task->tid))
		memcpy(task->comm, comm, sizeof(task->comm) - 1);
}

#define FEW_TASKS 128
#define SWEEP_NS_PER_TASK 5000
#define HINTS 256

static _Atomic pid_t hints[HINTS];
static atomic_uint next_hint;

void tasks_hint(pid_t tid)
{
	hints[next_hint++ % HINTS] = tid;
}

void task_expect(const struct task *task)
{
	struct exact *exact = task->exact;

	for (size_t i = 0; i < RECENT_TASKS; i++)
		if (exact->recent[i] == task->tid)
			return;
	exact->recent[exact->next_recent++ % RECENT_TASKS] = task->tid;
}

static void poll_one(struct exact *exact, pid_t tid)
{
	struct trace_event event;

	if (tid > 0 && trace_poll_among_many(tid, &event))
		task_queue(exact, &event);
}

static void poll_likely(struct exact *exact)
{
	for (size_t i = 0; i < HINTS; i++)
		if (hints[i])
			poll_one(exact, atomic_exchange(&hints[i], 0));
	for (size_t i = 0; i < RECENT_TASKS; i++)
		poll_one(exact, exact->recent[i]);
}

static void poll_each(struct exact *exact)
{
	AUTO(vec_guard) pid_list tids = { 0 };

	EACH_TASK(task, exact)
		VEC_PUSH(&tids, task->tid);
	VEC_EACH(tid, &tids)
		poll_one(exact, *tid);
}

static void plan_sweep(struct exact *exact)
{
	exact->sweep_due_ns = monotonic_ns() + SWEEP_NS_PER_TASK * exact->tasks.count;
}

bool tasks_poll(struct exact *exact)
{
	bool are_many = exact->tasks.count > FEW_TASKS;
	struct trace_event event;

	if (are_many) {
		poll_likely(exact);
		if (!exact->sweep_due_ns)
			plan_sweep(exact);
		if (monotonic_ns() < exact->sweep_due_ns)
			return true;
		poll_each(exact);
	}
	exact->sweep_due_ns = 0;
	while (trace_poll(-1, &event)) {
		task_queue(exact, &event);
		/* More may come as fast as they are taken, and each would cost a walk. */
		if (are_many) {
			plan_sweep(exact);
			return true;
		}
	}
	return !event.tid;
}

void task_queue(struct exact *exact, const struct trace_event *event)
{
	/* A new task's first stop can be queued while its parent's report is still in the queue. */
	struct task *task = trace_stop_of(event->status) != TRACE_ENDED
				    ? task_get(exact, event->tid)
				    : map_get_pointer(&exact->tasks, (uint64_t)event->tid);

	VEC_PUSH(&exact->events, *event);
	if (!task)
		return;
	task->stopped = true;
	task->listening = task->postponed = false;
	task->last_stop = event->status;
	task->is_replaced = trace_stop_of(event->status) == TRACE_EXEC &&
			    trace_former_tid(event->tid) != event->tid;
}

void task_interrupt(struct task *task)
{
	struct exact *exact = task->exact;

	if (task->stopped || task->interrupted)
		return;
	task->interrupted = trace_interrupt(task->tid) || task->tid == task->pid;
	/* In its execve a thread takes its leader's id, and if it is killed then, never says so. */
	if (task->interrupted || trace_interrupt(task->pid))
		return;
	task->interrupted = true;
	VEC_PUSH(&exact->events, (struct trace_event){ .tid = task->tid, .status = SIGKILL });
	sem_post(&exact->wake);
}

bool task_is_overtaken(const struct task *task)
{
	enum trace_stop stop = trace_stop_of(task->last_stop);

	return task->is_replaced || stop == TRACE_ENDED || stop == TRACE_EXIT;
}

bool task_end_stop(struct task *task)
{
	/* It has been killed since the stop that was being handled,
	 * and its next is in the queue. */
	if (task_is_overtaken(task))
		return false;
	task_expect(task);
	task->stopped = task->has_registers = task->interrupted = task->in_exec = false;
	task->errand = ERRAND_NONE;
	return true;
}

void task_resume(struct task *task, enum trace_resume how, int signal)
{
	if (!task_end_stop(task))
		return;
	if (task->space && task->space->task_count > 1) {
		task->space->resumed_ns = monotonic_ns();
		space_header(task->space)->has_resumed = true;
	}
	task->listening = how == RESUME_LISTEN;
	trace_resume(task->tid, how, signal);
}

void task_bounce(struct task *task, int signal)
{
	trace_interrupt(task->tid);
	task_resume(task, RESUME_RUN, signal);
}
