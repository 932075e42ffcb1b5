/*
 * Hooks follow what depends on order: being inside a function, the call stack, the calling context,
 * and which instruction is the Nth. This is their state in a thread's area, which layout.h
 * includes. translate/hooks.h says what translated code does with it.
 *
 * A call is known by its *frame address*: the caller's stack pointer, before the call and after it.
 * Offsets are from the start of the area, and take 32 bits.
 */
#pragma once

#define SLOT_BANK 352	   /* added to every counter's offset: 0 within the scope */
#define SLOT_CONTEXT 356   /* the node that costs go to */
#define SLOT_TOP 360	   /* the innermost frame */
#define SLOT_HOOK 364	   /* of a request: enum hook */
#define SLOT_SCOPE 368	   /* the outermost call of the scope: its frame address inverted, or 0 */
#define SLOT_AWAITED 376   /* the same for the innermost call of a switch's function */
#define SLOT_CALLEE 384	   /* the function that is being entered */
#define SLOT_LEAP_FROM 392 /* the stack pointer before a leap that is under way, or 0 */
#define SLOT_LEAP 400	   /* enum leap */
#define SLOT_USED 404	   /* the end of the nodes, or of the samples */
#define SLOT_PARTS 408	   /* struct area_parts */
#define SLOT_BUCKETS SLOT_PARTS
#define SLOT_FRAMES_LIMIT (SLOT_PARTS + 4)
#define SLOT_BANK_SIZE (SLOT_PARTS + 8)
#define SLOT_STACK 440	 /* struct known_stack */
#define SLOT_LEAP_TO 624 /* the stack pointer after the last leap that may have ended calls */
#define NODE_PENDING 512 /* the context between a call and its callee's entry */

#define FRAME_ADDRESS 0
#define FRAME_RETURN 8
#define FRAME_CONTEXT 16
#define FRAME_SIZE 24

#define NODE_CALLEE 0
#define NODE_SITE 8
#define NODE_PARENT 16
#define NODE_CONTEXT 20
#define NODE_SIBLING 24
#define NODE_IGNORED 28
#define NODE_CALLS 32
#define NODE_COSTS 40
#define NODE_LANES 3
#define NODE_SIZE 64
#define NODE_HASH_FACTOR 0x61c88647
#define NODES_SIZE (32 << 20)
#define NODE_BUCKET_SHIFT 4 /* four buckets for each node */
#define NODE_BUCKETS (NODES_SIZE >> NODE_BUCKET_SHIFT)
#define NODE_HASH_BITS 16

#ifndef __ASSEMBLER__
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why translated code has entered the runtime. */
enum hook {
	HOOK_MISSING_NODE, /* or there is no room for frames */
	HOOK_LANE_EXPIRED,
	HOOK_SWITCH_ENTRY,   /* SLOT_CALLEE is at a switch's function, or Go's scheduler */
	HOOK_AWAITED_RETURN, /* at SLOT_AWAITED's frame, or just above it */
	HOOK_PASSED_SCOPE,   /* a return just above SLOT_SCOPE's frame */
	HOOK_STRAY_RETURN,   /* it is not that of the innermost frame */
	HOOK_LEAP,
	HOOK_LEAP_MIDWAY, /* its block ends before the first branch */
};

#define PASSING_REACH_BITS 16 /* how far that is */

/* Follows a hook's jump to the runtime. The code to go on at comes before it. */
struct hook_descriptor {
	uint16_t hook, distance;
};

/* How the stack pointer is loaded, other than from the function's own frame. */
enum leap {
	LEAP_NONE,
	LEAP_JUMP,	 /* it may unwind this stack, as a throw and longjmp do */
	LEAP_SWITCH,	 /* it goes to another stack */
	LEAP_BORROW,	 /* it makes a call on another stack */
	LEAP_MAY_SWITCH, /* these two mostly make or end an array on this stack instead */
	LEAP_MAY_BORROW,
	LEAP_SHIFT, /* the stack's contents are exchanged, as by greenlet */
	LEAP_BACK,  /* it ends a call that a signal has made up, as Go's preemption does on arm64 */
	LEAP_TO_UCONTEXT, /* the supervisor finds it to be a jump, a switch or the next */
	LEAP_START,	  /* of a coroutine, for certain */
	LEAP_FROM_SIGNAL, /* rt_sigreturn is about to load it; the handler may have changed it */
};

static inline bool leap_is_unsure(enum leap leap)
{
	return leap == LEAP_MAY_SWITCH || leap == LEAP_MAY_BORROW;
}

static inline bool leap_may_call(enum leap leap)
{
	return leap == LEAP_BORROW || leap == LEAP_MAY_BORROW;
}

/* How far a change of stack can move the pointer before and after its leap. */
#define LEAP_SLACK 256

