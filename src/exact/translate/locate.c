#include "exact/translate/locate.h"

#include "exact/translate/unit.h"

static bool locate_hook(const struct translator *cache, uint64_t address, struct location *location)
{
	uint32_t state = location->state;
	bool found = address - cache->config.code.address >= cache->code &&
		     translator_locate(cache, address, location);

	location->state = state | (location->state & STATE_IN_RECORD);
	return found;
}

bool translator_locate_exit(const struct translator *cache, uint64_t stub,
			    struct location *location)
{
	uint32_t id = exit_at(cache, stub);

	if (!id)
		return locate_hook(cache, stub, location);
	const struct exit *exit = &cache->exits.items[id];
	location->pc = exit->pc;
	location->pending = (struct weight){ exit->debt.instructions, exit->debt.branches };
	if (exit->owed)
		location->state |= STATE_OWED;
	if (exit->open_size)
		location->state |= STATE_IN_RECORD;
	return true;
}

static bool locate_in_stub(const struct translator *cache, uint32_t offset,
			   struct location *location)
{
	uint64_t address = cache->config.code.address + offset;
	uint32_t id = exit_at(cache, address);

	if (!translator_locate_exit(cache, address, location))
		return false;
	const struct exit *exit = &cache->exits.items[id];
	bool at_start = offset == stub_of(cache, id);
	if (!at_start || !exit->holds_stolen)
		location->state |= STATE_STOLEN;
	if (mode_takes_sum(&cache->config.mode) && !exit->lends_sum)
		location->state |= STATE_SUMMING;
	if (exit_has_temp_in_slot(cache, exit))
		location->state |= STATE_TEMP;
	if (at_start && exit->kind == EXIT_CALL)
		location->state |= STATE_CALL_IN_SCRATCH;
	return true;
}

static size_t unit_index(const struct translator *cache, uint32_t offset)
{
	size_t low = 0, high = cache->units.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(cache->units.items[middle].code <= offset ? &low : &high) = middle;
	}
	return low;
}

static bool walk_run(const struct translator *cache, uint32_t from, uint32_t to,
		     struct location *location)
{
	struct shape shape;

	while (from < to && decode(cache->config.code.local + from, to - from, &shape)) {
		from += shape.facts.length;
		location->pc += shape.facts.length;
		location->pending.instructions++;
	}
	return from == to;
}

static bool locate_in_unit(const struct translator *cache, uint32_t offset,
			   struct location *location)
{
	size_t index = unit_index(cache, offset);
	const struct unit_record *unit = &cache->units.items[index];
	size_t end = index + 1 < cache->units.count ? unit[1].first_mark : cache->marks.count;
	struct mark mark = marks_find(cache->marks.items + unit->first_mark, end - unit->first_mark,
				      offset - unit->code);

	location->state = mark.state;
	location->pc = unit->pc + (uint64_t)mark.pc;
	location->pending = (struct weight){ mark.debt.instructions, mark.debt.branches };
	return !(mark.state & STATE_RUN) ||
	       walk_run(cache, unit->code + mark.code, offset, location);
}

/* Its mark has only the registers' state; the rest is as it is where the detour comes back. */
static bool locate_in_detour(const struct translator *cache, uint32_t offset,
			     struct location *location)
{
	const struct unit_record *unit = &cache->units.items[unit_index(cache, offset)];
	uint32_t state = location->state, resume = unit->code + (uint16_t)(location->pc - unit->pc);
	bool found = resume < offset && locate_in_unit(cache, resume, location);

	location->state = state | (location->state & STATE_IN_RECORD);
	location->code = cache->config.code.address + resume - 1;
	return found;
}

bool translator_locate(const struct translator *cache, uint64_t address, struct location *location)
{
	uint64_t offset = address - cache->config.code.address;

	*location = (struct location){ .code = address };
	if (offset >= cache->stubs && offset < cache->code)
		return locate_in_stub(cache, (uint32_t)offset, location);
	return offset >= cache->code && offset < cache->code_end &&
	       locate_in_unit(cache, (uint32_t)offset, location) &&
	       (!(location->state & STATE_DETOUR) ||
		locate_in_detour(cache, (uint32_t)offset, location));
}

uint64_t translator_behind_gate(const struct translator *cache, uint64_t address)
{
	uint64_t gate = (address - cache->config.code.address) / GATE_SIZE;

	return gate < GATE_COUNT ? cache->config.gates[gate] : 0;
}
