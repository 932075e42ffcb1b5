#include "exact/supervise/task.h"

#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/control/alarms.h"
#include "exact/control/awaited.h"
#include "exact/control/forced.h"
#include "exact/control/machine.h"
#include "exact/control/pause.h"
#include "exact/control/wait.h"
#include "exact/memory/exposure.h"
#include "exact/memory/space.h"
#include "exact/memory/write_protect.h"
#include "exact/serve/seccomp.h"
#include "exact/serve/server.h"
#include "exact/serve/syscalls.h"
#include "exact/supervise/closing.h"
#include "exact/supervise/new_program.h"
#include "exact/supervise/switching.h"
#include "target/target.h"
#include "target/task.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The threads of an attached process come one by one. */
static struct space *space_of_process(const struct task *task)
{
	if (task->attached && !task->fresh_image)
		VEC_EACH(space, &task->exact->spaces)
			if ((*space)->pid == task->pid)
				return *space;
	return NULL;
}

static struct space *space_for(const struct task *task)
{
	return task->space	   ? task->space
	       : task->expected_in ? task->expected_in
				   : space_of_process(task);
}

void task_hold(struct task *task)
{
	space_hold(space_for(task));
}

bool task_try_hold(struct task *task)
{
	return space_try_hold(space_for(task));
}

static void inherit_memory(struct task *child, struct task *parent, uint64_t flags)
{
	child->birth_pc = machine_pc_after_syscall(parent);
	machine_inherit(child, parent);
	forced_inherit(child, parent, flags);
	/* Many a child unblocks all signals, and keeps its parent's signalfd, unread. */
	child->inherited_signalfds = awaited_unblocked(parent);
	child->expected_in = flags & CLONE_VM ? parent->space : space_fork(parent->space, child);
	child->expected_in->expected++;
	if (!(flags & CLONE_VM))
		guards_bequeath(parent->space, child);
	/* The kernel writes to the memory when that process ends, in whatever way. */
	else if (!(flags & (CLONE_THREAD | CLONE_VFORK)))
		guards_give_up(parent->space);
}

void task_adopt(struct task *parent, pid_t tid, uint64_t flags)
{
	/* It can have been killed, and let go, before its parent reports it. */
	if (!map_find(&parent->exact->tasks, (uint64_t)tid) && !trace_interrupt(tid))
		return;
	struct task *child = task_get(parent->exact, tid);

	task_expect(child);
	parent->last_child = tid;
	child->pid = flags & CLONE_THREAD ? parent->pid : tid;
	memcpy(child->comm, parent->comm, sizeof(child->comm));
	child->adopted = child->wants_space = true;
	child->attached = parent->attached;
	child->account.has_parent = true;
	child->confined = parent->confined;
	child->thread_base = parent->thread_base;
	child->last_fault = parent->last_fault;
	if ((flags & (CLONE_VM | CLONE_VFORK)) != CLONE_VM)
		child->signal_stack = parent->signal_stack;
	child->random_state = ++parent->random_state * 0x2545f4914f6cdd1d;
	if (parent->space)
		inherit_memory(child, parent, flags);
	if (!(flags & CLONE_THREAD))
		account_fork(child, parent);
	records_fork(child, parent);
	if (child->first_stop && child->last_stop == child->first_stop)
		task_queue(child->exact,
			   &(struct trace_event){ .tid = tid, .status = child->first_stop });
}

int64_t task_current_call(const struct task *task)
{
	return task->translated && *slot32(task, SLOT_PARKED) ? machine_parked_call(task) : -1;
}

bool task_may_be_cloning(const struct task *task)
{
	int64_t number = task_current_call(task);

#ifdef SYS_fork
	if (number == SYS_fork || number == SYS_vfork)
		return !task->in_vfork;
#endif
	return !task->in_vfork && (number == SYS_clone || number == SYS_clone3);
}

void task_settle_dead(struct task *task)
{
	if (task_may_be_cloning(task))
		task->exact->orphans_due_ns = monotonic_ns() + ORPHAN_NS;
	if (task->translated && !machine_settle_dead(task))
		engine_refuse(task->exact,
			      "%s (%d) was killed before its last instructions were counted",
			      task->comm, task->pid);
}

struct task *task_exec(struct task *task, pid_t former)
{
	struct exact *exact = task->exact;
	pid_t pid = task->tid;
	int status = task->last_stop;

