#include "kernel/count/counter_grid.h"

#include "host/system.h"
#include "kernel/count/inherited.h"
#include "kernel/probe/explain.h"
#include "kernel/probe/trial.h"
#include "target/target.h"

#include <errno.h>
#include <fcntl.h>

/* Kept from the counters, for procfs, output files and the experiments that explain a failure. */
#define SPARE_DESCRIPTORS 12
/* Threads times CPUs. Above it, the descriptors and buffers for following new threads
 * are too dear. */
#define LANES_MAX 1024

static bool is_counted(const struct counters *counters, size_t step)
{
	return counters->options.steps->items[step].method == counters->options.method;
}

static bool covers(const struct event_counter *counter, const struct site *site)
{
	return site->cpu < 0 || pmu_covers(counter->pmu, site->cpu);
}

/* The open folder of a step's cgroup, or -1. */
static int cgroup_of(const struct counters *counters, size_t step)
{
	return counters->options.cgroups ? counters->options.cgroups[step] : -1;
}

static bool is_first_in_cgroup(const struct counters *counters, size_t step)
{
	int cgroup = cgroup_of(counters, step);

	return cgroup >= 0 && (!step || cgroup != cgroup_of(counters, step - 1));
}

static size_t count_descriptors(const struct counters *counters)
{
	size_t count = 0;

	for (size_t step = 0; step < counters->options.steps->count; step++) {
		const struct event *event = event_at(counters, step);

		for (size_t i = 0; is_counted(counters, step) && i < event->counter_count; i++)
			VEC_EACH(site, &counters->sites)
				count += covers(&event->counters[i], site);
		if (is_first_in_cgroup(counters, step))
			count += counters->sites.count;
	}
	return count;
}

/* The earlier steps of a step's group that opened. One that did not leaves the others counting. */
static size_t members_before(const struct counters *counters, size_t step, size_t *leader)
{
	unsigned group = event_at(counters, step)->group;
	size_t count = 0;

	for (size_t i = step; group && i-- > 0 && event_at(counters, i)->group == group;) {
		if (counters->steps[i].group_size) {
			*leader = i;
			count++;
		}
	}
	return count;
}

static struct perf_event_attr counting_attr(const struct counters *counters, size_t step,
					    size_t counter, bool leader)
{
	const struct event *event = event_at(counters, step);
	struct perf_event_attr attr = event->counters[counter].attr;

	attr.size = sizeof(attr);
	attr.read_format = RAW_COUNT_FORMAT;
	attr.inherit = counters->options.inherit;
	attr.inherit_stat = counters->has_percpu;
	attr.disabled = leader;
	attr.enable_on_exec = leader && counters->options.enable_on_exec;
	if (!leader)
		attr.pinned = attr.exclusive = 0;
	return attr;
}

/* For the cell at these coordinates. With `grouped`, it follows the leader if there is one. */
static struct percpu_request request_for(const struct counters *counters, size_t site, size_t step,
					 size_t counter, bool grouped)
{
	const struct site *where = &counters->sites.items[site];
	size_t leader = step, members = grouped ? members_before(counters, step, &leader) : 0;
	const percpu_fds *percpu = &cell_at(counters, site, leader, counter)->percpu;
	int cgroup = cgroup_of(counters, step);

	return (struct percpu_request){
		.pid = cgroup >= 0 ? cgroup : where->thread.tid,
		.flags = cgroup >= 0 ? PERF_FLAG_PID_CGROUP : 0,
		.leader = members && percpu->count ? percpu : NULL,
		.cpus = counters->has_percpu && site < counters->root_count ? &counters->online
									    : NULL,
		.pmu = event_at(counters, step)->counters[counter].pmu,
		.cpu = where->cpu,
	};
}

static void explain(struct counters *counters, size_t site, size_t step,
		    const struct percpu_request *request, int number)
{
	size_t leader, members = request->leader ? members_before(counters, step, &leader) : 0;
	struct attempt attempt = { .event = event_at(counters, step),
				   .attr = request->attr,
				   .pid = counters->sites.items[site].thread.tid,
				   .cpu = request->cpu,
				   .group_size = members ? members + 1 : 0,
				   .descriptors = counters->descriptors_needed };

	explain_refusal(&attempt, number, &counters->steps[step].refusal);
}

/* Gives 0, or the errno with the step's refusal set. */
static int open_cell(struct counters *counters, size_t site, size_t step, size_t counter,
		     bool grouped)
{
	struct percpu_request request = request_for(counters, site, step, counter, grouped);
	struct perf_event_attr attr = counting_attr(counters, step, counter, !request.leader);
	struct cell *cell = cell_at(counters, site, step, counter);

	request.attr = &attr;
	int number = percpu_open(&cell->percpu, &request);
	cell->present = !number;
	cell->leader = !request.leader;
	if (number)
		explain(counters, site, step, &request, number);
	else if (counters->inherited)
		inherited_follow(counters->inherited[site], &cell->percpu, &attr,
				 counters->steps[step].first_column + counter);
	return number;
}

static void close_step(struct counters *counters, size_t step)
{
	for (size_t site = 0; site < counters->root_count; site++) {
		for (size_t i = 0; i < event_at(counters, step)->counter_count; i++) {
			percpu_close(&cell_at(counters, site, step, i)->percpu);
			*cell_at(counters, site, step, i) = (struct cell){ 0 };
		}
	}
}

