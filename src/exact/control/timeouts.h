/*
 * Waits that a wake-up spoils. The kernel ends them with EINTR, or starts them again with their
 * whole timeout. Such a wait is started again, and the tracer ends it when its time is up.
 */
#pragma once

#include "exact/control/system_call.h"
#include "exact/state/engine.h"

bool timeout_is_fragile(int64_t number);
/* The number of each such call, and then -1. The runtime notes when they begin. */
int64_t timeout_call_number(size_t index);

/* The rest is for the tracer. For a call that was woken: whether its time is up,
 * with its result. */
bool timeout_has_passed(struct task *task, struct system_call *call);
/* For a transfer that has moved something since it last began. */
void timeout_note_progress(struct task *task);
/* The task is going back into its call. */
void timeout_arm(struct task *task);
/* Interrupts the tasks whose time is up. Gives when the next one's is, or NEVER. */
uint64_t timeouts_expire(struct exact *exact);
