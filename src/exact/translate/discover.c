/* Finds and decodes a unit's instructions. */
#include "base/range.h"
#include "exact/isa/log.h"
#include "exact/translate/unit.h"

#define CHECKED_INSTRUCTIONS 120 /* checks and hooks make much more code */
#define LOGGED_INSTRUCTIONS 16	 /* with records and plans, a wrong guess wastes the most */
#define SMALL_LOOP_SIZE 256	 /* in bytes */
#define LOOP_ROOM 24		 /* instructions, to finish and unroll one */
#define FUNCTION_ALIGNMENT 16

struct discovery {
	struct unit *unit;
	unsigned budget;
	unsigned block_budget; /* no further block is begun beyond it */
	uint64_t page_address; /* of the page being read */
	const uint8_t *bytes;
	const struct page *page;
	uint64_t targets[2 * UNIT_INSTRUCTIONS]; /* of branches, and where runs flow on to */
	unsigned target_count;
	struct range loops[UNIT_INSTRUCTIONS]; /* what short backward branches span */
	unsigned loop_count;
};

/* False if the unit may not include that page. */
static bool turn_to_page(struct discovery *state, uint64_t pc)
{
	struct unit *unit = state->unit;
	struct code_source *source = unit->cache->config.source;
	struct code_page page;

	if (state->bytes && state->page_address == page_of(pc))
		return true;
	if (unit->source.trust != TRUST_FIXED && page_of(pc) != page_of(unit->pc))
		return false;
	state->bytes = NULL;
	if (source->page(source, page_of(pc), &page) != VERDICT_READY ||
	    page.mapping != unit->source.mapping)
		return false;
	state->page_address = page_of(pc);
	state->bytes = page.bytes;
	state->page = cache_add_page(unit->cache, pc, &page);
	return true;
}

/*
 * Only the checks in translated code can tie a unit to a page that it does not share its fate with.
 * So an instruction that reaches into one is a checked unit of its own.
 */
static enum verdict decode_across_pages(struct discovery *state, struct instruction *instruction,
					size_t size)
{
	struct unit *unit = state->unit;
	struct code_source *source = unit->cache->config.source;
	struct code_page next;

	state->bytes = NULL;
	next.bytes = NULL;
	source->page(source, instruction->pc + size, &next);
	if (!next.bytes)
		return VERDICT_UNDECODABLE;
	memcpy(instruction->bytes + size, next.bytes, sizeof(instruction->bytes) - size);
	if (!decode(instruction->bytes, LONGEST_INSTRUCTION, &instruction->shape))
		return VERDICT_UNDECODABLE;
	if (unit->source.trust == TRUST_FIXED && next.mapping == unit->source.mapping)
		return VERDICT_READY;
	if (unit->instruction_count)
		return VERDICT_NOT_CODE;
	unit->checked = true;
	state->budget = 1;
	return VERDICT_READY;
}

static enum verdict decode_here(struct discovery *state, struct instruction *instruction)
{
	size_t offset = instruction->pc % CODE_PAGE_SIZE, size = CODE_PAGE_SIZE - offset;

	if (size >= sizeof(instruction->bytes)) {
		memcpy(instruction->bytes, state->bytes + offset, sizeof(instruction->bytes));
		return decode(state->bytes + offset, LONGEST_INSTRUCTION, &instruction->shape)
			       ? VERDICT_READY
			       : VERDICT_UNDECODABLE;
	}
	memcpy(instruction->bytes, state->bytes + offset, size);
	if (decode(instruction->bytes, size, &instruction->shape))
		return VERDICT_READY;
	return decode_across_pages(state, instruction, size);
}

