/*
 * setcontext() and swapcontext() resume coroutines, start them, and unwind a stack, as libunwind's
 * throws do. The address alone cannot tell which: a new stack can be one that was used before, or
 * lie in an outer frame.
 */
#include "exact/account/stacks.h"
#include "exact/translate/cache.h"

#define CALL_ALIGNMENT 16
#define UCONTEXT_X29 416

static enum shape_kind first_branch_from(const struct space *space, uint64_t pc)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct shape shape;

	for (; space_decode(space, pc, bytes, &shape); pc += shape.facts.length)
		if (shape.kind != SHAPE_PLAIN)
			return shape.kind;
	return SHAPE_PLAIN;
}

/* A new one is at a function's entry, and any other at the end of a call. */
static bool is_aligned_as_new(const struct space *space, const struct arrival_state *to)
{
	bool has_pushed_pc = first_branch_from(space, to->pc) == SHAPE_RETURN;

	return (to->sp + (has_pushed_pc ? FRAME_GAP : 0)) % CALL_ALIGNMENT;
}

/* On arm64 the context is still at hand. A new one has no frame, and does not go on at its link. */
static bool reads_as_new(const struct space *space, const struct arrival_state *to)
{
	struct {
		uint64_t frame_pointer, link, sp, pc;
	} saved;

	return space_read(space, to->argument + UCONTEXT_X29, &saved, sizeof(saved)) &&
	       saved.sp == to->sp && !saved.frame_pointer && saved.pc != saved.link;
}

enum leap ucontext_leap(const struct task *task, const struct arrival_state *to)
{
	if ((FRAME_GAP ? is_aligned_as_new : reads_as_new)(task->space, to))
		return LEAP_START;
	const struct strand *known = suspended_find(task, to->sp);
	return known && are_close(to->sp, known->stack.left_at) ? LEAP_SWITCH : LEAP_JUMP;
}
