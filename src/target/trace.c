#include "target/trace.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static bool next_event(pid_t tid, int flags, struct trace_event *event)
{
	do
		event->tid =
			wait4(tid, &event->status, flags | __WALL | __WNOTHREAD, &event->usage);
	while (event->tid < 0 && errno == EINTR);
	return event->tid > 0;
}

bool trace_wait(pid_t tid, struct trace_event *event)
{
	return next_event(tid, 0, event);
}

bool trace_poll(pid_t tid, struct trace_event *event)
{
	return next_event(tid, WNOHANG, event);
}

pid_t trace_event_task(pid_t tid, int event)
{
	unsigned long message = 0;
	siginfo_t info = { 0 };

	/* In this order: a tracee that is killed goes on to its last stop, with another message. */
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	ptrace(PTRACE_GETSIGINFO, tid, 0, &info);
	return info.si_code >> 8 == event ? (pid_t)message : 0;
}
