#include "base/map.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "base/util.h"

static size_t home(const struct map *map, uint64_t key)
{
	return hash_index(key, (unsigned)__builtin_ctzll(map->capacity));
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	if (!key)
		return &map->slots[map->capacity];
	size_t index = home(map, key);
	while (map->slots[index].key && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

static bool has_room(const struct map *map, size_t count)
{
	return count * 3 < map->capacity * 2;
}

void map_reserve(struct map *map, size_t count)
{
	struct map larger = *map;

	if (has_room(map, count))
		return;
	while (!has_room(&larger, count))
		larger.capacity = MAX(2 * larger.capacity, 16);
	larger.slots = must_calloc(larger.capacity + 1, sizeof(*larger.slots));
	MAP_EACH(entry, map)
		*probe(&larger, entry->key) = *entry;
	free(map->slots);
	*map = larger;
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	struct map_entry *entry = probe(map, key);
	return (key ? entry->key != 0 : map->has_zero) ? &entry->value : NULL;
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
	if (!has_room(map, map->count))
		map_reserve(map, map->count);
	struct map_entry *entry = probe(map, key);
	if (key ? !entry->key : !map->has_zero) {
		*entry = (struct map_entry){ .key = key };
		map->has_zero |= !key;
		map->count++;
	}
	return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_find(map, key))
		return;
	map->count--;
	if (!key) {
		map->has_zero = false;
		return;
	}
	/* Entries after the hole move back, so that no probe ends early. */
	size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->slots);
	for (size_t next = (hole + 1) & mask; map->slots[next].key; next = (next + 1) & mask) {
		if (((next - home(map, map->slots[next].key)) & mask) >= ((next - hole) & mask)) {
			map->slots[hole] = map->slots[next];
			hole = next;
		}
	}
	map->slots[hole].key = 0;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

struct map_entry *map_next(const struct map *map, const struct map_entry *entry)
{
	size_t index = entry ? (size_t)(entry - map->slots) + 1 : 0;

	for (; index < map->capacity; index++)
		if (map->slots[index].key)
			return &map->slots[index];
	return index == map->capacity && map->has_zero ? &map->slots[index] : NULL;
}
