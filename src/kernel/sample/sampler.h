/* Samples with the kernel: a counter for each event, task and CPU,
 * and a ring buffer for each CPU. */
#pragma once

#include "kernel/sample/ring.h"
#include "kernel/sample/selection.h"
#include "target/target.h"

struct sampler;

struct sampler_options {
	const struct sampling *sampling;
	const struct selection *selection;
	const struct cpus *cpus;
	const pid_list *tids; /* the one entry -1 samples whole CPUs */
	const int *cgroup;    /* NULL, or the open folder of the one to sample on those */
	bool held;	      /* the task is a command that has yet to call execve */
	bool switched;	      /* sampler_enable() may be called at any time; tracking never stops */
	bool start_disabled;
	size_t ring_size; /* in bytes, a power of two; 0 for the default */
};

/* One attribute. An event has one for each type of core; tracking tasks may need one of its own. */
struct sampler_channel {
	const struct selected *selected; /* NULL for the one that only tracks */
	char *name;
	const struct pmu *pmu;
	struct perf_event_attr attr;
	size_t leader; /* the index of its group's first channel, or its own */
	VEC(uint64_t) ids;
	int *fds; /* by task and CPU; -1 where there is none */
};

/* What `options` points to must outlive the sampler. On false, only sampler_destroy() is left. */
struct sampler *sampler_create(const struct sampler_options *options);
bool sampler_open(struct sampler *sampler, struct cause *cause);
void sampler_destroy(struct sampler *sampler);

size_t sampler_channels(const struct sampler *sampler, const struct sampler_channel **channels);

/* Starts what does not start by itself at execve. */
void sampler_start(struct sampler *sampler);
void sampler_enable(struct sampler *sampler, bool enabled);

/* Readable when a buffer is half full. */
int sampler_fd(const struct sampler *sampler);
struct error *sampler_drain(struct sampler *sampler, const struct raw_sink *sink);

/* Summed over tasks and CPUs, but for the time enabled,
 * which is the same on each of a task's CPUs. */
struct raw_count sampler_count(const struct sampler *sampler, size_t channel);
/* How many records found their buffer full; 0 before Linux 6.0, which only says so in a record. */
uint64_t sampler_lost(const struct sampler *sampler);
/* How the channel was opened, to explain what came of it. */
struct attempt sampler_attempt(const struct sampler *sampler, size_t channel);
