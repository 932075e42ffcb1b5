/* Every event name that this machine knows, whether or not it works here. */
#pragma once

#include "base/error.h"

enum catalog_family {
	FAMILY_HARDWARE,
	FAMILY_CACHE,
	FAMILY_SOFTWARE,
	FAMILY_TOOL,
	FAMILY_PMU,
	FAMILY_VENDOR,
	FAMILY_TRACEPOINT,
};

/* Valid only during the visit. */
struct catalog_entry {
	enum catalog_family family;
	const char *name;
	const char *alias;	 /* or NULL */
	const char *description; /* or NULL */
};

struct catalog_visitor {
	void (*visit)(const struct catalog_entry *entry, void *context);
	void *context;
};

/* In the order of the families. */
void catalog_each(const struct catalog_visitor *visitor);
const char *catalog_family_name(enum catalog_family family);

/* The error for a name that is not in the catalog, with the nearest that are. */
struct error *catalog_unknown(const char *name);

static inline void catalog_offer(const struct catalog_visitor *visitor, struct catalog_entry entry)
{
	visitor->visit(&entry, visitor->context);
}
