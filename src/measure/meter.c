#include "measure/meter.h"

#include <inttypes.h>

static unsigned modes_of(const struct event *event)
{
	if (!event->counter_count || !event->modes_given)
		return 0;
	const struct perf_event_attr *attr = &event->counters[0].attr;
	return attr->exclude_user | attr->exclude_kernel << 1;
}

struct row *bench_add_row(const struct bench *bench, row_list *rows, const struct plan_step *step,
			  const struct place *place)
{
	const struct measure_request *request = bench->request;
	size_t index = (size_t)(step - bench->steps.items);
	struct row row = { .event = &request->events->events.items[index],
			   .cgroup = request->cgroups ? request->cgroups[index] : NULL,
			   .order = index,
			   .modes = modes_of(&step->event),
			   .name = must_strdup(step->event.name) };

	if (place)
		row.place = *place;
	row_set_cause(&row, &step->cause);
	return VEC_PUSH(rows, row);
}

void row_take_reading(struct row *row, const struct reading *reading)
{
	if (reading->cause && reading->cause->id)
		row_set_cause(row, reading->cause);
	const struct cause *cause = row->reading.cause;
	row->reading = *reading;
	row->reading.cause = cause;
}

void row_take_count(const struct bench *bench, struct row *row, uint64_t count,
		    enum reading_source source)
{
	row_take_reading(row, &(struct reading){ .count = count,
						 .enabled_ns = bench->elapsed_ns,
						 .running_ns = bench->elapsed_ns,
						 .source = source,
						 .status = READING_COUNTED });
}

void row_put_in_region(struct row *row, const struct region *region, size_t index)
{
	struct cause cause;

	row->region = must_strdup(region->name);
	row->region_order = index + 1;
	row->entries = region->entries;
	if (region->past_limit) {
		cause_set(&cause, CAUSE_SCOPE_UNSUPPORTED,
			  "only the first %d names of regions are counted", REGIONS_MAX);
		cause_set_fix(&cause, "use fewer names");
		row_withdraw(row, &cause);
	}
	if (!region->unbalanced || !row_available(row))
		return;
	cause_set(&cause, CAUSE_REGION_UNBALANCED,
		  "region '%s' has unbalanced markers: %" PRIu64 " without a partner", region->name,
		  region->unbalanced);
	row_set_cause(row, &cause);
}
