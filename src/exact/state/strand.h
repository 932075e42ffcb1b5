/*
 * A strand is one line of execution: a thread's own, a coroutine's or a goroutine's. It takes its
 * calls and its scope along when it is suspended, and may go on in another thread.
 */
#pragma once

#include "base/map.h"
#include "base/range.h"
#include "base/vec.h"
#include "exact/runtime/layout.h"
#include "exact/switches.h"
#include "scope/regions.h"

#define NEVER_RETURNS (UINT64_MAX - 1) /* the frame address of a call that another strand ends */

/* A call of a switch's function. */
struct activation {
	uint64_t frame;
	uint32_t function;
	bool awaited;
};

/* What is known of one that a strand runs on. */
struct stack {
	uint64_t lowest;    /* it reaches down at least so far; a goroutine's no further */
	uint64_t highest;   /* the stack pointer is never above this; 0 until it has run */
	uint64_t left_at;   /* the stack pointer when the strand left it */
	uint64_t goroutine; /* Go's record of it, by which it is known wherever it moves */
	bool is_first;	    /* of its thread */
};

/* A strand makes calls on another stack. The counts are of what it had before. */
struct visit {
	struct stack home;
	uint64_t start; /* the stack pointer on arrival */
	size_t depth, activations;
	bool had_scope;
};

struct strand {
	/* While it runs these are in the thread's area. Here, contexts are call_tree_export()'s. */
	VEC(struct frame) frames;
	uint32_t context;
	uint64_t scope; /* the frame address of its outermost call, or 0 */
	bool is_cut;	/* it has callers that were not seen */

	VEC(struct activation) activations;
	struct stack stack;
	VEC(struct visit) visits; /* that have led there; the latest is last */
	uint64_t lender;	  /* the key of the strand that it has parted from, or 0 */
	uint64_t lent_to;	  /* the key of one that was suspended on a visit from here, or 0 */
	/* The last signal that was handled on another stack, and the stack pointer before. */
	struct range signal_stack;
	uint64_t interrupted_at;
	/* Of the last signal on any stack: the stack pointer at its rt_sigreturn, and before it. */
	uint64_t signal_frame, signalled_at;
	/* Whether the stack's contents have been exchanged, and the least frames_awaited() then. */
	bool has_exchanged;
	size_t fewest_awaited;
};

/* Whether it is on a visit from within the scope, or from a call of a switch's function. */
static inline bool strand_counts_elsewhere(const struct strand *strand)
{
	return strand->visits.count &&
	       (VEC_LAST(&strand->visits).had_scope || VEC_LAST(&strand->visits).activations);
}

/* What the supervisor knows of the nodes in a thread's area, by their number. */
struct known_node {
	uint32_t exported; /* or 0 */
	bool is_judged, in_scope, is_told;
};

struct tree_notes {
	VEC(struct known_node) nodes;
	struct map imported; /* offsets, by what they were exported as */
	struct map costs;    /* by offset, a struct costs of those that only tally counts */
	uint64_t serial;     /* tells its nodes from those of all other trees */
};

/* One that the tracer has yet to pass on. */
struct queued_hit {
	struct switch_hit hit;
	uint64_t frame;
	bool has_name;
	char name[REGION_NAME_MAX + 1];
};
