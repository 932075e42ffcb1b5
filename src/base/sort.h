#pragma once

#include <stddef.h>

/*
 * qsort() for items that begin with a uint64_t, such as an address, which `compare` orders by
 * first. It is many times as fast where there are thousands, and those numbers are spread out.
 */
void sort_by_leading_key(void *items, size_t count, size_t size,
			 int (*compare)(const void *, const void *));

#define VEC_SORT_BY_LEADING_KEY(vec, compare)                                                      \
	sort_by_leading_key((vec)->items, (vec)->count, sizeof(*(vec)->items), compare)
