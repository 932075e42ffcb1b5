#include "kernel/sample/sampler.h"

#include "base/parse.h"
#include "diagnose/limits.h"
#include "host/system.h"
#include "kernel/probe/explain.h"
#include "kernel/probe/trial.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#define RING_SIZE (512 << 10) /* what every user may lock for each CPU */
#define RING_SIZE_FOR_STACKS                                                                       \
	(4 << 20) /* 4,000 copies of the stack a second fill the other in 16 ms */
#define RING_SIZE_MIN (128 << 10)
#define READ_SIZE_MAX (16 << 10) /* the kernel refuses a group that would read as more */

struct sampler {
	struct sampler_options options;
	VEC(struct sampler_channel) channels;
	size_t tracker;
	VEC(int) cpus; /* all that are online: a task that is sampled on one may map files on any */
	VEC(int) cgroup_clocks;
	struct ring *rings;
	size_t slot_count; /* tasks times CPUs */
	int epoll;
};

static bool whole_cpus(const struct sampler *sampler)
{
	return sampler->options.tids->items[0] < 0;
}

/* On a hybrid processor, "cycles:u" becomes "cpu_atom/cycles/u". */
static char *channel_name(const struct selected *selected, const struct pmu *pmu)
{
	const char *name = selected->name, *modifiers = strchrnul(name, ':');

	if (selected->event->counter_count == 1 || !pmu)
		return must_strdup(name);
	if (starts_with(name, "cpu/"))
		return must_format("%s%s", pmu->name, name + 3);
	return must_format("%s/%.*s/%s", pmu->name, (int)(modifiers - name), name,
			   modifiers + (*modifiers != '\0'));
}

static size_t find_leader(const struct sampler *sampler, const struct event *event, size_t counter)
{
	for (size_t i = 0; event->group && i < sampler->channels.count; i++) {
		const struct event *other = sampler->channels.items[i].selected->event;

		if (other->group == event->group && other->counter_count == event->counter_count)
			return other == event ? sampler->channels.count : i + counter;
	}
	return sampler->channels.count;
}

static void add_channel(struct sampler *sampler, const struct selected *selected, size_t counter)
{
	const struct pmu *pmu = selected->event->counters[counter].pmu;
	struct sampler_channel channel = {
		.selected = selected,
		.name = channel_name(selected, pmu),
		.pmu = pmu,
		.attr = selected_attr(selected, sampler->options.sampling, counter),
		.leader = find_leader(sampler, selected->event, counter),
	};
	bool member = channel.leader < sampler->channels.count;

	channel.attr.disabled = !member;
	channel.attr.enable_on_exec =
		!member && sampler->options.held && !sampler->options.start_disabled;
	if (selected->only_read && member &&
	    !sampler->channels.items[channel.leader].selected->event->hidden)
		channel.attr.sample_type = sampler->channels.items[channel.leader].attr.sample_type;
	VEC_PUSH(&sampler->channels, channel);
}

static bool samples_on(const struct sampler *sampler, const struct sampler_channel *channel,
		       int cpu)
{
	return !channel->selected ||
	       (cpus_has(sampler->options.cpus, cpu) && pmu_covers(channel->pmu, cpu));
}

/* The first channel tracks tasks too, if it is always on and everywhere. */
static void choose_tracker(struct sampler *sampler)
{
	const struct sampling *sampling = sampler->options.sampling;
	const struct selected *first = sampler->channels.items->selected;
	bool separate = sampler->options.switched || sampler->options.cgroup || sampling->waits ||
			first->event->hidden || first->loses_children;

	VEC_EACH(cpu, &sampler->cpus)
		separate |= !samples_on(sampler, sampler->channels.items, *cpu);
	if (separate) {
		struct sampler_channel dummy = {
			.name = must_strdup(sampling->waits ? WAITS_NAME : "dummy:u"),
			.attr = (sampling->waits ? sampling_waits_attr
						 : sampling_dummy_attr)(sampling),
			.leader = sampler->channels.count,
		};

		dummy.attr.enable_on_exec = sampler->options.held;
		sampler->tracker = sampler->channels.count;
		VEC_PUSH(&sampler->channels, dummy);
	}
	sampling_track(sampling, &sampler->channels.items[sampler->tracker].attr);
}

struct sampler *sampler_create(const struct sampler_options *options)
{
	struct sampler *sampler = NEW(struct sampler);
	struct cpus online = *options->cpus;

	sampler->options = *options;
	sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
	error_destroy(host_online_cpus(&online));
	CPUS_EACH(cpu, &online)
		VEC_PUSH(&sampler->cpus, cpu);
	sampler->rings = must_calloc(sampler->cpus.count, sizeof(*sampler->rings));
	sampler->slot_count = sampler->cpus.count * options->tids->count;
	VEC_EACH(selected, &options->selection->events)
		for (size_t i = 0;
		     selected->outcome != DROPPED && i < selected->event->counter_count; i++)
			add_channel(sampler, selected, i);
	choose_tracker(sampler);
	VEC_EACH(channel, &sampler->channels) {
		channel->attr.inherit &= !whole_cpus(sampler);
		if (sampler->channels.count == 1)
			channel->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
		channel->fds = must_calloc(sampler->slot_count, sizeof(int));
		memset(channel->fds, -1, sampler->slot_count * sizeof(int));
	}
	return sampler;
}

