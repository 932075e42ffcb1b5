/* Results set against a baseline: what changed, how sure that is, and the verdict. Pure. */
#pragma once

#include "base/error.h"
#include "compare/result.h"
#include "compare/statistics.h"

struct change {
	const struct quantity *before, *after;
	struct estimate difference;
	double baseline, candidate; /* the means */
	/* The difference and its interval, in percent of the baseline. Infinite where that is 0. */
	double percent, low_percent, high_percent;
	bool exact; /* both counts are */
	bool significant;
};

struct function_change {
	const char *name;
	double baseline, candidate;
	struct estimate difference;
	bool significant;
};

/* A quantity that has no change to show, and why. */
struct omission {
	const char *name;
	struct cause cause;
};

struct candidate {
	const struct result *result;
	VEC(struct change) changes;
	VEC(struct function_change) functions; /* those that changed, the largest change first */
	VEC(struct omission) omissions;
	const struct change *gated; /* NULL with no gate */
	bool regression;
};

struct gate {
	bool set;
	size_t quantity; /* an index into each candidate's quantities */
	double limit_percent;
};

struct comparison {
	const struct result *baseline; /* NULL if one command was only measured */
	struct gate gate;
	VEC(struct candidate) candidates;
	VEC(char *) notes;
	bool mismatches[FINGERPRINT_PARTS];
	bool regression;
};

/* An error if a stored result counted something else than runs under `conditions` do. */
struct error *comparison_check_conditions(const struct result *stored,
					  const struct conditions *conditions);
/* Set `baseline` and `gate` first. The result is borrowed. A gate with no number is an error. */
struct error *comparison_add(struct comparison *comparison, const struct result *result);
void comparison_free(struct comparison *comparison);
