/* Colour, for a terminal that can show it, unless NO_COLOR is set. */
#pragma once

#include <stdio.h>

enum colour {
	COLOUR_RESET,
	COLOUR_BOLD,
	COLOUR_DIM,
	COLOUR_RED,
	COLOUR_GREEN,
	COLOUR_YELLOW,
};

/* The escape sequence to print on `out`, or "". It costs a system call:
 * keep it out of hot loops. */
const char *colour(FILE *out, enum colour which);
