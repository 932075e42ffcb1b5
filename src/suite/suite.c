#include "suite/suite.h"

#include "compare/benchmarks.h"
#include "compare/rounds.h"
#include "compare/scratch.h"
#include "suite/allocator.h"
#include "suite/side.h"

#include <math.h>
#include <string.h>

/* Counts that vary get at least this many runs. */
#define VARYING_RUNS 2
/* One run does for those whose first runs agree within this part of every limit. */
#define NEGLIGIBLE_PART 0.2
/* A native time has clearly risen if each of so many runs is far slower than all of
 * the baseline. */
#define SUSPECT_RUNS 5

struct pair {
	const struct benchmark *before; /* NULL if there is none */
	struct benchmark *after;
};

struct contest {
	struct runner *runner;
	const struct suite_request *request;
	char *scratch;
	struct side sides[2];
	struct side *baseline, *candidate; /* the first is NULL unless it runs */
	VEC(struct pair) pairs;		   /* one for each of the candidate's benchmarks */
};

/* Whether a pair that has had `runs` needs no more. `rivals` is as in struct candidate. */
typedef bool settled_function(const struct contest *contest, const struct pair *pair, unsigned runs,
			      size_t rivals);

static void contest_free(struct contest *contest)
{
	for (size_t i = 0; i < ARRAY_SIZE(contest->sides); i++)
		side_free(&contest->sides[i]);
	VEC_FREE(&contest->pairs);
	scratch_remove(&contest->scratch);
}

static const struct framework *framework_named(const char *name)
{
	const struct framework *const *framework = frameworks;

	while (*framework && strcmp((*framework)->name, name ?: "") != 0)
		framework++;
	return *framework;
}

static struct error *discover(struct side *side)
{
	AUTO(stage_leave) struct stage_turn turn = { 0 };
	const struct contender *contender = side->contender;

	TRY(stage_enter(&contender->stage, &turn));
	struct error *error = side_find_programs(side) ?: side_list(side);
	if (side->runner->interrupted)
		return error;
	return error_prefix(error, "'%s'%s%s", contender->line, contender->revision ? " in " : "",
			    contender->revision ?: "");
}

/* An interpreted suite is shown at the baseline's path, if it can be listed there. */
static struct error *discover_candidate(struct contest *contest)
{
	struct side *side = contest->candidate;
	struct contender *contender = side->contender;

	if (!contest->baseline || !contest->baseline->framework->interpreted)
		return discover(side);
	AUTO(error_guard)
	struct error *refusal = stage_share(&contender->stage, contest->baseline->contender->line,
					    contender->line, true);
	if (refusal)
		VEC_PUSH(&contest->runner->notes, must_strdup(refusal->message));
	if (!stage_is_shared(&contender->stage))
		return discover(side);
	AUTO(error_guard) struct error *error = discover(side);
	if (error)
		stage_free(&contender->stage);
	VEC_PUSH(&contest->runner->notes, stage_note(&contender->stage, contender->line));
	if (!error || contest->runner->interrupted)
		return TAKE(error);
	side_free(side);
	return discover(side);
}

/* `side` is NULL for a stored result. Gives how many are left. */
static size_t apply_filter(const regex_t *filter, struct result *suite, struct side *side)
{
	size_t kept = 0;

	for (size_t i = 0; i < suite->benchmarks.count; i++) {
		struct benchmark *benchmark = &suite->benchmarks.items[i];

		if (filter && regexec(filter, benchmark->result.command, 0, NULL, 0)) {
			result_free(&benchmark->result);
			free(side ? side->origins.items[i].name : NULL);
			continue;
		}
		if (side)
			side->origins.items[kept] = side->origins.items[i];
		suite->benchmarks.items[kept++] = *benchmark;
	}
	if (side)
		side->origins.count = kept;
	return suite->benchmarks.count = kept;
}

static struct result *baseline_of(const struct contest *contest)
{
	return contest->baseline ? &contest->baseline->contender->result : contest->request->stored;
}

static struct error *choose_benchmarks(struct contest *contest)
{
	struct result *baseline = baseline_of(contest),
		      *suite = &contest->candidate->contender->result;
	const regex_t *filter = contest->request->filter;
	size_t listed = suite->benchmarks.count;

