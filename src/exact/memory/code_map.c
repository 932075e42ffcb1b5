#include "exact/memory/code_map.h"

#include "base/parse.h"
#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/account/records.h"
#include "exact/control/pause.h"
#include "exact/memory/allocators.h"
#include "exact/memory/modules.h"
#include "exact/memory/moved_text.h"
#include "exact/memory/self_served.h"
#include "exact/memory/write_protect.h"
#include "exact/memory/writers.h"
#include "scope/scope.h"

#include <search.h>
#include <string.h>
#include <sys/mman.h>

/* Smaller writable code is mostly data with a trampoline in it, where guards do not pay. */
#define LEAST_GUARDED_SIZE (64 * 1024)

typedef VEC(struct range) range_list;

/* The addresses in a mapping that matter to the scope. */
struct watches {
	address_list functions, starts;
	place_list places;
};

static bool is_anonymous(const struct vma *vma)
{
	return !*vma->path || starts_with(vma->path, "[anon:");
}

/* A JIT may reserve its area, and make it accessible a page at a time. */
static bool is_large_area(struct space *space, struct range range)
{
	struct vma above;

	if (range.end - range.start >= LEAST_GUARDED_SIZE)
		return true;
	return maps_find(&space->code_map.maps, range.end, &above) && !above.prot &&
	       !above.shared && is_anonymous(&above) && !space_owns(space, above.range) &&
	       above.range.end - range.start >= LEAST_GUARDED_SIZE;
}

static enum trust trust_of(struct space *space, const struct vma *vma)
{
	/* A private mapping of a file shows what is written to the file through another. */
	if (vma->shared || starts_with(vma->path, "/memfd:") || starts_with(vma->path, "/dev/shm/"))
		return TRUST_CHECKED;
	if (!(vma->prot & PROT_WRITE))
		return is_anonymous(vma) ? TRUST_WATCHED : TRUST_FIXED;
	return is_anonymous(vma) && is_large_area(space, vma->range) ? TRUST_WATCHED
								     : TRUST_CHECKED;
}

static void add_place(struct watches *watches, const struct scope_place *place, uint64_t pc)
{
	static const uint8_t tags[] = { [SCOPE_FUNCTION] = PLACE_SCOPE,
					[SCOPE_WATCHED] = PLACE_SWITCH,
					[SCOPE_SCHEDULER] = PLACE_SCHEDULER,
					[SCOPE_ANY_FUNCTION] = PLACE_FUNCTION };

	if (place->role < ARRAY_SIZE(tags) && tags[place->role])
		VEC_PUSH(&watches->places, (struct place){ pc, tags[place->role], place->name });
}

static void find_in_scope(struct space *space, const struct scope *scope, const struct vma *vma,
			  struct range part, struct watches *watches)
{
	struct exact *exact = space->exact;
	const scope_places *places;

	pthread_mutex_lock(&exact->scope_lock);
	AUTO(error_guard)
	struct error *error = scope_places_of_mapping(scope, space->asker, vma, &places);
	pthread_mutex_unlock(&exact->scope_lock);
	/* No loader maps a program's code shared; compilers at run time do. */
	if (error && !vma->shared)
		engine_refuse(exact, "%s", error->message);
	VEC_EACH(place, places) {
		uint64_t pc = vma->range.start + place->offset - vma->offset;

		if (range_holds(part, pc) && place->role == SCOPE_START && !exact->started)
			VEC_PUSH(&watches->starts, pc);
		if (range_holds(part, pc))
			add_place(watches, place, pc);
	}
}

static void find_watches(struct space *space, const struct vma *vma, struct range part,
			 struct watches *watches)
{
	struct exact *exact = space->exact;
	const struct scope *scope = exact->options.scope;

	allocators_find(space, vma, part, &watches->functions);
	if (!exact->started && space->entry_point && range_holds(part, space->entry_point))
		VEC_PUSH(&watches->starts, space->entry_point);
	if (vma->inode && scope && (scope_start_symbol(scope) || scope_function(scope)))
		find_in_scope(space, scope, vma, part, watches);
	if (vma->inode && exact->hooked)
		find_in_scope(space, exact->hooked, vma, part, watches);
}

