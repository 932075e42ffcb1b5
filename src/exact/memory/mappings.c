#include "exact/memory/mappings.h"

#include <search.h>

#define CACHED_PAGES 256

struct cached_page {
	uint8_t bytes[CACHED_PAGES + 1]
		     [CODE_PAGE_SIZE];	      /* the last is for those that are not kept */
	uint64_t addresses[CACHED_PAGES + 1]; /* plus 1, so that 0 is none */
};

/* Mappings do not overlap, so a range is equal to any that it meets. */
static int compare_ranges(const void *a, const void *b)
{
	const struct range *first = a, *second = b;

	return (first->start >= second->end) - (first->end <= second->start);
}

struct code_mapping *code_map_meets(const struct code_map *map, struct range range)
{
	struct code_mapping **found =
		range.start < range.end ? tfind(&range, &map->mappings, compare_ranges) : NULL;

	return found ? *found : NULL;
}

struct code_mapping *code_map_find(const struct code_map *map, uint64_t address)
{
	return code_map_meets(map, (struct range){ address, address + 1 });
}

static void collect(const struct code_map *map, struct range range, mapping_list *list)
{
	struct code_mapping *middle = code_map_meets(map, range);

	if (!middle)
		return;
	collect(map, (struct range){ range.start, middle->range.start }, list);
	VEC_PUSH(list, middle);
	collect(map, (struct range){ middle->range.end, range.end }, list);
}

mapping_list code_map_list(const struct code_map *map, struct range range)
{
	mapping_list list = { 0 };

	collect(map, range, &list);
	return list;
}

struct code_mapping *code_map_add(struct code_map *map, struct code_mapping mapping)
{
	struct code_mapping *added = NEW(struct code_mapping);

	*added = mapping;
	if (!tsearch(added, &map->mappings, compare_ranges))
		out_of_memory();
	return added;
}

void code_map_remove(struct code_map *map, struct code_mapping *mapping)
{
	tdelete(mapping, &map->mappings, compare_ranges);
	free(mapping);
}

const uint8_t *code_map_read_page(struct space *space, uint64_t address, bool stable)
{
	struct code_map *map = &space->code_map;
	size_t index = stable ? address / CODE_PAGE_SIZE % CACHED_PAGES : CACHED_PAGES;

	if (!map->pages)
		map->pages = NEW(struct cached_page);
	uint8_t *bytes = map->pages->bytes[index];
	uint64_t *held = &map->pages->addresses[index];
	if (!stable || *held != address + 1)
		*held = space_read(space, address, bytes, CODE_PAGE_SIZE) ? address + 1 : 0;
	return *held ? bytes : NULL;
}

static void forget_copies_and_returns(struct space *space, struct range range)
{
	struct cached_page *pages = space->code_map.pages;

	if (space->own)
		space_forget_returns(space);
	for (size_t i = 0; pages && i < CACHED_PAGES; i++)
		if (pages->addresses[i] > range.start && pages->addresses[i] <= range.end)
			pages->addresses[i] = 0;
}

void code_map_forget(struct space *space, struct range range)
{
	if (space->own)
		translator_forget(space->own, range.start, range.end);
	forget_copies_and_returns(space, range);
}

void code_map_open_page(struct space *space, struct range page)
{
	if (space->own && translator_unshelve(space->own, page.start))
		forget_copies_and_returns(space, page);
	else
		code_map_forget(space, page);
}
