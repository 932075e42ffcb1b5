/*
 * An instruction that is not translated runs where it is, under the trap flag, with the program's
 * own registers. That is slow, and right for nearly all: those that use what the engine has taken,
 * those that the decoder does not know, and those that cannot be read.
 */
#pragma once

#include "exact/state/engine.h"

#include <signal.h>

/* For a stopped task that has its own registers. False if it has refused, and not resumed it. */
bool step_begin(struct task *task);
/* At its next stop, with the fault or NULL. Counts it if it ran.
 * Gives whether the trap was ours. */
bool step_end(struct task *task, const siginfo_t *fault);
