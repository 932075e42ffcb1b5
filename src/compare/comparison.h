/* Results set against a baseline: what changed, how sure that is, and the verdict. Pure. */
#pragma once

#include "base/error.h"
#include "compare/result.h"
#include "compare/statistics.h"

#define LARGE_RISE_PERCENT 10
/* A benchmark's native runs are short.
 * Only from this rise of the fastest are there more than one. */
#define SUSPECT_RISE_PERCENT 25

struct change {
	const struct quantity *before, *after;
	struct estimate difference;
	double baseline, candidate; /* the means */
	/* The difference and its interval, in percent of the baseline. Infinite where that is 0. */
	double percent, low_percent, high_percent;
	bool exact; /* both counts are */
	bool significant;
	const struct change *whole; /* NULL, or the change that this is a part of */
};

struct function_change {
	const char *name;
	double baseline, candidate;
	struct estimate difference;
	bool significant;
	double baseline_calls, candidate_calls;
	struct shares baseline_shares, candidate_shares;
	bool cycles_differ; /* significantly */
};

/* A quantity that has no change to show, and why. */
struct omission {
	const char *name;
	struct cause cause;
};

struct gate {
	size_t quantity; /* an index into each candidate's quantities */
	double limit_percent;
	const char *name; /* of that quantity */
	bool regression;  /* in any candidate or benchmark */
};

typedef VEC(struct gate) gate_list;

/* What a gate made of a candidate. */
struct judgement {
	const struct change *change;
	double limit_percent;
	bool regression;
};

struct candidate {
	const struct result *result;
	size_t rivals; /* for a benchmark: how many vary, and so could each seem to have changed */
	VEC(struct change) changes;
	/* That of MODELLED_COST without the excess of misses, if it has a `whole`. */
	struct change firm_cost;
	bool is_placed;	    /* moved code or data explain that excess, so gates go by `firm_cost` */
	bool is_heap_apart; /* heap_explains() a change, so `firm_cost` is without the allocator */
	VEC(struct function_change) functions; /* those that changed, the largest change first */
	bool has_calls;			       /* both results do */
	bool has_cycles; /* the functions of both have their shares of one model's */
	struct shares baseline_shares, candidate_shares; /* of all functions */
	VEC(struct omission) omissions;
	VEC(struct judgement) judgements; /* one for each gate */
	/* Times, memory and modelled cost that have no gate, and clearly rose by much. */
	VEC(const struct change *) rises;
	bool regression;
};

/* The most urgent first. */
enum verdict {
	VERDICT_REGRESSION,
	VERDICT_FAILED,
	VERDICT_ADDED,
	VERDICT_REMOVED,
	VERDICT_SKIPPED, /* on every side that has it */
	VERDICT_PASS,
};

struct benchmark_pair {
	const char *name;
	const struct benchmark *before, *after; /* NULL where a suite lacks it */
	enum verdict verdict;
	struct candidate candidate; /* has changes only if both were measured */
};

struct comparison {
	const struct result *baseline; /* NULL if one command was only measured */
	gate_list gates;
	VEC(struct candidate) candidates;
	VEC(struct benchmark_pair) benchmarks; /* of the one candidate, if that is a suite */
	VEC(char *) notes;
	bool mismatches[FINGERPRINT_PARTS];
	bool regression;
	bool failed; /* a benchmark of the candidate did */
};

/* Set `result` first. `baseline` may be NULL. A gate with no number is an error. */
struct error *candidate_compare(struct candidate *candidate, const struct result *baseline,
				const gate_list *gates);
const struct change *candidate_find_change(const struct candidate *candidate, const char *name);
/* The same, as a gate sees it. */
const struct change *candidate_gated_change(const struct candidate *candidate, const char *name);
/* Whether it passes only because moved code or data explain some misses, or the heap some work. */
bool judgement_excuses(const struct judgement *judgement);
void candidate_free(struct candidate *candidate);

/* An error if a stored result counted something else than runs under `conditions` do. */
struct error *comparison_check_conditions(const struct result *stored,
					  const struct conditions *conditions);
/* Set `baseline` and `gates` first. The result is borrowed. */
struct error *comparison_add(struct comparison *comparison, const struct result *result);
/* Its two last steps. The notes are on a stored baseline, and are made once. */
void comparison_note_origin(struct comparison *comparison, const struct result *result);
void comparison_take_verdict(struct comparison *comparison, const struct candidate *candidate);
/* "regression", "failed" or "pass". */
const char *comparison_verdict(const struct comparison *comparison);
void comparison_free(struct comparison *comparison);