static void watches_free(struct watches *watches)
{
	VEC_FREE(&watches->functions);
	VEC_FREE(&watches->starts);
	VEC_FREE(&watches->places);
}

static const struct cache *own_cache(struct space *space)
{
	if (space->own)
		return space_cache_at(space, space->code.address);
	struct translator_config config = arena_translator_config(space->arena);
	struct module *own = &space_header(space)->own;

	config.code = space->code;
	config.source = &space->code_map.source;
	config.buckets = PRIVATE_BUCKETS;
	config.first_block = (uint32_t)(space->arena_reach / BYTES_PER_BLOCK);
	config.most_blocks = (uint32_t)(space->code.size / BYTES_PER_BLOCK);
	space->own = translator_create(&config);
	own->window = space->code.address;
	own->bucket_mask = config.buckets - 1;
	return VEC_PUSH(&space->caches, (struct cache){ .translator = space->own });
}

static void translate_here(struct space *space, struct range range, const struct watches *watches)
{
	struct translator *translator = own_cache(space)->translator;
	struct module *own = &space_header(space)->own;

	VEC_EACH(pc, &watches->functions)
		translator_watch(translator, *pc, false);
	translator_add_places(translator, watches->places.items, watches->places.count);
	VEC_EACH(pc, &watches->starts)
		translator_watch(translator, *pc, true);
	__atomic_store_n(&own->start, own->end ? MIN(own->start, range.start) : range.start,
			 __ATOMIC_SEQ_CST);
	__atomic_store_n(&own->end, MAX(own->end, range.end), __ATOMIC_SEQ_CST);
}

static bool may_have_image(const struct code_map *map, struct range range,
			   const struct watches *watches)
{
	VEC_EACH(start, &map->without_image)
		if (*start == range.start)
			return false;
	return !watches->starts.count;
}

/* The kernel merges neighbours, so a mapping can hold parts that are known already. */
static void clip_to_unknown(const struct code_map *map, uint64_t address, struct vma *vma)
{
	for (const struct code_mapping *known; (known = code_map_meets(map, vma->range));) {
		if (known->range.start > address) {
			vma->range.end = known->range.start;
			continue;
		}
		vma->offset += known->range.end - vma->range.start;
		vma->range.start = known->range.end;
	}
}

/* Those that the supervisor looks up: all but the many that only begin a function. */
static void keep_places(struct code_map *map, const place_list *places, struct range range)
{
	AUTO(vec_guard) place_list kept = { 0 };

	VEC_EACH(place, places)
		if (place->tags != PLACE_FUNCTION && range_holds(range, place->pc))
			VEC_PUSH(&kept, *place);
	places_add(&map->places, kept.items, kept.count);
}

static void note_heap_code(struct space *space, uint64_t end)
{
	struct header *header = space_header(space);

	space->code_map.heap_code_end = MAX(space->code_map.heap_code_end, end);
	header->highest_break = MAX(header->highest_break, end);
}

static struct code_mapping *take_in(struct space *space, const struct vma *whole, struct vma *vma)
{
	struct code_map *map = &space->code_map;
	AUTO(watches_free) struct watches watches = { 0 };
	AUTO_FREE char *path = must_strdup(vma->path);
	struct vma named = *whole;

	vma->path = named.path = path;
	struct code_mapping mapping = { .range = vma->range,
					.prot = vma->prot,
					.trust = map->distrusted ? TRUST_CHECKED
								 : trust_of(space, &named),
					.id = ++map->last_id,
					.inode = vma->inode };
	AUTO(moved_text_free) struct moved_text moved = { 0 };
	bool is_moved = moved_text_find(space, vma, &moved);

