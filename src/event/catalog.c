#include "event/catalog.h"

#include "base/nearest.h"
#include "event/kinds.h"

#include <string.h>

void catalog_each(const struct catalog_visitor *visitor)
{
	generic_each(visitor);
	sysfs_each(visitor);
	vendor_each(visitor);
	tracepoint_each(visitor);
}

const char *catalog_family_name(enum catalog_family family)
{
	static const char *const names[] = {
		[FAMILY_HARDWARE] = "hardware",
		[FAMILY_CACHE] = "cache",
		[FAMILY_SOFTWARE] = "software",
		[FAMILY_TOOL] = "tool",
		[FAMILY_PMU] = "pmu",
		[FAMILY_VENDOR] = "vendor",
		[FAMILY_TRACEPOINT] = "tracepoint",
	};

	return names[family];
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
