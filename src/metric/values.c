/* From rows of counts to the values of metrics,
 * each as doubtful as the counts that it comes from. */
#include "metric/plan.h"

#include <math.h>
#include <string.h>

/* Groups that are switched one after another differ by microseconds. */
#define SAME_TIME 0.999

/* The rows of one place and region, by their event's origin. */
struct scene {
	const struct row *example;
	struct map rows;
	const struct row *duration; /* is the same in every place */
};

struct evaluation {
	struct metric_walk walk;
	const struct scene *scene;
	uint64_t longest_ns; /* that an input ran on the instance's type of core */
};

static const struct row *row_of(const struct scene *scene, const struct metric_input *input)
{
	const uint64_t *found = map_find(&scene->rows, input->event);

	if (found)
		return scene->example + *found;
	return scene->duration && scene->duration->event->origin == input->event ? scene->duration
										 : NULL;
}

/* Such a count is not scaled, since the time that a task spent on that type is not known. */
static bool is_of_one_type(const struct metric_instance *instance, const struct row *row)
{
	return instance->core && row_available(row) && row->reading.cause &&
	       row->reading.cause->id == CAUSE_OTHER_CORE_TYPE;
}

static double value_of(const struct evaluation *evaluation, const struct row *row)
{
	const struct metric_instance *instance = evaluation->walk.instance;
	enum event_kind kind = row->event->kind;
	double value = instance->set->in_units ? row->value : row->value / row->event->scale;

	if (kind == EVENT_DURATION_TIME || kind == EVENT_USER_TIME || kind == EVENT_SYSTEM_TIME)
		return value / 1e9;
	if (is_of_one_type(instance, row))
		return value * (double)evaluation->longest_ns / (double)row->reading.running_ns;
	return value;
}

static double look_up(struct metric_walk *walk, const char *name, bool count_sources)
{
	const struct evaluation *evaluation = (struct evaluation *)walk;

	VEC_EACH(input, &walk->instance->inputs)
		if (!strcmp(input->name, name))
			return count_sources
				       ? input->sources
				       : value_of(evaluation, row_of(evaluation->scene, input));
	return NAN;
}

static int doubt(const struct reading *reading)
{
	if (reading->status == READING_UNAVAILABLE)
		return 4;
	if (reading->status == READING_IDLE)
		return 3;
	return reading->status == READING_SCALED ? 2 : reading->cause != NULL;
}

/* A metric is exact only if all its counts are, and of software only if none is more. */
static int weight_of(enum reading_source source)
{
	if (source == SOURCE_EXACT || source == SOURCE_SOFTWARE)
		return source == SOURCE_EXACT ? 1 : 2;
	return source ? 2 + (int)source : 0;
}

/* The metric takes the status and cause of its worst input, and the times of the shortest. */
static void inherit(struct row *metric, const struct metric_instance *instance,
		    const struct row *input)
{
	struct reading *own = &metric->reading, reading = input->reading;
	struct cause elsewhere;

	if (is_of_one_type(instance, input)) {
		reading.cause = NULL;
	} else if (instance->core && reading.cause && reading.cause->id == CAUSE_OTHER_CORE_TYPE) {
		char cpus[96];

		cause_set(&elsewhere, CAUSE_OTHER_CORE_TYPE, "nothing was counted on %s",
			  instance->core->name);
		cause_set_fix(&elsewhere, "to measure that type of core, run there: taskset -c %s",
			      cpus_format(&instance->core->cpus, cpus, sizeof(cpus)));
		reading.cause = &elsewhere;
	}
	if (doubt(&reading) > doubt(own)) {
		own->status = reading.status;
		row_set_cause(metric, reading.cause);
	}
	own->disturbed |= reading.disturbed;
	if (weight_of(reading.source) > weight_of(own->source))
		own->source = reading.source;
	if (input->event->kind == EVENT_HARDWARE &&
	    (!own->enabled_ns || reading.running_ns < own->running_ns)) {
		own->running_ns = reading.running_ns;
		own->enabled_ns = reading.enabled_ns;
	}
}

static bool spans_groups(const struct metric_instance *instance)
{
	VEC_EACH(input, &instance->inputs)
		if (instance->inputs.count > 1 &&
		    (!input->group || input->group != instance->inputs.items->group))
			return true;
	return false;
}

