#include "exact/translate/cache.h"

#include "exact/translate/backend.h"
#include "exact/translate/unit.h"

static uint32_t *bucket(const struct translator *cache, unsigned arrival, uint64_t pc)
{
	return (uint32_t *)(cache->config.code.local + WINDOW_BUCKETS) +
	       bucket_of(pc, arrival, cache->config.buckets - 1);
}

static struct node *node_at(const struct translator *cache, uint32_t offset)
{
	return (struct node *)(cache->config.code.local + offset);
}

/* The runtime fills the tables from the nodes, so code that never runs takes no place there. */
static void publish(struct translator *cache, uint64_t pc, const struct entry *entry)
{
	uint32_t *head = bucket(cache, entry->kind, pc);

	*node_at(cache, cache->nodes_end) = (struct node){ pc, entry->code, *head };
	__atomic_store_n(head, cache->nodes_end, __ATOMIC_RELEASE);
	cache->nodes_end += sizeof(struct node);
}

static void withdraw(struct translator *cache, uint64_t pc, const struct entry *entry)
{
	for (uint32_t *link = bucket(cache, entry->kind, pc); *link;) {
		struct node *node = node_at(cache, *link);

		if (node->pc == pc)
			*link = node->next;
		else
			link = &node->next;
	}
	backend_close_entry(cache, entry);
}

struct page *cache_add_page(struct translator *cache, uint64_t pc, const struct code_page *source)
{
	struct page *page = cache_page(cache, pc);

	if (!page) {
		page = NEW(struct page);
		page->index.number = pc / CODE_PAGE_SIZE;
		page->mapping = source->mapping;
		map_set_pointer(&cache->pages, pc / CODE_PAGE_SIZE, page);
	}
	return page;
}

static void page_destroy(struct page *page)
{
	VEC_FREE(&page->linked);
	free(page);
}

static void link_waiting(struct translator *cache, uint64_t pc, uint32_t code)
{
	const uint64_t *first = map_find(&cache->waiting, pc);

	if (!first)
		return;
	for (uint32_t id = (uint32_t)*first; id; id = cache->exits.items[id].next_waiting)
		cache_link(cache, id, code);
	map_remove(&cache->waiting, pc);
}

void cache_add_entry(struct translator *cache, uint64_t pc, struct entry entry)
{
	struct page *page = cache_page(cache, pc);
	unsigned offset = pc % CODE_PAGE_SIZE;

	entry.offset = offset;
	entry.next = page->index.chain[offset / 64];
	page->index.chain[offset / 64] = (uint32_t)cache->entries.count;
	page->index.has_entry[offset / 64] |= 1ull << offset % 64;
	VEC_PUSH(&cache->entries, entry);
	if (entry.kind <= ARRIVE_BY_RETURN)
		publish(cache, pc, &entry);
	else if (entry.kind == ARRIVE_DIRECT_CALL)
		link_waiting(cache, pc, entry.code);
}

void cache_add_bridge(struct translator *cache, uint64_t pc, uint32_t code)
{
	*map_slot(&cache->bridges, pc) = code;
	link_waiting(cache, pc, code);
}

uint32_t cache_add_exit(struct translator *cache, struct exit exit)
{
	uint32_t id = (uint32_t)cache->exits.count;

	VEC_PUSH(&cache->exits, exit);
	cache->stubs_end += STUB_SIZE;
	backend_write_stub(cache, id);
	return id;
}

void cache_await(struct translator *cache, uint32_t exit)
{
	uint64_t *first = map_slot(&cache->waiting, cache->exits.items[exit].pc);

	cache->exits.items[exit].next_waiting = (uint32_t)*first;
	*first = exit;
}

void cache_link(struct translator *cache, uint32_t exit, uint32_t code)
{
	const struct exit *linked = &cache->exits.items[exit];
	struct page *page = cache->config.permanent ? NULL : cache_page(cache, linked->pc);

	backend_patch_branch(cache, linked->site, code);
	if (page)
		VEC_PUSH(&page->linked, exit);
}

static void forget_page(struct translator *cache, uint64_t address)
{
	struct page *page = cache_page(cache, address);

	for (size_t i = 0; i < ARRAY_SIZE(page->index.chain); i++) {
		for (uint32_t at = page->index.chain[i]; at; at = cache->entries.items[at].next) {
			const struct entry *entry = &cache->entries.items[at];

			if (entry->kind <= ARRIVE_BY_RETURN)
				withdraw(cache, address + entry->offset, entry);
		}
	}
	VEC_EACH(exit, &page->linked)
		backend_patch_branch(cache, cache->exits.items[*exit].site, stub_of(cache, *exit));
	cache->recent_pages[page->index.number % ARRAY_SIZE(cache->recent_pages)] = NULL;
	page_destroy(page);
	map_remove(&cache->pages, address / CODE_PAGE_SIZE);
}

typedef VEC(uint64_t) address_list;

/* Walks the range or the pages, whichever is shorter. */
static address_list pages_between(const struct translator *cache, uint64_t start, uint64_t end)
{
	address_list found = { 0 };

	start = page_of(start);
	if ((end - start) / CODE_PAGE_SIZE < cache->pages.count) {
		for (uint64_t address = start; address < end; address += CODE_PAGE_SIZE)
			if (map_find(&cache->pages, address / CODE_PAGE_SIZE))
				VEC_PUSH(&found, address);
		return found;
	}
	MAP_EACH(page, &cache->pages)
		if (page->key * CODE_PAGE_SIZE - start < end - start)
			VEC_PUSH(&found, page->key * CODE_PAGE_SIZE);
	return found;
}

void translator_forget(struct translator *cache, uint64_t start, uint64_t end)
{
	AUTO(vec_guard) address_list pages = pages_between(cache, start, end);

	VEC_EACH(address, &pages)
		forget_page(cache, *address);
}

static void free_knowledge(struct translator *cache)
{
	MAP_EACH(page, &cache->pages)
		page_destroy((struct page *)page->value);
	map_free(&cache->pages);
	map_free(&cache->waiting);
	map_free(&cache->bridges);
	memset(cache->recent_pages, 0, sizeof(cache->recent_pages));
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
	memset(bucket(cache, 0, 0), 0, first_node(cache) - WINDOW_BUCKETS);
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
