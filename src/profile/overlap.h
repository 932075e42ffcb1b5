/*
 * An exact call graph has own costs by address and by stack, but not by both. A row's Children adds
 * what it calls to the cost of its addresses, which in a recursion can be among what it calls.
 */
#pragma once

#include "profile/table.h"

/* By row id, the most that can be in both. For the caller to free. */
uint64_t *overlaps_find(const struct table *table);