static enum verdict judge_special(const struct unit *unit, struct instruction *instruction)
{
	static const enum verdict verdicts[] = {
		[SPECIAL_CPU_QUERY] = VERDICT_CPU_QUERY,
		[SPECIAL_REGION_BEGIN] = VERDICT_REGION_BEGIN,
		[SPECIAL_REGION_END] = VERDICT_REGION_END,
		[SPECIAL_CLIENT_REQUEST] = VERDICT_CLIENT_REQUEST,
		[SPECIAL_UNUSUAL] = VERDICT_UNUSUAL,
		[SPECIAL_FORBIDDEN] = VERDICT_FORBIDDEN,
	};
	enum special special = shape_special(&instruction->shape, instruction->bytes);

	if (special == SPECIAL_CLIENT_REQUEST && !unit->cache->config.mode.stop_at_client_requests)
		special = SPECIAL_NOT;
	if (special == SPECIAL_UNMODELLED)
		special = unit->cache->config.mode.log & LOG_EVERYTHING ? SPECIAL_UNUSUAL
									: SPECIAL_NOT;
	if (special == SPECIAL_CPU_QUERY ? unit->cache->config.mode.stop_at_cpu_queries : special)
		return verdicts[special];
	instruction->shape.kind = SHAPE_PLAIN;
	return VERDICT_READY;
}

static enum verdict read_instruction(struct discovery *state, uint64_t pc,
				     struct instruction *instruction)
{
	instruction->pc = pc;
	instruction->leader = instruction->is_target = false;
	enum verdict verdict = decode_here(state, instruction);
	instruction->leader = places_tags(&state->unit->cache->places, pc);
	VEC_EACH(watch, &state->unit->cache->watches) {
		if (watch->pc == pc && watch->stop)
			return VERDICT_STOP;
		instruction->leader |= watch->pc == pc;
	}
	if (verdict == VERDICT_READY && instruction->shape.kind >= SHAPE_CPU_QUERY)
		return judge_special(state->unit, instruction);
	return verdict;
}

static bool worth_decoding(struct discovery *state, uint64_t pc)
{
	struct unit *unit = state->unit;

	if (pc - unit->pc + UNIT_REACH >= ARRAY_SIZE(unit->decoded_at) || unit_decoded(unit, pc) ||
	    unit->instruction_count >= state->budget || !turn_to_page(state, pc))
		return false;
	return !unit->instruction_count || !page_has_entry(state->page, pc) ||
	       !cache_entry(unit->cache, pc, ARRIVE_DIRECT);
}

/* Each keeps room for itself, but leaves a unit no smaller than one with hooks. */
static void note_loop(struct discovery *state, uint64_t head, uint64_t latch)
{
	state->loops[state->loop_count++] = (struct range){ head, latch + 1 };
	if (state->block_budget >= CHECKED_INSTRUCTIONS + LOOP_ROOM)
		state->block_budget -= LOOP_ROOM;
}

/* Notes where the instruction leads, and gives whether that includes the next one. */
static inline bool follow(struct discovery *state, const struct instruction *instruction)
{
	enum shape_kind kind = instruction->shape.kind;

	if (has_target(kind)) {
		uint64_t target = branch_target(instruction);

		state->targets[state->target_count++] = target;
		if (instruction->pc - target <= SMALL_LOOP_SIZE)
			note_loop(state, target, instruction->pc);
	}
	if (kind == SHAPE_CALL)
		cache_prefetch_page(state->unit->cache, branch_target(instruction));
	if (is_call(kind))
		return !unit_shared_call(state->unit, instruction);
	return kind < SHAPE_JUMP && kind != SHAPE_DEAD_END;
}

/*
 * No-ops up to where a function could begin. After a call they show that it does not return, and
 * what follows is another function, which may never run and would need an entry of its own.
 */
static bool is_padding(const struct discovery *state, uint64_t pc)
{
	struct shape shape;

	for (uint64_t end = ALIGN_UP(pc + 1, FUNCTION_ALIGNMENT); pc < end;
	     pc += shape.facts.length) {
		const uint8_t *bytes = state->bytes + pc % CODE_PAGE_SIZE;

		if (!decode(bytes, end - pc, &shape) || !shape_is_nop(&shape, bytes))
			return false;
	}
	return true;
}

