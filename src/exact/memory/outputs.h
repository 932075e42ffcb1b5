/* The memory that a system call may write to. Of a call that is not listed, any pointer may be. */
#pragma once

#include "exact/state/space.h"

typedef VEC(struct range) output_list;

void outputs_describe(struct output outputs[CALL_NUMBERS]);
/* False if the call may write through pointers that are not known of. */
bool outputs_are_known(const struct task *task, uint64_t number);
/* For the call that the task's slots describe. The caller frees the list. */
output_list outputs_of_call(const struct task *task);
