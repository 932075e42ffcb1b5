#include "exact/supervise/leaving.h"

#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/control/machine.h"
#include "exact/control/wait.h"
#include "exact/supervise/switching.h"
#include "exact/supervise/task.h"
#include "target/front.h"
#include "target/task.h"

#define LOOK_AGAIN_NS 50000000
#define PATIENCE_WITH_VFORK_NS 300000000
#define PATIENCE_NS 1800000000

void leaving_interrupt_all(struct exact *exact)
{
	exact->leaving.has_begun = true;
	EACH_TASK(task, exact)
		task_interrupt(task);
}

void leaving_begin(struct exact *exact)
{
	if (!exact->leaving.has_begun)
		leaving_interrupt_all(exact);
}

static bool is_parked(const struct task *task)
{
	return task->translated && *slot32(task, SLOT_PARKED);
}

/* Some calls keep trying until they are served, and show no sign of it. */
static bool is_stuck(const struct task *task)
{
	return task->in_vfork || (!task->stopped && task->exact->leaving.waited_ns > PATIENCE_NS &&
				  (is_parked(task) || task_is_stuck(task->tid)));
}

/*
 * Held tasks go after the others, and one that is about to trace them goes last. But what is stuck
 * may be waiting for one that is held.
 */
static void release_held(struct exact *exact)
{
	struct task *held = NULL;

	EACH_TASK(task, exact) {
		if (!task->held && !is_stuck(task))
			return;
		if (task->held && (!held || held->released_last))
			held = task;
	}
	if (held && !task_try_hold(held)) {
		exact->has_more_work = true;
	} else if (held) {
		held->held = held->released_last = false;
		task_release(held);
		sem_post(&exact->wake);
	}
}

uint64_t leaving_advance(struct exact *exact)
{
	uint64_t now = monotonic_ns();

	/* A time in which the whole machine stood still is not counted. */
	exact->leaving.waited_ns += MIN(now - (exact->leaving.looked_ns ?: now), LOOK_AGAIN_NS);
	exact->leaving.looked_ns = now;
	release_held(exact);
	spaces_let_go(exact);
	return now + LOOK_AGAIN_NS;
}

/* It has been interrupted, so it will run no further. Its system call has not completed. */
static void settle(struct task *task)
{
	if (is_parked(task))
		machine_count_syscall(task, machine_pc_after_syscall(task), -1);
	else if (task->translated)
		engine_refuse(task->exact, "%s (%d) was stuck in a page fault when counting ended",
			      task->comm, task->pid);
}

static bool all_are_stuck(struct exact *exact)
{
	EACH_TASK(task, exact)
		if (task->stopped || !is_stuck(task) || !task_try_hold(task))
			return false;
	return true;
}

/* The caller hears of their ends now, since it will be gone by the time of their release. */
static void close_accounts(struct exact *exact)
{
	EACH_TASK(task, exact)
		settle(task);
	VEC_EACH(space, &exact->held_spaces) {
		switching_harvest(*space);
		account_harvest_space(*space);
		EACH_TASK_IN(task, *space)
			task->reading = account_counted(task);
	}
	switching_leave_all(exact);
	EACH_TASK(task, exact)
		if (task->wants_space)
			records_exit(task);
}

bool leaving_is_put_off(struct exact *exact)
{
	bool is_put_off = exact->is_finishing &&
			  exact->leaving.waited_ns > PATIENCE_WITH_VFORK_NS &&
			  all_are_stuck(exact) && front_begin_lingering();

	if (is_put_off)
		close_accounts(exact);
	spaces_let_go(exact);
	return is_put_off;
}
