/* The shadow stack in a thread's area, for frames.c and strays.c. */
#pragma once

#include "exact/account/stacks.h"

static inline struct frame *frames_of(const struct task *task)
{
	return (struct frame *)slot64(task, task->space->parts.frames);
}

/* The index of the innermost frame. There is room for one more. */
static inline size_t depth_of(const struct task *task)
{
	const struct area_parts *parts = &task->space->parts;
	uint32_t used = __atomic_load_n(slot32(task, SLOT_TOP), __ATOMIC_RELAXED) - parts->frames;

	if (used <= parts->buckets - parts->frames - 2 * FRAME_SIZE && used % FRAME_SIZE == 0)
		return used / FRAME_SIZE;
	task_refuse_damage(task);
	return 0;
}

static inline void set_depth(struct task *task, size_t depth)
{
	*slot32(task, SLOT_TOP) = task->space->parts.frames + (uint32_t)depth * FRAME_SIZE;
}

static inline void pop_to(struct task *task, size_t depth)
{
	if (task_has_hook(task, HOOKS_CONTEXTS))
		*slot32(task, SLOT_CONTEXT) = frames_of(task)[depth + 1].context;
	set_depth(task, depth);
}

/* Whether `sp` is on the stack of the calls that count. */
static inline bool strand_counts_around(const struct strand *strand, uint64_t sp)
{
	return !strand_counts_elsewhere(strand) && !range_holds(strand->signal_stack, sp) &&
	       (strand->visits.count || sp <= strand->stack.highest);
}

/* The number of frames that are on other stacks, whose addresses say nothing about this one's. */
static inline size_t depth_elsewhere(const struct task *task)
{
	const struct strand *strand = &task->account.strand;

	return strand->visits.count ? VEC_LAST(&strand->visits).depth : 0;
}
