/* What the portable files of this folder need of an architecture's registers. */
#pragma once

#include "exact/control/system_call.h"
#include "exact/state/space.h"
#include "exact/translate/locate.h"

#ifdef EXACT_ARM64
#include "exact/control/arm64/context.h"
#else
#include "exact/control/x86_64/context.h"
#endif

/* That header has PC_OF(), SP_OF(), SCRATCH_OF(), RESULT_OF() and struct kept_over_calls. */
bool registers_get(const struct task *task, struct user_regs_struct *registers);
bool registers_set(const struct task *task, const struct user_regs_struct *registers);

/* The call that a system call instruction would make with them. */
struct system_call registers_call(const struct user_regs_struct *registers);
void registers_load_call(struct user_regs_struct *registers, const struct system_call *call);
/* Does to them what that instruction would. */
void registers_complete_call(struct user_regs_struct *registers, int64_t result);
/* Has them run the engine's own code, whatever the program was in the middle of. */
void registers_divert(struct user_regs_struct *registers, uint64_t pc);

/* Around a call that the tracer injects, with signals blocked. False if the task is dying. */
bool injection_begin(struct task *task, struct kept_over_calls *kept);
void injection_end(struct task *task, const struct system_call *call, struct kept_over_calls *kept);
/* inject.c. With signals blocked, resumes the task as far as a call's entry or exit. */
bool run_to_syscall_stop(struct task *task);

/*
 * whereabouts.c. Where in the program a translated task is, from its `registers` and its slots. The
 * architecture then puts the rest of the registers right by the location's state.
 */
bool task_locate(struct task *task, struct location *location);
/* For a thread that has left the cache through that stub or hook. */
bool locate_exit(const struct task *task, uint64_t stub, struct location *location);
/* The architecture's, for a location in a cache, which is locked. */
void finish_located(struct task *task, const struct cache *cache, struct location *location);
