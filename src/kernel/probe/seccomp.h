/* A seccomp filter may kill whoever calls perf_event_open,
 * as systemd's do unless told otherwise. */
#pragma once

/* Finds out in a child, if there is a filter. From then on the call is refused, and not made. */
void guard_against_seccomp(void);
