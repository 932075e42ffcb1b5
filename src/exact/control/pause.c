#include "exact/control/pause.h"

#include "exact/control/machine.h"
#include "exact/control/wait.h"
#include "target/task.h"

#include <errno.h>

#define STUCK_NS 5000000

void task_take_last_stop(struct task *task)
{
	uint64_t flags;
	pid_t child;

	/* A task that is killed as it makes another does not report it. */
	if (task->translated && machine_clone_call(task, &flags, &child) && child > 0 &&
	    child != task->last_child) {
		task->unreported_child = child;
		task->unreported_flags = flags;
	}
	task->has_registers = task->in_exec = false;
	if (task->translated)
		machine_leave(task);
	task_read_comm(task);
	trace_detach(task->tid, 0);
	task->detached = true;
}

static bool has_exec_queued(const struct task *task)
{
	for (size_t i = task->exact->next_event; i < task->exact->events.count; i++) {
		const struct trace_event *event = &task->exact->events.items[i];
		unsigned long former;

		if (trace_stop_of(event->status) == TRACE_EXEC &&
		    !ptrace(PTRACE_GETEVENTMSG, event->tid, 0, &former) &&
		    (pid_t)former == task->tid)
			return true;
	}
	return false;
}

/* Threads have to be let go from their last stop for an execve, or their leader's end,
 * to finish. */
static void let_dying_go(const struct task *awaited, size_t first)
{
	struct exact *exact = awaited->exact;

	for (size_t i = MAX(first, exact->next_event); i < exact->events.count; i++) {
		const struct trace_event *event = &exact->events.items[i];
		struct task *other = map_get_pointer(&exact->tasks, (uint64_t)event->tid);

		if (trace_stop_of(event->status) == TRACE_EXIT && other && other != awaited &&
		    !other->detached && other->last_stop == event->status &&
		    (!other->space || other->space->held))
			task_take_last_stop(other);
	}
}

bool task_wait(struct task *task, struct trace_event *event)
{
	struct exact *exact = task->exact;

	/* Only a leader's end can be held up by others, and only its id can be taken. */
	for (size_t seen = 0; task->tid == task->pid;) {
		let_dying_go(task, seen);
		seen = exact->events.count;
		if (!trace_wait(-1, event))
			return false;
		if (event->tid == task->tid)
			break;
		task_queue(exact, event);
	}
	if (task->tid != task->pid && !trace_wait(task->tid, event))
		return false;
	enum trace_stop stop = trace_stop_of(event->status);
	if (stop != TRACE_ENDED && stop != TRACE_EXIT && stop != TRACE_EXEC)
		return true;
	task_queue(exact, event);
	return false;
}

/* Gives whether anything has happened. SIGCHLD ends the sleep. */
static bool take_events(struct task *awaited)
{
	struct exact *exact = awaited->exact;
	struct timespec limit = timespec_of(monotonic_ns() + STUCK_NS);
	size_t before = exact->events.count;
	struct trace_event event;

	if (trace_poll(awaited->tid, &event)) {
		task_queue(exact, &event);
		return true;
	}
	tasks_poll(exact);
	return exact->events.count > before ||
	       !sem_clockwait(&exact->wake, CLOCK_MONOTONIC, &limit) || errno == EINTR;
}

/* False if it is stuck, and `may_fail`. It may be in an execve that waits for the others. */
static bool await_stop(struct task *task, bool may_fail)
{
	uint64_t look_at = monotonic_ns() + STUCK_NS;

	for (size_t seen = 0; !task->stopped && !has_exec_queued(task);) {
		let_dying_go(task, seen);
		seen = task->exact->events.count;
		if (take_events(task) && monotonic_ns() < look_at)
			continue;
		look_at = monotonic_ns() + STUCK_NS;
		if (!task->stopped && !trace_interrupt(task->tid))
			break; /* it has lost its id in an execve */
		if (may_fail && !task->stopped && task_is_stuck(task->tid))
			return false;
	}
	return true;
}

void task_await_stop(struct task *task)
{
	await_stop(task, true);
	task->exact->has_more_work = true;
}

static bool has_registers_to_give(const struct task *task)
{
	enum trace_stop stop = trace_stop_of(task->last_stop);

	return task->stopped && !task->detached &&
	       (stop == TRACE_SIGNAL || stop == TRACE_SYSCALL || stop == TRACE_INTERRUPTED ||
		stop == TRACE_GROUP_STOP || stop == TRACE_EXIT);
}

static bool may_be_in_cache(const struct task *task)
{
	return task->translated && !task->in_vfork &&
	       !__atomic_load_n(slot32(task, SLOT_PARKED), __ATOMIC_SEQ_CST);
}

static bool pause_tasks(struct space *space, bool may_fail)
{
	AUTO(vec_guard) VEC(struct task *) running = { 0 };

	if (!space->installed)
		return true;
	__atomic_store_n(&space_header(space)->closed, 1, __ATOMIC_SEQ_CST);
	EACH_TASK_IN(task, space) {
		if (!may_be_in_cache(task))
			continue;
		VEC_PUSH(&running, task);
		if (!task->stopped)
			trace_interrupt(task->tid);
	}
	/* The waits use up the signals that would have woken the tracer's loop. */
	VEC_EACH(task, &running) {
		bool has_stopped = (*task)->stopped;
		bool is_stuck = !has_stopped && !await_stop(*task, may_fail);

		if (!has_stopped)
			space->exact->has_more_work = true;
		if (is_stuck)
			return false;
		if (has_registers_to_give(*task))
			machine_leave(*task);
	}
	return true;
}

void space_pause(struct space *space)
{
	space_hold(space);
	pause_tasks(space, false);
}

bool space_try_pause(struct space *space)
{
	return space_try_hold(space) && pause_tasks(space, true);
}

void space_resume(struct space *space)
{
	if (space->installed)
		__atomic_store_n(&space_header(space)->closed, 0, __ATOMIC_SEQ_CST);
}
