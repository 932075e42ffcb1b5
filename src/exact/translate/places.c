#include "exact/translate/hooks.h"

#include "base/sort.h"
#include "elf/search.h"

static int by_pc(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return ORDER(a->pc, b->pc) ?: ORDER(a->tags, b->tags) ?: ORDER(a->function, b->function);
}

void places_add(place_list *places, const struct place *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(places, more[i]);
	if (count)
		VEC_SORT_BY_LEADING_KEY(places, by_pc);
}

void places_remove(place_list *places, uint64_t start, uint64_t end)
{
	size_t kept = places_from(places, start);

	for (size_t i = kept; i < places->count; i++)
		if (places->items[i].pc >= end)
			places->items[kept++] = places->items[i];
	places->count = kept;
}

size_t places_from(const place_list *places, uint64_t pc)
{
	size_t low = 0, high = places->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (places->items[middle].pc < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

unsigned places_tags(const place_list *places, uint64_t pc)
{
	unsigned tags = 0;

	for (size_t i = places_from(places, pc); i < places->count && places->items[i].pc == pc;
	     i++)
		tags |= places->items[i].tags;
	return tags;
}
