/* Finds the names closest to a mistyped one. Allocates nothing. */
#pragma once

#include <stddef.h>

#define NEAREST_KEPT 3
#define NEAREST_NAME_SIZE 128 /* longer names are never suggested */

/* Start with `struct nearest nearest = { .wanted = typed };`, and offer it every known name. */
struct nearest {
	const char *wanted;
	size_t count;
	struct nearest_name {
		unsigned distance;
		char text[NEAREST_NAME_SIZE];
	} names[NEAREST_KEPT]; /* closest first */
	char hint[NEAREST_KEPT * (NEAREST_NAME_SIZE + 8) + 32];
};

/* Keeps a copy of `name` if it is a few slips from the wanted one, or contains it. */
void nearest_offer(struct nearest *nearest, const char *name);

/* The end of a message: "; did you mean 'a' or 'b'?", or "" if no name was close. */
const char *nearest_hint(struct nearest *nearest);
