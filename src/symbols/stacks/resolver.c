#include "symbols/generated/kept_code.h"
#include "symbols/stacks/walk.h"

struct resolver *resolver_create(struct tasks *tasks, const struct perfdata_info *info,
				 const struct symbol_options *options)
{
	struct resolver *resolver = NEW(struct resolver);

	resolver->tasks = tasks;
	resolver->modules.info = info;
	resolver->options = *options;
	resolver->modules.tasks = tasks;
	resolver->modules.provenance = provenance_of(info, &resolver->options);
	resolver->modules.runtime_names =
		options->runtime_names &&
		(!info ||
		 kept_code_flags(&info->kept[KEPT_GENERATED_CODE]) & KEPT_CODE_RUNTIME_NAMES);
	resolver->cache = must_calloc(1 << CACHE_BITS, sizeof(*resolver->cache));
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	module_set_free(&resolver->modules);
	map_free(&resolver->leaf_callers);
	VEC_FREE(&resolver->frames);
	free(resolver->cache);
	free(resolver);
}

static const struct location *locate(struct resolver *resolver, const struct address_space *space,
				     uint64_t address)
{
	const struct mapping *mapping = space ? address_space_find(space, address) : NULL;

	if (mapping && is_generated(mapping))
		return NULL;
	struct module *module = module_of_mapping(&resolver->modules, mapping,
						  space == tasks_kernel_space(resolver->tasks));
	uint64_t bias = mapping && module->has_file ? mapping->offset - mapping->start : 0;

	if (!mapping || !resolver->options.only_functions)
		return &module_site(module, address + bias)->location;
	struct range offsets = module_stretch(module, address + bias);

	resolver->last.range = (struct range){ MAX(offsets.start - bias, mapping->start),
					       MIN(offsets.end - bias, mapping->end) };
	resolver->last.version = cache_version(space);
	return resolver->last.location = &module_site(module, offsets.start)->location;
}

/* When the sample's code ran, by the clock that runtimes use. */
static struct time_span time_of(const struct resolver *resolver, const struct record *record)
{
	const struct perfdata_info *info = resolver->modules.info;

	if (!info)
		return resolver->options.counts_are_sums
			       ? ANY_TIME
			       : (struct time_span){ UINT64_MAX, UINT64_MAX };
	const struct perfdata_event *event = &info->events.items[record->event];
	if (event->method == SAMPLING_EXACT_COMPLETE)
		return (struct time_span){ 0, record->time };
	bool same_clock = event->method != SAMPLING_KERNEL ||
			  (event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC);
	return same_clock && record->time ? (struct time_span){ record->time, record->time }
					  : ANY_TIME;
}

static const struct location *locate_generated(struct resolver *resolver, uint64_t address)
{
	const struct record *record = resolver->record;

	return &jit_site(&resolver->modules, record->pid, address, time_of(resolver, record))
			->location;
}

struct frame resolver_frame(struct resolver *resolver, const struct address_space *space,
			    uint64_t address, uint8_t past)
{
	uint64_t version = cache_version(space), wanted = address - past;
	struct cached_address *cached = cache_slot(resolver->cache, version, wanted);
	struct stretch *last = &resolver->last;

	if (range_holds(last->range, wanted) && last->version == version)
		return (struct frame){ last->location, address, past, last->location->id };
	last->range.end = 0;
	if (cached->address != wanted || cached->version != version) {
		const struct location *found = locate(resolver, space, wanted);

		*cached =
			(struct cached_address){ version, wanted, found, 0, found ? found->id : 0 };
	}
	if (cached->location)
		return (struct frame){ cached->location, address, past, cached->id };
	const struct location *generated = locate_generated(resolver, wanted);
	return (struct frame){ generated, address, past, generated->id };
}

struct range resolver_stretch(const struct resolver *resolver)
{
	return resolver->last.range;
}

bool resolver_shows_runtime_names(const struct resolver *resolver)
{
	return resolver->modules.runtime_names;
}

size_t resolver_location_count(const struct resolver *resolver)
{
	return resolver->modules.sites.count;
}

const struct location *resolver_location(const struct resolver *resolver, uint32_t id)
{
	return &resolver->modules.sites.items[id]->location;
}

size_t resolver_dsos(const struct resolver *resolver, const struct dso *const **dsos)
{
	*dsos = (const struct dso *const *)resolver->modules.dsos.items;
	return resolver->modules.dsos.count;
}
