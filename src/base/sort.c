#include "base/sort.h"

#include "base/alloc.h"

#include <string.h>

static uint64_t key_at(const char *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

/* Deals the items into about as many piles, each for a range of keys, and sorts those. */
void sort_by_leading_key(void *items, size_t count, size_t size,
			 int (*compare)(const void *, const void *))
{
	if (count < 2)
		return;
	AUTO_FREE char *copy = memcpy(must_realloc(NULL, count, size), items, count * size);
	const char *end = copy + count * size;
	uint64_t low = UINT64_MAX, high = 0;
	unsigned shift = 0;

	for (const char *item = copy; item < end; item += size) {
		low = MIN(low, key_at(item));
		high = MAX(high, key_at(item));
	}
	while ((high - low) >> shift >= count)
		shift++;
	AUTO_FREE size_t *starts = must_calloc(count + 1, sizeof(*starts));

	for (const char *item = copy; item < end; item += size)
		starts[(key_at(item) - low) >> shift]++;
	for (size_t pile = 0; pile < count; pile++)
		starts[pile + 1] += starts[pile];
	for (const char *item = copy; item < end; item += size)
		memcpy((char *)items + --starts[(key_at(item) - low) >> shift] * size, item, size);
	for (size_t pile = 0; pile < count; pile++)
		if (starts[pile + 1] - starts[pile] > 1)
			qsort((char *)items + starts[pile] * size, starts[pile + 1] - starts[pile],
			      size, compare);
}
