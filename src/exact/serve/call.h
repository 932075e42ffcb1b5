/* A system call that a task is asking about. An answer is as request_answer()'s. */
#pragma once

#include "exact/control/machine.h"

#include <string.h>

struct call {
	struct task *task;
	uint64_t number, arguments[6];
};

static inline struct system_call call_as_made(const struct call *call)
{
	struct system_call made = { .number = (int64_t)call->number };

	memcpy(made.arguments, call->arguments, sizeof(made.arguments));
	return made;
}

static inline bool allow(const struct call *call)
{
	machine_resume_at(call->task,
			  space_runtime_address(call->task->space, LABEL_SYSCALL_ALLOWED), NULL);
	return true;
}

static inline bool refuse(const struct call *call, const char *what)
{
	call->task->released_last = true;
	engine_refuse(call->task->exact, "%s (%d): %s", call->task->comm, call->task->pid, what);
	return false;
}

/* writing_calls.c: those after which code can change, or memory be written,
 * with no further word. */
bool on_open_for_writing(const struct call *call);
bool on_lease(const struct call *call);
bool on_write_to_process(const struct call *call);
bool on_signal_stack(const struct call *call);
bool on_exit_of_thread(const struct call *call);
bool on_seal(const struct call *call);
bool on_end_of_guards(const struct call *call);
bool on_uring(const struct call *call);

/* waiting_calls.c: those that a signal which the program ignores could change for good. */
bool on_signalfd(const struct call *call);
bool on_wait_for_input(const struct call *call);
bool on_linger_option(const struct call *call);
bool on_close(const struct call *call);
bool on_queued_signal(const struct call *call);
bool on_alarm(const struct call *call);
void note_lingering_in_exec(struct task *task);
