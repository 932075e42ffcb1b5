/* A number for each id of a recording's RECORD_CALLs, until its thread ends. All zeros has none. */
#pragma once

#include "base/map.h"

#include <sys/types.h>

struct call_ids {
	struct map pages;
	struct map by_thread; /* the page that each has begun last */
};

/* 0 if it has none. */
uint32_t call_ids_get(const struct call_ids *ids, uint64_t id);
void call_ids_set(struct call_ids *ids, pid_t tid, uint64_t id, uint32_t number);
void call_ids_end_thread(struct call_ids *ids, pid_t tid);
void call_ids_free(struct call_ids *ids);
