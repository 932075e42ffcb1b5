/* Control groups as targets. */
#pragma once

#include "base/error.h"

/* Opens the folder of a cgroup, named from the root of the hierarchy that counters use. */
struct error *cgroup_open(const char *name, int *fd);
