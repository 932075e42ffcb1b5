/* Sets of CPUs, in the kernel's list form: "0-3,8". */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CPUS_MAX 8192 /* the most that Linux can be built for */

/* A plain value. All zeros is the empty set. */
struct cpus {
	uint64_t words[CPUS_MAX / 64];
};

/* Spaces are allowed, and empty text is the empty set. */
struct error *cpus_parse(const char *text, struct cpus *cpus);
/* Gives `text`, cut short if it must be. */
const char *cpus_format(const struct cpus *cpus, char *text, size_t size);

void cpus_add(struct cpus *cpus, int cpu);
bool cpus_has(const struct cpus *cpus, int cpu);
size_t cpus_count(const struct cpus *cpus);
/* The lowest member above `cpu`, or -1. */
int cpus_next(const struct cpus *cpus, int cpu);

#define CPUS_EACH(cpu, cpus)                                                                       \
	for (int cpu = cpus_next(cpus, -1); cpu >= 0; cpu = cpus_next(cpus, cpu))

struct error *host_online_cpus(struct cpus *cpus);

/* Where a CPU sits. What the kernel does not say is 0. */
struct cpu_place {
	int socket, die, core;
};

struct cpu_place host_cpu_place(int cpu);
