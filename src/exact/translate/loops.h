/* Loops within a unit: the planner keeps registers where they are throughout one. */
#pragma once

#include "exact/translate/unit.h"

#define TIGHT_LOOP_LENGTH 32

/* An innermost loop of few instructions. */
struct tight_loop {
	struct block *head;
	struct block *blocks[TIGHT_LOOP_LENGTH]; /* in the order of their code */
	unsigned count, length;
	uint32_t registers;
};

/* Among the unit's first blocks, which are all that have instructions. Unrolls the tight ones. */
void unit_find_loops(struct unit *unit, unsigned block_count);
/* Gives how many instructions it has added, which is at most `spare`. */
unsigned unroll(struct unit *unit, const struct tight_loop *loop, unsigned spare);
