#include "event/catalog.h"

#include "base/nearest.h"
#include "event/kinds.h"

#include <fnmatch.h>
#include <string.h>

void catalog_each(const struct catalog_visitor *visitor)
{
	generic_each(visitor);
	sysfs_each(visitor);
	vendor_each(visitor);
	tracepoint_each(visitor);
}

static const struct {
	const char *name, *short_name, *title;
} families[] = {
	[FAMILY_HARDWARE] = { "hardware", "hw", "Hardware events" },
	[FAMILY_CACHE] = { "cache", "hwcache", "Cache events" },
	[FAMILY_SOFTWARE] = { "software", "sw", "Software events" },
	[FAMILY_TOOL] = { "tool", "tool", "Times" },
	[FAMILY_PMU] = { "pmu", "pmu", "Events that the kernel's PMUs list" },
	[FAMILY_VENDOR] = { "vendor", "pfm", "Vendor events" },
	[FAMILY_TRACEPOINT] = { "tracepoint", "tracepoints", "Tracepoints" },
};

const char *catalog_family_name(enum catalog_family family)
{
	return families[family].name;
}

const char *catalog_family_title(enum catalog_family family)
{
	return families[family].title;
}

static bool name_matches(const char *name, const char *pattern)
{
	if (!name)
		return false;
	return strpbrk(pattern, "*?[") ? !fnmatch(pattern, name, FNM_CASEFOLD)
				       : strcasestr(name, pattern) != NULL;
}

bool catalog_matches(const struct catalog_entry *entry, const char *pattern)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (!strcasecmp(pattern, families[i].name) ||
		    !strcasecmp(pattern, families[i].short_name))
			return entry->family == i;
	return name_matches(entry->name, pattern) || name_matches(entry->alias, pattern);
}

static void offer(const struct catalog_entry *entry, void *nearest)
{
	nearest_offer(nearest, entry->name);
	if (entry->alias)
		nearest_offer(nearest, entry->alias);
}

struct error *catalog_unknown(const char *name)
{
	struct nearest nearest = { .wanted = name };

	catalog_each(&(struct catalog_visitor){ offer, &nearest });
	return error_create("unknown event '%s'%s", name,
			    nearest.count ? nearest_hint(&nearest)
					  : "; 'tally list' shows them all");
}

struct error *catalog_no_match(const char *pattern)
{
	struct nearest nearest = { .wanted = pattern };

	catalog_each(&(struct catalog_visitor){ offer, &nearest });
	return error_create("no event matches '%s'%s", pattern, nearest_hint(&nearest));
}
