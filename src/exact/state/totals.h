/* What has been counted, by task and for the run. See account/. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "base/vec.h"
#include "exact/exact.h"
#include "exact/state/strand.h"
#include "exact/translate/translator.h"

/* An instruction that is accounted only after its task's hits. */
struct deferred {
	uint64_t pc;
	struct facts facts;
	int times;
	bool is_repeated; /* it is in the log, and will be there again */
};

/* What a task has done, apart from what is still in its counters. */
struct account {
	struct weight executed;
	struct weight counted;	/* the part of it within --start-at and --only-in */
	struct map per_address; /* the complete profile's part that no counter holds; signed */
	struct costs logged;	/* the part of the log's costs that counts */
	open_regions open_regions;
	bool has_parent;     /* under the engine */
	uint64_t summed_at;  /* see records_begin_sums() */
	uint64_t sample_due; /* COUNT_DOWN: on the clock of its countdown */

	struct strand strand;
	bool strand_runs; /* then its frames and scope are in the area */
	bool is_yielding; /* it has entered Go's scheduler, and is about to leave the goroutine */
	bool has_yielded; /* so the scheduler's entries are known, which takes their names */
	uint64_t first_strand; /* the key that the thread's own is suspended under */
	struct tree_notes tree;

	bool is_muted;
	struct costs dumped;
	VEC(struct queued_hit) hits;
	VEC(struct deferred) deferred;
};

/* See account/logged.h. */
struct task_log {
	struct follower *follower; /* NULL unless it has one */
	uint64_t owed_pc;     /* of a system call that a profile has, and that was taken back */
	struct costs earlier; /* of the logs that it had in other spaces */
	bool has_handed_over; /* a segment, in the request that is being answered */
};

struct mix {
	int64_t by_fact[8];
	int64_t not_taken;
	int64_t by_extension[256];
};

typedef VEC(struct switch_part) part_list;

struct results {
	VEC(struct exact_thread) ended; /* only with `per_thread` */
	struct costs ended_total;
	size_t ended_count;
	struct regions regions;
	part_list undumped;	  /* of ended threads */
	struct interner contexts; /* see call_tree_export() */
	uint64_t trees;		  /* how many there have been */
	VEC(uint64_t) call_costs; /* room for those of struct gathered_calls */
	struct mix mix;
	VEC(struct exact_total) mix_rows;
	bool sink_failed;
};