	if (!listed)
		return error_create("'%s' has no benchmark of %s", suite->command,
				    contest->candidate->framework->title);
	if (baseline && strcmp(baseline->framework, suite->framework) != 0)
		return error_create("the baseline is a suite for %s, and the candidate for %s",
				    baseline->framework, suite->framework);
	const char *example = suite->benchmarks.items->result.command;
	size_t left = baseline ? apply_filter(filter, baseline, contest->baseline) : 0;
	if (!(left + apply_filter(filter, suite, contest->candidate)))
		return error_create("--filter matches none of the %zu benchmarks, such as '%s'",
				    listed, example);
	AUTO_FREE const struct benchmark **partners =
		baseline ? benchmarks_pair(baseline, suite) : NULL;
	for (size_t i = 0; i < suite->benchmarks.count; i++)
		VEC_PUSH(&contest->pairs, (struct pair){ partners ? partners[i] : NULL,
							 &suite->benchmarks.items[i] });
	return NULL;
}

/* The events come first in a benchmark's result, as the gates expect. */
static void lay_out(struct side *side)
{
	VEC_EACH(benchmark, &side->contender->result.benchmarks)
		if (benchmark->state == BENCHMARK_MEASURED)
			VEC_EACH(event, &side->runner->request.events->events)
				result_add_quantity(&benchmark->result, event->name, event->unit);
}

static bool is_comparable(const struct pair *pair)
{
	return pair->before && pair->before->state == BENCHMARK_MEASURED &&
	       pair->after->state == BENCHMARK_MEASURED;
}

static bool gates_time(const struct contest *contest)
{
	VEC_EACH(gate, contest->request->gates)
		if (!strcmp(gate->name, WALL_TIME))
			return true;
	return false;
}

static bool time_is_settled(const struct contest *contest, const struct pair *pair, unsigned runs,
			    size_t rivals)
{
	(void)rivals;
	if (gates_time(contest) || (contest->request->kept && runs < 2))
		return false;
	if (!is_comparable(pair))
		return true;
	const struct quantity *before = result_find_quantity(&pair->before->result, WALL_TIME);
	const struct quantity *after = result_find_quantity(&pair->after->result, WALL_TIME);

	if (!before || !after)
		return true;
	double bound = quantity_least(after) / (1 + SUSPECT_RISE_PERCENT / 100.0);
	size_t faster = 0;

	VEC_EACH(time, &before->values)
		faster += *time <= bound;
	return !faster || (faster == before->values.count && runs >= SUSPECT_RUNS);
}

/* Whether every gate on a count has the whole of its interval on one side of the limit. */
static bool gates_are_clear(const struct contest *contest, const struct candidate *candidate,
			    bool repeatable)
{
	VEC_EACH(gate, contest->request->gates) {
		const struct change *change = candidate_gated_change(candidate, gate->name);

		if (!change || !quantity_is_translated(change->after))
			continue;
		if (repeatable ? change->percent > gate->limit_percent
			       : change->low_percent <= gate->limit_percent &&
					 change->high_percent > gate->limit_percent)
			return false;
	}
	return true;
}

/* Noise that could hide a rise past the limit would seldom leave two runs this close. */
static bool gates_are_far(const struct contest *contest, const struct candidate *candidate,
			  const struct change *instructions)
{
	bool any = false;

	VEC_EACH(gate, contest->request->gates) {
		const struct change *change = candidate_gated_change(candidate, gate->name);

		if (!change || !quantity_is_translated(change->after))
			continue;
		if (fmax(fabs(change->percent), fabs(instructions->percent)) >
		    NEGLIGIBLE_PART * gate->limit_percent)
			return false;
		any = true;
	}
	return any;
}

/* The verdict names such a rise only if it is significant, which takes more than one run. */
static bool cost_seems_risen(const struct candidate *candidate)
{
	const struct change *cost = candidate_find_change(candidate, MODELLED_COST);

	return cost && cost->percent >= LARGE_RISE_PERCENT;
}

/* Whether a verdict rests on a large excess of misses. */
static bool misses_decide(const struct contest *contest, const struct candidate *candidate)
{
	const struct change *firm = &candidate->firm_cost;

	VEC_EACH(gate, contest->request->gates)
		if (firm->whole && !strcmp(gate->name, MODELLED_COST))
			return !candidate->is_placed &&
			       (firm->percent > gate->limit_percent) !=
				       (firm->whole->percent > gate->limit_percent);
	return false;
}

