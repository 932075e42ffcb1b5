/* A reading says where it came from, so that no view has to guess. */
#pragma once

#include "diagnose/cause.h"

#include <stdbool.h>
#include <stdint.h>

enum reading_source {
	SOURCE_NONE,
	SOURCE_HARDWARE,
	SOURCE_SOFTWARE,
	SOURCE_TRACEPOINT,
	SOURCE_EXACT,
};

enum reading_status {
	READING_UNAVAILABLE,
	READING_COUNTED,
	READING_SCALED,
	READING_IDLE, /* a true 0: the target never ran */
};

struct reading {
	uint64_t count; /* meaningless when the status is READING_UNAVAILABLE */
	uint64_t enabled_ns, running_ns;
	enum reading_source source;
	enum reading_status status;
	bool disturbed;		   /* translation changes this value */
	const struct cause *cause; /* NULL if there is none; owned by whoever measured */
};
