/*
 * A signal is passed on with the program's own registers, so that the kernel builds the frame that
 * it would have built natively. The task is stopped again before the handler's first instruction,
 * and sent to its translation.
 */
#include "exact/supervise/stops.h"

#include "exact/control/alarms.h"
#include "exact/control/awaited.h"
#include "exact/control/forced.h"
#include "exact/control/last_fault.h"
#include "exact/control/machine.h"
#include "exact/control/pause.h"
#include "exact/control/registers.h"
#include "exact/control/wait.h"
#include "exact/memory/exposure.h"
#include "exact/memory/limits.h"
#include "exact/memory/write_protect.h"
#include "exact/supervise/closing.h"
#include "exact/supervise/deferred.h"
#include "exact/supervise/leaving.h"
#include "exact/supervise/step.h"
#include "exact/supervise/storm.h"
#include "exact/supervise/switching.h"
#include "exact/supervise/task.h"
#include "target/target.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#define STACK_REACH (64 * 1024ull) /* how far from its pointer a stack is made to grow */

static bool is_fault(const siginfo_t *info)
{
	int signal = info->si_signo;

	return info->si_code > 0 && (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
				     signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS);
}

static void release(struct task *task)
{
	bool may_read_code = !task->space || !task->space->serves_own_code;

	leaving_begin(task->exact);
	/* An ignored signal for a thread that is still traced can wake one that no longer is. */
	if (task->released_last || (may_read_code && machine_is_in_fragile_wait(task))) {
		task->held = true;
	} else if (task->space && trace_has_pending(task->tid, is_fault)) {
		/* A fault that an interrupt overtook may be the engine's, or hold an address in the
		 * cache. */
		machine_go_native(task);
		task_resume(task, RESUME_RUN, 0);
	} else {
		task_release(task);
	}
}

static void go_on(struct task *task)
{
	if (task->exact->releasing) {
		release(task);
	} else if (task->disturbed) {
		task->disturbed = false;
		machine_go_native(task);
		task_bounce(task, 0);
	} else {
		machine_enter(task);
		task_resume(task, task->continuing ? RESUME_TO_SYSCALL : RESUME_RUN, 0);
	}
}

/* Gets the program's registers, and finishes the delivery of a signal. */
static bool take_registers(struct task *task)
{
	struct user_regs_struct before = task->registers;

	/* It has been killed. To resume it could take it out of its last stop, unseen. */
	if (!machine_leave(task)) {
		task_end_stop(task);
		return false;
	}
	bool is_in_handler = task->delivering && (SP_OF(&task->registers) != SP_OF(&before) ||
						  PC_OF(&task->registers) != PC_OF(&before));
	if (is_in_handler)
		machine_enter_handler(task, &before);
	if (is_in_handler && task->space) {
		forced_note_mask(task);
		last_fault_show(task);
	}
	task->delivering = false;
	if (task->space)
		switching_take_hits(task);
	return true;
}

/* Its stop is handled again later, from the start. */
static void postpone(struct task *task)
{
	task->postponed = !task_is_overtaken(task);
	VEC_PUSH(&task->exact->postponed, task->tid);
}

/* False if it has to be tried again. */
static bool drop_unwanted_guards(struct task *task)
{
	struct space *space = task->space;

	if (!space || !space->code_map.unguardable || !space->code_map.guards.count)
		return true;
	if (!space_try_pause(space))
		return false;
	guards_renounce(task, ALL_ADDRESSES);
	task->disturbed |= trace_stop_of(task->last_stop) == TRACE_GROUP_STOP;
	return true;
}