/* How many bytes from `pc` on have no page boundary, end of the unit or watched address ahead. */
static unsigned clear_way(const struct discovery *state, uint64_t pc)
{
	const struct unit *unit = state->unit;
	int64_t size = CODE_PAGE_SIZE - sizeof(unit->instructions->bytes) - pc % CODE_PAGE_SIZE;

	size = MIN(size, (int64_t)(unit->pc + UNIT_REACH - pc));
	const place_list *places = &unit->cache->places;
	size_t next = places->count ? places_from(places, pc) : 0;
	if (next < places->count && places->items[next].pc - pc < CODE_PAGE_SIZE)
		size = MIN(size, (int64_t)(places->items[next].pc - pc));
	VEC_EACH(watch, &unit->cache->watches)
		if (watch->pc - pc < CODE_PAGE_SIZE)
			size = MIN(size, (int64_t)(watch->pc - pc));
	return unit->checked || size < 0 ? 0 : (unsigned)size;
}

/*
 * The fast path, for all but a few instructions: takes those that need no judgement, and moves
 * `*pc` past them. Gives whether the run goes on.
 */
static bool take_ordinary(struct discovery *state, uint64_t *pc, bool *leader)
{
	struct unit *unit = state->unit;
	uint16_t *slots = &unit->decoded_at[*pc - unit->pc + UNIT_REACH];
	const uint8_t *bytes = state->bytes + *pc % CODE_PAGE_SIZE;
	unsigned at = 0, end = clear_way(state, *pc), count = unit->instruction_count;
	unsigned registers = 0;
	bool goes_on = true, leads = *leader;

	while (at < end && count < state->budget && !slots[at] &&
	       !page_has_entry(state->page, *pc + at)) {
		struct instruction *instruction = &unit->instructions[count];
		unsigned length = decode(bytes + at, LONGEST_INSTRUCTION, &instruction->shape);

		if (!length || instruction->shape.kind >= SHAPE_CPU_QUERY)
			break;
		if (shape_is_nop(&instruction->shape, bytes + at) && at &&
		    is_call(instruction[-1].shape.kind) && is_padding(state, *pc + at)) {
			goes_on = false;
			break;
		}
		memcpy(instruction->bytes, bytes + at, sizeof(instruction->bytes));
		instruction->pc = *pc + at;
		instruction->leader = leads;
		instruction->is_target = false;
		registers |= instruction->shape.registers;
		slots[at] = ++count;
		at += length;
		leads = instruction->shape.kind != SHAPE_PLAIN;
		if (leads &&
		    (!(goes_on = follow(state, instruction)) || count >= state->block_budget))
			break;
	}
	unit->instruction_count = count;
	unit->registers |= registers;
	*pc += at;
	*leader = leads;
	return goes_on;
}

/* The same for one instruction of any kind. `*verdict` says why it was not taken. */
static bool take_one(struct discovery *state, uint64_t *pc, bool *leader, enum verdict *verdict)
{
	struct unit *unit = state->unit;
	struct instruction *instruction = &unit->instructions[unit->instruction_count];

	*verdict = read_instruction(state, *pc, instruction);
	if (*verdict != VERDICT_READY)
		return false;
	unit->decoded_at[*pc - unit->pc + UNIT_REACH] = ++unit->instruction_count;
	unit->registers |= instruction->shape.registers;
	instruction->leader |= *leader;
	/* A store may change the very next instruction. */
	*leader = instruction->shape.kind != SHAPE_PLAIN ||
		  (unit->checked && instruction->shape.facts.flags & FACT_STORE);
	*pc = instruction_end(instruction);
	return follow(state, instruction);
}

/* The verdict is on the instruction that the run ended before, if any. */
static enum verdict decode_run(struct discovery *state, uint64_t pc)
{
	struct unit *unit = state->unit;
	unsigned first = unit->instruction_count;
	enum verdict verdict = VERDICT_READY;