static struct attempt attempt_at(const struct sampler *sampler,
				 const struct sampler_channel *channel, size_t slot)
{
	size_t index = channel - sampler->channels.items;

	return (struct attempt){
		.event = channel->selected ? channel->selected->event : NULL,
		.attr = &channel->attr,
		.pid = sampler->options.tids->items[slot / sampler->cpus.count],
		.cpu = sampler->cpus.items[slot % sampler->cpus.count],
		.group_size = index == channel->leader ? 0 : index - channel->leader + 1,
		.descriptors = sampler->channels.count * sampler->slot_count,
	};
}

/* A task that has ended since it was listed is no failure. */
static bool open_slot(struct sampler *sampler, struct sampler_channel *channel, size_t slot,
		      struct cause *cause)
{
	struct attempt attempt = attempt_at(sampler, channel, slot);
	int group = sampler->channels.items[channel->leader].fds[slot];
	uint64_t id = 0;

	if (!samples_on(sampler, channel, attempt.cpu))
		return true;
	/* The tracker sees all tasks, since one may map its files before it enters the cgroup. */
	const int *cgroup = channel->selected ? sampler->options.cgroup : NULL;
	int fd = host_perf_open(&channel->attr, cgroup ? *cgroup : attempt.pid, attempt.cpu, group,
				cgroup ? PERF_FLAG_PID_CGROUP : 0);
	if (fd < 0) {
		if (fd != -ESRCH)
			explain_refusal(&attempt, -fd, cause);
		return fd == -ESRCH;
	}
	channel->fds[slot] = fd;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	VEC_PUSH(&channel->ids, id);
	return true;
}

static bool open_channel(struct sampler *sampler, struct sampler_channel *channel,
			 struct cause *cause)
{
	for (size_t slot = 0; slot < sampler->slot_count; slot++)
		if (!open_slot(sampler, channel, slot, cause))
			return false;
	if (channel->ids.count)
		return true;
	if (whole_cpus(sampler) ||
	    channel->pmu) /* no chosen CPU has this PMU; readers need an id */
		VEC_PUSH(&channel->ids, UINT64_MAX - (channel - sampler->channels.items));
	else
		cause_set(cause, CAUSE_TARGET_GONE, "the target ended before it could be sampled");
	return channel->ids.count;
}

static int first_fd_on(const struct sampler *sampler, size_t cpu_index)
{
	VEC_EACH(channel, &sampler->channels)
		for (size_t slot = cpu_index; slot < sampler->slot_count;
		     slot += sampler->cpus.count)
			if (channel->fds[slot] >= 0)
				return channel->fds[slot];
	return -1;
}

static void unmap_rings(struct sampler *sampler)
{
	for (size_t i = 0; i < sampler->cpus.count; i++)
		ring_unmap(&sampler->rings[i]);
}

static int map_rings_of(struct sampler *sampler, size_t size)
{
	for (size_t i = 0; i < sampler->cpus.count; i++) {
		int fd = first_fd_on(sampler, i);
		int number = fd < 0 ? 0 : ring_map(&sampler->rings[i], fd, size);

		if (number) {
			unmap_rings(sampler);
			return number;
		}
	}
	return 0;
}

/* The default size shrinks to what this user may lock; one that was asked for does not. */
static bool map_rings(struct sampler *sampler, struct cause *cause)
{
	bool stacks = sampler->options.sampling->call_graph == CALL_GRAPH_DWARF ||
		      sampler->options.sampling->waits;
	size_t size = sampler->options.ring_size ?: stacks ? RING_SIZE_FOR_STACKS : RING_SIZE;
	int number;

	while ((number = map_rings_of(sampler, size)) && !sampler->options.ring_size &&
	       size > RING_SIZE_MIN)
		size /= 2;
	if (number)
		diagnose_mmap(sampler->cpus.count, size, number, cause);
	return !number;
}

/* Edge-triggered, because the descriptor of a task that has ended stays hung up. */
static bool connect_slot(struct sampler *sampler, size_t index, size_t slot, struct cause *cause)
{
	const struct ring *ring = &sampler->rings[slot % sampler->cpus.count];
	struct epoll_event watch = { .events = EPOLLIN | EPOLLET };
	int fd = sampler->channels.items[index].fds[slot];

	if (fd < 0)
		return true;
	if ((fd == ring->fd || !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) &&
	    (index != sampler->tracker || !epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, fd, &watch)))
		return true;
	cause_set(cause, CAUSE_UNKNOWN, "%s cannot share the buffer of its CPU: %s",
		  sampler->channels.items[index].name, strerror(errno));
	return false;
}

