/* A table of text: padded, with a separator, or in Markdown. */
#pragma once

#include "base/vec.h"
#include "view/text/colour.h"

#include <stdio.h>

struct grid_column {
	size_t width, longest;
	bool numeric;		       /* aligned to the right */
	bool spare;		       /* left out of a terminal that has no room for it */
	bool keeps_start;	       /* a cell that is cut loses its end, and not its middle */
	bool hidden, cut, starts_line; /* by grid_fit() */
};

/* Start with zeros, but for `separator` or `markdown`. Add the columns,
 * then the cells row by row. */
struct grid {
	const char *separator; /* in place of padding, or NULL */
	bool markdown;
	bool tight; /* by grid_fit() */
	VEC(struct grid_column) columns;
	VEC(char *) cells;	/* the titles first */
	VEC(enum colour) tones; /* of the first rows, for grid_print() */
};

void grid_column(struct grid *grid, const char *title, bool numeric);
void grid_cell(struct grid *grid, const char *format, ...) PRINTF(2, 3);
/* Frees `text`. */
void grid_take_cell(struct grid *grid, char *text);
size_t grid_rows(const struct grid *grid);

/*
 * On a terminal that is too narrow for the full table, narrows the gaps, then drops spare columns
 * from the right, then cuts long names, or else gives a row several lines. Numbers are never cut.
 */
void grid_fit(struct grid *grid, FILE *out);
/* The whole table. */
void grid_print(FILE *out, const struct grid *grid);
/* Or perf's layout, piece by piece: a commented heading, then one line for each row. */
void grid_print_heading(FILE *out, const struct grid *grid);
/* Rows count from 0. */
void grid_print_row(FILE *out, const struct grid *grid, size_t row);
void grid_free(struct grid *grid);
