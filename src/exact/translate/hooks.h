/*
 * What an architecture has to emit for hooks. runtime/hooks.h has their state. No hook changes the
 * program's flags, and the marks give the program's state throughout.
 *
 * At the start of a block, in this order:
 *   enters_scope     if SLOT_SCOPE is 0, sets SLOT_SUM_OUTSIDE if the mode sums, SLOT_BANK to 0,
 *                    and then SLOT_SCOPE
 *   enters_function  sets SLOT_CALLEE, and jumps to the gate of REQUEST_NODE with the address to go
 *                    on at. That moves SLOT_CONTEXT to the callee's node, and counts the call
 *   enters_switch    sets SLOT_CALLEE, and detours with HOOK_SWITCH_ENTRY
 *   leap             sets SLOT_LEAP, and then SLOT_LEAP_FROM
 *
 * Where it pays, each counter's offset has SLOT_BANK added if the mode is `scoped`. With `contexts`
 * it first adds its length to a lane of SLOT_CONTEXT's node, and STATE_PREPAID holds in between.
 * COUNT_DOWN adds the length to a lane, and detours with HOOK_LANE_EXPIRED if that has expired.
 *
 * Then, before the instruction that ends it:
 *   ends_leap        detours with HOOK_LEAP, or HOOK_LEAP_MIDWAY
 *   a call           `frames`: fills in the frame after SLOT_TOP, and moves that to it.
 *                    `contexts`: then sets SLOT_CONTEXT to NODE_PENDING
 *   a return         (which LEAP_BACK is not)
 *                    `frames`: unless it is the top frame's, detours with HOOK_STRAY_RETURN. Else
 *                    sets SLOT_CONTEXT from the frame, with `contexts`, and moves SLOT_TOP down.
 *                    `scoped`: if it is SLOT_SCOPE's, sets SLOT_SUM_INSIDE if the mode sums, clears
 *                    SLOT_SCOPE and sets SLOT_BANK to the size of one. If it is just above,
 *                    detours with HOOK_PASSED_SCOPE.
 *                    `switched`: if it is SLOT_AWAITED's or just above, detours with
 *                    HOOK_AWAITED_RETURN
 *
 * A *detour* jumps to the gate of REQUEST_HOOK with the address of a struct hook_descriptor.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* Part of a translation's mode. */
enum hook_flag {
	HOOKS_SCOPED = 1 << 0,
	HOOKS_SWITCHED = 1 << 1,
	HOOKS_FRAMES = 1 << 2,
	HOOKS_CONTEXTS = 1 << 3, /* only with frames and COUNT_BLOCKS */
};

/* What is special about an address. */
enum place_tag {
	PLACE_SCOPE = 1 << 0,
	PLACE_FUNCTION = 1 << 1, /* any function begins here, so a jump to it is a tail call */
	PLACE_SWITCH = 1 << 2,
	PLACE_SCHEDULER = 1 << 3, /* Go's, whose work is no part of the goroutine's */
};

/* Each begins a block, which no debt is carried into. */
struct place {
	uint64_t pc;
	uint32_t tags;
	uint32_t function; /* PLACE_SWITCH: its index among those of the switches */
};

/* Ordered by pc, which several can share. */
typedef VEC(struct place) place_list;

void places_add(place_list *places, const struct place *more, size_t count);
void places_remove(place_list *places, uint64_t start, uint64_t end);
/* The index of the first at or after `pc`. */
size_t places_from(const place_list *places, uint64_t pc);
unsigned places_tags(const place_list *places, uint64_t pc);

struct block_hooks {
	bool enters_scope : 1, enters_function : 1, enters_switch : 1;
	bool ends_leap : 1; /* then it pays all its debt */
	uint8_t leap : 4;   /* enum leap */
};

static inline bool hooks_at_start(struct block_hooks hooks)
{
	return hooks.enters_scope || hooks.enters_function || hooks.enters_switch;
}

struct unit;

/* Fills in each block's hooks, between cutting and planning. */
void unit_place_hooks(struct unit *unit);