static void on_trap(struct task *task, bool job_control)
{
	bool releasing = task->exact->releasing;

	if (!task->wants_space && !releasing) {
		task_resume(task, job_control ? RESUME_LISTEN : RESUME_RUN, 0);
		return;
	}
	/* This stop has overtaken the trap that ends a step. */
	if (task->stepping && trace_has_pending(task->tid, is_fault)) {
		task->disturbed |= job_control;
		task_resume(task, RESUME_STEP, 0);
		return;
	}
	if (!take_registers(task))
		return;
	if (task->stepping)
		step_end(task, NULL);
	closing_settle(task, job_control || releasing);
	if (!releasing &&
	    (!drop_unwanted_guards(task) || (!job_control && !errand_prepare(task)))) {
		postpone(task);
		return;
	}
	if (job_control && !releasing && !task->disturbed) {
		machine_go_native(task);
		task_resume(task, RESUME_LISTEN, 0);
		return;
	}
	if (!releasing && !job_control && !task->space && !task_settle_in(task) &&
	    !task->exact->releasing)
		return; /* it has been killed */
	if (task->exact->releasing || job_control || errand_run(task))
		go_on(task);
}

/* After PR_SET_TSC, the runtime faults as it stamps a call. */
static bool forbids_clock(struct task *task, const siginfo_t *info)
{
	uint32_t *no_ticks = &space_header(task->space)->no_ticks;

	if (info->si_code != SI_KERNEL || !machine_is_in_fragile_wait(task) || task->met_clock)
		return false;
	*no_ticks = task->met_clock = true;
	return true;
}

/* The check of a block's bytes reads what a protection key lets the program only execute. */
static bool hides_code(const struct task *task, uint64_t address)
{
	const struct code_mapping *mapping = code_map_find(&task->space->code_map, address);

	return mapping && mapping->trust != TRUST_FIXED &&
	       address - machine_pc(task) < CODE_PAGE_SIZE;
}

static bool lacks_room_for_stack(struct task *task, uint64_t address)
{
	if (address - (machine_sp(task) - STACK_REACH) > 2 * STACK_REACH ||
	    !limits_are_in_the_way(task->space, task->tid, STACK_REACH))
		return false;
	task->released_last = true;
	task_refuse_with(task, NO_ROOM, 0);
	return true;
}

/*
 * A return puts its landing on the stack, where the program's only reads. It is complete by then,
 * and may have popped arguments.
 */
static bool has_returned_on_read_only_stack(const struct task *task, const siginfo_t *info)
{
	return task->was_landing &&
	       (info->si_code == SEGV_ACCERR || info->si_code == SEGV_PKUERR) &&
	       machine_sp(task) - (uintptr_t)info->si_addr - 1 < sizeof(uint64_t) + UINT16_MAX;
}

static bool explains_fault(struct task *task, const siginfo_t *info, bool was_stepping)
{
	uint64_t address = (uintptr_t)info->si_addr;

	switch (info->si_code) {
	case SEGV_ACCERR:
		return (!was_stepping || task->obstacle.verdict != VERDICT_NOT_CODE ||
			address - machine_pc(task) >= sizeof(task->obstacle.bytes)) &&
		       guard_explains_fault(task, address);
	case SEGV_PKUERR:
		if (was_stepping || !hides_code(task, address))
			return false;
		task->errand = ERRAND_STEP;
		task->obstacle.verdict = VERDICT_UNUSUAL;
		return true;
	case SEGV_MAPERR:
		return lacks_room_for_stack(task, address);
	default:
		return forbids_clock(task, info);
	}
}

/* A fault adds nothing to a SIGSEGV that is pending, so its address is lost. It will come again. */
static void retry_hidden_fault(struct task *task)
{
	struct space *space = task->space;

	forced_undo_and_requeue(task);
	if (space->code_map.guards.count) {
		guards_give_up(space);
		guards_renounce(task, ALL_ADDRESSES);
	} else if (!task->exact->releasing) {
		task_refuse_with(task, "it faulted with SIGSEGV blocked and pending", 0);
	}
}

static bool hides_fault(const struct task *task, const siginfo_t *info)
{
	return info->si_signo == SIGSEGV && !is_fault(info) && task->space &&
	       forced_has_happened(task);
}

