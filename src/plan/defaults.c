#include "plan/defaults.h"

#include "host/files.h"

static const char *const detailed[DETAIL_LEVEL_MAX] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,"
	 "iTLB-loads,iTLB-load-misses"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static struct error *add_if_offered(struct event_list *events, const char *name)
{
	return host_reach(PMU_FOLDER "/cpu/events/%s", name) ? NULL
							     : event_list_parse(events, name);
}

struct error *plan_add_default_events(struct event_list *events, bool whole_cpus)
{
	TRY(event_list_parse(events, whole_cpus ? "cpu-clock" : "task-clock"));
	TRY(event_list_parse(events, "context-switches,cpu-migrations,page-faults,cycles"));
	TRY(add_if_offered(events, "stalled-cycles-frontend"));
	TRY(add_if_offered(events, "stalled-cycles-backend"));
	return event_list_parse(events, "instructions,branches,branch-misses");
}

struct error *plan_add_detailed_events(struct event_list *events, unsigned level)
{
	for (size_t i = 0; i < MIN(level, ARRAY_SIZE(detailed)); i++)
		TRY(event_list_parse(events, detailed[i]));
	return NULL;
}
