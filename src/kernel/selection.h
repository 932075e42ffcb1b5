/*
 * Decides by trial what can be sampled of the events that were asked for. Whatever differs from the
 * request carries its cause.
 */
#pragma once

#include "diagnose/attempt.h"
#include "kernel/sampling.h"

enum selection_outcome {
	SELECTED,    /* as asked, or narrowed to user mode */
	SUBSTITUTED, /* another event, or a lower precision */
	DROPPED,
};

struct selected {
	const struct event *asked;
	const struct event *event; /* what is sampled */
	char *name;
	enum selection_outcome outcome;
	unsigned precise;
	bool narrowed; /* kernel mode is hidden from this user */
	struct cause cause;
};

struct selection {
	VEC(struct selected) events;
	struct event_list clock; /* what stands in for cycles */
};

/* Where the trials run: one of the tasks, or -1, and the CPUs that will be sampled. */
struct trial_place {
	pid_t pid;
	const struct cpus *cpus;
};

/*
 * `asked` must outlive the selection. With `must_deliver`, cycles also give way to the clock on a
 * machine where they open and no sample arrives.
 */
struct error *selection_make(struct selection *selection, struct event_list *asked,
			     const struct sampling *sampling, struct trial_place place,
			     bool must_deliver);
void selection_free(struct selection *selection);

struct perf_event_attr selected_attr(const struct selected *selected,
				     const struct sampling *sampling, size_t counter);