/* The kernel is left to say what is wrong with the argument. */
static bool has_unreadable_mask(struct task *task)
{
	if (!*slot32(task, SLOT_READS_MASK))
		return false;
	*slot32(task, SLOT_READS_MASK) = false;
	if (machine_next_call(task).number == SYS_rt_sigreturn)
		task_refuse_with(task, "it returns from a signal with no frame", 0);
	else
		task->errand = ERRAND_OWN_CALL;
	return true;
}

/* Whether the engine caused the signal, so that the program must not get it. */
static bool absorb(struct task *task, const siginfo_t *info)
{
	bool was_stepping = task->stepping;

	task->errand = ERRAND_NONE;
	if (was_stepping && step_end(task, is_fault(info) ? info : NULL))
		return true;
	if (hides_fault(task, info)) {
		retry_hidden_fault(task);
		return true;
	}
	if (!is_fault(info) || !task->space)
		return false;
	if (has_unreadable_mask(task)) {
		if (info->si_signo == SIGSEGV)
			forced_undo(task);
		return true;
	}
	if (info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE) {
		task_refuse_with(task, "it single-steps itself with the trap flag", 0);
		return true;
	}
	if (info->si_signo != SIGSEGV ||
	    !(explains_fault(task, info, was_stepping) ||
	      (!was_stepping && has_returned_on_read_only_stack(task, info))))
		return false;
	forced_undo(task);
	return true;
}

/* The signal comes again once the kernel can write its frame. */
static bool clears_way_for_frame(struct task *task, int signal)
{
	struct range frame;

	if (signal == SIGSTOP || !exposure_threatens_frame(task, &frame))
		return false;
	space_pause(task->space);
	task->withheld_signal = signal;
	guards_expose(task, frame);
	space_resume(task->space);
	bool is_queued = !task->withheld_signal;

	task->withheld_signal = 0;
	return is_queued;
}

static bool may_be_guard_fault(const struct task *task, const siginfo_t *info)
{
	return info->si_code == SEGV_ACCERR &&
	       guards_may_be_in(task->space, page_around((uintptr_t)info->si_addr));
}

/* Pauses the space if the signal needs that. False if it has to be tried again. */
static bool prepare_for_fault(struct task *task, const siginfo_t *info)
{
	bool may_race = forced_may_race(task);

	if (!may_race && !may_be_guard_fault(task, info) && !hides_fault(task, info))
		return true;
	return space_try_pause(task->space) &&
	       (!may_race || forced_has_happened(task) || !forced_has_happened_in(task->space));
}

static void deliver(struct task *task, int signal)
{
	task->delivering = !clears_way_for_frame(task, signal);
	bool uses_fault_action = task->delivering && signal == SIGSEGV && task->space;
	bool may_race = uses_fault_action && forced_may_race(task);

	task->needs_fault_action = uses_fault_action && !may_race;
	if (uses_fault_action)
		forced_note_delivery(task);
	machine_go_native(task);
	task_bounce(task, task->delivering ? signal : 0);
	/* The others stay paused until the kernel has looked the action up. */
	if (may_race)
		task_await_stop(task);
}

static void on_signal(struct task *task, int signal)
{
	int64_t call = task_current_call(task);
	siginfo_t info = { 0 };

	if (!task->wants_space && !task->exact->releasing) {
		task_resume(task, RESUME_RUN, signal);
		return;
	}
	if (!take_registers(task))
		return;
	ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info);
	if (signal == SIGSEGV && task->space && !prepare_for_fault(task, &info)) {
		postpone(task);
		return;
	}
	bool is_the_engines = absorb(task, &info);

	if (is_fault(&info))
		last_fault_note(task, &info, is_the_engines);
	if (is_the_engines) {
		if (task->exact->releasing || errand_run(task))
			go_on(task);
		return;
	}
	if (is_fault(&info) && task->space &&
	    space_owns(task->space, page_around((uintptr_t)info.si_addr)) && signal != SIGSEGV &&
	    signal != SIGBUS) {
		info.si_addr = (void *)machine_pc(task);
		ptrace(PTRACE_SETSIGINFO, task->tid, 0, &info);
	}
	if (task->closing)
		closing_settle(task, !awaited_is_ignored(task, signal));
	storm_note_signal(task, &info);
	if (signal == SIGALRM && task->space && call != SYS_rt_sigprocmask)
		alarm_note_signal(task, &info);
	deliver(task, signal);
}

