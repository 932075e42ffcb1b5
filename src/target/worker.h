/* A function of tally's own that runs in a child process, behind a front,
 * and answers with bytes. */
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

/* Its error comes back from worker_finish(). */
typedef struct error *worker_function(void *context, FILE *answer);

struct worker {
	pid_t pid;  /* 0 when none runs */
	int ending; /* pollable: hangs up when the function has returned */
	int answer;
};

/* The caller has one thread. The worker gets SIGTERM if tally ends first. */
struct error *worker_start(struct worker *worker, worker_function *function, void *context);
/* Waits for its end. The caller frees `answer`, which has a NUL after its `size` bytes. */
struct error *worker_finish(struct worker *worker, char **answer, size_t *size);
