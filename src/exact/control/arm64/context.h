/* Shared by the files that handle a stopped task's registers. */
#pragma once

#include "exact/isa/arm64/emit.h"
#include "exact/state/engine.h"
#include "exact/translate/locate.h"

#define PC_OF(registers) ((registers)->pc)
#define SP_OF(registers) ((registers)->sp)
#define SCRATCH_OF(registers) ((registers)->regs[X17])
#define RESULT_OF(registers) ((registers)->regs[0])
#define NUMBER_OF(registers) ((registers)->regs[8])
/* The routine's. */
#define ORDER_OF(registers) ((registers)->regs[19])
#define DESCRIPTOR_OF(registers) ((registers)->regs[20])

/* A system call discards SVE's registers. This is their regset, at the longest vectors. */
struct kept_over_calls {
	uint8_t vectors[9 * 1024] __attribute__((aligned(16)));
	size_t size; /* 0 if none was in use */
};

/* registers.c */
bool registers_are_64_bits(const struct task *task);
unsigned registers_vector_size(const struct task *task);
/* Which call the kernel takes the task to be in; -1 is none. */
void registers_set_call_number(const struct task *task, int number);
/* Gives the task those that the runtime has saved in its area, if it has. */
void restore_saved_vectors(struct task *task);

/* hooks.c */
struct arrival_state hooks_state_of(const struct user_regs_struct *registers);
void hooks_enter_handler(struct task *task, const struct user_regs_struct *before);

/* restart.c. For a task that is stopped just out of the runtime's svc, or at it. */
void restart_note_call(struct task *task, enum call_phase phase);
/* For a task that has never been translated. */
void restart_note_native_call(struct task *task);
/*
 * Undoes an EINTR that only tracing caused; a handler still gets the program one. `was_stopped`: a
 * signal or the tracer has stopped the task on its way out of the call.
 */
void restart_if_spurious(struct task *task, bool was_stopped);
/* Before the task goes on at another address than `call.site`. False if it is dying. */
bool restart_take_over(struct task *task);
/* Makes the frame of a handler that has just been entered say what it would have natively. */
void restart_fix_frame(struct task *task, const struct user_regs_struct *before);
/* If the task's `registers` are those after a short transfer, makes these do the rest. */
bool restart_transfer(struct task *task, struct user_regs_struct *registers);
/* Adds the outcome of that to the program's own call. */
void restart_merge_transfer(struct task *task, const struct user_regs_struct *rest);