/* All or nothing, since a sum over some sites is a wrong number. Ended threads are no loss. */
static bool open_cells(struct counters *counters, size_t step, bool grouped)
{
	const struct event *event = event_at(counters, step);
	bool any = false;

	for (size_t site = 0; site < counters->root_count; site++) {
		for (size_t i = 0; i < event->counter_count; i++) {
			if (!covers(&event->counters[i], &counters->sites.items[site]))
				continue;
			int number = open_cell(counters, site, step, i, grouped);
			if (number && number != ESRCH) {
				close_step(counters, step);
				return false;
			}
			any |= !number;
		}
	}
	if (any)
		counters->steps[step].refusal.id = CAUSE_NONE;
	return any;
}

static void open_step(struct counters *counters, size_t step)
{
	const struct event *event = event_at(counters, step);
	struct counted_step *counted = &counters->steps[step];
	size_t leader = step, members = members_before(counters, step, &leader);

	if (event->gap) {
		explain_unresolved(event, &counted->refusal);
	} else if (!counters->root_count) {
		cause_set(&counted->refusal, CAUSE_TARGET_GONE, "all its threads have ended");
	} else if (!open_cells(counters, step, true)) {
		if (members && event->weak_group)
			open_cells(counters, step, false);
	} else if (event->group) {
		for (size_t i = leader; i <= step; i++)
			if (i == step || counters->steps[i].group_size)
				counters->steps[i].group_size = members + 1;
	}
}

/*
 * A cgroup's clock on a CPU stands still while none of its events is enabled there, and the first
 * that is gets the whole gap added to its times, which would scale its count. An event that is
 * always enabled keeps the clock going. Where that one is refused, the counters are too.
 */
static void start_cgroup_clock(struct counters *counters, int cgroup)
{
	VEC_EACH(site, &counters->sites) {
		int fd = host_perf_open(&trial_dummy, cgroup, site->cpu, -1, PERF_FLAG_PID_CGROUP);

		if (fd >= 0)
			VEC_PUSH(&counters->cgroup_clocks, (struct cpu_fd){ site->cpu, fd });
	}
}

/* Rows for new threads are given up before any count is. */
static bool can_afford_percpu(const struct counters *counters, struct inherited_options options)
{
	size_t cpus = cpus_count(&counters->online);

	options.cpus = &counters->online;
	return cpus && (counters->root_count == 1 || counters->root_count * cpus <= LANES_MAX) &&
	       counters->descriptors_needed + count_descriptors(counters) * (cpus - 1) +
			       inherited_descriptors(&options) <=
		       (size_t)getdtablesize();
}

static void open_inherited(struct counters *counters)
{
	struct inherited_options options = { .column_count = counters->column_count,
					     .root_count = counters->root_count,
					     .enable_on_exec = counters->options.enable_on_exec };

	error_destroy(host_online_cpus(&counters->online));
	counters->has_percpu = can_afford_percpu(counters, options);
	options.cpus = counters->has_percpu ? &counters->online : NULL;
	counters->descriptors_needed += inherited_descriptors(&options);
	counters->inherited = must_calloc(counters->root_count + 1, sizeof(*counters->inherited));
	for (size_t root = 0; root < counters->root_count; root++)
		counters->inherited[root] =
			inherited_open(&counters->sites.items[root].thread, &options);
}

void counter_grid_open(struct counters *counters)
{
	int spare[SPARE_DESCRIPTORS];

	raise_descriptor_limit();
	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		spare[i] = open("/", O_PATH | O_CLOEXEC);
	/* The last one's number tells how many are in use. */
	counters->descriptors_needed =
		count_descriptors(counters) + (size_t)MAX(spare[SPARE_DESCRIPTORS - 1] + 1, 32);
	if (counters->options.per_thread && counters->options.inherit)
		open_inherited(counters);
	for (size_t step = 0; step < counters->options.steps->count; step++) {
		if (is_first_in_cgroup(counters, step))
			start_cgroup_clock(counters, cgroup_of(counters, step));
		if (is_counted(counters, step))
			open_step(counters, step);
	}
	for (size_t i = 0; i < ARRAY_SIZE(spare); i++)
		close_guard(&spare[i]);
}

static bool has_spare_descriptors(const struct counters *counters)
{
	AUTO_CLOSE int lowest = open("/", O_PATH | O_CLOEXEC);

	return lowest >= 0 && (size_t)lowest + counters->column_count + SPARE_DESCRIPTORS <
				      (size_t)getdtablesize();
}

static void adopt_cell(struct counters *counters, size_t site, size_t step, size_t counter)
{
	struct percpu_request request =
		request_for(counters, site, step, counter, counters->steps[step].group_size);
	struct perf_event_attr attr = counting_attr(counters, step, counter, !request.leader);
	struct cell *cell = cell_at(counters, site, step, counter);

	attr.inherit = attr.inherit_stat = attr.enable_on_exec = 0;
	request.attr = &attr;
	cell->leader = !request.leader;
	percpu_open(&cell->percpu, &request);
}

void counter_grid_adopt(struct counters *counters, size_t site)
{
	if (!has_spare_descriptors(counters))
		return;
	for (size_t step = 0; step < counters->options.steps->count; step++)
		if (is_counted(counters, step) && !counters->steps[step].refusal.id)
			for (size_t i = 0; i < event_at(counters, step)->counter_count; i++)
				adopt_cell(counters, site, step, i);
	for (size_t column = 0; counters->enabled && column < counters->column_count; column++)
		cell_enable(&counters->cells.items[site * counters->column_count + column], true);
}
