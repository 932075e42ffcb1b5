/* Inside `struct counters`: a cell for each site and column. For the files that implement it. */
#pragma once

#include "diagnose/attempt.h"
#include "kernel/counters.h"

struct cell {
	int fd; /* -1 if it did not open, or belongs to a thread that was split off */
	bool present, leader, evicted;
	bool merged; /* the count holds that of other threads, or is held in theirs */
	struct raw_count now, mark;
};

/* A step has one column for each counter of its event. */
struct counted_step {
	size_t first_column;
	size_t group_size;
	struct cause refusal;
};

struct counters {
	struct counters_options options;
	struct counted_step *steps; /* parallel to the plan's */
	site_list sites;
	size_t root_count; /* the sites that were given */
	size_t column_count, descriptors_needed;
	VEC(struct cell) cells;
	struct offspring **offspring; /* for each root; NULL unless `per_thread` */
};

static inline struct cell *cell_at(const struct counters *counters, size_t site, size_t step,
				   size_t counter)
{
	size_t column = counters->steps[step].first_column + counter;

	return &counters->cells.items[site * counters->column_count + column];
}

static inline const struct event *event_at(const struct counters *counters, size_t step)
{
	return &counters->options.steps->items[step].event;
}

/* Opens every step's cells at the root sites. */
void counter_grid_open(struct counters *counters);
