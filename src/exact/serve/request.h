/* A task's requests. These run on a server, with the task's space locked. */
#pragma once

#include "exact/state/space.h"

/* True if the task may go on; false if it is to wait for the tracer. */
bool request_answer(struct task *task);
/*
 * What is left to do for new code, while the task goes on in it. After an answer that was true, and
 * before any other use of the space: until then the code's image stays locked.
 */
void request_conclude(struct space *space);
