/*
 * A build has tens of millions of ids. Any will do, but tally's own go up by 64 in each thread, so
 * those share a page.
 */
#include "profile/call_ids.h"

#include "base/alloc.h"

#define ID_STEP 64
#define PAGE_IDS 64

struct id_page {
	uint64_t key;
	struct id_page *earlier; /* of its thread */
	uint32_t numbers[PAGE_IDS];
};

static size_t place_of(uint64_t id)
{
	return id / ID_STEP % PAGE_IDS;
}

static uint64_t key_of(uint64_t id)
{
	return id - place_of(id) * ID_STEP;
}

uint32_t call_ids_get(const struct call_ids *ids, uint64_t id)
{
	const struct id_page *page = map_get_pointer(&ids->pages, key_of(id));

	return page ? page->numbers[place_of(id)] : 0;
}

void call_ids_set(struct call_ids *ids, pid_t tid, uint64_t id, uint32_t number)
{
	struct id_page *page = map_get_pointer(&ids->pages, key_of(id));

	if (!page) {
		page = NEW(struct id_page);
		page->key = key_of(id);
		page->earlier = map_get_pointer(&ids->by_thread, (uint32_t)tid);
		map_set_pointer(&ids->by_thread, (uint32_t)tid, page);
		map_set_pointer(&ids->pages, page->key, page);
	}
	page->numbers[place_of(id)] = number;
}

void call_ids_end_thread(struct call_ids *ids, pid_t tid)
{
	for (struct id_page *page = map_get_pointer(&ids->by_thread, (uint32_t)tid), *earlier; page;
	     page = earlier) {
		earlier = page->earlier;
		map_remove(&ids->pages, page->key);
		free(page);
	}
	map_remove(&ids->by_thread, (uint32_t)tid);
}

void call_ids_free(struct call_ids *ids)
{
	MAP_EACH(page, &ids->pages)
		free((void *)page->value);
	map_free(&ids->pages);
	map_free(&ids->by_thread);
}