/* These stops come in the middle of a system call, and use up a pending interrupt. */
static void finish_syscall(struct task *task)
{
	if (task->exact->releasing || !task->translated)
		task_bounce(task, 0);
	else
		task_resume(task, RESUME_RUN, 0);
}

static void on_clone(struct task *task, bool vfork)
{
	pid_t child = trace_new_task(task->tid, task->last_stop), unused;
	uint64_t flags;

	if (!child || !machine_clone_call(task, &flags, &unused))
		return; /* its last stop is to come, and finds the child */
	task_adopt(task, child, flags);
	task->in_vfork = vfork;
	finish_syscall(task);
}

static void on_exec(struct task *task)
{
	on_trap(task_exec(task, trace_former_tid(task->tid)), false);
}

static void on_death(struct exact *exact, const struct trace_event *event)
{
	struct task *task = map_get_pointer(&exact->tasks, (uint64_t)event->tid);

	if (task)
		task_settle_dead(task);
	if (event->tid == exact->command)
		target_report_exit(exact->target, event->status, &event->usage);
	if (task)
		task_end(task);
}

/* Only a task that is continuing a transfer has these. */
static void on_syscall_stop(struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		task_resume(task, RESUME_TO_SYSCALL, 0);
	else
		task_bounce(task, 0);
}

static void on_event(struct task *task, int status)
{
	enum trace_stop stop = trace_stop_of(status);

	switch (stop) {
	case TRACE_SYSCALL:
		on_syscall_stop(task);
		break;
	case TRACE_SIGNAL:
		on_signal(task, trace_signal_of(status));
		break;
	case TRACE_INTERRUPTED:
	case TRACE_GROUP_STOP:
		on_trap(task, stop == TRACE_GROUP_STOP);
		break;
	case TRACE_EXEC:
		on_exec(task);
		break;
	case TRACE_EXIT:
		if (!task->detached)
			task_take_last_stop(task);
		if (task->translated)
			break; /* it was killed in this stop: on_death() judges what is lost */
		task_end(task);
		break;
	case TRACE_VFORK_DONE:
		task->in_vfork = false;
		finish_syscall(task);
		break;
	default:
		on_clone(task, stop == TRACE_VFORK);
	}
}

static enum engine_work work_at(enum trace_stop stop)
{
	switch (stop) {
	case TRACE_EXEC:
		return WORK_EXECS;
	case TRACE_CLONE:
	case TRACE_VFORK:
		return WORK_FORKS;
	case TRACE_SIGNAL:
		return WORK_SIGNALS;
	case TRACE_EXIT:
		return WORK_ENDS;
	default:
		return WORK_OTHER_STOPS;
	}
}

bool stop_handle(struct exact *exact, const struct trace_event *event)
{
	enum trace_stop stop = trace_stop_of(event->status);
	struct task *known = map_get_pointer(&exact->tasks, (uint64_t)event->tid);
	TIME_WORK(exact->options.times, work_at(stop));

	if (known && !task_try_hold(known))
		return false;
	if (stop == TRACE_ENDED) {
		on_death(exact, event);
		return true;
	}
	struct task *task = task_get(exact, event->tid);
	/* A stop can be overtaken by the task's being killed, whose event is further on. */
	if (task->adopted && task->last_stop != event->status && stop != TRACE_EXEC &&
	    stop != TRACE_EXIT)
		return true;
	task_hold(task);
	task->stopped = true;
	task->last_stop = event->status;
	if (task->adopted || stop == TRACE_EXEC || stop == TRACE_EXIT)
		on_event(task, event->status);
	else
		task->first_stop = event->status;
	return true;
}
