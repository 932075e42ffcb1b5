/* Who else uses the counters. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Names the other processes that have a perf event open, as far as this user can see: "perf (pid
 * 12), agent (pid 40)". False if there are none.
 */
bool host_counter_users(char *text, size_t size);
