/* The records of an exact profile. Each does nothing when there is no sink. */
#pragma once

#include "exact/state/space.h"
#include "stream/record.h"
#include "target/maps.h"

void records_comm(struct task *task, bool exec);
void records_fork(struct task *child, const struct task *parent);
void records_exit(struct task *task);
void records_mapping(struct space *space, const struct vma *vma);
/* Before records_costs() and records_instructions(), which share this time. */
void records_begin_sums(struct task *task);
/* A sample for each of the profile's events that has a share in the costs. */
void records_costs(struct task *task, uint64_t pc, const struct costs *costs);
void records_sample(struct task *task, uint64_t pc, uint64_t period, const uint64_t *stack,
		    size_t depth);
/* See exact_options.names_by_time. */
bool records_need_true_times(const struct task *task);

/* The share of the costs that an event has. */
static inline uint64_t count_of_event(const struct costs *weights, size_t event,
				      const struct costs *costs)
{
	return weights ? costs_weigh(costs, &weights[event]) : costs->of[COST_INSTRUCTIONS];
}

struct gathered_calls {
	const struct costs *weights; /* see exact_options.events */
	size_t event_count, count;
	uint64_t *costs; /* room for those of all items */
	struct record_call items[256];
};

/* The results stay locked from here until the last of them are put. */
void records_begin_calls(struct task *task, struct gathered_calls *calls);
/* Empties `calls`. */
void records_put_calls(struct task *task, struct gathered_calls *calls, bool is_last);

/* The caller fills in all but the costs. */
static inline struct record_call *records_add_call(struct task *task, struct gathered_calls *calls,
						   const struct costs *costs)
{
	if (calls->count == ARRAY_SIZE(calls->items))
		records_put_calls(task, calls, false);
	uint64_t *counts = calls->costs + calls->count * calls->event_count;
	struct record_call *call = &calls->items[calls->count++];

	for (size_t i = 0; i < calls->event_count; i++)
		counts[i] = count_of_event(calls->weights, i, costs);
	*call = (struct record_call){ .costs = counts, .cost_count = calls->event_count };
	return call;
}

/* How often each ran. */
struct instruction_sums {
	size_t count;
	struct address_sum items[256];
};

/* As records_costs() for each of them. Empties `sums`. */
void records_instructions(struct task *task, struct instruction_sums *sums);

static inline void records_add_instruction(struct task *task, struct instruction_sums *sums,
					   uint64_t pc, uint64_t times)
{
	sums->items[sums->count++] = (struct address_sum){ pc, times };
	if (sums->count == ARRAY_SIZE(sums->items))
		records_instructions(task, sums);
}
