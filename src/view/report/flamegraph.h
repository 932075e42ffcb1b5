/* A flame graph as one HTML file that needs no network. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

struct table;

struct flamegraph_event {
	const char *unit;	  /* what is counted, such as "instructions:u" */
	const char *const *notes; /* lines under the title, up to a NULL; may be NULL itself */
	const struct table *table;
	/* With one, in every event, frames are matched by name and coloured by their change. */
	const struct table *baseline;
	bool sampled;		  /* so that a change from the baseline may be noise */
	struct renaming renaming; /* the first event's holds for all */
};

/* A list that owns its units and notes. */
typedef VEC(struct flamegraph_event) flamegraph_events;

void flamegraph_events_free(flamegraph_events *events);

/* The page offers a choice among the events, of which there is at least one. */
void flamegraph_write(FILE *out, const char *title, const struct flamegraph_event *events,
		      size_t count);

struct flamegraph_text {
	const char *title, *unit;
	const char *const *notes;
	bool sampled;
	struct renaming renaming;
};

/* For the first event of two profiles, whatever their programs are called. */
void flamegraph_write_difference(FILE *out, const struct flamegraph_text *text,
				 const struct profile *baseline, const struct profile *candidate);