static inline bool are_close(uint64_t sp, uint64_t other)
{
	return sp + LEAP_SLACK - other <= 2 * LEAP_SLACK;
}

/* Which leaps off the stack are sure to begin a visit: see struct visit. */
enum visiting {
	VISITING_ASKS,
	VISITING_BY_BORROWING,
	VISITING_FROM_GO, /* unsure ones too; and it never goes on with a visit that it has left */
};

/* What lets the runtime follow the common leaps with no request. */
struct known_stack {
	uint64_t lowest, highest;
	/* The strand's latest visit. The supervisor has heard of it if `left_at` is 0. */
	uint64_t left_at, start;
	uint32_t top;
	bool had_scope;
	bool counts_elsewhere; /* see strand_counts_elsewhere() */
	uint8_t visiting;
};

/* Where the parts are whose size depends on the mode. Each ends where the next begins. */
struct area_parts {
	uint32_t buckets;
	uint32_t frames_limit; /* beyond it there is still room for MOST_UNCHECKED_CALLS */
	uint32_t bank_size;
	uint32_t samples, frames, nodes, end;
};

struct frame {
	uint64_t address; /* 0 in the first, which stands for no call */
	uint64_t return_pc;
	uint32_t context; /* the caller's */
};

#define LARGEST_FRAME 4096 /* a call further above one is taken to be on another stack */

/*
 * The JVM unwinds with no return and no leap. The next call shows that, by a frame that is not
 * below the last. Gives the index of the first that was left so before the call at `depth`, or
 * `depth`.
 */
static inline size_t frames_first_stale(const struct frame *frames, size_t depth)
{
	uint64_t address = frames[depth].address;
	size_t first = depth;

	/* Where a call does not move the stack pointer, the caller's can have that address too. */
	if (depth < 2 || frames[depth - 1].address >= address + (FRAME_GAP != 0))
		return depth;
	while (first > 1 && frames[first - 1].address <= address)
		first--;
	return address - frames[first].address < LARGEST_FRAME ? first : depth;
}

/*
 * COUNT_DOWN: a bank is a countdown. Blocks add their length to one of several lanes, so that they
 * do not wait for one another, and a lane expires when it is no longer negative. Its budget is such
 * that one has expired by the time that a sample is due.
 */
#define LANES 4
#define LARGEST_BUDGET 0x4000
#define MOST_UNCHECKED_CALLS (LANES * LARGEST_BUDGET + 1024)
#define NEVER_DUE (UINT64_MAX / 2)

/* The sum of the halves is all that has been added, so that one store can give a new budget. */
union lane {
	struct {
		uint32_t value, bias;
	};
	uint64_t whole;
};

struct countdown {
	union lane lanes[LANES];
	uint64_t clock; /* the lanes' sum, not long ago */
	uint64_t due, period;
};

#define DEEPEST_SAMPLE 4096
#define SAMPLES_SIZE 0x10000
#define SAMPLES_BATCH 0x2000 /* the supervisor is asked to take them once they fill this */

/* A block in which samples fell due. */
struct due_block {
	uint64_t clock;		      /* at its end */
	uint64_t code;		      /* an address in its translation */
	uint64_t depth, return_pcs[]; /* see frames_copy() */
};

/* Innermost first, and at most DEEPEST_SAMPLE. A strand that is cut ends with its first frame's. */
static inline size_t frames_copy(const struct frame *frames, size_t depth, uint64_t *return_pcs)
{
	size_t count = 0;

	while (count < depth && count < DEEPEST_SAMPLE) {
		return_pcs[count] = frames[depth - count].return_pc;
		count++;
	}
	if (count < DEEPEST_SAMPLE && frames->return_pc)
		return_pcs[count++] = frames->return_pc;
	return count;
}

static inline uint64_t countdown_read(const volatile struct countdown *countdown)
{
	uint64_t clock = countdown->clock;
	uint32_t sum = 0;

	for (unsigned i = 0; i < LANES; i++)
		sum += countdown->lanes[i].value + countdown->lanes[i].bias;
	return clock + (uint32_t)(sum - clock);
}

static inline void countdown_refill(volatile struct countdown *countdown, uint64_t clock)
{
	uint64_t share = (countdown->due - clock - 1) / LANES;
	uint32_t value = ~(uint32_t)(share < LARGEST_BUDGET ? share : LARGEST_BUDGET);

	countdown->clock = clock;
	for (unsigned i = 0; i < LANES; i++) {
		union lane lane = { .whole = countdown->lanes[i].whole };

		countdown->lanes[i].whole =
			(union lane){ { value, lane.value + lane.bias - value } }.whole;
	}
}

_Static_assert(sizeof(struct frame) == FRAME_SIZE &&
		       SLOT_PARTS + sizeof(struct area_parts) <= SLOT_STACK,
	       "the assembler knows these");
#endif
