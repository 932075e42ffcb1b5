/* What a recording says about itself, apart from its records. */
#pragma once

#include "base/vec.h"
#include "diagnose/reading.h"
#include "event/model.h"
#include "stream/command.h"
#include "stream/record.h"

typedef VEC(uint8_t) byte_list;

/* How the samples came about. */
enum sampling_method {
	SAMPLING_KERNEL,	 /* on overflow of a counter or timer */
	SAMPLING_EXACT_COMPLETE, /* no samples at all: periods are the exact counts per address */
	SAMPLING_EXACT_PERIODIC, /* at exactly every Nth instruction, with true call stacks */
	SAMPLING_EXACT_CALLS,	 /* its samples stand for RECORD_CALLs: see calls.h */
};

/* Files store these numbers, so a new kind goes last. A reader skips those that it lacks. */
enum kept_kind {
	KEPT_FILE_NAMES,     /* see symbols/modules/kept_names.h */
	KEPT_FILE_SUMS,	     /* see symbols/modules/kept_sums.h */
	KEPT_GENERATED_CODE, /* see symbols/generated/kept_code.h */
	KEPT_KIND_COUNT,
};

/* Whose periods are spans of a thread's time, in nanoseconds, which end at the sample's time. */
enum time_event {
	TIME_NONE,
	TIME_WAITS, /* see recorder/waits.h */
	TIME_WALL,  /* in no file: see profile/wall.h */
};

struct perfdata_event {
	struct perf_event_attr attr;
	char *name; /* what was recorded; never NULL once the file is open */
	VEC(uint64_t) ids;
	enum reading_source source;
	enum sampling_method method;
	/* Only tally's own files have these. */
	enum time_event time;
	bool stack_was_raw;	     /* see user_stack.h; `attr` is the kernel's again */
	char *requested;	     /* as the user typed it, or NULL */
	char model[MODEL_TEXT_SIZE]; /* for SOURCE_MODEL: its version and caches */
	struct cause cause; /* why `name` is not what was requested, or has next to no samples */
};

struct perfdata_build_id {
	char *path;
	struct build_id id;
	bool kernel;
};

/* What the file leaves out is NULL or 0. The info owns all that it points to. */
struct perfdata_info {
	VEC(struct perfdata_event) events;
	VEC(struct perfdata_build_id) build_ids;
	VEC(char *) omissions; /* tally's own: one line on each event that could not be recorded */
	VEC(char *) command_line;
	command_list commands; /* tally's own; complete only after the last record */
	size_t command_bytes;  /* those beyond COMMANDS_SIZE_MAX are left out */
	char *hostname, *os_release, *version, *arch, *cpu_description, *cpu_id;
	uint32_t cpus_online, cpus_available;
	uint64_t memory_kb;
	int64_t captured;	/* seconds since 1970: the start, or else the file's last change */
	byte_list tracing_data; /* the formats of tracepoints, in the layout of trace.dat */
	byte_list kept[KEPT_KIND_COUNT]; /* tally's own: see kept.h */
	bool pipe, compressed;
	uint32_t compression_level, compression_ratio; /* only written */
};

void perfdata_info_free(struct perfdata_info *info);

/* One line for people on where the event's numbers came from. */
const char *perfdata_event_origin(const struct perfdata_event *event);

/* Its periods add up to an exact count, and its times are only those of the sums. */
static inline bool perfdata_event_is_complete(const struct perfdata_event *event)
{
	return event->method == SAMPLING_EXACT_COMPLETE || event->method == SAMPLING_EXACT_CALLS;
}
