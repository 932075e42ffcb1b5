/* The event sources that the kernel lists in sysfs. Read once, on first use; never freed. */
#pragma once

#include "host/cpus.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct pmu {
	char name[64];
	uint32_t type;	  /* perf_event_attr.type */
	bool core;	  /* a processor's own PMU, which serves the generic hardware events */
	bool system_wide; /* counts a package or a device, never a task: open it on `cpus` only */
	struct cpus cpus; /* the CPUs that it covers; empty if it serves all */
	int max_precise;  /* caps/max_precise, or -1 where the kernel does not say */
};

/* All of them, core PMUs first. */
size_t host_pmus(const struct pmu **pmus);
/* One for each type of core: none with no PMU, two or more on a hybrid processor. */
size_t host_core_pmus(const struct pmu **pmus);
/* NULL if there is none. Case is ignored. */
const struct pmu *host_pmu_named(const char *name);
const struct pmu *host_pmu_of_type(uint32_t type);

/* The lowest online CPU that the PMU covers; NULL covers all. */
int host_first_cpu(const struct pmu *pmu);

static inline bool pmu_covers(const struct pmu *pmu, int cpu)
{
	return !pmu || cpus_next(&pmu->cpus, -1) < 0 || cpus_has(&pmu->cpus, cpu);
}
