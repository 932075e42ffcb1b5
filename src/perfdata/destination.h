/*
 * Where a recording goes. A file starts under a temporary name, with mode 0600, so that a failed
 * start leaves an earlier recording alone. Anything else is written in place, as a stream.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct destination {
	int fd;
	bool stream;
	char *name;		  /* for messages */
	char *temporary, *target; /* set until the commit */
	uint64_t size;		  /* of what has been appended, even by a call that failed */
};

/* "-" is standard output. Call destination_close() whatever the result. */
struct error *destination_open(struct destination *to, const char *path);
/* Removes a file that was never committed. */
void destination_close(struct destination *to);

/* Gives the file its name. An earlier file of that name gets ".old" added. */
struct error *destination_commit(struct destination *to);

struct error *destination_append(struct destination *to, const void *bytes, size_t size);
/* Not for a stream. */
struct error *destination_rewrite_start(struct destination *to, const void *bytes, size_t size);
