#include "exact/memory/write_protect.h"

#include "exact/control/forced.h"
#include "exact/control/machine.h"
#include "exact/control/pause.h"
#include "exact/memory/exposure.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAYING_NS 4000000ull /* a guard that is lifted sooner was not worth its cost */
#define LONGEST_BACKOFF 8
#define LIFTS_OF_A_HABIT 16 /* after so many, new pages start open */
/* A larger one costs the mapping all its guards. */
#define LARGEST_EXPOSURE (256 * page_size())

struct guard {
	bool ordered; /* it may be in place */
	bool in_place, open;
	bool exposed;	 /* see exposure.h */
	uint8_t backoff; /* an open page gets a guard when its heat is 1 << backoff */
	uint16_t heat;
	uint64_t closed_ns; /* 0, or when that last was */
};

static struct guard *guard_at(const struct code_map *map, uint64_t address)
{
	return map_get_pointer(&map->guards, address / page_size());
}

static struct guard *guard_for(struct code_map *map, uint64_t address)
{
	uint64_t *slot = map_slot(&map->guards, address / page_size());

	if (!*slot)
		*slot = (uintptr_t)NEW(struct guard);
	return (struct guard *)*slot;
}

static bool is_guardable(const struct code_mapping *mapping)
{
	return mapping && mapping->trust == TRUST_WATCHED && mapping->prot & PROT_WRITE;
}

static bool may_guard(const struct code_map *map, uint64_t address)
{
	const struct guard *guard = guard_at(map, address);

	return !map->unguardable && !(guard && guard->exposed) &&
	       is_guardable(code_map_find(map, address));
}

enum verdict guard_judge(const struct code_map *map, uint64_t address, struct code_page *page)
{
	const struct guard *guard = guard_at(map, address);
	bool is_allowed = may_guard(map, address);

	page->counts_heat =
		is_allowed && (guard ? guard->open : map->lifted_guards >= LIFTS_OF_A_HABIT);
	page->trust = is_allowed && !page->counts_heat ? TRUST_WATCHED : TRUST_CHECKED;
	return page->trust == TRUST_CHECKED || (guard && guard->in_place) ? VERDICT_READY
									  : VERDICT_NEEDS_GUARD;
}

bool guard_takes_heat(struct code_map *map, uint64_t address)
{
	if (!may_guard(map, address))
		return false;
	struct guard *guard = guard_for(map, address);

	if (guard->open && ++guard->heat < 1 << guard->backoff)
		return false;
	guard->open = false;
	guard->heat = 0;
	guard->closed_ns = monotonic_ns();
	return true;
}

static void leave_open(struct guard *guard)
{
	if (guard->closed_ns && monotonic_ns() - guard->closed_ns < PAYING_NS)
		guard->backoff = MIN(guard->backoff + 1, LONGEST_BACKOFF);
	else
		guard->backoff /= 2;
	guard->open = true;
}

void guards_free(struct code_map *map)
{
	MAP_EACH(entry, &map->guards)
		free((struct guard *)entry->value);
	map_free(&map->guards);
}

/* False if the task has been killed, before the call or after it. */
static bool protect(struct task *task, uint64_t syscall_pc, struct range range, int prot)
{
	const uint64_t arguments[6] = { range.start, range.end - range.start, (uint64_t)prot };

	return machine_call(task, syscall_pc, SYS_mprotect, arguments) != -ESRCH;
}

static struct range pages_within(struct range range, const struct code_mapping *mapping)
{
	uint64_t start = MAX(range.start, mapping->range.start),
		 end = MIN(range.end, mapping->range.end);

	return start < end ? (struct range){ ALIGN_DOWN(start, page_size()),
					     ALIGN_UP(end, page_size()) }
			   : (struct range){ 0 };
}

void guards_forbid(struct space *space, struct code_mapping *mapping, struct range range)
{
	range = pages_within(range, mapping);
	if (range.end - range.start > LARGEST_EXPOSURE)
		mapping->trust = TRUST_CHECKED;
	else
		for (uint64_t page = range.start; page < range.end; page += page_size())
			guard_for(&space->code_map, page)->exposed = true;
}

static bool may_have_guard(const struct code_map *map, const struct code_mapping *mapping,
			   struct range range)
{
	if (!is_guardable(mapping) || !mapping->is_watched)
		return false;
	range = pages_within(range, mapping);
	for (uint64_t page = range.start; page < range.end; page += page_size())
		if (!guard_at(map, page) || !guard_at(map, page)->exposed)
			return true;
	return false;
}

bool guards_may_be_in(const struct space *space, struct range range)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, range);

	VEC_EACH(mapping, &list)
		if (may_have_guard(&space->code_map, *mapping, range))
			return true;
	return false;
}

void guards_give_up(struct space *space)
{
	space->code_map.unguardable = true;
	space_header(space)->unguardable = true;
}

