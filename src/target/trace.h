/* Waiting, for a thread that traces. It sees its own tracees only, never tally's other children. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct trace_event {
	pid_t tid;
	int status;	     /* as wait(2) gives it */
	struct rusage usage; /* for a task that has ended */
};

/* The next event of `tid`, or of any tracee for -1. False if there is no such tracee. */
bool trace_wait(pid_t tid, struct trace_event *event);
/* The same without blocking: false too if nothing has happened. */
bool trace_poll(pid_t tid, struct trace_event *event);

/* The task that a PTRACE_EVENT_ names. 0 if the tracee has been killed since it stopped for that.
 */
pid_t trace_event_task(pid_t tid, int event);
