/* What is known of one instruction, on any architecture. Each has a decode.h that says it. */
#pragma once

#include <stdint.h>

enum fact {
	FACT_BRANCH = 1 << 0,
	FACT_CONDITIONAL = 1 << 1,
	FACT_CALL = 1 << 2,
	FACT_RETURN = 1 << 3,
	FACT_SYSTEM_CALL = 1 << 4,
	FACT_LOAD = 1 << 5,
	FACT_STORE = 1 << 6,
};

/* For profiles and --mix. */
struct facts {
	uint8_t length;
	uint8_t flags;
	uint8_t extension; /* of the instruction set */
};

enum shape_kind {
	SHAPE_PLAIN,
	SHAPE_DEAD_END, /* copied like any other, but what follows is unlikely to be code */
	/* From here on, an instruction ends its block. */
	SHAPE_CONDITIONAL,
	SHAPE_COUNTED_LOOP, /* x86's loop and jrcxz, which have no long form */
	SHAPE_CALL,
	SHAPE_INDIRECT_CALL,
	SHAPE_JUMP,
	SHAPE_INDIRECT_JUMP,
	SHAPE_RETURN,
	SHAPE_SYSCALL,
	/* From here on, it is not simply translated. */
	SHAPE_CPU_QUERY,
	SHAPE_MARKER, /* a no-op of the form that region markers have */
	SHAPE_UNUSUAL,
	SHAPE_FORBIDDEN,
};

static inline uint8_t control_facts(enum shape_kind kind)
{
	static const uint8_t flags[SHAPE_FORBIDDEN + 1] = {
		[SHAPE_CONDITIONAL] = FACT_BRANCH | FACT_CONDITIONAL,
		[SHAPE_COUNTED_LOOP] = FACT_BRANCH | FACT_CONDITIONAL,
		[SHAPE_CALL] = FACT_BRANCH | FACT_CALL,
		[SHAPE_INDIRECT_CALL] = FACT_BRANCH | FACT_CALL,
		[SHAPE_JUMP] = FACT_BRANCH,
		[SHAPE_INDIRECT_JUMP] = FACT_BRANCH,
		[SHAPE_RETURN] = FACT_BRANCH | FACT_RETURN,
		[SHAPE_SYSCALL] = FACT_SYSTEM_CALL,
	};

	return flags[kind];
}

/* Whether a counter may change the flags before it. */
enum flag_use {
	FLAGS_NEEDED,
	FLAGS_IGNORED, /* that depends on the next */
	FLAGS_KILLED,
};

/* Where an instruction takes the stack pointer from, other than itself and a constant. */
enum stack_load {
	STACK_KEPT,
	STACK_FROM_FRAME,    /* the frame pointer */
	STACK_FROM_REGISTER, /* or the frame's memory */
	STACK_FROM_MEMORY,
};

enum special {
	SPECIAL_NOT,
	SPECIAL_CPU_QUERY,
	SPECIAL_REGION_BEGIN,
	SPECIAL_REGION_END,
	SPECIAL_CLIENT_REQUEST, /* the last instruction of one of Valgrind's, it may be */
	SPECIAL_UNUSUAL,
	SPECIAL_UNMODELLED, /* ordinary, unless its accesses have to be logged */
	SPECIAL_FORBIDDEN,
};

/* In the decoder's spelling; NULL past the last. */
const char *extension_name(uint8_t extension);
