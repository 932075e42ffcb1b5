/* Records for what was there before a recording began, made from procfs. They have time 0. */
#pragma once

#include "stream/record.h"

/* The kernel's image and its modules. */
struct error *snapshot_kernel(struct record_sink *sink);
/* A process's threads and its mappings of code, or of `data` too.
 * One that is gone gives nothing. */
struct error *snapshot_process(pid_t pid, bool data, struct record_sink *sink);
struct error *snapshot_all_processes(bool data, struct record_sink *sink);
/* Only the name, for a command that is about to call execve. */
struct error *snapshot_name(pid_t pid, const char *name, struct record_sink *sink);
