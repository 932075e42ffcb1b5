/* What the portable part of the translator has to know of the code that is generated. */
#pragma once

#include "exact/isa/arm64/emit.h"

#define GATE_SIZE 8
#define STUB_SIZE 20
#define CALL_ENTRY_SIZE 4 /* what a direct call runs before the callee's first block */
#define MOST_VENEERS 360  /* one for each instruction of a unit */
#define CLOSING_SIZE 4
#define EXITS_LEND_SUM false
#define UNIT_ALIGNMENT 16

#define STACK_POINTER SP
#define ARGUMENT_REGISTERS 0, 1, 2, 3
#define SYSTEM_CALL_REGISTERS 8, 0, 1, 2, 3 /* its number, and four arguments */

/* The generator's own notes on a unit. */
struct backend_state {
	uint32_t last_miss[3]; /* chains of branches, as a block's `last_forward` is */
	bool is_large;	       /* a tbz may not reach across it */
	bool in_pair;	       /* between a load-exclusive and its store, which run as they are */
	bool pays_last;	       /* the block steps its counter at its end */
	const uint8_t *stolen_at; /* x16 and x17 are still the program's, if no code has been
				     written since */
	unsigned veneer_count;
	/* Conditional branches that go on by a jump after the unit. The site is from its start. */
	struct veneer {
		uint16_t block, site;
	} veneers[MOST_VENEERS];
};
