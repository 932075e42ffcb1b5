#include "exact/supervise/tracer.h"

#include "diagnose/limits.h"
#include "elf/file.h"
#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/control/descriptors.h"
#include "exact/control/pause.h"
#include "exact/control/timeouts.h"
#include "exact/control/wait.h"
#include "exact/memory/self_served.h"
#include "exact/memory/space.h"
#include "exact/memory/writers.h"
#include "exact/serve/server.h"
#include "exact/serve/syscalls.h"
#include "exact/supervise/closing.h"
#include "exact/supervise/deferred.h"
#include "exact/supervise/leaving.h"
#include "exact/supervise/stops.h"
#include "exact/supervise/switching.h"
#include "exact/supervise/task.h"
#include "scope/code_files.h"
#include "target/front.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* With EXITKILL, no task is left waiting for a supervisor that was killed. */
#define TRACE_OPTIONS (PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEVFORKDONE)
#define RETRY_NS 1000000
#define SERVERS_STUCK_NS 10000000

/* Signals are the process's, so only one engine runs at a time. */
static sem_t *wake;
static volatile sig_atomic_t suspension_wanted, lease_broken;

static void on_signal(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (signal == SIGCHLD)
		tasks_hint(info->si_pid);
	if (signal == SIGTSTP)
		suspension_wanted = true;
	if (signal == LEASE_SIGNAL)
		lease_broken = true;
	sem_post(wake);
	errno = saved;
}

