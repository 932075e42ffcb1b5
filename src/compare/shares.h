/* What each function has of the engine's other events: the parts of model/cycles/,
 * and allocations. */
#pragma once

#include "exact/exact.h"
#include "exact/formula.h"

/* The first CYCLES_PARTS are those of enum cycles_part. */
enum {
	SHARE_ALLOCATIONS = CYCLES_PARTS,
	SHARE_ALLOCATED_BYTES,
	SHARE_COUNT
};

/* A profile's events: instructions, and then the shares. */
#define SHARE_EVENTS (1 + SHARE_COUNT)

struct shares {
	double of[SHARE_COUNT];
};

/* As in JSON and baselines. */
const char *share_id(unsigned share);
/* Has a run count the events of the list, and its profile hold the shares if there are any. */
void shares_ask(struct exact_options *options, const struct event_list *events);

/* The weights of the `work` of struct cost_split. */
struct costs shares_work(void);

void shares_add(struct shares *sum, const struct shares *more, double factor);
double shares_cycles(const struct shares *shares);
/* The part of model/cycles/ that goes furthest in the direction of their sum. */
enum cycles_part shares_leader(const struct shares *change);
