/* The runs under the exact engine. No time is taken from them. */
#include "compare/rounds.h"

#include "compare/functions.h"
#include "compare/named_run.h"
#include "exact/exact.h"
#include "exact/formula.h"
#include "profile/interpreters.h"
#include "target/run_loop.h"

#include <math.h>
#include <string.h>

/* A count is called exact if this many runs agree on it. */
#define AGREEING_RUNS 3
/* About how many call stacks the largest command's profile gets. */
#define STACK_SAMPLES 50000

/* A build that does this much more or less on the stage depends on its own folder. */
#define STAGE_TOLERANCE 0.01

/* What the exact runs of one command gave. It enters the result only if all commands gave one. */
struct exact_series {
	struct scope *scope;
	VEC(struct costs) counts;
	struct cause allocations_fault;
	char *variation;
	bool runs_python; /* of a version that can name its functions */
	unsigned named_runs;
};

#define SERVED_EACH(event, runner)                                                                 \
	VEC_EACH(event, &(runner)->request.events->events)                                         \
		if (plan_exact_serves(event))

struct run {
	struct target *target;
	struct exact *exact;
	bool runtime_names;
};

static void run_free(struct run *run)
{
	if (run->exact)
		exact_destroy(run->exact);
	target_destroy(run->target);
}

static struct error *give_up(struct runner *runner, const struct cause *cause)
{
	runner->exact_fault = *cause;
	return error_create("%s", cause->detail);
}

static struct error *translate(struct runner *runner, const struct launch *launch,
			       const struct exact_options *options, struct run *run)
{
	struct target_options start = { options->reproducible, launch->stdio };

	TRY(error_prefix((run->runtime_names ? runtimes_start : target_start)(launch->argv, &start,
									      &run->target),
			 "exact run"));
	run->exact = exact_create(options);
	if (!exact_start(run->exact, run->target))
		return give_up(runner, exact_cause(run->exact));
	target_release(run->target);
	int signal = run_loop_await(run->target, 0);
	exact_finish(run->exact);
	if (!signal && exact_cause(run->exact))
		return give_up(runner, exact_cause(run->exact));
	TRY(target_exec_error(run->target));
	return error_prefix(rounds_check(runner, launch, target_exit_status(run->target), signal),
			    "exact run");
}

/* With the runtimes' names on. The options need no sink. */
static struct error *translate_named(struct runner *runner, const struct launch *launch,
				     struct exact_options options, struct run *run,
				     struct profile *profile)
{
	struct named_run records = { .sink.put = named_run_put };

	options.sink = &records.sink;
	run->runtime_names = true;
	struct error *error = translate(runner, launch, &options, run);
	named_run_finish(&records, profile);
	return error;
}

/* Taken for a count, the 0 of a function that has been inlined would pass any gate. */
static struct error *unreached(struct runner *runner, const struct launch *launch,
			       const struct scope *scope)
{
	struct cause cause = scope_unreached(scope);

	cause_set(&cause, cause.id, "%s in '%s'", cause.detail, launch->line);
	return give_up(runner, &cause);
}

static void note_runtime(struct runner *runner, const struct runtime_share *share,
			 const struct launch *launch, const char *request)
{
	AUTO_FREE char *advice = runtime_advice(share, request);

	if (advice)
		VEC_PUSH(&runner->notes, must_format("of '%s', %s", launch->line, advice));
}

static void look_for_runtime(struct runner *runner, struct exact_series *series,
			     const struct profile *profile, const struct launch *launch)
{
	struct runtime_share share = profile_runtime(profile, 0);

	series->runs_python = share.runtime == RUNTIME_PYTHON && !runtime_obstacle(share.path);
	if (!runner->request.conditions.runtime_names)
		note_runtime(runner, &share, launch, "add --runtime-names");
}

static struct error *count(struct runner *runner, size_t contender, const struct launch *launch,
			   void *context)
{
	const struct conditions *conditions = &runner->request.conditions;
	struct exact_series *series = (struct exact_series *)context + contender;
	AUTO(profile_guard)
	struct profile *profile =
		profile_create(NULL, &(struct profile_options){ .symbols.only_functions = true,
								.leaves_only = true,
								.event_count = SHARE_EVENTS });
	AUTO(run_free) struct run run = { 0 };

	if (!series->scope && (conditions->start_at || conditions->only_in)) {
		series->scope = scope_create(conditions->start_at, conditions->only_in);
		TRY(scope_check_command(series->scope, launch->argv));
		for (size_t i = 0; scope_remark(series->scope, i); i++)
			VEC_PUSH(&runner->notes, must_strdup(scope_remark(series->scope, i)));
	}
	struct exact_options options = { .scope = series->scope,
					 .reproducible = conditions->reproducible,
					 .profile = EXACT_PROFILE_COMPLETE,
					 .call_stacks = !series->counts.count &&
							!conditions->runtime_names,
					 .sink = profile_sink(profile) };
	shares_ask(&options, runner->request.events);
	TRY(translate(runner, launch, &options, &run));
	if (!series->allocations_fault.id)
		exact_has_counted(run.exact, &options.wanted, &series->allocations_fault);
	if (!VEC_PUSH(&series->counts, exact_read(run.exact))->of[COST_INSTRUCTIONS] &&
	    series->scope)
		return unreached(runner, launch, series->scope);
	if (conditions->reproducible && !series->variation)
		series->variation = must_strdup(exact_variation(run.exact));
	if (series->counts.count == 1)
		look_for_runtime(runner, series, profile, launch);
	if (conditions->runtime_names)
		return NULL;
	functions_add_run(&runner->contenders.items[contender].result, profile,
			  target_path(run.target), (unsigned)series->counts.count);
	return NULL;
}

