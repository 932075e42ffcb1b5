/* The formats of a recording's tracepoints, which it keeps in the layout of trace.dat. */
#pragma once

#include "base/cursor.h"
#include "perfdata/info.h"

struct tracing_format {
	const char *system;
	struct cursor text; /* as tracefs gave it */
};

/* It points into the data that it was read from. */
struct tracing {
	bool big_endian;
	unsigned long_size;
	VEC(struct tracing_format) formats;
};

/* On an error, `tracing` has the formats before the fault. */
struct error *tracing_read(const byte_list *data, struct tracing *tracing);
void tracing_free(struct tracing *tracing);

/* "system:event", for the caller to free; NULL if no format has this id. */
char *tracing_event_name(const struct tracing *tracing, uint64_t id);
