#include "base/nearest.h"

#include "base/util.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define MOST_SLIPS 3
#define SHORTEST_FRAGMENT 3

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which swapping two neighbours is one slip and case is none. */
static unsigned slips(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][NEAREST_NAME_SIZE] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (unsigned)j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = (unsigned)i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

/* UINT_MAX if `name` is no likely meaning of `wanted`. Any slip ranks before any fragment. */
static unsigned distance(const char *wanted, const char *name)
{
	size_t typed = strlen(wanted), length = strlen(name);
	size_t allowed = MIN(MOST_SLIPS, MAX(typed / 3, 1));

	if (length >= NEAREST_NAME_SIZE)
		return UINT_MAX;
	if (MAX(typed, length) - MIN(typed, length) <= allowed) {
		unsigned found = slips(wanted, typed, name, length);

		if (found <= allowed && found < typed)
			return found;
	}
	if (typed >= SHORTEST_FRAGMENT && strcasestr(name, wanted))
		return MOST_SLIPS + (unsigned)(length - typed);
	return UINT_MAX;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	unsigned found = distance(nearest->wanted, name);
	size_t place = 0;

	if (found == UINT_MAX)
		return;
	for (; place < nearest->count && nearest->names[place].distance <= found; place++)
		if (!strcmp(nearest->names[place].text, name))
			return;
	if (place == NEAREST_KEPT)
		return;
	nearest->count = MIN(nearest->count + 1, NEAREST_KEPT);
	for (size_t i = nearest->count - 1; i > place; i--)
		nearest->names[i] = nearest->names[i - 1];
	nearest->names[place].distance = found;
	snprintf(nearest->names[place].text, NEAREST_NAME_SIZE, "%s", name);
}

const char *nearest_hint(struct nearest *nearest)
{
	char *end = nearest->hint;

	*end = '\0';
	for (size_t i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;

		end = stpcpy(end, i == 0 ? "; did you mean '" : last ? " or '" : ", '");
		end = stpcpy(end, nearest->names[i].text);
		end = stpcpy(end, last ? "'?" : "'");
	}
	return nearest->hint;
}