static struct error *take_stacks(struct runner *runner, size_t contender,
				 const struct launch *launch, void *context)
{
	bool named = runner->request.conditions.runtime_names;
	struct profile *profile = profile_create(
		NULL, &(struct profile_options){ .symbols = { .merge_clones = true,
							      .runtime_names = named,
							      .only_functions = !named } });
	struct exact_options options = { .scope = ((struct exact_series *)context)[contender].scope,
					 .reproducible = runner->request.conditions.reproducible,
					 .profile = named ? EXACT_PROFILE_SAMPLED
							  : EXACT_PROFILE_COMPLETE,
					 .period = runner->stack_period,
					 .call_stacks = true,
					 .sink = profile_sink(profile) };
	AUTO(run_free) struct run run = { 0 };

	runner->contenders.items[contender].stacks = profile;
	return named ? translate_named(runner, launch, options, &run, profile)
		     : translate(runner, launch, &options, &run);
}

static bool is_prime(uint64_t number)
{
	for (uint64_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

/* A prime, so that it keeps step with no loop. */
static uint64_t choose_period(const struct runner *runner, const struct exact_series *all,
			      uint64_t samples)
{
	uint64_t period = 1;

	for (size_t i = 0; i < runner->contenders.count; i++)
		period = MAX(period, all[i].counts.items[0].of[COST_INSTRUCTIONS] / samples);
	while (!is_prime(period))
		period++;
	return period;
}

/*
 * Naming costs a runtime instructions, so these runs give only the functions. Those of Python show
 * only on the stack, which is sampled; each run's own period makes the spread show that error.
 */
static struct error *name_functions(struct runner *runner, size_t contender,
				    const struct launch *launch, void *context)
{
	struct exact_series *series = (struct exact_series *)context + contender;
	bool sampled = series->runs_python;
	struct profile_options options = {
		.symbols = { .merge_clones = true,
			     .runtime_names = true,
			     .counts_are_sums = !sampled },
	};
	AUTO(profile_guard) struct profile *profile = profile_create(NULL, &options);
	AUTO(run_free) struct run run = { 0 };
	uint64_t samples = STACK_SAMPLES + STACK_SAMPLES / 4 * (uint64_t)series->named_runs++;

	TRY(translate_named(
		runner, launch,
		(struct exact_options){
			.scope = series->scope,
			.reproducible = runner->request.conditions.reproducible,
			.profile = sampled ? EXACT_PROFILE_SAMPLED : EXACT_PROFILE_COMPLETE,
			.period = sampled ? choose_period(runner, context, samples) : 0,
			.call_stacks = sampled },
		&run, profile));
	functions_add_run(&runner->contenders.items[contender].result, profile,
			  target_path(run.target), series->named_runs);
	struct runtime_share share = profile_runtime(profile, 0);
	if (series->named_runs == 1)
		note_runtime(runner, &share, launch, NULL);
	return NULL;
}

static struct error *name_all_functions(struct runner *runner, struct exact_series *all)
{
	VEC_PUSH(&runner->notes,
		 must_format(
			 "the functions are from further runs, in which the runtime named them%s",
			 all->runs_python ? "; those of Python are sampled" : ""));
	return rounds_run(runner, &(struct phase){ "naming functions", name_functions, all }, 0,
			  AGREEING_RUNS);
}

static bool varies(const struct exact_series *series)
{
	const struct costs *first = series->counts.items;

	VEC_EACH(counts, &series->counts)
		if (memcmp(counts, first, sizeof(*first)) != 0)
			return true;
	return false;
}

static struct error *count_whole(struct runner *runner, size_t contender,
				 const struct launch *launch, void *instructions)
{
	AUTO(run_free) struct run run = { 0 };

	(void)contender;
	TRY(translate(
		runner, launch,
		&(struct exact_options){ .reproducible = runner->request.conditions.reproducible },
		&run));
	*(double *)instructions = (double)exact_read(run.exact).of[COST_INSTRUCTIONS];
	return NULL;
}

/* Keeps the candidate's stage only if it does the same work there as in its own folder. */
static struct error *try_stage(struct runner *runner, size_t index, struct stage *stage)
{
	struct contender *contender = &runner->contenders.items[index];
	double at_home = 0, on_stage = 0;

	TRY(rounds_take_turn(runner, &(struct phase){ NULL, count_whole, &at_home }, index));
	contender->stage = (struct stage){ TAKE(stage->home), TAKE(stage->path), NULL };
	AUTO(error_guard)
	struct error *error =
		rounds_take_turn(runner, &(struct phase){ NULL, count_whole, &on_stage }, index);
	if (runner->interrupted)
		return TAKE(error);
	if (error || fabs(on_stage - at_home) > STAGE_TOLERANCE * at_home)
		stage_free(&contender->stage);
	runner->exact_fault = (struct cause){ 0 };
	VEC_PUSH(&runner->notes, stage_note(&contender->stage, contender->line));
	return NULL;
}

static struct error *share_stage(struct runner *runner, size_t index)
{
	const struct contender *first = runner->contenders.items;
	AUTO(stage_free) struct stage stage = { 0 };
	AUTO(error_guard)
	struct error *refusal = stage_share(&stage, first->line, first[index].line, false);

	if (refusal)
		VEC_PUSH(&runner->notes, must_strdup(refusal->message));
	return stage.home ? try_stage(runner, index, &stage) : NULL;
}

static struct error *run_all(struct runner *runner, struct exact_series *all)
{
	const struct phase counting = { "counting", count, all };
	bool any_varies = false;

	for (size_t i = 1; i < runner->contenders.count; i++)
		TRY(share_stage(runner, i));
	TRY(rounds_run(runner, &counting, 0, AGREEING_RUNS));
	for (size_t i = 0; i < runner->contenders.count; i++)
		any_varies |= varies(&all[i]);
	if (any_varies)
		TRY(rounds_run(runner, &counting, AGREEING_RUNS, runner->request.runs));
	if (runner->request.conditions.runtime_names)
		TRY(name_all_functions(runner, all));
	if (!runner->request.stacks)
		return NULL;
	if (runner->request.conditions.runtime_names)
		runner->stack_period = choose_period(runner, all, STACK_SAMPLES);
	return rounds_run(runner, &(struct phase){ "taking stacks", take_stacks, all }, 0, 1);
}

static struct quantity *quantity_of(const struct runner *runner, struct contender *contender,
				    const struct event *event)
{
	return &contender->result.quantities.items[event - runner->request.events->events.items];
}

static void keep_counts(struct runner *runner, struct contender *contender,
			const struct exact_series *series)
{
	SERVED_EACH(event, runner)
	{
		struct quantity *quantity = quantity_of(runner, contender, event);
		struct costs weights = formula_of(event), work = shares_work();

		VEC_FREE(&quantity->values);
		*quantity = (struct quantity){ quantity->name, quantity->unit,
					       .source = reading_source_in_engine(event),
					       .model = quantity->model };
		VEC_EACH(counts, &series->counts) {
			VEC_PUSH(&quantity->values, (double)costs_weigh(counts, &weights));
			if (!strcmp(quantity->name, MODELLED_COST))
				VEC_PUSH(&quantity->work, (double)costs_weigh(counts, &work));
		}
		if (series->allocations_fault.id &&
		    (weights.of[COST_ALLOCATIONS] || weights.of[COST_ALLOCATED_BYTES]))
			quantity_withdraw(quantity, &series->allocations_fault);
	}
	if (varies(series))
		VEC_PUSH(&runner->notes,
			 must_format(
				 "the counts of '%s' vary between runs, so they are treated as a "
				 "sample; they can depend on %s",
				 contender->line,
				 series->variation ?: "all that --reproducible removes"));
}

/* The hardware counters stand in if they worked, and if they count what was asked. */
static void fall_back(struct runner *runner, struct contender *contender)
{
	const struct runner_request *request = &runner->request;
	bool barred = request->engine == ENGINE_EXACT || request->conditions.start_at ||
		      request->conditions.only_in;

	contender->result.functions.count = 0;
	interner_free(&contender->result.function_names);
	if (contender->stacks)
		profile_destroy(TAKE(contender->stacks));
	SERVED_EACH(event, runner)
	{
		struct quantity *quantity = quantity_of(runner, contender, event);

		if (barred || quantity->unavailable)
			quantity_withdraw(quantity, &runner->exact_fault);
		else if (!quantity->cause.id)
			quantity->cause = runner->exact_fault;
	}
}

struct error *exact_runs(struct runner *runner)
{
	AUTO_FREE struct exact_series *all = must_calloc(runner->contenders.count, sizeof(*all));
	struct error *error = run_all(runner, all);

	if (runner->exact_fault.id)
		error_destroy(TAKE(error));
	for (size_t i = 0; i < runner->contenders.count; i++) {
		if (runner->exact_fault.id)
			fall_back(runner, &runner->contenders.items[i]);
		else if (!error)
			keep_counts(runner, &runner->contenders.items[i], &all[i]);
		if (all[i].scope)
			scope_destroy(all[i].scope);
		VEC_FREE(&all[i].counts);
		free(all[i].variation);
	}
	return error;
}
