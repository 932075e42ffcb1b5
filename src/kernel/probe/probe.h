/* Questions about this machine that only an experiment answers. Thread-safe. */
#pragma once

#include "diagnose/cause.h"
#include "diagnose/refusal.h"
#include "diagnose/schedule.h"
#include "event/event.h"

/* Opens and closes. False, with the cause, if the kernel refuses; else `cause` is untouched. */
bool probe_opens(const struct attempt *attempt, struct cause *cause);
/* The same behind a leader's descriptor, or -1. `cause` may be NULL. */
bool probe_opens_in_group(const struct attempt *attempt, int leader, struct cause *cause);

/*
 * Whether a core PMU opens for this user and counts a known loop. The experiment runs once in a
 * process; with no PMU it is a few system calls. `cause` may be NULL.
 */
bool probe_pmu_counts(struct cause *cause);

/* Whether cycles can be sampled: they count, and overflow interrupts arrive. Also run once. */
bool probe_pmu_samples(struct cause *cause);

/* The highest precise_ip, 0 to 3, at which this event opens for sampling: the meaning of :P. */
unsigned probe_precise_level(const struct perf_event_attr *attr);

/* How precise the event and the machine can be, and which events reach `attr`'s precise_ip. */
void probe_precise_support(const struct perf_event_attr *attr, struct precise_support *support);

/* The level that an event reaches on every type of core. */
unsigned probe_event_precision(const struct event *event);

/* The best level that this user can have, and the events that reach it. */
void probe_best_precision(struct precise_support *support);

/*
 * How many samples came in the experiment of probe_pmu_samples(), and how many were due. False,
 * with the cause, if it proved nothing either way.
 */
bool probe_sample_yield(uint64_t *arrived, uint64_t *due, struct cause *cause);

/* What the instruction counter reads for a loop of `length`. False, with the cause,
 * if it cannot. */
bool probe_known_loop(unsigned long length, int64_t *count, struct cause *cause);

/* The counters that can count cycles: the general ones, and any fixed one. Run once. */
struct counter_room probe_counter_room(void);

/* True if the event stays at 0 under a workload that is certain to cause it. */
bool probe_event_is_dead(const struct event *event, struct cause *cause);
