/*
 * Inside the parser: each kind of event has a file that resolves its names, and lists them.
 *
 * A resolver gets a name in lower case, with no terms or modifiers. If the name is not of its kind
 * it succeeds, and leaves the event with no `name`.
 */
#pragma once

#include "event/catalog.h"
#include "event/event.h"

/* Adds a counter; `pmu` may be NULL. */
struct error *event_add_counter(struct event *event, const struct pmu *pmu,
				const struct perf_event_attr *attr);
struct error *event_set_name(struct event *event, const char *name, ...) PRINTF(2, 3);
void event_clear(struct event *event);
/* Moves an event to the end of the list, leaving it all zeros. */
struct error *event_list_add(struct event_list *list, struct event *event);
/* Puts ASCII letters in lower case, whatever the locale, and gives `text`. */
char *event_lower(char *text);
/* Decimal, or hexadecimal after 0x. */
bool event_number(const char *text, uint64_t *value);

struct group_place {
	size_t leader; /* its index in the list */
	const char *modifiers;
};

/* Adds one event, or several for a wildcard. `text` has no spaces;
 * `place` is NULL outside braces. */
struct error *event_resolve(struct event_list *list, const char *text,
			    const struct group_place *place);
/* Gives the members of a group equally many counters, on PMUs that go together. */
struct error *group_align(struct event *members, size_t count);

bool modifiers_are_valid(const char *letters);
/* Sets the attributes, and appends the letters to the name. */
struct error *modifiers_apply(struct event *event, const char *letters, bool leads);

/* Generic, cache and raw events, on one core PMU or (NULL) on all; software and tool events. */
struct error *generic_resolve(struct event *event, const char *name, const struct pmu *only);
void generic_each(const struct catalog_visitor *visitor);

/* Takes the whole text, in any case. */
struct error *exact_event_resolve(struct event *event, const char *text, const char **modifiers);
void exact_event_each(const struct catalog_visitor *visitor);

struct error *breakpoint_resolve(struct event *event, char *text, const char **modifiers);

/* Adds every tracepoint that matches `system:name`, which may hold wildcards. */
struct error *tracepoint_resolve(struct event_list *list, const char *name);
void tracepoint_each(const struct catalog_visitor *visitor);

/* The event that some PMU lists under this name. */
struct error *sysfs_resolve_alias(struct event *event, const char *name);
/* Gives the event an empty counter on each PMU that `name` means: "imc" is every uncore_imc_N. */
struct error *sysfs_resolve_pmu(struct event *event, const char *name);
/* Applies a comma-separated list of terms to every counter. */
struct error *terms_apply(struct event *event, const char *terms);
/* The file name of a PMU's event, whatever its case. */
bool sysfs_find_alias(const struct pmu *pmu, const char *name, char *found, size_t size);
void sysfs_each(const struct catalog_visitor *visitor);

struct error *vendor_resolve(struct event *event, const char *name);
/* False if libpfm4 is not installed, or is older than the processor. */
bool vendor_knows_processor(void);
void vendor_each(const struct catalog_visitor *visitor);
