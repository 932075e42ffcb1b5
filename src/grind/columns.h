/* The events of an output file, by Valgrind's names and in its order. */
#pragma once

#include "exact/costs.h"
#include "grind/flags.h"

#include <stdio.h>

#define COLUMNS_MAX 14

struct columns {
	size_t count;
	const char *names[COLUMNS_MAX];
	enum cost costs[COLUMNS_MAX];
	struct costs weights[COLUMNS_MAX]; /* the same, as the engine takes it */
};

struct counts {
	uint64_t of[COLUMNS_MAX];
};

void columns_choose(struct columns *columns, const struct grind_flags *flags);
/* Each of these puts a space before every word, and ends the line. */
void columns_write_names(FILE *out, const struct columns *columns);
void columns_write(FILE *out, const struct columns *columns, const struct counts *counts);

static inline void counts_add(struct counts *sum, const struct counts *more)
{
	for (size_t i = 0; i < COLUMNS_MAX; i++)
		sum->of[i] += more->of[i];
}