bool guard_order(struct task *task, uint64_t address)
{
	struct space *space = task->space;
	struct code_mapping *mapping = code_map_find(&space->code_map, address);
	struct code_page page;

	if (!mapping->is_watched)
		exposure_watch(space, mapping);
	task->exact->has_had_guards = true;
	*slot64(task, SLOT_PROTECT) = task->guarding = page_around(address).start;
	/* With no PROT_READ, which writing implies, the kernel would make the page unreadable. */
	*slot64(task, SLOT_PROTECTION) = (uint64_t)((mapping->prot & ~PROT_WRITE) | PROT_READ);
	if (guard_judge(&space->code_map, address, &page) == VERDICT_NEEDS_GUARD) {
		struct guard *guard = guard_for(&space->code_map, address);

		if (!forced_is_in_use(space)) {
			guard->ordered = true;
			return true;
		}
		leave_open(guard);
	}
	/* It is exposed or open now, so the task need only ask again. */
	*slot64(task, SLOT_PROTECTION) = (uint64_t)mapping->prot;
	task->guarding = 0;
	return true;
}

void guard_confirm(struct task *task)
{
	struct guard *guard = guard_at(&task->space->code_map, task->guarding);

	task->guarding = 0;
	if (!guard || guard->in_place || guard->open)
		return;
	guard->in_place = !*slot64(task, SLOT_PROTECTION);
	if (!guard->in_place)
		leave_open(guard);
}

static void lift_after_write(struct task *task, struct guard *guard, struct range page)
{
	struct space *space = task->space;

	leave_open(guard);
	space->code_map.lifted_guards++;
	space_pause(space);
	code_map_open_page(space, page);
	guard->ordered = !protect(task, space->syscall_pc, page,
				  code_map_find(&space->code_map, page.start)->prot);
	guard->in_place = false;
	space_resume(space);
}

bool guard_explains_fault(struct task *task, uint64_t address)
{
	struct code_map *map = &task->space->code_map;
	struct guard *guard = guard_at(map, address);
	struct vma vma;

	if (guard && guard->ordered) {
		lift_after_write(task, guard, page_around(address));
		return true;
	}
	/* Another thread's fault may have lifted the guard first. */
	return task->exact->has_had_guards && maps_find(&map->maps, address, &vma) &&
	       vma.prot & PROT_WRITE;
}

static address_list pages_with_guards(const struct code_map *map, struct range range)
{
	address_list pages = { 0 };

	if ((range.end - range.start) / page_size() < map->guards.count) {
		for (uint64_t page = range.start; page < range.end; page += page_size())
			if (guard_at(map, page))
				VEC_PUSH(&pages, page);
	} else {
		MAP_EACH(entry, &map->guards)
			if (ranges_meet(page_around(entry->key * page_size()), range))
				VEC_PUSH(&pages, entry->key * page_size());
	}
	return pages;
}

static bool restore_protection(struct task *task, struct range range)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&task->space->code_map, range);

	VEC_EACH(mapping, &list)
		if (is_guardable(*mapping) &&
		    !protect(task, task->space->syscall_pc, pages_within(range, *mapping),
			     (*mapping)->prot))
			return false;
	return true;
}

bool guards_remove(struct task *task, struct range range)
{
	struct code_map *map = &task->space->code_map;
	AUTO(vec_guard) address_list pages = pages_with_guards(map, range);
	bool is_restored = !pages.count || restore_protection(task, range);

	VEC_EACH(page, &pages) {
		if (is_restored) {
			free(guard_at(map, *page));
			map_remove(&map->guards, *page / page_size());
		} else {
			guard_at(map, *page)->in_place = false;
			code_map_forget(task->space, page_around(*page));
		}
	}
	return is_restored;
}

void guards_renounce(struct task *task, struct range range)
{
	AUTO(vec_guard) mapping_list list = code_map_list(&task->space->code_map, range);

	VEC_EACH(each, &list) {
		struct code_mapping *mapping = *each;

		if (!is_guardable(mapping) && !mapping->is_watched)
			continue;
		if (!guards_remove(task, mapping->range))
			return;
		code_map_forget(task->space, mapping->range);
		mapping->trust = TRUST_CHECKED;
		mapping->is_watched = false;
	}
}

void guards_expose(struct task *task, struct range range)
{
	struct space *space = task->space;
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, range);

	VEC_EACH(mapping, &list) {
		struct range part = pages_within(range, *mapping);

		if (!may_have_guard(&space->code_map, *mapping, part))
			continue;
		if (part.end - part.start > LARGEST_EXPOSURE) {
			guards_renounce(task, part);
			continue;
		}
		if (!guards_remove(task, part))
			return;
		code_map_forget(space, part);
		guards_forbid(space, *mapping, part);
	}
}

void guards_bequeath(const struct space *space, struct task *child)
{
	if (!space->code_map.guards.count)
		return;
	AUTO(vec_guard) mapping_list list = code_map_list(&space->code_map, ALL_ADDRESSES);
	VEC_EACH(mapping, &list)
		if ((*mapping)->prot & PROT_WRITE)
			VEC_PUSH(&child->inherited_guards,
				 (struct protection){ (*mapping)->range, (*mapping)->prot });
}

void guards_disown(struct task *child, uint64_t syscall_pc)
{
	VEC_EACH(protection, &child->inherited_guards)
		protect(child, syscall_pc, protection->range, protection->prot);
	VEC_FREE(&child->inherited_guards);
}
