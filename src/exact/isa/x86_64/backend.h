/* What the portable part of the translator has to know of the code that is generated. */
#pragma once

#include "exact/isa/x86_64/emit.h"

#define GATE_SIZE 8
#define STUB_SIZE 21
#define CALL_ENTRY_SIZE 4 /* what a direct call runs before the callee's first block */
#define CLOSING_SIZE JUMP_SIZE
#define EXITS_LEND_SUM true
#define UNIT_ALIGNMENT 64 /* a short function then takes the fewest lines of the CPU's caches */

#define STACK_POINTER RSP
#define ARGUMENT_REGISTERS RDI, RSI, RDX, RCX
#define SYSTEM_CALL_REGISTERS RAX, RDI, RSI, RDX, R10 /* its number, and four arguments */

/* The generator's own notes on a unit. */
struct backend_state {
	const uint8_t *borrowed_at; /* rcx is in its slot, if no code has been written since */
	uint32_t missed_return;	    /* the last jump to where a wrong landing leads, or 0 */
	uint32_t first_check;	    /* the exit of the first block that checks its bytes, or 0 */
	bool has_guesses;	    /* of where its blocks will be */
};
