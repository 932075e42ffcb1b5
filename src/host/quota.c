#include "host/quota.h"

#include "host/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static uint32_t whole_cpus(int64_t quota, int64_t period)
{
	return quota > 0 && period > 0 ? (uint32_t)MIN(quota / period, UINT32_MAX) : UINT32_MAX;
}

static uint32_t unified_quota(const char *root, const char *group)
{
	int64_t quota, period;
	char text[64];

	host_read(text, sizeof(text), "%s/sys/fs/cgroup%s/cpu.max", root, group);
	return sscanf(text, "%" SCNd64 " %" SCNd64, &quota, &period) == 2
		       ? whole_cpus(quota, period)
		       : UINT32_MAX;
}

static uint32_t legacy_quota(const char *root, const char *group)
{
	int64_t quota = 0, period = 0;

	host_read_number(&quota, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
	host_read_number(&period, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
	return whole_cpus(quota, period);
}

/* A container may show its own group as the top one, under whatever name the process has for it. */
static uint32_t tightest(uint32_t (*quota_of)(const char *, const char *), const char *root,
			 char *group)
{
	uint32_t least = quota_of(root, "");

	for (char *slash; (slash = strrchr(group, '/')) && slash[1]; *slash = '\0') {
		uint32_t quota = quota_of(root, group);

		least = MIN(least, quota);
	}
	return least;
}

static bool lists_cpu(char *controllers)
{
	while (controllers)
		if (!strcmp(strsep(&controllers, ","), "cpu"))
			return true;
	return false;
}

/* Each line is NUMBER:CONTROLLERS:GROUP. The unified hierarchy comes last, and lists none. */
uint32_t host_cpu_quota(const char *root)
{
	char text[4096];

	host_read(text, sizeof(text), "%s/proc/self/cgroup", root);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");

		if (line && !*controllers)
			return tightest(unified_quota, root, line);
		if (line && lists_cpu(controllers))
			return tightest(legacy_quota, root, line);
	}
	return UINT32_MAX;
}
