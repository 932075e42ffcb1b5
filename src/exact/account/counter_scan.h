/*
 * Finds the block counters that a thread has stepped. It has one for each block of its process, and
 * steps few. So they are read from the space's file: to read an untouched page through the mapping
 * would make the kernel allocate it.
 */
#pragma once

#include "exact/state/space.h"

struct counter_scan {
	struct task *task;
	const uint64_t *counters;
	size_t count, next;
	uint64_t copy[4096]; /* of those around `next` */
};

void counter_scan_begin(struct counter_scan *scan, struct task *task, const uint64_t *counters,
			size_t count);
/* Gives the next that is not 0, and its index; or 0 if there is none. */
uint64_t counter_scan_next(struct counter_scan *scan, size_t *index);