	for (bool leader = true, goes_on = true; goes_on && worth_decoding(state, pc);) {
		uint64_t before = pc;

		if (leader && unit->instruction_count >= state->block_budget)
			break;
		goes_on = take_ordinary(state, &pc, &leader);
		if (pc == before)
			goes_on = take_one(state, &pc, &leader, &verdict);
	}
	if (unit->instruction_count > first)
		unit->runs[unit->run_count++] =
			(struct run){ first, unit->instruction_count - first };
	return verdict;
}

static bool is_in_loop(const struct discovery *state, uint64_t pc)
{
	for (unsigned i = 0; i < state->loop_count; i++)
		if (range_holds(state->loops[i], pc))
			return true;
	return false;
}

/* In two units, a loop would take more jumps, and neither would know it for a loop. */
static void finish_loops(struct discovery *state)
{
	struct unit *unit = state->unit;

	for (unsigned i = 0; i < state->target_count; i++) {
		if (unit_decoded(unit, state->targets[i]) || !is_in_loop(state, state->targets[i]))
			continue;
		state->block_budget = unit->instruction_count + LOOP_ROOM;
		decode_run(state, state->targets[i]);
	}
}

static void mark_targets(struct discovery *state)
{
	struct unit *unit = state->unit;

	/* A run can end by flowing into the middle of another. */
	for (const struct run *run = unit->runs; run < unit->runs + unit->run_count; run++) {
		uint64_t next;

		if (run_flows_on(unit, *run, &next))
			state->targets[state->target_count++] = next;
	}
	for (unsigned i = 0; i < state->target_count; i++) {
		struct instruction *instruction = unit_decoded(unit, state->targets[i]);

		if (instruction)
			instruction->leader = instruction->is_target = true;
	}
}

static void describe(const struct instruction *instruction, struct translation *result)
{
	size_t in_page = CODE_PAGE_SIZE - instruction->pc % CODE_PAGE_SIZE;
	bool whole = result->verdict != VERDICT_UNDECODABLE && result->verdict != VERDICT_STOP;

	result->facts = instruction->shape.facts;
	result->byte_count = whole ? result->facts.length : MIN(in_page, LONGEST_INSTRUCTION);
	memcpy(result->bytes, instruction->bytes, result->byte_count);
}

void unit_discover(struct unit *unit, struct translation *result)
{
	struct code_source *source = unit->cache->config.source;
	struct discovery state;

	result->verdict = unit->pc % INSTRUCTION_ALIGNMENT
				  ? VERDICT_NOT_CODE
				  : source->page(source, page_of(unit->pc), &unit->source);
	if (result->verdict != VERDICT_READY)
		return;
	unit->checked = unit->source.trust == TRUST_CHECKED;
	unit->instruction_count = unit->run_count = unit->registers = 0;
	state.unit = unit;
	const struct translation_mode *mode = &unit->cache->config.mode;
	bool is_plain = unit_is_plain(unit);
	state.budget = unit->checked || mode->log ? CHECKED_INSTRUCTIONS : UNIT_INSTRUCTIONS;
	state.block_budget = mode->log & LOG_EVERYTHING ? LOGGED_INSTRUCTIONS
			     : is_plain			? UNIT_INSTRUCTIONS - 2 * LOOP_ROOM
							: CHECKED_INSTRUCTIONS;
	state.page_address = page_of(unit->pc);
	state.bytes = unit->source.bytes;
	state.page = cache_add_page(unit->cache, unit->pc, &unit->source);
	state.target_count = state.loop_count = 0;

	enum verdict verdict = decode_run(&state, unit->pc);
	if (!unit->instruction_count) {
		result->verdict = verdict;
		describe(&unit->instructions[0], result);
		return;
	}
	for (unsigned i = 0; i < state.target_count; i++)
		if (!unit_decoded(unit, state.targets[i]))
			decode_run(&state, state.targets[i]);
	if (is_plain && state.loop_count && unit->instruction_count >= state.block_budget)
		finish_loops(&state);
	mark_targets(&state);
}