	find_watches(space, is_moved ? &moved.vma : &named, vma->range, &watches);
	records_mapping(space, vma);
	if (is_moved)
		records_mapping(space, &moved.vma);
	if (mapping.trust == TRUST_FIXED)
		mapping.cache = module_open(
			space, vma,
			may_have_image(map, vma->range, &watches) ? &watches.functions : NULL,
			&watches.places, &mapping);
	if (mapping.trust == TRUST_CHECKED && !(vma->prot & PROT_READ))
		return NULL;
	if (mapping.cache.image)
		module_add(space, mapping.cache);
	else
		translate_here(space, vma->range, &watches);
	if (!strcmp(path, "[heap]"))
		note_heap_code(space, vma->range.end);
	keep_places(map, &watches.places, vma->range);
	mapping.has_start = watches.starts.count;
	return code_map_add(map, mapping);
}

/* The ranges of the system calls that other threads may be making.
 * No further one starts unasked. */
static range_list ranges_in_flux(const struct space *space)
{
	range_list ranges = { 0 };

	__atomic_store_n(&space_header(space)->discovering, 1, __ATOMIC_SEQ_CST);
	EACH_TASK_IN(task, space) {
		uint64_t end = __atomic_load_n(slot64(task, SLOT_REMAP_END), __ATOMIC_SEQ_CST);

		if (end && !__atomic_load_n(slot32(task, SLOT_ASKING), __ATOMIC_SEQ_CST))
			VEC_PUSH(&ranges, (struct range){ *slot64(task, SLOT_REMAP_START), end });
	}
	return ranges;
}

static bool any_meets(const range_list *ranges, struct range range)
{
	VEC_EACH(each, ranges)
		if (ranges_meet(*each, range))
			return true;
	return false;
}

/* A system call that is under way has to end before its memory can be judged. */
static struct code_mapping *discover(struct space *space, uint64_t address)
{
	AUTO(vec_guard) range_list in_flux = ranges_in_flux(space);
	struct code_map *map = &space->code_map;
	struct vma whole, vma;

	map->unsettled = any_meets(&in_flux, page_around(address));
	if (map->unsettled || !maps_find(&map->maps, address, &whole) || !(whole.prot & PROT_EXEC))
		return NULL;
	vma = whole;
	clip_to_unknown(map, address, &vma);
	map->unsettled = any_meets(&in_flux, vma.range);
	if (is_self_served(space, &vma)) {
		engine_refuse(space->exact, "process %d runs code from %s, and serves FUSE itself",
			      space->pid, vma.path);
		map->unsettled = space->serves_own_code = true;
	}
	return map->unsettled ? NULL : take_in(space, &whole, &vma);
}

static const struct code_mapping *find_or_discover(struct space *space, uint64_t address)
{
	const struct code_mapping *mapping = code_map_find(&space->code_map, address);

	if (mapping || space_owns(space, page_around(address)))
		return mapping;
	mapping = discover(space, address);
	__atomic_store_n(&space_header(space)->discovering, 0, __ATOMIC_SEQ_CST);
	return mapping;
}

const struct cache *code_map_cache_for(struct space *space, uint64_t pc)
{
	const struct code_mapping *mapping = find_or_discover(space, pc);

	return mapping && mapping->cache.image ? &mapping->cache : own_cache(space);
}

static enum verdict give_page(struct code_source *source, uint64_t address, struct code_page *page)
{
	struct space *space = (struct space *)source;
	const struct code_mapping *mapping = find_or_discover(space, address);

	if (!mapping)
		return VERDICT_NOT_CODE;
	enum verdict verdict = mapping->cache.image ? VERDICT_ELSEWHERE : VERDICT_READY;
	*page = (struct code_page){ .trust = mapping->trust, .mapping = mapping->id };
	if (mapping->trust == TRUST_WATCHED && mapping->prot & PROT_WRITE)
		verdict = guard_judge(&space->code_map, address, page);
	page->bytes = code_map_read_page(space, address,
					 verdict == VERDICT_READY && page->trust != TRUST_CHECKED);
	return page->bytes ? verdict : VERDICT_NOT_CODE;
}