static void judge_moments(struct row *metric, const struct evaluation *evaluation)
{
	const struct metric_instance *instance = evaluation->walk.instance;
	struct reading *reading = &metric->reading;
	struct cause cause;

	if (reading->status == READING_COUNTED && evaluation->longest_ns &&
	    (instance->takes_turns ||
	     (double)reading->running_ns < SAME_TIME * (double)evaluation->longest_ns))
		reading->status = READING_SCALED;
	if (reading->status != READING_SCALED)
		return;
	if (spans_groups(instance))
		cause_set(
			&cause, CAUSE_DIFFERENT_MOMENTS,
			"its counts are scaled from different parts of the run, so it holds only if the program was steady");
	else
		cause_set(&cause, CAUSE_MULTIPLEXED,
			  "its events were counted together, for a part of the run");
	row_set_cause(metric, &cause);
}

static void evaluate(struct row *metric, struct evaluation *evaluation)
{
	struct cause undefined;

	metric->value = metric_walk_run(&evaluation->walk);
	error_destroy(evaluation->walk.malformed);
	judge_moments(metric, evaluation);
	if (isfinite(metric->value))
		return;
	cause_set(&undefined, CAUSE_METRIC_UNDEFINED, "its formula divides by 0");
	row_withdraw(metric,
		     metric->reading.status == READING_IDLE ? metric->reading.cause : &undefined);
}

static struct row blank_row(const struct metric_instance *instance, const struct row *like)
{
	struct row row = { .name = must_strdup(instance->name), .reading.status = READING_COUNTED };

	if (like) {
		row.place = like->place;
		row.cgroup = like->cgroup;
		row.region = like->region ? must_strdup(like->region) : NULL;
		row.region_order = like->region_order;
		row.entries = like->entries;
	}
	return row;
}

/* A scene that has only some of its events gets a value only if one of those says why. */
static void add_value(struct metric_plan *plan, const struct metric_instance *instance,
		      const struct scene *scene, metric_values *values)
{
	struct evaluation evaluation = { { plan, instance, .event = look_up }, .scene = scene };
	bool is_here =
		!instance->inputs.count && !scene->example->place.id && !scene->example->region;

	VEC_EACH(input, &instance->inputs)
		is_here |= map_find(&scene->rows, input->event) != NULL;
	struct row metric = blank_row(instance, scene->example);
	bool complete = true;
	VEC_EACH(input, &instance->inputs) {
		const struct row *row = row_of(scene, input);

		complete &= row != NULL;
		if (row)
			inherit(&metric, instance, row);
		if (row && is_of_one_type(instance, row))
			evaluation.longest_ns = MAX(evaluation.longest_ns, row->reading.running_ns);
	}
	if (!is_here || (!complete && row_available(&metric))) {
		row_free(&metric);
		return;
	}
	if (instance->obstacle.id || !row_available(&metric))
		row_withdraw(&metric,
			     instance->obstacle.id ? &instance->obstacle : metric.reading.cause);
	else
		evaluate(&metric, &evaluation);
	VEC_PUSH(values, (struct metric_value){ metric, instance });
}

static int compare_scenes(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->region_order != b->region_order)
		return a->region_order < b->region_order ? -1 : 1;
	return (a->place.id > b->place.id) - (a->place.id < b->place.id);
}

/* `rows` start with the scene's. Gives how many those are. */
static size_t add_scene(struct metric_plan *plan, const struct row *rows, size_t count,
			const struct row *duration, metric_values *values)
{
	struct scene scene = { rows, .duration = rows->region ? NULL : duration };
	size_t size = 0;

	for (; size < count && !compare_scenes(rows, &rows[size]); size++)
		if (rows[size].event)
			*map_slot(&scene.rows, rows[size].event->origin) = size;
	VEC_EACH(instance, &plan->instances)
		add_value(plan, instance, &scene, values);
	map_free(&scene.rows);
	return size;
}

void metric_values_compute(struct metric_plan *plan, const row_list *rows, metric_values *values)
{
	AUTO(vec_guard) row_list borrowed = { 0 };
	const struct row *duration = NULL;

	VEC_PUSH(&borrowed, (struct row){ 0 }); /* for the metrics that have no events */
	VEC_EACH(row, rows) {
		if (!row->event || row->event->origin < plan->first_event)
			continue;
		VEC_PUSH(&borrowed, *row);
		if (row->event->kind == EVENT_DURATION_TIME && !row->region)
			duration = row;
	}
	VEC_SORT(&borrowed, compare_scenes);
	for (size_t i = 0; i < borrowed.count;)
		i += add_scene(plan, &borrowed.items[i], borrowed.count - i, duration, values);
}

void metric_values_free(metric_values *values)
{
	VEC_EACH(value, values)
		row_free(&value->row);
	VEC_FREE(values);
}