	/* Another thread made the call, and has taken the leader's id. */
	if (former != pid) {
		task_settle_dead(task);
		task_end(task);
		task = task_get(exact, former);
		task_hold(task);
		map_remove(&exact->tasks, (uint64_t)former);
		map_set_pointer(&exact->tasks, (uint64_t)pid, task);
	}
	if (task->space) {
		task->inherited_signalfds = awaited_unblocked(task);
		space_remove(task, false);
	}
	switching_leave_process(task);
	account_exec(task);
	task->pid = task->tid = pid;
	task->adopted = task->wants_space = task->fresh_image = task->stopped = true;
	task->in_exec = true;
	task->is_replaced = task->stepping = task->cleared = false;
	task->errand = ERRAND_NONE;
	task->last_stop = status;
	task->signal_stack = (struct range){ 0 };
	task->has_registers = task->attached = task->met_clock = task->timeout.is_armed = false;
	forced_exec(task);
	task_read_comm(task);
	records_comm(task, true);
	if (task->lingers_in_exec && task_has_signal_waiting(pid))
		task_refuse_with(task, "a signal may have ended a socket's lingering in execve", 0);
	task->lingers_in_exec = false;
	return task;
}

/* The first task of a space installs the engine there. */
static bool join(struct task *task, struct space *space)
{
	bool is_first = !space->installed;

	space_hold(space);
	guards_disown(task, space->syscall_pc);
	if (!space_add(space, task)) {
		if (!space->installed && !task->expected_in)
			space_release(space, NULL);
		return false;
	}
	space->expected -= !!TAKE(task->expected_in);
	*slot64(task, SLOT_SIGNALFDS) = task->inherited_signalfds;
	if (task->tid == space->pid)
		space_header(space)->first_area = area_address(task);
	space_header(space)->has_overdue_alarm |= alarm_is_overdue(task);
	forced_catch_up(task);
	if (forced_is_ignored(task))
		guards_give_up(space);
	if (is_first && !server_add(space))
		task_refuse_with(task, "no thread of tally can be started to serve it", EAGAIN);
	return true;
}

bool task_settle_in(struct task *task)
{
	const char *objection = machine_objection(task);

	if (!objection && task->attached && !seccomp_filters_are_harmless(task))
		objection =
			"it is confined by seccomp, perhaps against calls that the engine needs";
	if (objection) {
		task_refuse_with(task, objection, 0);
		return false;
	}
	struct space *space = space_for(task);
	bool was_running = task->attached && !task->expected_in;

	if (!join(task, space ? space : space_create(task)))
		return false;
	if (task->fresh_image) {
		image_prepare(task);
	} else if (was_running) {
		exposure_catch_up(task);
		syscalls_catch_up(task);
	}
	task->fresh_image = false;
	return true;
}

void task_move(struct task *task)
{
	const struct space *old = task->space; /* it lasts until the tracer's next round */

	guards_remove(task, ALL_ADDRESSES);
	space_remove(task, true);
	struct space *space = space_create(task);
	space->code_map.distrusted = old->code_map.distrusted;
	space->code_map.unguardable = old->code_map.unguardable;
	space->entry_point = old->entry_point;
	join(task, space);
}

static void hand_command_back(struct exact *exact)
{
	EACH_TASK(task, exact)
		if (task->pid == exact->command)
			return;
	target_set_traced(exact->target, false);
}

void task_end(struct task *task)
{
	struct exact *exact = task->exact;

	if (task->unreported_child)
		task_adopt(task, task->unreported_child, task->unreported_flags);
	if (task->space)
		space_remove(task, false);
	if (task->expected_in) {
		task->expected_in->expected--;
		space_release(task->expected_in, NULL);
	}
	if (task->wants_space) {
		account_take_deferred(task);
		switching_leave_process(task);
		account_close(task);
		records_exit(task);
	}
	map_remove(&exact->tasks, (uint64_t)task->tid);
	if (task->pid == exact->command && task->adopted)
		hand_command_back(exact);
	forced_forget(task);
	closing_forget(task);
	if (task->tid == task->pid)
		alarm_forget(exact, task->pid);
	VEC_FREE(&task->inherited_guards);
	free(task);
}

void task_release(struct task *task)
{
	task_hold(task);
	if (task->expected_in)
		join(task, task->expected_in);
	if (task->space) {
		/* Another thread may be in the middle of placing one. */
		if (task->space->code_map.guards.count)
			space_try_pause(task->space);
		guards_remove(task, ALL_ADDRESSES);
		space_remove(task, true);
	}
	task_read_comm(task);
	machine_go_native(task);
	/* If that fails the task has been killed, and will report it. */
	if (!task_is_overtaken(task) && trace_detach(task->tid, 0))
		task_end(task);
}