static void drop_part(struct space *space, struct code_mapping mapping, struct range range)
{
	struct code_map *map = &space->code_map;
	struct code_mapping below = mapping, above = mapping;

	/* Samples have to come before the record of whatever is mapped there next. */
	if ((mapping.inode || mapping.cache.image) && space->exact->counting != COUNT_TOTALS)
		account_harvest_space(space);
	if (mapping.trust == TRUST_FIXED)
		range = mapping.range;
	below.range.end = range.start = MAX(range.start, mapping.range.start);
	above.range.start = range.end = MIN(range.end, mapping.range.end);
	places_remove(&map->places, range.start, range.end);
	if (mapping.cache.image) {
		logged_forget_code(space);
		module_remove(space, mapping.cache);
		return;
	}
	code_map_forget(space, range);
	translator_unwatch(space->own, range.start, range.end);
	if (below.range.start < below.range.end)
		code_map_add(map, below);
	if (above.range.start < above.range.end)
		code_map_add(map, above);
}

void code_map_drop(struct space *space, struct range range)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, range);

	VEC_EACH(each, &list) {
		struct code_mapping mapping = **each;

		code_map_remove(&space->code_map, *each);
		drop_part(space, mapping, range);
	}
}

bool code_map_drop_file(struct space *space, uint64_t key)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, ALL_ADDRESSES);

	VEC_EACH(mapping, &list) {
		if ((*mapping)->file != key)
			continue;
		if (!space_try_pause(space))
			return false;
		writers_distrust(space->exact, key);
		code_map_drop(space, (*mapping)->range);
	}
	return true;
}

void code_map_leave_image(struct space *space, uint64_t address)
{
	const struct code_mapping *mapping = code_map_find(&space->code_map, address);

	if (!mapping || !mapping->cache.image)
		return;
	VEC_PUSH(&space->code_map.without_image, mapping->range.start);
	code_map_drop(space, mapping->range);
}

void code_map_drop_beyond(struct space *space, uint64_t reach)
{
	for (size_t i = space->caches.count; i--;) {
		const struct cache *cache = &space->caches.items[i];
		const struct window *code = &translator_config(cache->translator)->code;

		if (cache->image &&
		    code->address + code->size > space->arena->window.address + reach)
			code_map_drop(space, module_range(cache));
	}
}

void code_map_drop_starts(struct space *space)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, ALL_ADDRESSES);

	VEC_EACH(mapping, &list)
		if ((*mapping)->has_start && (*mapping)->trust == TRUST_FIXED)
			code_map_drop(space, (*mapping)->range);
	if (space->own)
		translator_clear_stops(space->own);
}

void code_map_flush(struct space *space)
{
	account_harvest_space(space);
	logged_forget_code(space);
	translator_reset(space->own);
	space_header(space)->stale_tables = 1;
	space_forget_returns(space);
}

void code_map_init(struct code_map *map)
{
	map->source.page = give_page;
	map->has_stale_tables = true;
}

/* Another thread could have changed the parent's mappings between the fork and now. */
void code_map_fork(struct space *child, const struct space *parent)
{
	const struct code_map *from = &parent->code_map;
	struct code_map *map = &child->code_map;

	map->distrusted = from->distrusted;
	map->unguardable = from->unguardable;
	map->has_unforked_code = from->has_unforked_code;
	map->last_id = from->last_id;
	if (parent->task_count > 1 || from->has_unforked_code)
		return;
	map->has_stale_tables = parent->own || space_header(parent)->stale_tables;
	VEC_EACH(cache, &parent->caches) {
		if (!cache->image)
			continue;
		struct range range = module_range(cache);

		arena_share_image(child->arena, cache->image);
		VEC_PUSH(&child->caches, *cache);
		code_map_add(map, *code_map_find(from, range.start));
		keep_places(map, &from->places, range);
	}
}

void code_map_publish(struct space *space)
{
	modules_publish(space);
	space_header(space)->unguardable = space->code_map.unguardable;
	space_header(space)->stale_tables = space->code_map.has_stale_tables;
}

void code_map_free(struct space *space)
{
	struct code_map *map = &space->code_map;

	VEC_EACH(cache, &space->caches)
		if (cache->image)
			arena_drop_image(space->arena, cache->image);
	VEC_FREE(&space->caches);
	translator_destroy(space->own);
	maps_close(&map->maps);
	tdestroy(map->mappings, free);
	VEC_FREE(&map->places);
	VEC_FREE(&map->without_image);
	free(map->pages);
}
