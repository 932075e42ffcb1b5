/*
 * For `accesses_by_address`: counts how often each step runs whole, which gives the reads, writes
 * and branches of its addresses. Those of a context are summed until it is left.
 */
#include "exact/model/state.h"

const enum cost run_costs[RUN_COSTS] = { COST_READS, COST_WRITES, COST_CONDITIONALS,
					 COST_INDIRECTS };

void runs_add_costs(const struct step *step, struct costs *costs)
{
	for (const struct op *op = step->ops; op < step->ops + step->op_count; op += op_length(op))
		costs->of[op_tally(op)] += op_tally(op) != 0;
	costs->of[ending_tally(step)] += step->ending != 0;
}

static void charge_address(struct simulator *simulator, const struct runs *runs, uint64_t pc,
			   enum cost cost)
{
	simulator->totals.of[cost] += runs->count;
	items_at(&simulator->items.of_addresses, (struct origin){ runs->where, pc })->of[cost] +=
		runs->count;
}

static void charge_addresses(struct simulator *simulator, struct step *step)
{
	struct runs *runs = runs_of(step);

	for (const struct op *op = step->ops; op < step->ops + step->op_count; op += op_length(op))
		if (op_tally(op))
			charge_address(simulator, runs, op_pc(step, op), op_tally(op));
	if (step->ending)
		charge_address(simulator, runs, step->pc + step->last_offset, ending_tally(step));
	runs->count = 0;
}

void runs_count(struct simulator *simulator, struct step *step)
{
	struct runs *runs = runs_of(step);

	if (!runs->count)
		VEC_PUSH(&simulator->counted, step);
	else if (runs->where != simulator->where_of_runs)
		charge_addresses(simulator, step);
	runs->where = simulator->where_of_runs;
	runs->count++;
}

void runs_charge_addresses(struct simulator *simulator)
{
	VEC_EACH(step, &simulator->counted)
		charge_addresses(simulator, *step);
	simulator->counted.count = 0;
}

void runs_charge_context(struct simulator *simulator)
{
	uint64_t *sums = simulator->in_context.of, any = 0;

	for (unsigned i = 0; i < RUN_COSTS; i++)
		any |= sums[run_costs[i]];
	if (!any)
		return;
	struct costs *costs =
		items_at(&simulator->items.of_contexts, (struct origin){ simulator->where, 0 });
	for (unsigned i = 0; i < RUN_COSTS; i++) {
		costs->of[run_costs[i]] += sums[run_costs[i]];
		sums[run_costs[i]] = 0;
	}
}