static bool counts_are_settled(const struct contest *contest, const struct pair *pair,
			       unsigned runs, size_t rivals)
{
	struct candidate candidate = { .result = &pair->after->result, .rivals = rivals };
	bool varies = result_varies(candidate.result), kept = contest->request->kept;

	if (!is_comparable(pair))
		return !kept || (runs > 1 && !varies);
	error_destroy(candidate_compare(&candidate, &pair->before->result, &(gate_list){ 0 }));
	const struct change *instructions = candidate_find_change(&candidate, INSTRUCTIONS);
	bool settled = false;

	/* Where two builds give one count of instructions, nothing in the runs varies. */
	if (runs == 1 && !kept && instructions && !cost_seems_risen(&candidate) &&
	    !misses_decide(contest, &candidate))
		settled = instructions->exact ? gates_are_clear(contest, &candidate, true)
					      : gates_are_far(contest, &candidate, instructions);
	if (runs >= VARYING_RUNS && !(kept && varies))
		settled = gates_are_clear(contest, &candidate, false) &&
			  (!cost_seems_risen(&candidate) ||
			   candidate_find_change(&candidate, MODELLED_COST)->significant);
	candidate_free(&candidate);
	return settled;
}

static int by_index(const void *left, const void *right)
{
	const size_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void choose_of_baseline(const struct contest *contest, const index_list *open, bool all,
			       index_list *chosen)
{
	const struct result *baseline = baseline_of(contest);

	for (size_t i = 0; all && i < baseline->benchmarks.count; i++)
		VEC_PUSH(chosen, i);
	VEC_EACH(index, open)
		if (!all && contest->pairs.items[*index].before)
			VEC_PUSH(chosen, (size_t)(contest->pairs.items[*index].before -
						  baseline->benchmarks.items));
	VEC_SORT(chosen, by_index);
}

struct stint {
	const char *phase;
	pass_function *function;
	settled_function *is_settled;
	unsigned jobs, most_runs;
};

static struct error *run_once(struct contest *contest, const struct stint *stint,
			      const index_list *open, unsigned run, bool with_removed)
{
	AUTO(vec_guard) index_list partners = { 0 };
	AUTO_FREE char *first = must_format("%s the baseline, run %u", stint->phase, run);
	AUTO_FREE char *second = must_format("%s the candidate, run %u", stint->phase, run);

	if (contest->baseline) {
		choose_of_baseline(contest, open, with_removed, &partners);
		TRY(side_measure(contest->baseline, stint->function, &partners, stint->jobs,
				 first));
	}
	VEC_EACH(pair, &contest->pairs)
		if (is_comparable(pair) && !pair->after->iterations)
			pair->after->iterations = pair->before->iterations;
	return side_measure(contest->candidate, stint->function, open, stint->jobs, second);
}

static size_t varying_pairs(const struct contest *contest)
{
	size_t count = 0;

	VEC_EACH(pair, &contest->pairs)
		count += benchmarks_vary(pair->before, pair->after);
	return count;
}

static struct error *count_with_heap(struct pass *pass)
{
	pass->follows_heap = true;
	return pass->framework->count(pass);
}

/* Whether the state of the heap may decide a verdict, now or against a saved baseline. */
static bool needs_heap(const struct contest *contest, const struct pair *pair)
{
	const struct quantity *cost = result_find_quantity(&pair->after->result, MODELLED_COST);

	if (!cost || !cost->values.count || !allocator_is_called(&pair->after->result))
		return false;
	if (contest->request->kept || !is_comparable(pair))
		return contest->request->kept;
	AUTO(candidate_free) struct candidate candidate = { .result = &pair->after->result };
	error_destroy(candidate_compare(&candidate, &pair->before->result, &(gate_list){ 0 }));
	const struct change *instructions = candidate_find_change(&candidate, INSTRUCTIONS);
	return instructions && instructions->difference.value > 0 &&
	       heap_may_explain(&pair->before->result.heap, &candidate.result->heap,
				instructions->difference.value);
}

/* That takes a call graph, so it is left to the second count, which every regression has. */
static struct stint stint_of_run(const struct contest *contest, struct stint stint,
				 const index_list *open, unsigned run)
{
	VEC_EACH(index, open)
		if (run == VARYING_RUNS && needs_heap(contest, &contest->pairs.items[*index]))
			stint.function = count_with_heap;
	return stint;
}

static struct error *run_until_settled(struct contest *contest, const struct stint *stint)
{
	AUTO(vec_guard) index_list open = { 0 };

	for (size_t i = 0; i < contest->pairs.count; i++)
		VEC_PUSH(&open, i);
	for (unsigned run = 1; run == 1 || (open.count && run <= stint->most_runs); run++) {
		struct stint now = stint_of_run(contest, *stint, &open, run);
		size_t kept = 0;

		TRY(run_once(contest, &now, &open, run, run == 1));
		size_t rivals = MAX(varying_pairs(contest), 1);
		VEC_EACH(index, &open)
			if (contest->pairs.items[*index].after->state == BENCHMARK_MEASURED &&
			    !stint->is_settled(contest, &contest->pairs.items[*index], run, rivals))
				open.items[kept++] = *index;
		open.count = kept;
	}
	return NULL;
}

static struct error *count_with_larger_caches(struct pass *pass)
{
	pass->resizing = 1;
	return pass->framework->count(pass);
}

static struct error *count_with_smaller_caches(struct pass *pass)
{
	pass->resizing = -1;
	return pass->framework->count(pass);
}

/* A saved baseline has those counts for all, since it cannot be run when it is needed. */
static bool needs_other_caches(const struct contest *contest, const struct pair *pair)
{
	AUTO(candidate_free) struct candidate candidate = { .result = &pair->after->result };

	if (contest->request->kept)
		return result_find_quantity(candidate.result, MODELLED_COST);
	if (!is_comparable(pair))
		return false;
	error_destroy(candidate_compare(&candidate, &pair->before->result, &(gate_list){ 0 }));
	return misses_decide(contest, &candidate);
}

static struct error *check_placement(struct contest *contest)
{
	struct stint stint = { "varying the caches of", .jobs = contest->request->jobs };
	AUTO(vec_guard) index_list open = { 0 };

	for (size_t i = 0; i < contest->pairs.count; i++)
		if (needs_other_caches(contest, &contest->pairs.items[i]))
			VEC_PUSH(&open, i);
	if (!open.count)
		return NULL;
	stint.function = count_with_larger_caches;
	TRY(run_once(contest, &stint, &open, 1, false));
	stint.function = count_with_smaller_caches;
	return run_once(contest, &stint, &open, 2, false);
}

static struct error *measure(struct contest *contest)
{
	const struct framework *framework = contest->candidate->framework;
	unsigned runs = contest->runner->request.runs;

	if (!framework->time && gates_time(contest))
		return error_create("cannot gate on " WALL_TIME ": %s have no native time",
				    framework->title);
	for (struct side *side = contest->sides; side <= contest->candidate; side++)
		lay_out(side);
	/* These come first, since they find the benchmarks that skip themselves or crash. */
	if (framework->time)
		TRY(run_until_settled(contest, &(struct stint){ "timing", framework->time,
								time_is_settled, 1, runs }));
	TRY(run_until_settled(contest, &(struct stint){ "counting", framework->count,
							counts_are_settled, contest->request->jobs,
							MAX(runs, VARYING_RUNS + 1) }));
	return check_placement(contest);
}

struct error *suite_run(struct runner *runner, const struct suite_request *request)
{
	AUTO(contest_free) struct contest contest = { runner, request, .scratch = NULL };

	TRY(scratch_create(&contest.scratch));
	runner_begin(runner);
	for (size_t i = 0; i < runner->contenders.count; i++) {
		contest.baseline = contest.candidate;
		contest.candidate = &contest.sides[i];
		*contest.candidate = (struct side){ runner, &runner->contenders.items[i],
						    framework_named(request->framework),
						    .scratch = contest.scratch };
		TRY(discover_candidate(&contest));
		runner->contenders.items[i].result.framework = contest.candidate->framework->name;
	}
	TRY(choose_benchmarks(&contest));
	return measure(&contest);
}
