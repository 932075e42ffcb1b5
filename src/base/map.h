/* A hash table from 64-bit keys to 64-bit values. All zeros is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key, value;
};

struct map {
	/* Key 0 marks a free slot, so that key has a slot of its own, after the last. */
	struct map_entry *slots;
	size_t count, capacity;
	bool has_zero;
};

/* The value's address, valid until the next change; NULL if the key is absent. */
uint64_t *map_find(const struct map *map, uint64_t key);
/* The same, but an absent key is added with the value 0. */
uint64_t *map_slot(struct map *map, uint64_t key) __attribute__((returns_nonnull));
/*
 * Makes room for so many keys in all. Keys that come in another map's order need that first: they
 * would pile up at the start of a small one, in quadratic time.
 */
void map_reserve(struct map *map, size_t count);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* The entry after `entry`, or the first after NULL, in no particular order. */
struct map_entry *map_next(const struct map *map, const struct map_entry *entry);
#define MAP_EACH(entry, map)                                                                       \
	for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	const uint64_t *value = map_find(map, key);

	return value ? (void *)(uintptr_t)*value : NULL;
}

static inline void map_set_pointer(struct map *map, uint64_t key, void *pointer)
{
	*map_slot(map, key) = (uintptr_t)pointer;
}
