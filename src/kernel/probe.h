/* Questions about this machine that only an experiment answers. Thread-safe. */
#pragma once

#include "diagnose/cause.h"
#include "event/event.h"

/*
 * Whether a core PMU opens for this user and counts a known loop. The experiment runs once in a
 * process; with no PMU it is one failed system call. `cause` may be NULL.
 */
bool probe_pmu_counts(struct cause *cause);

/* Whether cycles can be sampled: they count, and overflow interrupts arrive. Also run once. */
bool probe_pmu_samples(struct cause *cause);

/* The highest precise_ip, 0 to 3, at which this event opens for sampling: the meaning of :P. */
unsigned probe_precise_level(const struct perf_event_attr *attr);
