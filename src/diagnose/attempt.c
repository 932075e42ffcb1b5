#include "diagnose/attempt.h"

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

const char *attempt_name(const struct attempt *attempt)
{
	return attempt->event ? attempt->event->name : "the event";
}

const struct pmu *attempt_pmu(const struct attempt *attempt)
{
	const struct perf_event_attr *attr = attempt->attr;
	const struct pmu *cores;

	if (!is_generic(attr) && attr->type != PERF_TYPE_RAW)
		return attr->type < PERF_TYPE_MAX ? NULL : host_pmu_of_type(attr->type);
	if (host_core_pmus(&cores) == 1)
		return cores;
	return host_pmu_of_type(is_generic(attr) ? attr->config >> PERF_PMU_TYPE_SHIFT
						 : attr->type);
}

bool attempt_is_hardware(const struct attempt *attempt)
{
	const struct pmu *pmu = attempt_pmu(attempt);

	return is_generic(attempt->attr) || attempt->attr->type == PERF_TYPE_RAW ||
	       (pmu && pmu->core);
}
