#include "base/intern.h"

#include <obstack.h>
#include <string.h>

#define CHUNK_SIZE (64 << 10)

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0xff51afd7ed558ccd;
	return hash ^ (hash >> 32);
}

static uint64_t hash_bytes(const uint8_t *bytes, size_t size)
{
	uint64_t hash = mix(0, size), word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *bytes++;
	return mix(hash, word);
}

static void *allocate_chunk(long size)
{
	return must_realloc(NULL, 1, (size_t)size);
}

/* glibc's macros align an address by adding it to a null pointer. */
__attribute__((no_sanitize("pointer-overflow"))) static const void *
store(struct interner *table, const void *bytes, size_t size)
{
	if (!table->storage) {
		table->storage = NEW(struct obstack);
		obstack_specify_allocation(table->storage, CHUNK_SIZE, sizeof(uint64_t),
					   allocate_chunk, free);
	}
	return obstack_copy0(table->storage, bytes, (int)size);
}

uint32_t intern(struct interner *table, const void *bytes, size_t size)
{
	/* Strings with equal hashes take consecutive keys. A value is the number plus one. */
	for (uint64_t key = hash_bytes(bytes, size);; key++) {
		uint64_t *value = map_slot(&table->by_hash, key);
		if (!*value) {
			VEC_PUSH(&table->entries,
				 (struct interned){ store(table, bytes, size), size });
			*value = table->entries.count;
			return (uint32_t)(*value - 1);
		}
		const struct interned *entry = &table->entries.items[*value - 1];
		if (entry->size == size && !memcmp(entry->bytes, bytes, size))
			return (uint32_t)(*value - 1);
	}
}

uint32_t intern_string(struct interner *table, const char *text)
{
	return intern(table, text, strlen(text));
}

const char *intern_copy(struct interner *table, const char *text)
{
	uint32_t number = intern_string(table, text);

	return table->entries.items[number].bytes;
}

void interner_free(struct interner *table)
{
	if (table->storage)
		obstack_free(table->storage, NULL);
	free(table->storage);
	map_free(&table->by_hash);
	VEC_FREE(&table->entries);
	table->storage = NULL;
}
