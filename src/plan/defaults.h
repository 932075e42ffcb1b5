/* The events that are counted when none are named, and those that -d adds. */
#pragma once

#include "event/event.h"

#define DETAIL_LEVEL_MAX 3

struct error *plan_add_default_events(struct event_list *events, bool whole_cpus);
struct error *plan_add_detailed_events(struct event_list *events, unsigned level);
