#include "exact/translate/saved.h"

#include "exact/translate/backend.h"

#define PATCH_WORD 8 /* a branch is patched by a store to the word around it */

/* Either a vector or a stretch of the window. */
struct part {
	size_t item_size;
	VEC(char) *vector;
	uint32_t start, *end, limit;
};

#define VECTOR(vec) ((struct part){ sizeof(*(vec)->items), .vector = (void *)(vec) })
#define STRETCH(from, to, most) ((struct part){ 1, .start = (from), .end = (to), .limit = (most) })

static void list_parts(struct translator *cache, struct part parts[SAVED_PARTS])
{
	const struct part list[SAVED_PARTS] = {
		STRETCH(WINDOW_BUCKETS, &cache->nodes_end, cache->stubs),
		STRETCH(cache->stubs, &cache->stubs_end, cache->code),
		[SAVED_CODE] =
			STRETCH(cache->code, &cache->code_end, (uint32_t)cache->config.code.size),
		VECTOR(&cache->entries),
		VECTOR(&cache->exits),
		VECTOR(&cache->units),
		VECTOR(&cache->marks),
		VECTOR(&cache->blocks),
		VECTOR(&cache->facts),
		VECTOR(&cache->relocations),
		VECTOR(&cache->saved_pages),
		VECTOR(&cache->saved_waiting),
	};

	memcpy(parts, list, sizeof(list));
}

static struct iovec place_of(const struct translator *cache, const struct part *part)
{
	if (part->vector)
		return (struct iovec){ part->vector->items, part->vector->count * part->item_size };
	return (struct iovec){ cache->config.code.local + part->start, *part->end - part->start };
}

void translator_save(struct translator *cache, struct saved_summary *summary,
		     struct iovec places[SAVED_PARTS])
{
	struct part parts[SAVED_PARTS];

	cache->saved_pages.count = cache->saved_waiting.count = 0;
	MAP_EACH(page, &cache->pages)
		VEC_PUSH(&cache->saved_pages, ((const struct page *)page->value)->index);
	MAP_EACH(call, &cache->waiting)
		VEC_PUSH(&cache->saved_waiting, *call);
	*summary = (struct saved_summary){ .window_size = cache->config.code.size,
					   .base_number = backend_base_number(cache),
					   .first_block = cache->config.first_block,
					   .place = cache_place(cache) };
	list_parts(cache, parts);
	for (size_t i = 0; i < SAVED_PARTS; i++) {
		places[i] = place_of(cache, &parts[i]);
		summary->counts[i] = places[i].iov_len / parts[i].item_size;
	}
}

/* A vector gets room to grow, since to move a large one costs more than to load it. */
static bool make_room(struct part *part, uint64_t count)
{
	if (!part->vector) {
		*part->end = part->start + (uint32_t)count;
		return count <= part->limit - part->start;
	}
	part->vector->count = count;
	return vec_grow(&part->vector->items, &part->vector->capacity,
			count + count / 8 + part->vector->capacity + 1, part->item_size);
}

bool translator_expect(struct translator *cache, const struct saved_summary *summary,
		       uint64_t most_bytes, struct iovec places[SAVED_PARTS])
{
	struct part parts[SAVED_PARTS];

	list_parts(cache, parts);
	for (size_t i = 0; i < SAVED_PARTS; i++) {
		if (summary->counts[i] > most_bytes / parts[i].item_size ||
		    !make_room(&parts[i], summary->counts[i]))
			return false;
		places[i] = place_of(cache, &parts[i]);
		most_bytes -= places[i].iov_len;
	}
	return summary->window_size == cache->config.code.size;
}

static bool is_in_code(const struct translator *cache, uint32_t offset)
{
	return offset >= cache->code && offset <= cache->code_end;
}

static bool entries_are_sound(const struct translator *cache)
{
	for (size_t i = 1; i < cache->entries.count; i++)
		if (cache->entries.items[i].next >= i ||
		    !is_in_code(cache, cache->entries.items[i].code))
			return false;
	VEC_EACH(page, &cache->saved_pages)
		for (size_t i = 0; i < ARRAY_SIZE(page->chain); i++)
			if (page->chain[i] >= cache->entries.count)
				return false;
	return cache->entries.count > 0 && cache->nodes_end >= first_node(cache) &&
	       cache->nodes_end % sizeof(struct node) == 0;
}

static bool exits_are_sound(const struct translator *cache)
{
	for (size_t i = 1; i < cache->exits.count; i++)
		if (cache->exits.items[i].next_waiting >= i ||
		    !is_in_code(cache, cache->exits.items[i].site) ||
		    !backend_is_patchable(&cache->exits.items[i]))
			return false;
	VEC_EACH(call, &cache->saved_waiting)
		if (call->value >= cache->exits.count)
			return false;
	return cache->exits.count > 0 &&
	       cache->stubs_end == cache->stubs + cache->exits.count * STUB_SIZE;
}

static bool units_are_sound(const struct translator *cache)
{
	uint64_t least_mark = 0;

	VEC_EACH(unit, &cache->units) {
		if (unit->first_mark < least_mark || !is_in_code(cache, unit->code))
			return false;
		least_mark = unit->first_mark + 1ull;
	}
	VEC_EACH(block, &cache->blocks)
		if ((uint64_t)block->first_fact + block->length > cache->facts.count)
			return false;
	return cache->units.count > 0 && least_mark <= cache->marks.count &&
	       cache->blocks.count <= cache->config.most_blocks &&
	       cache->code_end + PATCH_WORD <= cache->config.code.size;
}

static bool relocate(struct translator *cache, const struct saved_summary *summary)
{
	uint64_t blocks = cache->config.first_block - summary->first_block;
	const uint64_t changes[RELOCATION_KINDS] = {
		[RELOCATE_BASE] =
			(uint64_t)backend_base_number(cache) - (uint64_t)summary->base_number,
		[RELOCATE_BLOCK_SLOT] = 8 * blocks,
		[RELOCATE_PLAN] = cache_place(cache) - summary->place,
	};

	VEC_EACH(relocation, &cache->relocations) {
		if (!is_in_code(cache, relocation->site))
			return false;
		if (relocation->kind == RELOCATE_PLAN_BASE)
			cache_point_to_base(cache, relocation->site);
		else
			backend_relocate(cache, relocation->site,
					 (int64_t)changes[relocation->kind]);
	}
	return true;
}

bool translator_restore(struct translator *cache, const struct saved_summary *summary)
{
	if (!entries_are_sound(cache) || !exits_are_sound(cache) || !units_are_sound(cache) ||
	    !relocate(cache, summary))
		return false;
	cache_publish_code(cache, cache->stubs, cache->stubs_end);
	cache_publish_code(cache, cache->code, cache->code_end);
	map_reserve(&cache->pages, cache->saved_pages.count);
	map_reserve(&cache->waiting, cache->saved_waiting.count);
	VEC_EACH(index, &cache->saved_pages)
		cache_add_page(cache, index->number * CODE_PAGE_SIZE,
			       &(struct code_page){ .trust = TRUST_FIXED })
			->index = *index;
	VEC_EACH(call, &cache->saved_waiting)
		*map_slot(&cache->waiting, call->key) = call->value;
	VEC_FREE(&cache->saved_pages);
	VEC_FREE(&cache->saved_waiting);
	return true;
}
