/* Finding and forking a command, for target.c. */
#pragma once

#include "target/target.h"

/* Searches PATH as a shell does. The caller frees `path`. */
struct error *spawn_resolve(const char *name, char **path);

/*
 * The child calls execve once a byte is sent to the socket `gate`, and answers with the errno if
 * that fails. It exits if the gate closes first.
 */
struct error *spawn_held(const char *path, char *const argv[], const struct target_options *options,
			 pid_t *pid, int *gate);
