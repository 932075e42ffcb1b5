#include "exact/supervise/deferred.h"

#include "exact/control/alarms.h"
#include "exact/control/forced.h"
#include "exact/control/machine.h"
#include "exact/control/pause.h"
#include "exact/control/wait.h"
#include "exact/memory/code_map.h"
#include "exact/memory/exposure.h"
#include "exact/memory/install.h"
#include "exact/memory/limits.h"
#include "exact/memory/write_protect.h"
#include "exact/memory/writers.h"
#include "exact/supervise/closing.h"
#include "exact/supervise/step.h"
#include "exact/supervise/switching.h"
#include "exact/supervise/task.h"

#include <sys/stat.h>

static void make_own_call(struct task *task)
{
	struct system_call call = machine_next_call(task);

	call.result = machine_call(task, task->space->syscall_pc, call.number, call.arguments);
	if (limits_made_call_fail(task, &call)) {
		task->released_last = true;
		task_refuse_with(task, NO_ROOM, 0);
	} else {
		machine_complete_call(task, call.result);
	}
}

/* False if the task has been killed. */
static bool drop_code(struct task *task, struct range range)
{
	if (!guards_remove(task, range))
		return false;
	code_map_drop(task->space, range);
	return true;
}

static void run_paused(struct task *task, struct range range)
{
	struct space *space = task->space;

	switch (task->errand) {
	case ERRAND_FORGET:
		code_map_forget(space, range);
		break;
	case ERRAND_FLUSH:
		code_map_flush(space);
		break;
	case ERRAND_SHRINK:
		code_map_drop_beyond(space, range.start);
		space_shrink_arena(space, task, range.start);
		break;
	case ERRAND_PRIVATE:
		code_map_leave_image(space, range.start);
		break;
	case ERRAND_UNGUARD:
		guards_renounce(task, range);
		break;
	case ERRAND_EXPOSE:
		guards_expose(task, range);
		break;
	case ERRAND_EXIT:
		exposure_prepare_exit(task);
		task->cleared = true;
		break;
	case ERRAND_REWATCH:
		exposure_rewatch(space);
		break;
	case ERRAND_FAULT_ACTION:
		forced_note_action(task, machine_next_call(task).arguments[1]);
		make_own_call(task);
		break;
	case ERRAND_LOCK_ALL:
		machine_complete_call(task, limits_lock_all(task, range.start));
		break;
	default:
		if (drop_code(task, range) && drop_code(task, task->second_range))
			make_own_call(task);
	}
}

/* Only a stopped task of the space can remove its guards, so another space takes two attempts. */
static bool unguard(struct space *space, const struct task *asker)
{
	guards_give_up(space);
	if (!space->code_map.guards.count || space == asker->space)
		return true;
	EACH_TASK_IN(task, space)
		if (!task->in_vfork && (task->stopped || trace_interrupt(task->tid)))
			return false;
	return true;
}

static bool distrust(struct space *space, struct task *asker)
{
	if (!space->installed || space->code_map.distrusted) {
		space->code_map.distrusted = true;
		return true;
	}
	if (!unguard(space, asker) || !space_try_pause(space) ||
	    (space == asker->space && !guards_remove(asker, ALL_ADDRESSES)))
		return false;
	space->code_map.distrusted = true;
	code_map_drop(space, ALL_ADDRESSES);
	return true;
}

static bool is_meant(const struct space *space, const struct task *asker)
{
	uint64_t which = asker->errand_range.start;
	struct stat memory;

	if (asker->errand == ERRAND_WRITE_OTHERS)
		return (uint64_t)space->pid == which;
	return !fstat(space->memory, &memory) && memory.st_ino == which;
}

/* Where the process has another name, as in a namespace, any may be meant. */
static bool prepare_for_writer(struct task *asker)
{
	bool is_known = false, is_ready = true;

	VEC_EACH(space, &asker->exact->spaces)
		is_known |= is_meant(*space, asker);
	VEC_EACH(each, &asker->exact->spaces) {
		struct space *space = *each;

		if (is_known && !is_meant(space, asker))
			continue;
		if (!space_try_hold(space))
			is_ready = false;
		else if (asker->errand == ERRAND_WRITE_MEMORY)
			is_ready &= distrust(space, asker);
		else if (space->installed && space != asker->space)
			is_ready &= unguard(space, asker);
	}
	return is_ready;
}

bool errand_drop_file(struct exact *exact, uint64_t key)
{
	bool is_done = true;

	VEC_EACH(space, &exact->spaces)
		is_done &= space_try_hold(*space) && code_map_drop_file(*space, key);
	return is_done;
}

static bool try_to_pause_all(struct exact *exact)
{
	VEC_EACH(space, &exact->spaces)
		if (!space_try_pause(*space))
			return false;
	return true;
}

bool errand_prepare(struct task *task)
{
	switch (task->errand) {
	case ERRAND_NONE:
	case ERRAND_RESTART:
	case ERRAND_STEP:
	case ERRAND_OWN_CALL:
	case ERRAND_CLOSE:
	case ERRAND_ALARM:
	case ERRAND_SWITCH:
		return true;
	case ERRAND_START:
		return task->exact->started || try_to_pause_all(task->exact);
	case ERRAND_FAULT_ACTION:
		return space_try_pause(task->space) && !forced_has_happened_in(task->space);
	case ERRAND_WRITE_FILE:
		return errand_drop_file(task->exact, task->errand_range.start);
	case ERRAND_WRITE_MEMORY:
	case ERRAND_WRITE_OTHERS:
		return prepare_for_writer(task);
	default:
		return space_try_pause(task->space);
	}
}

bool errand_run(struct task *task)
{
	switch (task->errand) {
	case ERRAND_NONE:
	case ERRAND_SWITCH:
	case ERRAND_RESTART: /* taking its registers has done these */
		break;
	case ERRAND_START:
		switching_start(task->exact);
		break;
	case ERRAND_MOVE:
		task_move(task);
		return task->space || task->exact->releasing; /* else it has been killed */
	case ERRAND_STEP:
		return !step_begin(task);
	case ERRAND_CLOSE:
		closing_begin(task, task->errand_range);
		break;
	case ERRAND_ALARM:
		alarm_run_errand(task);
		break;
	case ERRAND_OWN_CALL:
		make_own_call(task);
		break;
	case ERRAND_WRITE_FILE:
	case ERRAND_WRITE_MEMORY:
	case ERRAND_WRITE_OTHERS:
		task->cleared = true; /* errand_prepare() has done it */
		break;
	default:
		space_pause(task->space);
		run_paused(task, task->errand_range);
		space_resume(task->space);
	}
	return true;
}
