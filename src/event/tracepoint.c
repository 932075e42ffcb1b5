/* SYSTEM:NAME, looked up in a tracefs that is mounted already. */
#include "event/kinds.h"
#include "host/files.h"
#include "host/host.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

struct search {
	const char *systems, *names; /* patterns */
	const char *system;	     /* the one being read */
	const struct catalog_visitor *visitor;
};

struct matches {
	struct event_list *list;
	struct error *error;
};

static bool visit_name(const char *name, void *context)
{
	const struct search *search = context;
	char full[EVENT_TEXT_MAX];

	if (fnmatch(search->names, name, FNM_CASEFOLD))
		return true;
	int number = host_reach("%s/events/%s/%s/id", host_tracefs()->path, search->system, name);
	snprintf(full, sizeof(full), "%s:%s", search->system, name);
	if (!number || number == EACCES)
		catalog_offer(search->visitor,
			      (struct catalog_entry){ FAMILY_TRACEPOINT, full, NULL, NULL });
	return true;
}

static bool visit_system(const char *system, void *context)
{
	struct search *search = context;

	search->system = system;
	if (!fnmatch(search->systems, system, FNM_CASEFOLD))
		host_each(visit_name, search, "%s/events/%s", host_tracefs()->path, system);
	return true;
}

static void each_match(const char *systems, const char *names,
		       const struct catalog_visitor *visitor)
{
	struct search search = { .systems = systems, .names = names, .visitor = visitor };

	if (!host_tracefs()->number)
		host_each(visit_system, &search, "%s/events", host_tracefs()->path);
}

void tracepoint_each(const struct catalog_visitor *visitor)
{
	each_match("*", "*", visitor);
}

static struct error *add(struct event_list *list, const char *name)
{
	AUTO(event_clear) struct event event = { .kind = EVENT_TRACEPOINT };
	int system = (int)strcspn(name, ":");
	int64_t id;

	if (host_tracefs()->number ||
	    !host_read_number(&id, "%s/events/%.*s/%s/id", host_tracefs()->path, system, name,
			      name + system + 1))
		event.gap = EVENT_GAP_TRACEFS;
	else
		TRY(event_add_counter(&event, NULL,
				      &(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
								 .config = (uint64_t)id }));
	TRY(event_set_name(&event, "%s", name));
	return event_list_add(list, &event);
}

static void add_match(const struct catalog_entry *entry, void *context)
{
	struct matches *matches = context;

	if (!matches->error)
		matches->error = add(matches->list, entry->name);
}

struct error *tracepoint_resolve(struct event_list *list, const char *name)
{
	struct matches matches = { .list = list };
	const char *colon = strchr(name, ':');
	char system[EVENT_TEXT_MAX + 1];

	if (!colon || colon == name || !colon[1] || strchr(colon + 1, ':'))
		return NULL;
	snprintf(system, sizeof(system), "%.*s", (int)(colon - name), name);
	if (host_tracefs()->number ||
	    !host_reach("%s/events/%s/%s/id", host_tracefs()->path, system, colon + 1))
		return add(list, name);
	each_match(system, colon + 1, &(struct catalog_visitor){ add_match, &matches });
	return matches.error;
}
