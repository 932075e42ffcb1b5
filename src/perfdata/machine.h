/* What a recording keeps of the machine that it is made on. */
#pragma once

#include "perfdata/info.h"

/* The names, counts and time. `argv` ends with NULL. */
void machine_describe(struct perfdata_info *info, char *const argv[]);
/* The formats of the tracepoints among the info's events, from tracefs. */
struct error *machine_describe_tracepoints(struct perfdata_info *info);

/* Of the very file that a running process has mapped; no id if that is gone or has none. */
struct build_id machine_build_id(const struct record *mmap);
