#include "kernel/counter_grid.h"

#include "kernel/offspring.h"

#include <sys/ioctl.h>

static void add_site(struct counters *counters, struct site site)
{
	VEC_PUSH(&counters->sites, site);
	for (size_t column = 0; column < counters->column_count; column++)
		VEC_PUSH(&counters->cells, (struct cell){ .fd = -1 });
}

struct counters *counters_open(const struct counters_options *options, const site_list *sites)
{
	struct counters *counters = NEW(struct counters);

	counters->options = *options;
	counters->steps = must_calloc(options->steps->count + 1, sizeof(*counters->steps));
	for (size_t step = 0; step < options->steps->count; step++) {
		counters->steps[step].first_column = counters->column_count;
		if (options->steps->items[step].method == options->method)
			counters->column_count += event_at(counters, step)->counter_count;
	}
	VEC_EACH(site, sites)
		add_site(counters, *site);
	counters->root_count = sites->count;
	counter_grid_open(counters);
	return counters;
}

static size_t followed_roots(const struct counters *counters)
{
	return counters->offspring ? counters->root_count : 0;
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	VEC_EACH(cell, &counters->cells)
		close_guard(&cell->fd);
	for (size_t root = 0; root < followed_roots(counters); root++)
		offspring_close(counters->offspring[root]);
	VEC_FREE(&counters->cells);
	VEC_FREE(&counters->sites);
	free(counters->offspring);
	free(counters->steps);
	free(counters);
}

bool counters_any(const struct counters *counters)
{
	VEC_EACH(cell, &counters->cells)
		if (cell->present)
			return true;
	return false;
}

const site_list *counters_sites(const struct counters *counters)
{
	return &counters->sites;
}

void counters_enable(struct counters *counters, bool enabled)
{
	for (size_t root = 0; root < followed_roots(counters); root++)
		offspring_enable(counters->offspring[root], enabled);
	VEC_EACH(cell, &counters->cells)
		if (cell->leader)
			ioctl(cell->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void counters_collect(struct counters *counters)
{
	for (size_t root = 0; root < followed_roots(counters); root++)
		offspring_collect(counters->offspring[root]);
}

static void move_count(struct cell *from, struct cell *to, const struct raw_count *count)
{
	from->now.value -= MIN(count->value, from->now.value);
	from->now.enabled_ns -= MIN(count->enabled_ns, from->now.enabled_ns);
	from->now.running_ns -= MIN(count->running_ns, from->now.running_ns);
	to->now = *count;
}

/* The kernel adds an ended thread's counts to those of the root that it descends from. */
static void split_off(struct counters *counters, size_t root, const struct ended_thread *ended)
{
	size_t columns = counters->column_count, site = counters->sites.count;

	add_site(counters, (struct site){ .thread = ended->thread, .cpu = -1 });
	for (size_t column = 0; column < columns; column++) {
		struct cell *from = &counters->cells.items[root * columns + column];
		struct cell *to = &counters->cells.items[site * columns + column];

		to->present = from->present;
		if (ended->counts[column].known)
			move_count(from, to, &ended->counts[column].raw);
		else
			from->merged = to->merged = true;
	}
}

static void separate_threads(struct counters *counters, size_t root)
{
	struct offspring *offspring = counters->offspring[root];
	bool merged = offspring_still_counted(offspring);

	for (size_t column = 0; column < counters->column_count; column++)
		counters->cells.items[root * counters->column_count + column].merged = merged;
	const ended_threads *all = offspring_ended(offspring, &counters->sites.items[root].thread);
	VEC_EACH(ended, all)
		split_off(counters, root, ended);
}

/* A pinned counter that has lost its place on the PMU reads as empty. */
static void read_cell(struct cell *cell)
{
	struct raw_count count;

	if (read(cell->fd, &count, sizeof(count)) == sizeof(count))
		cell->now = count;
	else
		cell->evicted = true;
}

void counters_refresh(struct counters *counters)
{
	counters_collect(counters);
	counters->sites.count = counters->root_count;
	counters->cells.count = counters->root_count * counters->column_count;
	VEC_EACH(cell, &counters->cells)
		if (cell->fd >= 0)
			read_cell(cell);
	for (size_t root = 0; root < followed_roots(counters); root++)
		separate_threads(counters, root);
}

void counters_mark(struct counters *counters)
{
	VEC_EACH(cell, &counters->cells)
		cell->mark = cell->now;
}
