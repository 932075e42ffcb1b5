/*
 * Decides by trial what can be sampled of the events that were asked for. Whatever differs from the
 * request carries its cause.
 */
#pragma once

#include "diagnose/attempt.h"
#include "kernel/sample/sampling.h"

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
	bool narrowed;	/* kernel mode is hidden from this user */
	bool only_read; /* it takes no samples: those of its group's leader carry its count */
	bool no_inherit;
	bool loses_children; /* they were wanted, and the kernel cannot follow them with :S */
	struct cause cause;
};

struct selection {
	VEC(struct selected) events;
	struct event_list clock; /* what stands in for cycles */
};

struct selection_terms {
	const struct sampling *sampling;
	pid_t pid;		 /* one of the tasks that will be sampled, or -1 */
	const struct cpus *cpus; /* that will be sampled */
	/* Cycles give way to the clock where they cannot open; with this, also if no sample
	 * arrives. */
	bool must_deliver;
	/* If it has an id: why the exact engine did not take instructions,
	 * which then give way too. */
	const struct cause *exact_refusal;
};

/* `asked` must outlive the selection. */
struct error *selection_make(struct selection *selection, struct event_list *asked,
			     const struct selection_terms *terms);
void selection_free(struct selection *selection);

struct perf_event_attr selected_attr(const struct selected *selected,
				     const struct sampling *sampling, size_t counter);
