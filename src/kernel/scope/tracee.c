#include "kernel/scope/tracee.h"

#include "host/host.h"
#include "target/task.h"
#include "target/trace.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ptrace.h>

static struct tracee *find(const struct tracer *tracer, pid_t tid)
{
	return map_get_pointer(&tracer->tracees, (uint64_t)tid);
}

static struct tracee *add(struct tracer *tracer, pid_t tid)
{
	struct tracee *tracee = NEW(struct tracee);

	tracee->tid = tid;
	map_set_pointer(&tracer->tracees, (uint64_t)tid, tracee);
	return tracee;
}

static void forget(struct tracer *tracer, struct tracee *tracee)
{
	map_remove(&tracer->tracees, (uint64_t)tracee->tid);
	sites_release(tracee->sites);
	free(tracee);
}

static void end(struct tracer *tracer, struct tracee *tracee)
{
	breakpoints_end_call(tracer, tracee);
	thread_totals_close(tracee->totals);
	forget(tracer, tracee);
}

void tracer_forget_all(struct tracer *tracer)
{
	for (struct map_entry *entry; (entry = map_next(&tracer->tracees, NULL));)
		end(tracer, (struct tracee *)(uintptr_t)entry->value);
	map_free(&tracer->tracees);
}

static struct target_thread identify(pid_t tid)
{
	struct task_status status;

	return task_read_status(tid, &status) ? status.thread
					      : (struct target_thread){ .pid = tid, .tid = tid };
}

void tracee_recount(const struct tracer *tracer, struct tracee *tracee)
{
	thread_totals_count(tracee->totals,
			    tracer->started &&
				    (tracee->inside || !scope_function(tracer->options.scope)));
}

int tracer_take_command(struct tracer *tracer, pid_t pid)
{
	/* Without its tracer, a command would only die at its next breakpoint. */
	int number = trace_seize(pid, PTRACE_O_EXITKILL);

	if (!number)
		tracer->command = add(tracer, pid)->tid;
	return number;
}

void tracer_add_attached(struct tracer *tracer, const struct target_thread *thread,
			 struct sites *sites, bool counted)
{
	struct tracee *tracee = add(tracer, thread->tid);

	tracee->sites = sites_share(sites);
	tracee->totals = counted ? thread_totals_open(tracer->scope_totals, thread, NULL) : NULL;
	tracee->fresh = true;
	tracee_recount(tracer, tracee);
}

void tracer_leave(struct tracer *tracer)
{
	if (tracer->leaving)
		return;
	tracer->leaving = true;
	TRACEE_EACH(tracee, tracer) {
		trace_interrupt(tracee->tid);
		/* It stops again at once, which ends the tracer's wait even if its
		 * parent is gone. */
		if (tracee->orphan)
			trace_resume(tracee->tid, RESUME_RUN, 0);
	}
}

/* A leader that has exited is not reported until its threads have, so it is not waited for. */
bool tracer_done(const struct tracer *tracer)
{
	if (!tracer->leaving)
		return !tracer->tracees.count;
	TRACEE_EACH(tracee, tracer)
		if (!tracee->exiting && !tracee->orphan)
			return false;
	return true;
}

void tracer_give_up(struct tracer *tracer, const char *fix, const char *detail, ...)
{
	struct cause cause = { .id = CAUSE_SCOPE_UNSUPPORTED };
	va_list arguments;

	va_start(arguments, detail);
	vsnprintf(cause.detail, sizeof(cause.detail), detail, arguments);
	va_end(arguments);
	cause_set_fix(&cause, "%s", fix);
	scope_totals_fail(tracer->scope_totals, &cause);
	tracer_leave(tracer);
}

static bool is_trap(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP && info->si_code > 0;
}

/* If the thread has been killed, it stays listed until that is reported. */
static void let_go(struct tracer *tracer, struct tracee *tracee, int signal)
{
	if (tracee->sites)
		sites_lift_all(tracee->sites, tracee->tid);
	if (tracer->handing_over)
		thread_totals_hand_over(TAKE(tracee->totals));
	if (trace_detach(tracee->tid, signal))
		end(tracer, tracee);
}

/* The tracee may be gone afterwards. */
static void resume(struct tracer *tracer, struct tracee *tracee, int signal)
{
	breakpoints_arm(tracer, tracee);
	/* A thread can stop for an interrupt between hitting a breakpoint and taking its signal. */
	if (tracer->leaving && !trace_has_pending(tracee->tid, is_trap))
		let_go(tracer, tracee, signal);
	else
		trace_resume(tracee->tid, tracee->stepping ? RESUME_STEP : RESUME_RUN, signal);
}

