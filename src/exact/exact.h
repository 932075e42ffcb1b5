/*
 * The exact engine: counts a process tree's user-mode instructions by binary translation.
 *
 * The engine supervises from a thread of its own, so the caller's loop (timers, control pipes,
 * signals) is the same as with kernel counters. Every function here is for the caller's thread.
 */
#pragma once

#include "base/error.h"
#include "diagnose/cause.h"
#include "event/model.h"
#include "exact/costs.h"
#include "scope/regions.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct engine_times;
struct exact;
struct exact_switches;
struct record_sink;
struct scope;
struct target;

enum exact_profile {
	EXACT_PROFILE_NONE,
	EXACT_PROFILE_COMPLETE, /* per address, the samples' periods sum to the exact count */
	EXACT_PROFILE_SAMPLED,	/* a sample at every `period`th instruction of each thread */
};

struct exact_options {
	const struct scope *scope; /* --start-at and --only-in; NULL counts everything */
	const struct exact_switches *switches; /* or NULL */
	bool reproducible;
	bool mix;
	struct engine_times *times; /* or NULL */
	bool keeps_nothing;	    /* neither reads nor writes kept translations */
	bool per_thread; /* keep the count of each ended thread, for exact_read_threads() */
	enum exact_profile profile;
	uint64_t period;
	/* A complete profile then has RECORD_CALLs, of the event after its last. */
	bool call_stacks;
	/* Which costs have to be counted: those that are not 0 here. Instructions always are. */
	struct costs wanted;
	struct model_caches caches;
	/* The weights of a profile's events, by a sample's `event`.
	 * None stands for instructions. */
	const struct costs *events;
	size_t event_count;
	/* Gets comm, mmap, fork, exit and sample records, in order, on the engine's thread. */
	struct record_sink *sink;
	/*
	 * Whether the process's generated code is named by the time of a sample. Each then comes at
	 * once, and not in a batch. NULL stands for never.
	 */
	bool (*names_by_time)(struct record_sink *sink, pid_t pid);
};

/* How many events a profile has, beside that of its calls. */
static inline size_t exact_event_count(const struct exact_options *options)
{
	return options->event_count ?: 1;
}

struct exact_thread {
	pid_t pid, tid;
	char comm[16];
	struct costs costs;
};

/* One row of --mix, such as "loads" or "isa-avx2". */
struct exact_total {
	const char *name;
	uint64_t count;
};

/* Whether this build has a translator. Where it has none, nothing should fall back on it. */
extern const bool exact_is_built;

/* Translates and counts a known loop in a child. False, with the cause, where that fails. */
bool exact_probe(struct cause *cause);

/* Where every later run keeps translations: a folder, or "none". The string must last. */
void exact_use_code_cache(const char *setting);
/* NULL, or why a run of this process could not keep them. */
const char *exact_code_cache_trouble(void);

struct exact *exact_create(const struct exact_options *options);
void exact_destroy(struct exact *exact);

/*
 * Takes over a command that is forked and still held before its execve, or the running processes
 * of an attached target. On false, exact_cause() says why, and the target is untouched.
 */
bool exact_start(struct exact *exact, struct target *target);

/* Once the command has ended, or to stop early: whatever still runs goes on natively. */
void exact_finish(struct exact *exact);

/* NULL while the counts are true. Otherwise they must not be shown. */
const struct cause *exact_cause(struct exact *exact);

/* False, with the cause, if the run could not count all that has one of these weights. */
bool exact_has_counted(struct exact *exact, const struct costs *weights, struct cause *cause);

/* The totals so far. May be called at any time; running threads are paused for the reading. */
struct costs exact_read(struct exact *exact);
/*
 * Has a profile's records so far sent to the sink, of each process that has begun by that time. It
 * pauses their threads likewise.
 */
void exact_flush(struct exact *exact, uint64_t begun_by_ns);
/* As exact_read(), for each thread; with `per_thread`, ended ones too.
 * The caller frees the array. */
size_t exact_read_threads(struct exact *exact, struct exact_thread **threads);

/*
 * After exact_finish(). The results belong to the engine. A region's totals are a struct costs.
 */
size_t exact_regions(struct exact *exact, const struct region **regions);
size_t exact_mix(struct exact *exact, const struct exact_total **totals);
/* With `reproducible`: one line that names what can still make the count vary. */
const char *exact_variation(struct exact *exact);
