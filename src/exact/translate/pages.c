/* The ways into each page's code: how they are opened, closed for good, or closed for a while. */
#include "exact/translate/backend.h"
#include "exact/translate/unit.h"

/* A page's checked code while the page is watched. It cannot go stale, so it can serve again. */
struct shelf {
	struct page_index index;
	link_list links;
	VEC(struct closed_entry {
		uint32_t number;
		uint8_t code[CLOSING_SIZE]; /* as it began */
	}) entries;
};

#define EACH_ENTRY(number, cache, index)                                                           \
	for (const uint32_t *chain_ = (index)->chain;                                              \
	     chain_ < (index)->chain + ARRAY_SIZE((index)->chain); chain_++)                       \
		for (uint32_t number = *chain_; number;                                            \
		     number = (cache)->entries.items[number].next)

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
			__atomic_store_n(link, node->next, __ATOMIC_RELEASE);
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
	page->is_trusted |= source->trust != TRUST_CHECKED;
	return page;
}

static void shelf_destroy(struct shelf *shelf)
{
	if (!shelf)
		return;
	VEC_FREE(&shelf->links);
	VEC_FREE(&shelf->entries);
	free(shelf);
}

static void page_destroy(struct page *page)
{
	shelf_destroy(page->shelf);
	VEC_FREE(&page->links);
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

static void open_entry(struct translator *cache, uint64_t pc, const struct entry *entry)
{
	if (entry->kind <= ARRIVE_BY_RETURN)
		publish(cache, pc, entry);
	else if (entry->kind == ARRIVE_DIRECT_CALL)
		link_waiting(cache, pc, entry->code);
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
	open_entry(cache, pc, &entry);
}

void cache_add_bridge(struct translator *cache, uint64_t pc, uint32_t code)
{
	*map_slot(&cache->bridges, pc) = code;
	link_waiting(cache, pc, code);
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
		VEC_PUSH(&page->links, (struct link){ exit, code });
}

/* Leaves the page with no code. What is in `page->links` is the caller's to free or keep. */
static void close_page(struct translator *cache, struct page *page)
{
	uint64_t address = page->index.number * CODE_PAGE_SIZE;

	EACH_ENTRY(number, cache, &page->index) {
		const struct entry *entry = &cache->entries.items[number];

		if (entry->kind <= ARRIVE_BY_RETURN)
			withdraw(cache, address + entry->offset, entry);
	}
	VEC_EACH(link, &page->links)
		backend_patch_branch(cache, cache->exits.items[link->exit].site,
				     stub_of(cache, link->exit));
	page->index = (struct page_index){ .number = page->index.number };
	page->is_trusted = false;
}

static void forget_page(struct translator *cache, uint64_t address)
{
	struct page *page = cache_page(cache, address);

	close_page(cache, page);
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

void translator_shelve(struct translator *cache, uint64_t address)
{
	struct page *page = cache_page(cache, address);

	if (!page || page->is_trusted)
		return;
	shelf_destroy(page->shelf);
	page->shelf = NEW(struct shelf);
	page->shelf->index = page->index;
	EACH_ENTRY(number, cache, &page->index) {
		const struct entry *entry = &cache->entries.items[number];
		struct closed_entry closed = { .number = number };

		memcpy(closed.code, cache->config.code.local + entry->code, sizeof(closed.code));
		if (entry->kind != ARRIVE_DIRECT)
			VEC_PUSH(&page->shelf->entries, closed);
	}
	close_page(cache, page);
	page->shelf->links = page->links;
	page->links = (link_list){ 0 };
}

static void reopen_entry(struct translator *cache, uint64_t page, const struct closed_entry *closed)
{
	const struct entry *entry = &cache->entries.items[closed->number];

	if (entry->kind <= LAST_TABLE)
		memcpy(cache->config.code.local + entry->code, closed->code, sizeof(closed->code));
	open_entry(cache, page + entry->offset, entry);
}

bool translator_unshelve(struct translator *cache, uint64_t address)
{
	struct page *page = cache_page(cache, address);

	if (!page || !page->shelf ||
	    cache->nodes_end + page->shelf->entries.count * sizeof(struct node) > cache->stubs)
		return false;
	close_page(cache, page);
	page->links.count = 0;
	page->index = page->shelf->index;
	VEC_EACH(link, &page->shelf->links)
		cache_link(cache, link->exit, link->code);
	VEC_EACH(closed, &page->shelf->entries)
		reopen_entry(cache, page_of(address), closed);
	shelf_destroy(TAKE(page->shelf));
	return true;
}

void cache_free_pages(struct translator *cache)
{
	MAP_EACH(page, &cache->pages)
		page_destroy((struct page *)page->value);
	map_free(&cache->pages);
	map_free(&cache->waiting);
	map_free(&cache->bridges);
	memset(cache->recent_pages, 0, sizeof(cache->recent_pages));
}
