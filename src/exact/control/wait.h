/* Waiting for traced threads, and resuming them. Tracer only. */
#pragma once

#include "exact/state/engine.h"

/* The task with this tid, made if there is none. */
struct task *task_get(struct exact *exact, pid_t tid);
void task_read_comm(struct task *task);

/*
 * Queues what has happened. False if there is no tracee. To wait for any takes the kernel a walk
 * through all, so among many, only the likely ones are looked at until `sweep_due_ns`.
 */
bool tasks_poll(struct exact *exact);
/* Those are the ones that a SIGCHLD has named, from its handler, and the last few expected. */
void tasks_hint(pid_t tid);
void task_expect(const struct task *task);

/* Notes an event, and queues it for the tracer's loop. */
void task_queue(struct exact *exact, const struct trace_event *event);

/* Unless it has stopped, it does so before it comes back from the kernel. */
void task_interrupt(struct task *task);
/* Whether it has been killed since the stop that is being handled. */
bool task_is_overtaken(const struct task *task);
/* Notes that it is no longer in the stop that is being handled. False if it is overtaken. */
bool task_end_stop(struct task *task);
void task_resume(struct task *task, enum trace_resume how, int signal);
/* Resumes it as far as the next stop, which comes before any instruction of the program. */
void task_bounce(struct task *task, int signal);
