/* Answers a thread that has come to code with no translation. */
#include "exact/translate/backend.h"
#include "exact/translate/unit.h"

#include <string.h>

#define MOST_REVISIONS 3 /* each is one more check that fails, whenever the block runs */

static _Thread_local struct unit *workspace;

void translator_free_workspace(void)
{
	free(TAKE(workspace));
}

/* Whether the largest unit would still fit. */
static bool has_room(const struct translator *cache)
{
	return cache->nodes_end + (UNIT_INSTRUCTIONS + 1) * sizeof(struct node) <= cache->stubs &&
	       cache->stubs_end + UNIT_EXITS * STUB_SIZE <= cache->code &&
	       cache->code_end + UNIT_SIZE <= cache->config.code.size &&
	       cache->blocks.count + UNIT_BLOCKS <= cache->config.most_blocks;
}

/* Gives its entry, or 0. */
static uint32_t build(struct unit *unit, struct translation *result)
{
	if (!has_room(unit->cache)) {
		result->verdict = VERDICT_FULL;
		return 0;
	}
	unit_discover(unit, result);
	if (result->verdict == VERDICT_ELSEWHERE && unit->arrival >= ARRIVE_DIRECT) {
		result->verdict = VERDICT_READY;
		unit_make_bridge(unit);
		unit_place_hooks(unit);
	} else if (result->verdict == VERDICT_READY) {
		unit_cut(unit);
		unit_place_hooks(unit);
		unit_plan(unit);
	} else {
		return 0;
	}
	result->is_new = unit_generate(unit);
	if (result->is_new && unit->cache->is_hurried)
		unit->cache->unregistered = unit;
	else
		unit_register(unit);
	return result->is_new ? unit->entry : 0;
}

void translator_hurry(struct translator *cache)
{
	cache->is_hurried = true;
}

void translator_catch_up(struct translator *cache)
{
	cache->is_hurried = false;
	if (cache->unregistered)
		unit_register(TAKE(cache->unregistered));
}

static uint32_t make_unit(struct translator *cache, enum arrival arrival, struct convention start,
			  uint8_t revision, struct translation *result)
{
	struct unit *unit = workspace ? workspace : (workspace = NEW(struct unit));

	unit->cache = cache;
	unit->pc = result->pc;
	unit->arrival = arrival;
	unit->start = start;
	unit->revision = revision;
	unit->was_misjudged = false;
	uint32_t entry = build(unit, result);

	return unit->was_misjudged ? build(unit, result) : entry;
}

static uint32_t translate(struct translator *cache, enum arrival arrival, struct convention start,
			  struct translation *result)
{
	return cache_fitting_code(cache, result->pc, arrival, start)
		       ?: make_unit(cache, arrival, start, 0, result);
}

void translator_enter(struct translator *cache, uint64_t pc, enum arrival arrival,
		      struct translation *result)
{
	*result = (struct translation){ .pc = pc };
	result->code = cache->config.code.address +
		       translate(cache, arrival, (struct convention){ 0 }, result);
}

bool translator_link(struct translator *cache, uint64_t stub, struct translation *result)
{
	uint32_t id = exit_at(cache, stub);

	if (!id)
		return false;
	struct exit exit = cache->exits.items[id];
	*result = (struct translation){
		.pc = exit.pc,
		.code = cache->config.code.address,
		.pending = { exit.debt.instructions, exit.debt.branches },
		.lends_sum = exit.lends_sum,
	};
	if (exit.kind == EXIT_STALE || exit.kind == EXIT_TRACE_FULL) {
		result->verdict = exit.kind == EXIT_STALE ? VERDICT_STALE : VERDICT_TRACE_FULL;
		result->code += exit.site;
		result->open_size = exit.open_size;
		return true;
	}
	bool call = exit.kind == EXIT_CALL;
	uint32_t code = translate(cache, exit_arrival(&exit), exit_convention(&exit), result);
	if (code)
		cache_link(cache, id, code);
	/* A call's stub has done what the entry does. */
	result->code += call ? code + CALL_ENTRY_SIZE : backend_way_back(cache, id, code);
	return true;
}

/* A leap that one block has begun is ended by a later one of the same unit, or by a stop. */
void translator_revise(struct translator *cache, uint64_t stub, struct translation *result)
{
	uint32_t id = exit_at(cache, stub);
	struct exit exit = cache->exits.items[id];

	if (cache->config.permanent || cache->config.mode.hooks || exit.revision >= MOST_REVISIONS)
		return;
	result->verdict = VERDICT_READY;
	uint32_t code =
		make_unit(cache, ARRIVE_DIRECT, exit_convention(&exit), exit.revision + 1, result);

	if (code)
		cache_link(cache, id, code);
	result->code = cache->config.code.address + code;
}

void translator_watch(struct translator *cache, uint64_t pc, bool stop)
{
	uint8_t form = pc >> WATCH_FORM_SHIFT;

	pc -= watch_for_allocator(0, form);
	VEC_EACH(watch, &cache->watches)
		if (watch->pc == pc && watch->stop == stop && watch->allocator == form)
			return;
	VEC_PUSH(&cache->watches, (struct watch){ pc, stop, form });
}

void translator_add_places(struct translator *cache, const struct place *places, size_t count)
{
	places_add(&cache->places, places, count);
}

void translator_unwatch(struct translator *cache, uint64_t start, uint64_t end)
{
	places_remove(&cache->places, start, end);
	for (size_t i = cache->watches.count; i--;)
		if (cache->watches.items[i].pc - start < end - start)
			cache->watches.items[i] = cache->watches.items[--cache->watches.count];
}

void translator_clear_stops(struct translator *cache)
{
	VEC_EACH(watch, &cache->watches)
		watch->stop = false;
}

size_t translator_blocks(const struct translator *cache, const struct counted_block **blocks)
{
	*blocks = cache->blocks.items;
	return cache->blocks.count;
}

const struct facts *translator_facts(const struct translator *cache,
				     const struct counted_block *block)
{
	return cache->facts.items ? cache->facts.items + block->first_fact : NULL;
}