static void adopt(struct tracer *tracer, struct tracee *parent, pid_t tid, bool vfork)
{
	struct tracee *child = find(tracer, tid);
	struct task_status status;

	/* One that was killed at birth has been reported already. */
	if (child ? !child->orphan : !(task_read_status(tid, &status) && status.alive))
		return;
	child = child ? child : add(tracer, tid);
	struct target_thread thread = identify(tid);
	bool is_thread = thread.pid != tid;
	bool shares_memory = is_thread || vfork;

	child->sites = shares_memory ? sites_share(parent->sites) : sites_copy(parent->sites);
	child->inside = parent->inside && !is_thread;
	child->call = parent->call;
	if (parent->totals)
		child->totals = thread_totals_open(tracer->scope_totals, &thread,
						   is_thread ? NULL : parent->totals);
	tracee_recount(tracer, child);
	if (child->orphan) {
		child->orphan = false;
		resume(tracer, child, 0);
	}
}

/* When a thread that is not the leader executes a program, it takes the leader's place and id. */
static struct tracee *executing_thread(struct tracer *tracer, struct tracee *leader)
{
	struct tracee *thread = find(tracer, trace_former_tid(leader->tid));
	pid_t pid = leader->tid;

	if (!thread || thread == leader)
		return leader;
	end(tracer, leader);
	map_remove(&tracer->tracees, (uint64_t)thread->tid);
	thread->tid = pid;
	map_set_pointer(&tracer->tracees, (uint64_t)pid, thread);
	return thread;
}

static void on_exec_event(struct tracer *tracer, struct tracee *tracee)
{
	struct target_thread thread = identify(tracee->tid);

	if (tracee->sites) {
		breakpoints_end_call(tracer, tracee);
		thread_totals_exec(tracee->totals, &thread);
	} else {
		tracee->totals = thread_totals_open(tracer->scope_totals, &thread, NULL);
	}
	sites_release(tracee->sites);
	tracee->sites = sites_create();
	tracee->slots.count = 0;
	tracee_recount(tracer, tracee);
	breakpoints_install(tracer, tracee);
}

/* A task that is killed as it forks does not report its child. */
static void adopt_unreported(struct tracer *tracer, struct tracee *parent)
{
	AUTO(vec_guard) pid_list children = { 0 };

	task_list_children(parent->tid, &children);
	VEC_EACH(pid, &children) {
		const struct tracee *known = find(tracer, *pid);
		struct host_task task;

		if (known ? known->orphan : host_task(*pid, &task) && task.tracer == gettid())
			adopt(tracer, parent, *pid, false);
	}
}

/* If the parent has been killed since, to resume it can take it past its last stop unseen. */
static void on_birth_event(struct tracer *tracer, struct tracee *parent, int status)
{
	pid_t child = trace_new_task(parent->tid, status);

	if (child)
		adopt(tracer, parent, child, trace_stop_of(status) == TRACE_VFORK);
	else
		adopt_unreported(tracer, parent);
}

static void on_exit_event(struct tracer *tracer, struct tracee *tracee)
{
	if (tracee->sites)
		adopt_unreported(tracer, tracee);
	/* As a zombie it cannot be let go, and must not take its process along when the tracer
	 * ends. */
	tracee->exiting = true;
	ptrace(PTRACE_SETOPTIONS, tracee->tid, 0, 0);
}

static void on_stop(struct tracer *tracer, struct tracee *tracee, int status)
{
	enum trace_stop stop = trace_stop_of(status);
	int signal = trace_signal_of(status);
	siginfo_t info = { 0 };

	/* Also waits until the thread is off its CPU, and so its counters are still. */
	ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info);
	if (stop == TRACE_EXEC)
		tracee = executing_thread(tracer, tracee);
	tracee->stepping = false;
	if (stop != TRACE_GROUP_STOP)
		thread_totals_note_stop(tracee->totals);
	if (tracee->fresh) {
		tracee->fresh = false;
		breakpoints_install(tracer, tracee);
	}
	if (signal == SIGTRAP && breakpoints_hit(tracer, tracee, info.si_code))
		signal = 0;
	else if (stop == TRACE_EXEC)
		on_exec_event(tracer, tracee);
	else if (stop == TRACE_EXIT)
		on_exit_event(tracer, tracee);
	else if (stop == TRACE_CLONE || stop == TRACE_VFORK)
		on_birth_event(tracer, tracee, status);
	if (stop == TRACE_GROUP_STOP && !tracer->leaving)
		trace_resume(tracee->tid, RESUME_LISTEN, 0);
	else
		resume(tracer, tracee, signal);
}

void tracer_handle(struct tracer *tracer, pid_t tid, int status)
{
	struct tracee *tracee = find(tracer, tid);
	enum trace_stop stop = trace_stop_of(status);

	if (stop == TRACE_ENDED) {
		if (tracee)
			end(tracer, tracee);
	} else if (tracee && !tracee->orphan) {
		on_stop(tracer, tracee, status);
	} else if (stop == TRACE_EXIT) {
		trace_resume(tid, RESUME_RUN, 0);
	} else if (!tracee) {
		add(tracer, tid)->orphan = true;
	}
}
