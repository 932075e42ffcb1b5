#include "suite/allocator.h"

#include "base/parse.h"

#include <string.h>

#define NO_ENTRY HEAP_FIGURES

static const struct {
	const char *name;
	enum heap_figure calls;
} entries[] = {
	{ "malloc", HEAP_MALLOCS },
	{ "calloc", HEAP_CALLOCS },
	{ "realloc", HEAP_REALLOCS },
	{ "memalign", HEAP_ALIGNED },
	{ "aligned_alloc", HEAP_ALIGNED },
	{ "posix_memalign", HEAP_ALIGNED },
	{ "free", HEAP_FREES },
	{ "cfree", HEAP_FREES },
};

/* Debug symbols can give any of a function's aliases. */
static enum heap_figure entry_named(const char *name)
{
	static const char *const prefixes[] = { "__GI_", "__libc_", "__" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		name += starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (starts_with(name, entries[i].name) &&
		    strchr("@", name[strlen(entries[i].name)]))
			return entries[i].calls;
	return NO_ENTRY;
}

bool allocator_is_called(const struct result *result)
{
	VEC_EACH(function, &result->functions)
		if (entry_named(function->name) != NO_ENTRY && !strstr(function->name, "@plt"))
			return true;
	return false;
}

/* NULL unless the location is in the C library. */
static const char *name_in_libc(const struct profile *profile, uint32_t location)
{
	const struct function *function =
		resolver_location(profile_resolver(profile), location)->function;
	const char *file = function->dso->name;

	return starts_with(file, "libc.so") || starts_with(file, "libc-2.") ||
			       starts_with(file, "ld-musl-")
		       ? function->name
		       : NULL;
}

static enum heap_figure entry_at(const struct profile *profile, uint32_t location)
{
	return entry_named(name_in_libc(profile, location) ?: "");
}

static bool is_inside(const struct profile *profile, uint32_t context)
{
	AUTO(vec_guard) location_list stack = { 0 };

	contexts_walk(profile_contexts(profile), context, STACK_DEPTH_MAX, &stack);
	VEC_EACH(location, &stack)
		if (entry_at(profile, *location) != NO_ENTRY)
			return true;
	return false;
}

static double sum_of(const struct profile *profile, size_t event, bool inside)
{
	uint64_t sum = 0;

	VEC_EACH(cost, &profile_event(profile, event)->contexts)
		if (is_inside(profile, cost->context) == inside)
			sum += cost->weight.period;
	return (double)sum;
}

static double total_of(const struct profile *profile, unsigned share)
{
	return (double)profile_event(profile, 1 + share)->total.period;
}

static double outside_libc(const struct profile *profile)
{
	const struct stack_set *leaves = &profile_event(profile, 0)->stacks;
	uint64_t sum = 0;

	for (size_t i = 0; i < stack_set_count(leaves); i++) {
		struct weighted_stack leaf = stack_set_get(leaves, i);

		sum += name_in_libc(profile, leaf.items[1]) ? 0 : leaf.weight.period;
	}
	return (double)sum;
}

/* Whether realloc calls malloc depends on the heap, so the library's own calls are left out. */
static void add_calls(const struct profile *profile, struct heap_use *use)
{
	const struct stack_set *calls = profile_calls(profile);

	for (size_t i = 0; i < stack_set_count(calls); i++) {
		struct weighted_stack edge = stack_set_get(calls, i);
		enum heap_figure entry = entry_at(profile, edge.items[1]);

		if (entry != NO_ENTRY && edge.items[2] != NO_CALLER &&
		    !name_in_libc(profile, edge.items[2]))
			use->of[entry] += (double)edge.weight.period;
	}
}

struct heap_use allocator_use(const struct profile *profile)
{
	struct heap_use use = { 0 };

	use.of[HEAP_OUTSIDE_LIBC] = outside_libc(profile);
	use.of[HEAP_OWN_INSTRUCTIONS] = sum_of(profile, 0, false);
	use.of[HEAP_INSTRUCTIONS] = sum_of(profile, 0, true);
	use.of[HEAP_ALLOCATIONS] = total_of(profile, SHARE_ALLOCATIONS);
	use.of[HEAP_BYTES] = total_of(profile, SHARE_ALLOCATED_BYTES);
	for (unsigned part = 0; part < CYCLES_PARTS; part++) {
		double own = sum_of(profile, 1 + part, false);

		use.of[HEAP_OWN_CYCLES] += own;
		if (part == PART_INSTRUCTIONS || part == PART_SYSTEM_CALLS)
			use.of[HEAP_OWN_WORK] += own;
	}
	add_calls(profile, &use);
	return use;
}
