/* duration_time, and the events that nothing can measure. */
#include "measure/meter.h"

#include "measure/topology.h"

/* As in perf, a split by CPU has these in its first place, since programs expect one there. */
static struct place first_place(const struct measure_request *request)
{
	AUTO(vec_guard) site_list sites = { 0 };
	AUTO(vec_guard) cpu_groups groups = { 0 };

	if (request->split >= SPLIT_CPU)
		topology_arrange(request->cpus, request->split, &sites, &groups);
	return groups.count ? groups.items[0].place : (struct place){ 0 };
}

static void stopwatch_read(struct meter *meter, enum span span, row_list *rows)
{
	const struct bench *bench = meter->bench;

	(void)span;
	if (!plan_uses(&bench->steps, METHOD_STOPWATCH) && !plan_uses(&bench->steps, METHOD_NONE))
		return;
	struct place place = first_place(bench->request);
	STEPS_WITH(step, bench, METHOD_STOPWATCH)
	row_take_count(bench, bench_add_row(bench, rows, step, &place), bench->elapsed_ns,
		       SOURCE_SOFTWARE);
	STEPS_WITH(step, bench, METHOD_NONE)
	bench_add_row(bench, rows, step, &place);
}

static void stopwatch_destroy(struct meter *meter)
{
	free(meter);
}

struct meter *stopwatch_meter_create(struct bench *bench)
{
	static const struct meter_type type = { .read = stopwatch_read,
						.destroy = stopwatch_destroy };
	struct meter *meter = NEW(struct meter);

	*meter = (struct meter){ &type, bench, !plan_uses(&bench->steps, METHOD_STOPWATCH) };
	return meter;
}