/* As for counters: else the first event would get the time for which that clock has stood still. */
static void start_cgroup_clocks(struct sampler *sampler, int cgroup)
{
	VEC_EACH(cpu, &sampler->cpus)
		VEC_PUSH(&sampler->cgroup_clocks,
			 host_perf_open(&trial_dummy, cgroup, *cpu, -1, PERF_FLAG_PID_CGROUP));
}

bool sampler_open(struct sampler *sampler, struct cause *cause)
{
	if (sampler->options.cgroup)
		start_cgroup_clocks(sampler, *sampler->options.cgroup);
	VEC_EACH(channel, &sampler->channels)
		if (!open_channel(sampler, channel, cause))
			return false;
	if (!map_rings(sampler, cause))
		return false;
	for (size_t i = 0; i < sampler->channels.count; i++)
		for (size_t slot = 0; slot < sampler->slot_count; slot++)
			if (!connect_slot(sampler, i, slot, cause))
				return false;
	return true;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	close_guard(&sampler->epoll);
	unmap_rings(sampler);
	VEC_EACH(channel, &sampler->channels) {
		for (size_t slot = 0; slot < sampler->slot_count; slot++)
			close_guard(&channel->fds[slot]);
		free(channel->fds);
		free(channel->name);
		VEC_FREE(&channel->ids);
	}
	VEC_EACH(fd, &sampler->cgroup_clocks)
		close_guard(fd);
	VEC_FREE(&sampler->cgroup_clocks);
	VEC_FREE(&sampler->channels);
	VEC_FREE(&sampler->cpus);
	free(sampler->rings);
	free(sampler);
}

size_t sampler_channels(const struct sampler *sampler, const struct sampler_channel **channels)
{
	*channels = sampler->channels.items;
	return sampler->channels.count;
}

static void switch_channel(const struct sampler *sampler, const struct sampler_channel *channel,
			   bool enabled)
{
	for (size_t slot = 0; slot < sampler->slot_count; slot++)
		if (channel->fds[slot] >= 0)
			ioctl(channel->fds[slot],
			      enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The members of a group follow their leader. */
void sampler_enable(struct sampler *sampler, bool enabled)
{
	VEC_EACH(channel, &sampler->channels)
		if (channel->selected && channel->attr.disabled)
			switch_channel(sampler, channel, enabled);
}

void sampler_start(struct sampler *sampler)
{
	const struct sampler_channel *tracker = &sampler->channels.items[sampler->tracker];

	if (sampler->options.held)
		return;
	if (!tracker->selected)
		switch_channel(sampler, tracker, true);
	if (!sampler->options.start_disabled)
		sampler_enable(sampler, true);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->epoll;
}

struct error *sampler_drain(struct sampler *sampler, const struct raw_sink *sink)
{
	struct epoll_event woken[64];

	while (epoll_wait(sampler->epoll, woken, ARRAY_SIZE(woken), 0) == ARRAY_SIZE(woken))
		;
	return rings_drain(sampler->rings, sampler->cpus.count, sink);
}

struct counter_state {
	struct raw_count count;
	uint64_t lost;
};

/* A counter reads as: value, enabled, running, id, lost. A group: size, the times,
 * then the rest. */
static struct counter_state read_counter(const struct sampler_channel *channel, size_t slot)
{
	uint64_t words[READ_SIZE_MAX / sizeof(uint64_t)];
	bool group = channel->attr.read_format & PERF_FORMAT_GROUP;
	bool has_lost = channel->attr.read_format & PERF_FORMAT_LOST;

	if (channel->fds[slot] < 0 || !channel->attr.sample_period ||
	    read(channel->fds[slot], words, sizeof(words)) < 0)
		return (struct counter_state){ 0 };
	return (struct counter_state){ { words[group ? 3 : 0], words[1], words[2] },
				       has_lost ? words[group ? 5 : 4] : 0 };
}

struct raw_count sampler_count(const struct sampler *sampler, size_t channel)
{
	struct raw_count sum = { 0 };

	for (size_t slot = 0; slot < sampler->slot_count; slot++) {
		struct raw_count count =
			read_counter(&sampler->channels.items[channel], slot).count;

		sum.value += count.value;
		sum.running_ns += count.running_ns;
		sum.enabled_ns += count.enabled_ns /
				  (whole_cpus(sampler) ? 1 : cpus_count(sampler->options.cpus));
	}
	return sum;
}

uint64_t sampler_lost(const struct sampler *sampler)
{
	uint64_t lost = 0;

	VEC_EACH(channel, &sampler->channels)
		for (size_t slot = 0; slot < sampler->slot_count; slot++)
			lost += read_counter(channel, slot).lost;
	return lost;
}

struct attempt sampler_attempt(const struct sampler *sampler, size_t channel)
{
	struct attempt attempt = attempt_at(sampler, &sampler->channels.items[channel], 0);

	attempt.cpu = whole_cpus(sampler) ? cpus_next(sampler->options.cpus, -1) : -1;
	return attempt;
}
