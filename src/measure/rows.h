/* Results: one row for each event in each place and region. */
#pragma once

#include "base/vec.h"
#include "diagnose/reading.h"
#include "event/event.h"
#include "target/target.h"

enum split {
	SPLIT_NONE,
	SPLIT_THREAD,
	SPLIT_CPU,
	SPLIT_CORE,
	SPLIT_DIE,
	SPLIT_SOCKET,
};

/* All zeros is the whole target. */
struct place {
	char label[32]; /* "gzip-1234", "3" for a CPU, "S0-D0-C1" */
	int id;		/* unique among places, and their order */
	unsigned cpus;	/* how many it spans */
};

struct metric {
	const char *unit; /* NULL if the row has none */
	double value;
	int decimals;
	bool percent;
};

struct row {
	const struct event *event; /* the request's; NULL for a total of --mix */
	const char *cgroup;	   /* the request's, or NULL */
	size_t order;		   /* the event's index; totals of --mix follow */
	unsigned part;		   /* which of the event's PMUs, if they are not merged */
	unsigned modes;		   /* equal for rows that count the same privilege levels */
	char *name;		   /* of what was measured */
	struct place place;

	char *region;	     /* NULL outside regions */
	size_t region_order; /* from 1 */
	uint64_t entries;

	struct reading reading; /* the row owns its cause */
	double value;		/* the count, or the mean of several, in the event's unit */
	double deviation;	/* of that mean, in percent */
	struct metric metric;
};

typedef VEC(struct row) row_list;

struct place place_of_thread(const struct target_thread *thread);

static inline const char *row_unit(const struct row *row)
{
	return row->event ? row->event->unit : "";
}

static inline bool row_available(const struct row *row)
{
	return row->reading.status != READING_UNAVAILABLE;
}

/* Sets `value` from a count. */
void row_set_value(struct row *row, double count);
/* Keeps a copy. NULL and CAUSE_NONE take the cause away. */
void row_set_cause(struct row *row, const struct cause *cause);
/* Leaves the row with no count, for that reason. */
void row_withdraw(struct row *row, const struct cause *cause);

/* The same for the rows of one event, place and region in any interval or run. To be freed. */
char *row_key(const struct row *row);
struct row row_copy(const struct row *row);
void row_free(struct row *row);

/* In perf's order for that split, with regions last. */
void rows_sort(row_list *rows, enum split split);
void rows_free(row_list *rows);
