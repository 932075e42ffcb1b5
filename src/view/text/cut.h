/* Names and lines that are too long for their place. */
#pragma once

#include <stdio.h>

/* Less than this tells nothing, so no text is cut shorter. */
#define CUT_WIDTH_MIN 16

/* Of UTF-8. */
size_t count_characters(const char *text);
/* Each writes `text`, escaped, in `room` columns, with "..." for what goes.
 * INT_MAX cuts nothing. */
void write_cut_middle(FILE *out, int room, const char *text);
void write_cut_end(FILE *out, int room, const char *text);
/* What write_cut_middle() would write, as a string for the caller to free. */
char *cut_middle(int room, const char *text);
