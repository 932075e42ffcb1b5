/* The records of an exact profile. Each does nothing when there is no sink. */
#pragma once

#include "exact/state/space.h"
#include "stream/record.h"
#include "target/maps.h"

void records_comm(struct task *task, bool exec);
void records_fork(struct task *child, const struct task *parent);
void records_exit(struct task *task);
void records_mapping(struct space *space, const struct vma *vma);
/* Before records_costs() or records_call(), which share this time. */
void records_begin_sums(struct task *task);
/* A sample for each of the profile's events that has a share in the costs. */
void records_costs(struct task *task, uint64_t pc, const struct costs *costs);
void records_sample(struct task *task, uint64_t pc, uint64_t period, const uint64_t *stack,
		    size_t depth);
/* See exact_options.names_by_time. */
bool records_need_true_times(const struct task *task);
/* `call` lacks only its costs. The caller holds the results' lock. */
void records_call(struct task *task, struct record_call call, const struct costs *costs);