static void catch_signal(int signal, struct sigaction *old)
{
	sigset_t set;

	sigaction(signal,
		  &(struct sigaction){ .sa_sigaction = on_signal,
				       .sa_flags = SA_RESTART | SA_SIGINFO },
		  old);
	sigemptyset(&set);
	sigaddset(&set, signal);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* Ctrl-Z reaches the command only through the tracer, so tally stops once the command has. */
static void follow_suspension(struct exact *exact, const struct sigaction *usual)
{
	if (!suspension_wanted)
		return;
	EACH_TASK(task, exact)
		if (task->pid == exact->command && !task->listening)
			return;
	suspension_wanted = false;
	sigaction(SIGTSTP, usual, NULL);
	raise(SIGTSTP);
	catch_signal(SIGTSTP, NULL);
}

static struct task *take_in(struct exact *exact, pid_t pid, pid_t tid)
{
	struct task *task = task_get(exact, tid);

	task->pid = pid;
	task->adopted = true;
	return task;
}

static void seize_command(struct exact *exact)
{
	pid_t pid = target_pid(exact->target);
	AUTO_FREE char *objection =
		image_objection(target_path(exact->target), target_path(exact->target));
	int number = objection ? 0 : trace_seize(pid, TRACE_OPTIONS);

	if (objection) {
		engine_refuse(exact, "%s", objection);
	} else if (number) {
		diagnose_ptrace(pid, number, &exact->cause);
	} else {
		exact->command = take_in(exact, pid, pid)->pid;
		target_set_traced(exact->target, true);
	}
}

static void on_attached(const struct target_thread *thread, void *exact)
{
	struct task *task = take_in(exact, thread->pid, thread->tid);

	memcpy(task->comm, thread->comm, sizeof(task->comm));
	task->wants_space = task->attached = true;
	records_comm(task, false);
}

/* tcmalloc and librseq list theirs in this section. It is too late to refuse them rseq. */
static void refuse_restartable_sequences(struct exact *exact)
{
	AUTO(code_files_free) code_files files = { 0 };

	VEC_EACH(pid, target_processes(exact->target))
		code_files_of_process(*pid, &files);
	VEC_EACH(path, &files) {
		AUTO(elf_file_close) struct elf_file file;

		if (elf_file_open(&file, *path) && elf_file_has_section(&file, "__rseq_cs"))
			engine_refuse(exact,
				      "%s has restartable sequences, which translation breaks",
				      *path);
	}
}

/* One that only listens cannot be told from its descriptor's name. */
static void refuse_vetting_of_files(struct exact *exact)
{
	VEC_EACH(pid, target_processes(exact->target))
		if (descriptor_is_open(*pid, "anon_inode:[fanotify]", 0))
			engine_refuse(exact, "process %d: %s", *pid, VETS_FILES);
}

static void seize_processes(struct exact *exact)
{
	struct trace_attachment attachment = { .options = TRACE_OPTIONS,
					       .tracees = &exact->tasks,
					       .seized = on_attached,
					       .context = exact };

	refuse_vetting_of_files(exact);
	if (!exact->releasing)
		refuse_restartable_sequences(exact);
	VEC_EACH(pid, target_processes(exact->target)) {
		int number = exact->releasing ? 0 : trace_attach(*pid, &attachment);

		if (number) {
			diagnose_ptrace(attachment.refused, number, &exact->cause);
			exact->releasing = true;
		}
	}
	if (!exact->releasing && !exact->tasks.count)
		cause_set(&exact->cause, CAUSE_TARGET_GONE, "all its threads have ended");
}

static void seize_target(struct exact *exact)
{
	if (target_is_command(exact->target))
		seize_command(exact);
	else if (target_single_threads(exact->target)->count)
		engine_refuse(exact, "a thread cannot be translated apart from its process");
	else
		seize_processes(exact);
}

static struct task *next_with_errand(struct exact *exact)
{
	AUTO(results_unlock) struct exact *locked = results_lock(exact);

	while (exact->errands.count) {
		struct task *task =
			map_get_pointer(&exact->tasks, (uint64_t)VEC_POP(&exact->errands));
		if (task && task->errand)
			return task;
	}
	return NULL;
}

static void interrupt_wanted_tasks(struct exact *exact)
{
	for (struct task *task; (task = next_with_errand(exact));)
		task_interrupt(task);
	if (exact->releasing)
		leaving_interrupt_all(exact);
}

static void queue_postponed(struct exact *exact)
{
	VEC_EACH(tid, &exact->postponed) {
		struct task *task = map_get_pointer(&exact->tasks, (uint64_t)*tid);

		if (task && task->postponed)
			task_queue(exact,
				   &(struct trace_event){ .tid = *tid, .status = task->last_stop });
	}
	exact->postponed.count = 0;
}

/* Whatever has gone wrong, a task that is no tracee any more must not be waited for. */
static void forget_lost_tasks(struct exact *exact)
{
	EACH_TASK(task, exact)
		VEC_PUSH(&exact->events,
			 (struct trace_event){ .tid = task->tid, .status = SIGKILL });
}

/*
 * A parent can be killed between making a child and reporting it, with no last stop. Nothing then
 * says where the child was to begin. It has not run, so it ends as if the kill had come before it.
 * A thread is ending already, and to kill it would kill another's execve too.
 */
static void end_orphans(struct exact *exact, uint64_t now)
{
	exact->orphans_due_ns = now + ORPHAN_NS;
	EACH_TASK(task, exact)
		if (task_may_be_cloning(task) || exact->events.count)
			return;
	exact->orphans_due_ns = 0;
	EACH_TASK(task, exact)
		if (!task->adopted)
			tgkill(task->tid, task->tid, SIGKILL);
}

/* Those of a space that is busy stay in the queue. Handling one can queue more. */
static void handle_events(struct exact *exact)
{
	struct trace_event event;
	size_t left = 0;

	if (!tasks_poll(exact) && !exact->events.count)
		forget_lost_tasks(exact);
	queue_postponed(exact);
	while (exact->next_event < exact->events.count) {
		event = exact->events.items[exact->next_event++];
		if (!stop_handle(exact, &event))
			exact->events.items[left++] = event;
		spaces_let_go(exact);
	}
	exact->events.count = left;
	exact->next_event = 0;
}

/* Harvests instead, if that is wanted. Either stays wanted if a space cannot be paused now. */
static void take_reading(struct exact *exact)
{
	VEC_EACH(space, &exact->spaces) {
		if (exact->harvest_by_ns && (*space)->begun_ns > exact->harvest_by_ns)
			continue;
		bool paused = space_try_pause(*space);

		if (paused && exact->harvest_by_ns)
			switching_harvest(*space);
		else if (paused)
			EACH_TASK_IN(task, *space)
				task->reading = account_counted(task);
		spaces_let_go(exact);
		if (!paused)
			return;
	}
	exact->wants_reading = false;
	exact->harvest_by_ns = 0;
	sem_post(&exact->reply);
}

/* A writer waits until the last space that ran its file is buried, so this goes on until then. */
static void make_way_for_writer(struct exact *exact)
{
	lease_broken = false;
	uint64_t key = writers_waiting(exact);

	if (!key)
		return;
	writers_distrust(exact, key);
	errand_drop_file(exact, key);
	spaces_let_go(exact);
	lease_broken = true;
}

/* Gives when to look again. */
static uint64_t relieve_servers(struct exact *exact, uint64_t now)
{
	if (!exact->servers_are_busy || now < exact->servers_due_ns)
		return exact->servers_are_busy ? exact->servers_due_ns : NEVER;
	exact->servers_are_busy = false;
	exact->servers_due_ns = now + SERVERS_STUCK_NS;
	VEC_EACH(arena, &exact->arenas)
		if (servers_relieve(*arena))
			exact->servers_are_busy = true;
	return exact->servers_are_busy ? exact->servers_due_ns : NEVER;
}

/* Gives when there is more to do, unless something happens first. */
static uint64_t work(struct exact *exact)
{
	uint64_t leaving_due_ns = NEVER;

	exact->round++;
	exact->has_more_work = false;
	if (front_is_gone())
		exact->releasing = true;
	if (lease_broken)
		make_way_for_writer(exact);
	if (exact->wants_reading)
		take_reading(exact);
	spaces_let_go(exact);
	interrupt_wanted_tasks(exact);
	handle_events(exact);
	if (exact->releasing) {
		interrupt_wanted_tasks(exact);
		leaving_due_ns = leaving_advance(exact);
	}
	uint64_t now = monotonic_ns(), due_ns = timeouts_expire(exact);
	uint64_t servers_due_ns = relieve_servers(exact, now);

	if (exact->orphans_due_ns && now >= exact->orphans_due_ns)
		end_orphans(exact, now);
	uint64_t closings_due_ns = closings_advance(exact, now);

	due_ns = MIN(due_ns, MIN(leaving_due_ns, closings_due_ns));
	due_ns = MIN(due_ns, exact->orphans_due_ns ?: NEVER);
	due_ns = MIN(due_ns, exact->sweep_due_ns ?: NEVER);
	if (exact->has_more_work && !exact->postponed.count)
		return now;
	if (exact->events.count || exact->postponed.count || exact->wants_reading || lease_broken ||
	    exact->has_more_work)
		due_ns = MIN(due_ns, now + RETRY_NS);
	return MIN(due_ns, servers_due_ns);
}

/* Those that no space uses, but for the one that is `kept`. */
static void end_arenas(struct exact *exact, const struct arena *kept)
{
	for (size_t i = exact->arenas.count; i--;) {
		struct arena *arena = exact->arenas.items[i];

		if (arena->spaces || arena == kept)
			continue;
		exact->arenas.items[i] = exact->arenas.items[--exact->arenas.count];
		servers_stop(arena);
		arena_destroy(arena);
	}
}

static void bury_spaces(struct exact *exact)
{
	for (size_t i = exact->dead_spaces.count; i--;) {
		struct space *space = exact->dead_spaces.items[i];

		if (!server_remove(space))
			continue;
		exact->dead_spaces.items[i] = exact->dead_spaces.items[--exact->dead_spaces.count];
		space_destroy(space);
	}
	end_arenas(exact, exact->shared_arena);
}

static void sleep_until_woken(struct exact *exact, uint64_t deadline)
{
	struct timespec limit = timespec_of(deadline);

	pthread_mutex_unlock(&exact->lock);
	if (deadline != NEVER)
		sem_clockwait(&exact->wake, CLOCK_MONOTONIC, &limit);
	else
		sem_wait(&exact->wake);
	while (!sem_trywait(&exact->wake))
		;
	pthread_mutex_lock(&exact->lock);
}

static void clear_up(struct exact *exact)
{
	while (exact->dead_spaces.count) {
		sleep_until_woken(exact, monotonic_ns() + RETRY_NS);
		bury_spaces(exact);
	}
	end_arenas(exact, NULL);
}

/* The signals may be another engine's by now, so this only looks from time to time. */
static void linger(struct exact *exact)
{
	while (!exact->is_abandoned)
		sleep_until_woken(exact, NEVER);
	while (exact->tasks.count) {
		sleep_until_woken(exact, work(exact));
		bury_spaces(exact);
	}
	clear_up(exact);
	front_end_lingering();
}

void *tracer_main(void *engine)
{
	struct exact *exact = engine;
	struct sigaction on_child, on_suspend, on_lease;

	wake = &exact->wake;
	exact->round = 1;
	catch_signal(SIGCHLD, &on_child);
	catch_signal(LEASE_SIGNAL, &on_lease);
	sigaction(SIGTSTP, NULL, &on_suspend);
	pthread_mutex_lock(&exact->lock);
	front_begin_tracing(SIGCHLD);
	seize_target(exact);
	if (exact->command && on_suspend.sa_handler == SIG_DFL)
		catch_signal(SIGTSTP, NULL);
	sem_post(&exact->reply);
	while (exact->tasks.count && !leaving_is_put_off(exact)) {
		uint64_t due_ns = work(exact);

		bury_spaces(exact);
		follow_suspension(exact, &on_suspend);
		if (exact->tasks.count)
			sleep_until_woken(exact, due_ns);
	}
	front_end_tracing();
	exact->lingers = exact->tasks.count;
	if (!exact->lingers)
		clear_up(exact);
	sigaction(SIGCHLD, &on_child, NULL);
	sigaction(LEASE_SIGNAL, &on_lease, NULL);
	sigaction(SIGTSTP, &on_suspend, NULL);
	exact->done = true;
	if (exact->wants_reading)
		take_reading(exact);
	sem_post(&exact->ended);
	if (exact->lingers)
		linger(exact);
	pthread_mutex_unlock(&exact->lock);
	return NULL;
}
