#include "record/space.h"

#include "base/vec.h"

#include <string.h>

struct address_space {
	VEC(struct mapping) mappings;
	uint64_t version;
	size_t references;
};

struct address_space *address_space_create(uint64_t version)
{
	struct address_space *space = NEW(struct address_space);

	space->version = version;
	return address_space_share(space);
}

struct address_space *address_space_copy(const struct address_space *space)
{
	struct address_space *copy = address_space_create(space->version);

	VEC_EACH(mapping, &space->mappings)
		VEC_PUSH(&copy->mappings, *mapping);
	return copy;
}

struct address_space *address_space_share(struct address_space *space)
{
	space->references++;
	return space;
}

void address_space_release(struct address_space *space)
{
	if (--space->references)
		return;
	VEC_FREE(&space->mappings);
	free(space);
}

/* The index of the first mapping that ends after the address. */
static size_t first_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void replace(struct address_space *space, size_t first, size_t end,
		    const struct mapping *parts, size_t count)
{
	VEC_RESERVE(&space->mappings, count);
	struct mapping *items = space->mappings.items;
	memmove(items + first + count, items + end, (space->mappings.count - end) * sizeof(*items));
	memcpy(items + first, parts, count * sizeof(*items));
	space->mappings.count += count - (end - first);
}

void address_space_map(struct address_space *space, const struct mapping *mapping, uint64_t version)
{
	const struct mapping *items = space->mappings.items;
	size_t first = first_after(space, mapping->start), end = first, count = 0;
	struct mapping parts[3];

	while (end < space->mappings.count && items[end].start < mapping->end)
		end++;
	if (first < end && items[first].start < mapping->start) {
		parts[count] = items[first];
		parts[count++].end = mapping->start;
	}
	parts[count++] = *mapping;
	if (first < end && items[end - 1].end > mapping->end) {
		parts[count] = items[end - 1];
		parts[count].offset += mapping->end - parts[count].start;
		parts[count++].start = mapping->end;
	}
	replace(space, first, end, parts, count);
	space->version = version;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	size_t index = first_after(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return NULL;
	return &space->mappings.items[index];
}

size_t address_space_mappings(const struct address_space *space, const struct mapping **mappings)
{
	*mappings = space->mappings.items;
	return space->mappings.count;
}

uint64_t address_space_version(const struct address_space *space)
{
	return space->version;
}
