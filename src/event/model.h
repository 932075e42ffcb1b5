/* The events that need no PMU, and the caches that those under model/ simulate. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Goes up whenever the same run would give other numbers. */
#define MODEL_VERSION 2
#define MODEL_DEFAULT_CACHES "32K:8:64,32K:8:64,8M:16:64"
#define MODEL_DEFAULT_LAST_LEVEL                                                                   \
	{                                                                                          \
		8 << 20, 16, 64                                                                    \
	}

/* The events that only the exact engine counts. Recordings hold these numbers. */
enum exact_event {
	EXACT_SYSTEM_CALLS,
	EXACT_ALLOCATIONS,
	EXACT_ALLOCATED_BYTES,
	MODEL_L1I_MISSES,
	MODEL_L1D_MISSES,
	MODEL_LL_MISSES,
	MODEL_BRANCH_MISSES,
	MODEL_CYCLES,
	/* The other terms of its formula, which --model does not add. */
	MODEL_L1D_STREAMED,
	MODEL_LL_STREAMED,
	MODEL_STRING_STEPS,
	MODEL_FRESH_PAGES,
	EXACT_EVENT_COUNT
};

enum model_level {
	MODEL_I1,
	MODEL_D1,
	MODEL_LL,
	MODEL_LEVELS
};

struct cache_geometry {
	uint32_t size, ways, line; /* the first and last in bytes */
};

/* All zeros stands for the default. */
struct model_caches {
	struct cache_geometry level[MODEL_LEVELS];
};

/* What the options say. */
struct model_request {
	bool all;	    /* --model */
	const char *caches; /* --model-caches, or NULL */
};

#define MODEL_TEXT_SIZE 128

/* I1,D1,LL, each as SIZE:WAYS:LINE. On an error `caches` is unchanged. */
struct error *model_caches_parse(const char *text, struct model_caches *caches);
/* Whether such a cache can be simulated. */
struct error *model_cache_check(struct cache_geometry cache);
struct model_caches model_caches_or_default(const struct model_caches *caches);
/* The version and the caches. Numbers with different descriptions cannot be compared. */
const char *model_describe(const struct model_caches *caches, char text[static MODEL_TEXT_SIZE]);
