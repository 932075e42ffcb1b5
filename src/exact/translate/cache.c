/* The life of a cache, and the layout of its window. */
#include "exact/translate/cache.h"

#include "exact/translate/backend.h"
#include "exact/translate/unit.h"

uint32_t cache_add_exit(struct translator *cache, struct exit exit)
{
	uint32_t id = (uint32_t)cache->exits.count;

	VEC_PUSH(&cache->exits, exit);
	cache->stubs_end += STUB_SIZE;
	backend_write_stub(cache, id);
	return id;
}

static void free_knowledge(struct translator *cache)
{
	cache_free_pages(cache);
	VEC_FREE(&cache->entries);
	VEC_FREE(&cache->exits);
	VEC_FREE(&cache->units);
	VEC_FREE(&cache->marks);
	VEC_FREE(&cache->relocations);
	VEC_FREE(&cache->saved_pages);
	VEC_FREE(&cache->saved_waiting);
	VEC_FREE(&cache->blocks);
	VEC_FREE(&cache->facts);
}

static void start_empty(struct translator *cache)
{
	cache->nodes_end = first_node(cache);
	cache->stubs_end = stub_of(cache, 1);
	cache->code_end = cache->code;
	/* So that 0 is the number of none. */
	VEC_PUSH(&cache->exits, (struct exit){ 0 });
	VEC_PUSH(&cache->entries, (struct entry){ 0 });
}

void translator_reset(struct translator *cache)
{
	free_knowledge(cache);
	memset(cache->config.code.local + WINDOW_BUCKETS, 0, first_node(cache) - WINDOW_BUCKETS);
	start_empty(cache);
}

size_t translator_least_size(uint32_t buckets)
{
	return ALIGN_UP(WINDOW_BUCKETS + buckets * sizeof(uint32_t), UNIT_SIZE) + 6 * UNIT_SIZE;
}

const struct translator_config *translator_config(const struct translator *cache)
{
	return &cache->config;
}

struct window translator_code(const struct translator *cache, uint64_t *used)
{
	const struct window *whole = &cache->config.code;

	*used = cache->code_end - cache->code;
	return (struct window){ whole->local + cache->code, whole->address + cache->code,
				whole->size - cache->code };
}

struct translator *translator_create(const struct translator_config *config)
{
	struct translator *cache = NEW(struct translator);

	cache->config = *config;
	uint32_t room = (uint32_t)config->code.size - first_node(cache);
	cache->stubs = ALIGN_UP(first_node(cache) + room / 8, CODE_PAGE_SIZE);
	cache->code = ALIGN_UP(cache->stubs + room / 4,
			       room > 4 * HUGE_PAGE_SIZE ? HUGE_PAGE_SIZE : CODE_PAGE_SIZE);
	backend_write_gates(cache);
	start_empty(cache);
	return cache;
}

void translator_destroy(struct translator *cache)
{
	if (!cache)
		return;
	free_knowledge(cache);
	VEC_FREE(&cache->watches);
	VEC_FREE(&cache->places);
	free(cache);
}
