#include "target/trace.h"

#include <errno.h>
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
