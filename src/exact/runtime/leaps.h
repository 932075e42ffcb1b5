/* Follows the common ways in which calls end, other than by a return from where they were made. */
#pragma once

#include "exact/runtime/inside.h"

#pragma GCC visibility push(hidden)

/* False unless the innermost call's return address is here. Its frame is then moved here too. */
bool runtime_follow_move(char *area);
/* False if the supervisor has to. */
bool runtime_follow_return(char *area);
bool runtime_follow_leap(char *area);
/* Whether a return above a call that counts is on another stack, and so says nothing about it. */
bool runtime_returns_elsewhere(char *area);

#pragma GCC visibility pop

static inline struct frame *top_frame(char *area)
{
	return (struct frame *)(area + *area32(area, SLOT_TOP));
}

static inline uint64_t frame_here(char *area)
{
	return *area64(area, SLOT_SP) + FRAME_GAP;
}

/* At a function's entry or return. */
static inline uint64_t return_pc_here(char *area)
{
#ifdef SLOT_LINK
	return *area64(area, SLOT_LINK);
#else
	return *(const volatile uint64_t *)*area64(area, SLOT_SP);
#endif
}
