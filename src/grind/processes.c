/* Follows processes and threads through the engine's records, and gives each cost to its owner. */
#include "grind/log.h"
#include "grind/parts.h"
#include "suite/peek.h"
#include "target/task.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

#define PIECE 64 /* aligned, it lies within one page */

char *read_string(pid_t tid, uint64_t address)
{
	char text[PATH_MAX + PIECE] = "";

	for (size_t done = 0, size; done < PATH_MAX && !memchr(text, 0, done); done += size) {
		size = PIECE - (address + done) % PIECE;
		if (!peek(&(struct switch_hit){ .tid = tid }, address + done, text + done, size))
			break;
	}
	return must_strndup(text, PATH_MAX);
}

/* As it was given to execve, which /proc/PID/exe is not for a script or a link. */
static char *read_program(pid_t pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/auxv", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint64_t pair[2];

	while (read(fd, pair, sizeof(pair)) == sizeof(pair))
		if (pair[0] == AT_EXECFN)
			return read_string(pid, pair[1]);
	return must_strdup("");
}

static bool matches_any(const char *patterns, const char *text)
{
	AUTO_FREE char *copy = must_strdup(patterns ?: "");
	char *rest = copy;

	for (const char *pattern; (pattern = strsep(&rest, ","));)
		if (*pattern && !fnmatch(pattern, text, FNM_NOESCAPE))
			return true;
	return false;
}

/* The command line of a child that has just executed a program, or NULL if it is to be skipped. */
static char *command_to_follow(const struct grind_flags *flags, pid_t pid)
{
	struct command_line line = { .pid = pid };
	AUTO_FREE char *command = read_program(pid);

	if (matches_any(flags->skipped_programs, command))
		return NULL;
	if (!task_read_command(&line))
		return TAKE(command);
	AUTO_FREE char *words = line.words;
	COMMAND_EACH_WORD(word, &line)
	{
		if (word == words)
			continue;
		if (matches_any(flags->skipped_arguments, word))
			return NULL;
		AUTO_FREE char *shorter = command;
		command = must_format("%s %s", shorter, word);
	}
	return TAKE(command);
}

static struct grind_thread *add_thread(struct session *session, struct grind_process *process,
				       pid_t tid)
{
	struct grind_thread *thread = NEW(struct grind_thread);
	size_t number = 0;

	while (number < process->numbers_in_use.count && process->numbers_in_use.items[number])
		number++;
	if (number == process->numbers_in_use.count)
		VEC_PUSH(&process->numbers_in_use, true);
	if (process->ledgers.count <= (session->flags->separate_threads ? number : 0))
		VEC_PUSH(&process->ledgers,
			 (struct ledger){ session->columns.count,
					  .by_address = session->flags->dump_instr });
	process->numbers_in_use.items[number] = true;
	process->thread_count++;
	*thread = (struct grind_thread){ process, number,
					 .collects = session->flags->collects_at_start };
	map_set_pointer(&session->threads, (uint32_t)tid, thread);
	return thread;
}

static void remove_thread(struct session *session, pid_t tid, struct grind_thread *thread)
{
	thread->process->numbers_in_use.items[thread->number] = false;
	thread->process->thread_count--;
	map_remove(&session->threads, (uint32_t)tid);
	VEC_FREE(&thread->calls);
	free(thread);
}

static void free_ledgers(struct grind_process *process)
{
	VEC_EACH(ledger, &process->ledgers)
		ledger_free(ledger);
	VEC_FREE(&process->ledgers);
}

void process_destroy(struct grind_process *process)
{
	free_ledgers(process);
	VEC_FREE(&process->numbers_in_use);
	free(process->command);
	free(process);
}

static void take_fork(struct session *session, const struct record *record)
{
	const struct grind_thread *parent =
		map_get_pointer(&session->threads, (uint32_t)record->task.parent_tid);

	if (!parent)
		return;
	if (record->pid == parent->process->pid) {
		add_thread(session, parent->process, record->tid);
		return;
	}
	struct grind_process *process = NEW(struct grind_process);
	*process = (struct grind_process){ record->pid,
					   parent->process->pid,
					   must_strdup(parent->process->command),
					   .is_followed = parent->process->is_followed,
					   .is_silent = session->flags->silent_forks,
					   .is_instrumented = parent->process->is_instrumented };
	struct grind_thread *thread = add_thread(session, process, record->tid);
	thread->collects = parent->collects;
	VEC_EACH(call, &parent->calls)
		VEC_PUSH(&thread->calls, *call);
}

/* Whichever thread called execve goes on with the leader's id, so it is looked for by process. */
static struct grind_process *take_out(struct session *session, pid_t pid)
{
	MAP_EACH(entry, &session->threads) {
		struct grind_thread *thread = (struct grind_thread *)entry->value;
		struct grind_process *process = thread->process;

		if (process->pid == pid) {
			remove_thread(session, (pid_t)entry->key, thread);
			return process;
		}
	}
	return NULL;
}

/* As under Valgrind, what a process has not dumped is lost when it executes a program. */
static void take_exec(struct session *session, pid_t pid)
{
	const struct grind_flags *flags = session->flags;
	struct grind_process *old = NULL, *process = NEW(struct grind_process);
	char *command = TAKE(session->root_command);

	for (struct grind_process *found; (found = take_out(session, pid));)
		old = found;
	if (old && old->is_followed && flags->trace_children)
		command = command_to_follow(flags, pid);
	if (old && old->is_followed && !command && pid == session->root)
		log_warn(session, old,
			 "the command executed a program that is not followed, so there is no "
			 "profile; see --trace-children");
	*process = (struct grind_process){ pid, old ? old->parent : getppid(),
					   command ?: must_strdup(""), .is_followed = command,
					   .is_instrumented = flags->instruments_at_start };
	add_thread(session, process, pid);
	if (old && process->is_followed)
		log_start(session, process);
	if (old)
		process_destroy(old);
}

static void take_exit(struct session *session, pid_t tid, struct grind_thread *thread)
{
	struct grind_process *process = thread->process;
	bool is_let_go = session->is_letting_go && process->pid != session->root;

	if (process->is_followed && !is_let_go)
		triggers_end_calls(session, thread);
	remove_thread(session, tid, thread);
	if (process->thread_count)
		return;
	if (!process->is_followed) {
		process_destroy(process);
		return;
	}
	process->was_let_go = is_let_go;
	parts_write_last(session, process);
	free_ledgers(process);
	VEC_PUSH(&session->ended, process);
}

static void take(struct session *session, const struct record *record)
{
	struct grind_thread *thread = map_get_pointer(&session->threads, (uint32_t)record->tid);
	const struct grind_process *process = thread ? thread->process : NULL;

	if (record->type == RECORD_FORK)
		take_fork(session, record);
	else if (record->type == RECORD_COMM && record->comm.exec)
		take_exec(session, record->pid);
	else if (record->type == RECORD_EXIT && thread)
		take_exit(session, record->tid, thread);
	else if (!process || !process->is_followed)
		return;
	else if (record->type == RECORD_SAMPLE && process->is_instrumented)
		ledger_add_sample(ledger_of(session, thread), session->resolver, record);
	else if (record->type == RECORD_CALL)
		ledger_add_call(ledger_of(session, thread), session->resolver, record,
				process->is_instrumented);
}

struct error *processes_put(struct record_sink *sink, const struct record *record)
{
	struct session *session = (struct session *)sink;

	pthread_mutex_lock(&session->lock);
	take(session, record);
	tasks_apply(session->tasks, record);
	pthread_mutex_unlock(&session->lock);
	return NULL;
}
