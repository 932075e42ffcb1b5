/* The CPU time that control groups allow, as in a container or a service with a limit. */
#pragma once

#include <stdint.h>

/*
 * The whole CPUs within the tightest quota of this process's groups and those above them, or
 * UINT32_MAX. `root` comes before /proc and /sys, and is empty but in tests.
 */
uint32_t host_cpu_quota(const char *root);
