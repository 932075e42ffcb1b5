/* Follows one thread's log, and sums its costs. It knows no process. */
#pragma once

#include "event/model.h"
#include "exact/costs.h"
#include "exact/isa/log.h"

#include <stddef.h>

struct simulator_config {
	unsigned log; /* enum log_flag */
	struct model_caches caches;
	/* What a harvest gives, besides the costs of each context. */
	bool by_address;
	/* Also reads, writes and branches, which is slower. Without it,
	 * their totals mean nothing. */
	bool accesses_by_address;
	/* Only `by_address`: the high half of a context is a node in a tree of calls. */
	bool has_tree;
	/* The engine's own memory at an offset in the zone, or NULL. Called on any thread. */
	const void *(*look)(void *context, uint64_t offset, size_t size);
	void *context;
};

/* Where a thread stopped inside the stretch of its last record. */
struct log_cut {
	uint64_t pc;
	uint64_t string_pointer; /* what would be the last word of a PATTERN_STRING */
};

#define ANY_CONTEXT ((uint64_t)UINT32_MAX << 32)

/*
 * `pc` is 0 unless costs are kept by address. With a tree, there are too many pairs of the two. So
 * a cost comes once with ANY_CONTEXT and its pc, and once with its context and no pc. Only system
 * calls come with both.
 */
typedef void cost_visitor(void *context, uint64_t where, uint64_t pc, const struct costs *costs);

struct simulator;

struct simulator *simulator_create(const struct simulator_config *config);
void simulator_destroy(struct simulator *simulator);

/* Whole records. `cut` is NULL if the last has run to its end. False if they make no sense. */
bool simulator_follow(struct simulator *simulator, const uint8_t *records, size_t size,
		      const struct log_cut *cut);
/*
 * Does a piece of the work that simulator_follow() has put off, and gives false if there is none to
 * be had. Unlike the rest, any thread may call it at any time.
 */
bool simulator_help(struct simulator *simulator);
/* Control has come to `pc`, which settles the last record's branch. */
void simulator_arrive(struct simulator *simulator, uint64_t pc);
/* The last record's branch has not run after all. */
void simulator_drop_branch(struct simulator *simulator);
/* Sets the context, for what has no record. */
void simulator_move(struct simulator *simulator, uint64_t where);
/* An instruction with no record, which the supervisor has carried out. */
void simulator_fetch(struct simulator *simulator, uint64_t pc, unsigned length);
/* Counts what has no record, or takes something back. */
void simulator_charge(struct simulator *simulator, uint64_t pc, enum cost cost, int64_t times);
/* The plans, or the bases that they refer to, are about to change. */
void simulator_forget_plans(struct simulator *simulator);
void simulator_empty_caches(struct simulator *simulator);

const struct costs *simulator_totals(struct simulator *simulator);

enum harvest {
	HARVEST_NOTHING,
	HARVEST_CONTEXTS, /* all that a tree's nodes are part of */
	HARVEST_ALL,
};

/* The harvest that would free much memory. */
enum harvest simulator_due_harvest(const struct simulator *simulator);
/* Visits the costs since the last harvest, by context and address. */
void simulator_harvest(struct simulator *simulator, enum harvest harvest, cost_visitor *visit,
		       void *context);
