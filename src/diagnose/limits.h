/* Causes that need no experiment: the host's settings and limits are the evidence. */
#pragma once

#include "diagnose/cause.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* True if the task is another user's, or otherwise closed to this one. */
bool diagnose_owner(pid_t pid, struct cause *cause);

/* ptrace of `pid`, which may be tally's own child, failed with errno `number`. */
void diagnose_ptrace(pid_t pid, int number, struct cause *cause);

/* The paranoid level keeps `what` (such as "context-switches") from this user:
 * it is kernel mode. */
void diagnose_kernel_hidden(const char *what, struct cause *cause);

/* Descriptors ran out, and the whole job needs `needed` of them (0 if that is not known). */
void diagnose_fd_limit(size_t needed, struct cause *cause);

/* Mapping `buffers` ring buffers of `bytes` each failed with errno `number`. */
void diagnose_mmap(size_t buffers, size_t bytes, int number, struct cause *cause);
