/* duration_time, and the events that nothing can measure. */
#include "measure/meter.h"

static void stopwatch_read(struct meter *meter, enum span span, row_list *rows)
{
	const struct bench *bench = meter->bench;

	(void)span;
	STEPS_WITH(step, bench, METHOD_STOPWATCH)
		row_take_count(bench, bench_add_row(bench, rows, step, NULL), bench->elapsed_ns,
			       SOURCE_SOFTWARE);
	STEPS_WITH(step, bench, METHOD_NONE)
		bench_add_row(bench, rows, step, NULL);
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
