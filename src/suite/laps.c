#include "suite/laps.h"

#include "compare/functions.h"
#include "exact/formula.h"
#include "suite/allocator.h"

#include <math.h>
#include <string.h>

/* A lap of this many instructions and iterations hides a cold predictor and a warming
 * interpreter. */
#define AMPLE_INSTRUCTIONS 500e3
#define AMPLE_ITERATIONS 32
/* In one this long, they are too small a part to be seen. */
#define WEIGHTY_INSTRUCTIONS 2e6
#define WEIGHTY_ITERATIONS 4
/* No lap is started that would be longer, unless the baseline had one with its iterations. */
#define LONG_INSTRUCTIONS 16e6
#define ENDLESS_INSTRUCTIONS 4e9
/* For a benchmark that the compiler has emptied. */
#define MOST_ITERATIONS (1 << 20)

struct laps laps_begin(const struct pass *pass)
{
	return (struct laps){
		pass,
		profile_create(NULL, &(struct profile_options){ .symbols.only_functions = true,
								.leaves_only = !pass->follows_heap,
								.event_count = SHARE_EVENTS }),
		.count = 0
	};
}

static void lap_free(struct lap *lap)
{
	result_free(&lap->functions);
	*lap = (struct lap){ 0 };
}

void laps_forget(struct laps *laps)
{
	lap_free(&laps->open);
	lap_free(&laps->last);
	lap_free(&laps->earlier);
	laps->count = 0;
}

void laps_free(void *laps)
{
	struct laps *own = laps;

	laps_forget(own);
	result_free(&own->profiled);
	profile_destroy(own->profile);
}

static void add_functions(struct result *sum, const struct result *more, double factor)
{
	heap_add(&sum->heap, &more->heap, factor);
	VEC_EACH(function, &more->functions) {
		size_t index = result_function(sum, function->name);

		sum->functions.items[index].instructions.mean +=
			factor * function->instructions.mean;
		shares_add(&sum->functions.items[index].shares, &function->shares, factor);
	}
}

unsigned laps_end(struct laps *laps, uint64_t iterations)
{
	laps->closing = MAX(iterations, 1);
	return SWITCH_DUMP | SWITCH_OFF;
}

void laps_close(struct laps *laps, uint64_t iterations)
{
	lap_free(&laps->earlier);
	laps->earlier = laps->last;
	laps->last = laps->open;
	laps->last.iterations = iterations;
	laps->open = (struct lap){ 0 };
	laps->closing = 0;
	laps->count++;
}

void laps_take_dump(void *laps, const struct switch_dump *dump)
{
	struct laps *own = laps;
	const struct program *program = own->pass->program;

	if (!costs_are_zero(&dump->costs)) {
		add_functions(&own->open.functions, &own->profiled, -1);
		result_free(&own->profiled);
		own->profiled = (struct result){ 0 };
		functions_add_run(&own->profiled, own->profile, program->words.items[program->own],
				  1);
		own->profiled.heap = allocator_use(own->profile);
		add_functions(&own->open.functions, &own->profiled, 1);
		costs_add(&own->open.costs, &dump->costs);
	}
	if (dump->discarded)
		lap_free(&own->open);
	else if (own->closing)
		laps_close(own, own->closing);
}

/* The lap to subtract from the last, or NULL. */
static const struct lap *shorter_lap(const struct laps *laps)
{
	const struct lap *earlier = &laps->earlier;

	return laps->count > 2 && earlier->iterations < laps->last.iterations &&
			       earlier->costs.of[COST_INSTRUCTIONS] <=
				       laps->last.costs.of[COST_INSTRUCTIONS]
		       ? earlier
		       : NULL;
}

/* A miss that is rarer in the longer lap is no cost of an iteration. */
static double per_iteration(const struct laps *laps, const struct costs *weights)
{
	static const struct lap none;
	const struct lap *last = &laps->last, *less = shorter_lap(laps) ?: &none;
	double growth = (double)costs_weigh(&last->costs, weights) -
			(double)costs_weigh(&less->costs, weights);

	return fmax(growth, 0) / (double)(last->iterations - less->iterations);
}

bool laps_suffice(const struct laps *laps, uint64_t iterations, unsigned growth, uint64_t wanted)
{
	double instructions = (double)iterations *
			      per_iteration(laps, &(struct costs){ .of[COST_INSTRUCTIONS] = 1 });

	if (instructions * growth > (wanted ? ENDLESS_INSTRUCTIONS : LONG_INSTRUCTIONS))
		return true;
	if (wanted)
		return iterations >= wanted;
	if (laps->start_cold || iterations >= MOST_ITERATIONS)
		return iterations >= MOST_ITERATIONS;
	return (instructions >= AMPLE_INSTRUCTIONS && iterations >= AMPLE_ITERATIONS) ||
	       (instructions >= WEIGHTY_INSTRUCTIONS && iterations >= WEIGHTY_ITERATIONS);
}

static void store_functions(const struct laps *laps, struct result *result)
{
	const struct lap *less = shorter_lap(laps);
	double iterations = (double)(laps->last.iterations - (less ? less->iterations : 0));
	AUTO(result_free) struct result growth = { 0 };

	add_functions(&growth, &laps->last.functions, 1);
	if (less)
		add_functions(&growth, &less->functions, -1);
	VEC_EACH(function, &growth.functions) {
		if (function->instructions.mean <= 0)
			continue;
		size_t index = result_function(result, function->name);

		spread_add(&result->functions.items[index].instructions,
			   function->instructions.mean / iterations);
		for (unsigned i = 0; i < SHARE_COUNT; i++)
			result->functions.items[index].shares.of[i] =
				fmax(function->shares.of[i], 0) / iterations;
	}
	for (unsigned i = 0; i < HEAP_FIGURES; i++)
		result->heap.of[i] = fmax(growth.heap.of[i], 0) / iterations;
	result->program = result_keep(result, laps->profiled.program);
}

void laps_store(struct laps *laps, struct benchmark *benchmark)
{
	struct result *result = &benchmark->result;
	struct costs work = shares_work();

	VEC_EACH(event, &laps->pass->runner->request.events->events) {
		struct quantity *quantity =
			result_add_event(result, laps->pass->runner->request.events, event);
		struct costs weights = formula_of(event);

		quantity->source = reading_source_in_engine(event);
		VEC_PUSH(&quantity->values, per_iteration(laps, &weights));
		if (!strcmp(quantity->name, MODELLED_COST))
			VEC_PUSH(&quantity->work, per_iteration(laps, &work));
		if (quantity->work.count && laps->pass->resizing)
			VEC_PUSH(&quantity->resized, *quantity->values.items);
	}
	store_functions(laps, result);
	benchmark->iterations = laps->last.iterations;
	if (laps->count == 1)
		benchmark->reason = "it runs only once, so its counts hold what a first call costs";
	laps_forget(laps);
}

void laps_conclude(struct laps *laps, const struct ending *ending, struct benchmark *benchmark)
{
	if (ending->failure)
		benchmark_withdraw(benchmark, BENCHMARK_FAILED, ending->failure);
	else if (!laps->count)
		benchmark_withdraw(
			benchmark, BENCHMARK_FAILED,
			"tally did not see its timed part; the program needs its symbols");
	else
		laps_store(laps, benchmark);
}
