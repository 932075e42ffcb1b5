/* Shared by the files that handle a stopped task's registers. */
#pragma once

#include "exact/control/system_call.h"
#include "exact/isa/x86_64/emit.h"
#include "exact/state/engine.h"

#define PC_OF(registers) ((registers)->rip)
#define SP_OF(registers) ((registers)->rsp)
#define SCRATCH_OF(registers) ((registers)->r11)
#define RESULT_OF(registers) ((registers)->rax)
/* The routine's. */
#define ORDER_OF(registers) ((registers)->rbx)
#define DESCRIPTOR_OF(registers) ((registers)->rbp)

/* A system call leaves all else as it was. */
struct kept_over_calls {
	char nothing;
};

/* The pc is past a system call that has not completed, and the kernel will decide its fate. */
static inline bool is_interrupted(const struct user_regs_struct *registers)
{
	int64_t number = -(int64_t)registers->rax;

	return (int64_t)registers->orig_rax >= 0 &&
	       (number == ERESTARTSYS || number == ERESTARTNOINTR || number == ERESTARTNOHAND ||
		number == ERESTART_RESTARTBLOCK);
}

/*
 * restart.c. Undoes an EINTR that only tracing caused; a handler still gets the program one.
 * `was_stopped`: a signal or the tracer has stopped the task on its way out of the call.
 */
void restart_if_spurious(struct task *task, bool was_stopped);
/* If the task's `registers` are those after a short transfer, makes these do the rest. */
bool restart_transfer(struct task *task, struct user_regs_struct *registers);
/* Adds the outcome of that to the program's own call. */
void restart_merge_transfer(struct task *task, const struct user_regs_struct *rest);
