/* A look at the engine at work, for tuning and for bug reports. */
#pragma once

#include "base/util.h"

#include <stdatomic.h>
#include <stdbool.h>

enum engine_work {
	WORK_TRANSLATING, /* with the lookup of mappings, and WORK_LOADING */
	WORK_LOADING,
	WORK_SAVING,
	WORK_SYSTEM_CALLS,
	WORK_EXECS,
	WORK_FORKS,
	WORK_SIGNALS,
	WORK_ENDS,
	WORK_OTHER_STOPS,
	WORK_COUNT,
};

/* How often tally's own threads did each kind of work, and for how long. All zeros to begin. */
struct engine_times {
	_Atomic uint64_t count[WORK_COUNT], ns[WORK_COUNT];
};

struct work_timer {
	struct engine_times *times; /* NULL when nobody asked */
	enum engine_work work;
	bool is_counted;
	uint64_t start_ns;
};

static inline void work_timer_stop(const struct work_timer *timer)
{
	if (!timer->times)
		return;
	timer->times->count[timer->work] += timer->is_counted;
	timer->times->ns[timer->work] += monotonic_ns() - timer->start_ns;
}

#define START_TIMER(times, work, is_counted)                                                       \
	AUTO(work_timer_stop)                                                                      \
	const struct work_timer timer_ = { times, work, is_counted, (times) ? monotonic_ns() : 0 }
/* These time the rest of the scope: as one piece of work, or as more of the last. */
#define TIME_WORK(times, work) START_TIMER(times, work, true)
#define TIME_MORE_WORK(times, work) START_TIMER(times, work, false)

/* One line of a translation beside its original. */
struct listed_instruction {
	uint64_t pc;
	const char *original; /* NULL on the further lines for one pc */
	const char *translated;
	int64_t debt; /* the instructions that have run there, and are in no counter yet */
};

struct listed_file {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* of the first byte; 0 if it can be loaded anywhere */
	void (*visit)(void *context, const struct listed_instruction *line);
	void *context;
};

/* Translates as for a call of the code at that offset. False if it cannot be. For x86-64 only. */
bool exact_list_translation(const struct listed_file *file, uint64_t offset);
