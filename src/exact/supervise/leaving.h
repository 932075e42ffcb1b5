/*
 * Letting the last tasks go. Only a stopped task can be, and one that is stuck in the kernel, in a
 * vfork or on a file system, may not stop for any length of time.
 */
#pragma once

#include "exact/state/engine.h"

void leaving_interrupt_all(struct exact *exact);
/*
 * Before a task is let go. Nothing sees what it does to its code from then on, so none may run a
 * translation again. The wish to leave can come at any moment, while others still do.
 */
void leaving_begin(struct exact *exact);

/* Releases a held task whose turn it is. Gives when to look again. */
uint64_t leaving_advance(struct exact *exact);

/*
 * Whether the caller has waited long enough for tasks that are all stuck. If so their counts are
 * taken, and this thread has to linger until it can release them.
 */
bool leaving_is_put_off(struct exact *exact);
