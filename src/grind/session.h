/* One run in Valgrind's place. Only grind/ sees it. */
#pragma once

#include "base/intern.h"
#include "exact/switches.h"
#include "grind/ledger.h"
#include "stream/command.h"

#include <pthread.h>

/* From a fork or an execve to the next execve, or the end. */
struct grind_process {
	pid_t pid, parent;
	char *command;
	bool is_followed; /* else it is to seem to run natively */
	bool is_silent, is_instrumented;
	bool was_let_go; /* it was still running when the command ended */
	unsigned parts;	 /* written so far */
	size_t thread_count;
	VEC(struct ledger) ledgers; /* by a thread's number, or one for all */
	VEC(bool) numbers_in_use;
	struct counts collected; /* in all its parts */
};

/* A call of a function that an option names. */
struct open_call {
	uint64_t address;
	size_t function; /* the option's index */
};

struct grind_thread {
	struct grind_process *process;
	size_t number; /* the lowest that was free, from 0 */
	bool collects;
	VEC(struct open_call) calls;
};

/* What is to be done once the engine has sent a process's costs so far. */
enum errand {
	ERRAND_DUMP,
	ERRAND_ZERO,
	ERRAND_START,
	ERRAND_STOP,
};

struct session {
	struct record_sink sink;
	const struct grind_flags *flags;
	struct columns columns;
	pid_t root;
	char *root_command; /* until its first execve */

	/* The engine calls from several threads. This is held for all that follows. */
	pthread_mutex_t lock;
	struct tasks *tasks;
	struct resolver *resolver;
	struct map threads; /* by tid */
	/* Their summaries wait until the counts are known to be true. */
	VEC(struct grind_process *) ended;
	bool is_letting_go;
	enum errand errand;
	char *trigger; /* of an ERRAND_DUMP */
	struct interner logs, outputs, warnings;
	struct map functions; /* see parts.c */
	struct error *failure;
};

static inline void session_fail(struct session *session, struct error *error)
{
	if (session->failure)
		error_destroy(error);
	else
		session->failure = error;
}

static inline struct ledger *ledger_of(const struct session *session,
				       const struct grind_thread *thread)
{
	return &thread->process->ledgers
			.items[session->flags->separate_threads ? thread->number : 0];
}

/* processes.c */
struct error *processes_put(struct record_sink *sink, const struct record *record);
void process_destroy(struct grind_process *process);
/* At most PATH_MAX bytes of a string in the program, for the caller to free. */
char *read_string(pid_t tid, uint64_t address);

/* triggers.c */
unsigned triggers_decide(void *context, const struct switch_hit *hit);
void triggers_finish(void *context, const struct switch_dump *dump);
/* The end of a thread is the end of its calls too. */
void triggers_end_calls(struct session *session, struct grind_thread *thread);
