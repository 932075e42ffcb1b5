/* Finds a unit's instructions, and cuts them into blocks. */
#include "exact/x86_64/unit.h"

#include <string.h>

#define REACH 0x8000		 /* how far a unit extends on each side of its first address */
#define CHECKED_INSTRUCTIONS 120 /* checks and traces make much more code */
#define UNROLLED_LENGTH 12
#define UNROLLED_COPIES 4

#define INT_0X80 "\xcd\x80"
#define MARKER_BEGIN "\x0f\x1f\x80TLYB"
#define MARKER_END "\x0f\x1f\x80TLYE"

/* Instructions decoded one after another. */
struct run {
	uint64_t distance; /* from the unit's address, wrapping, so that earlier code sorts last */
	uint16_t first, length;
};

struct discovery {
	struct unit *unit;
	unsigned budget;
	uint64_t page_address; /* of the page being read */
	const uint8_t *bytes;
	const struct page *page;
	uint64_t targets[UNIT_INSTRUCTIONS + 1];
	struct run runs[UNIT_INSTRUCTIONS];
	unsigned target_count, run_count;
};

/* For each address within reach, 1 + the index of the instruction there. Zero between units. */
static uint16_t decoded_at[2 * REACH];

static uint16_t *decoded_slot(const struct unit *unit, uint64_t pc)
{
	uint64_t index = pc - unit->pc + REACH;

	return index < ARRAY_SIZE(decoded_at) ? &decoded_at[index] : NULL;
}

static struct instruction *decoded(struct unit *unit, uint64_t pc)
{
	const uint16_t *slot = decoded_slot(unit, pc);

	return slot && *slot ? &unit->instructions[*slot - 1] : NULL;
}

int64_t instruction_immediate(const struct instruction *instruction)
{
	const uint8_t *at = instruction->bytes + instruction->shape.immediate_at;
	int32_t value = 0;

	if (instruction->shape.immediate_size == 1)
		return (int8_t)*at;
	memcpy(&value, at,
	       instruction->shape.immediate_size == 4 ? 4 : instruction->shape.immediate_size & 2);
	return value;
}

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
	if (source->page(source, instruction->pc + size, &next) == VERDICT_NOT_CODE)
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
	switch (instruction->shape.kind) {
	case SHAPE_UNUSUAL:
		return memcmp(instruction->bytes, INT_0X80, 2) ? VERDICT_UNUSUAL
							       : VERDICT_FORBIDDEN;
	case SHAPE_FORBIDDEN:
		return VERDICT_FORBIDDEN;
	case SHAPE_CPU_QUERY:
		if (unit->cache->config.stop_at_cpu_queries)
			return VERDICT_CPU_QUERY;
		break;
	default:
		if (!memcmp(instruction->bytes, MARKER_BEGIN, sizeof(MARKER_BEGIN) - 1))
			return VERDICT_REGION_BEGIN;
		if (!memcmp(instruction->bytes, MARKER_END, sizeof(MARKER_END) - 1))
			return VERDICT_REGION_END;
	}
	instruction->shape.kind = SHAPE_PLAIN;
	return VERDICT_READY;
}

static enum verdict read_instruction(struct discovery *state, uint64_t pc,
				     struct instruction *instruction)
{
	instruction->pc = pc;
	instruction->leader = instruction->is_target = false;
	enum verdict verdict = decode_here(state, instruction);
	VEC_EACH(watch, &state->unit->cache->watches) {
		if (watch->pc == pc && watch->stop)
			return VERDICT_STOP;
		instruction->leader |= watch->pc == pc;
	}
	if (verdict == VERDICT_READY && instruction->shape.kind >= SHAPE_CPU_QUERY)
		return judge_special(state->unit, instruction);
	return verdict;
}

static bool is_call(enum shape_kind kind)
{
	return kind == SHAPE_CALL || kind == SHAPE_INDIRECT_CALL;
}

/* Each call has one translation, because its return address has one place in the tables. */
static uint32_t translated_call(const struct unit *unit, const struct instruction *instruction)
{
	if (!is_call(instruction->shape.kind) || unit->checked)
		return 0;
	const struct entry *entry = page_entry(cache_page(unit->cache, instruction->pc),
					       instruction->pc, ENTRY_CALL_SITE);
	return entry ? entry->code : 0;
}

static bool falls_through(const struct unit *unit, const struct instruction *instruction)
{
	return instruction->shape.kind < SHAPE_JUMP && !translated_call(unit, instruction);
}

static bool has_target(enum shape_kind kind)
{
	return kind == SHAPE_CONDITIONAL || kind == SHAPE_COUNTED_LOOP || kind == SHAPE_JUMP;
}

static bool worth_decoding(struct discovery *state, uint64_t pc)
{
	struct unit *unit = state->unit;
	const uint16_t *slot = decoded_slot(unit, pc);

	if (!slot || *slot || unit->instruction_count >= state->budget || !turn_to_page(state, pc))
		return false;
	return !unit->instruction_count || !page_has_entry(state->page, pc) ||
	       !page_entry(state->page, pc, ARRIVE_DIRECT);
}

/* The verdict is on the instruction that the run ended before, if any. */
static enum verdict decode_run(struct discovery *state, uint64_t pc)
{
	struct unit *unit = state->unit;
	struct run run = { pc - unit->pc, unit->instruction_count, 0 };
	enum verdict verdict = VERDICT_READY;

	for (bool leader = true; worth_decoding(state, pc);) {
		struct instruction *instruction = &unit->instructions[unit->instruction_count];

		verdict = read_instruction(state, pc, instruction);
		if (verdict != VERDICT_READY)
			break;
		enum shape_kind kind = instruction->shape.kind;
		*decoded_slot(unit, pc) = ++unit->instruction_count;
		run.length++;
		instruction->leader |= leader;
		/* A store may change the very next instruction. */
		leader = kind != SHAPE_PLAIN ||
			 (unit->checked && instruction->shape.facts.flags & FACT_STORE);
		pc = instruction_end(instruction);
		if (has_target(kind))
			state->targets[state->target_count++] = branch_target(instruction);
		if (kind == SHAPE_DEAD_END || !falls_through(unit, instruction))
			break;
	}
	if (run.length)
		state->runs[state->run_count++] = run;
	return verdict;
}

static void mark_target(struct unit *unit, uint64_t pc)
{
	struct instruction *instruction = decoded(unit, pc);

	if (instruction)
		instruction->leader = instruction->is_target = true;
}

static void mark_targets(struct discovery *state)
{
	struct unit *unit = state->unit;

	for (unsigned i = 0; i < state->target_count; i++)
		mark_target(unit, state->targets[i]);
	/* A run can end by flowing into the middle of another. */
	for (unsigned i = 0; i < state->run_count; i++) {
		const struct run *run = &state->runs[i];
		const struct instruction *last = &unit->instructions[run->first + run->length - 1];

		if (last->shape.kind < SHAPE_JUMP)
			mark_target(unit, instruction_end(last));
	}
}

/* The compiler has put likely paths in line, so its order is kept. */
static void sort_runs(struct discovery *state)
{
	for (unsigned i = 1; i < state->run_count; i++) {
		struct run run = state->runs[i];
		unsigned at = i;

		for (; at && state->runs[at - 1].distance > run.distance; at--)
			state->runs[at] = state->runs[at - 1];
		state->runs[at] = run;
	}
}

static struct block *add_block(struct unit *unit, uint64_t pc)
{
	struct block *block = &unit->blocks[unit->block_count++];

	*block = (struct block){ .pc = pc };
	return block;
}

static struct edge edge_to_next_block(const struct unit *unit, uint64_t pc)
{
	return (struct edge){ .kind = EDGE_LOCAL, .pc = pc, .block = unit->block_count };
}

/* Edges start out as exits, and become local once every block has its number. */
static struct edge edge_to(uint64_t pc)
{
	return (struct edge){ .kind = EDGE_EXIT, .pc = pc };
}

/* Each copy of a tight loop has a counter of its own, so no counter is stepped every cycle. */
static void unroll(struct unit *unit, struct block *block)
{
	struct block whole = *block;

	for (unsigned copy = 1; copy < UNROLLED_COPIES; copy++) {
		block->inverted = true;
		block->taken = whole.next;
		block->next = edge_to_next_block(unit, whole.pc);
		block = add_block(unit, whole.pc);
		*block = whole;
		block->is_target = false;
	}
}

static void finish_block(struct unit *unit, struct block *block, unsigned *spare)
{
	const struct translator_config *config = &unit->cache->config;
	const struct instruction *last = block_last(unit, block);
	uint64_t end = instruction_end(last);

	block->shared_call = translated_call(unit, last);
	if (has_target(last->shape.kind))
		block->taken = edge_to(branch_target(last));
	if (last->shape.kind < SHAPE_JUMP && !block->shared_call)
		block->next = edge_to(end);
	if (config->count_not_taken && last->shape.facts.flags & FACT_CONDITIONAL) {
		block->next = edge_to_next_block(unit, end);
		block = add_block(unit, end);
		block->not_taken = true;
		block->next = edge_to(end);
	} else if (last->shape.kind == SHAPE_CONDITIONAL && block->taken.pc == block->pc &&
		   block->length <= UNROLLED_LENGTH && config->counting != COUNT_TRACE &&
		   !unit->checked && *spare >= (UNROLLED_COPIES - 1u) * block->length) {
		*spare -= (UNROLLED_COPIES - 1) * block->length;
		unroll(unit, block);
	}
}

static void cut_run(struct unit *unit, const struct run *run, unsigned *spare)
{
	for (unsigned at = run->first, end = at + run->length; at < end;) {
		struct instruction *first = &unit->instructions[at];

		first->block = unit->block_count;
		struct block *block = add_block(unit, first->pc);
		block->first = at;
		block->is_target = first->is_target;
		do
			at++;
		while (at < end && !unit->instructions[at].leader);
		block->length = at - block->first;
		finish_block(unit, block, spare);
	}
}

/* An edge to existing code goes through an adapter, which the plan mostly makes empty. */
static void resolve_edge(struct unit *unit, struct edge *edge)
{
	if (edge->kind != EDGE_EXIT)
		return;
	const struct instruction *local = decoded(unit, edge->pc);
	if (local) {
		*edge = (struct edge){ .kind = EDGE_LOCAL, .pc = edge->pc, .block = local->block };
		return;
	}
	const struct page *page = cache_page(unit->cache, edge->pc);
	const struct entry *entry = page_entry(page, edge->pc, ARRIVE_DIRECT);
	if (!entry || !unit_shares_fate(unit, edge->pc, page) ||
	    edge->pc - unit->pc + (1u << 30) >= 1u << 31)
		return;
	*edge = edge_to_next_block(unit, edge->pc);
	add_block(unit, edge->pc)->next =
		(struct edge){ .kind = EDGE_EXTERNAL, .pc = edge->pc, .entry = *entry };
}

static void cut_blocks(struct discovery *state)
{
	struct unit *unit = state->unit;
	unsigned spare = UNIT_INSTRUCTIONS - unit->instruction_count;

	mark_targets(state);
	sort_runs(state);
	add_block(unit, unit->pc)->next = edge_to(unit->pc);
	for (unsigned i = 0; i < state->run_count; i++)
		cut_run(unit, &state->runs[i], &spare);
	for (unsigned i = 0, count = unit->block_count; i < count; i++) {
		resolve_edge(unit, &unit->blocks[i].next);
		resolve_edge(unit, &unit->blocks[i].taken);
	}
	for (unsigned i = 0; i < unit->instruction_count; i++)
		*decoded_slot(unit, unit->instructions[i].pc) = 0;
}

static void describe(const struct instruction *instruction, struct translation *result)
{
	size_t in_page = CODE_PAGE_SIZE - instruction->pc % CODE_PAGE_SIZE;
	bool whole = result->verdict != VERDICT_UNDECODABLE && result->verdict != VERDICT_STOP;

	result->facts = instruction->shape.facts;
	result->byte_count = whole ? result->facts.length : MIN(in_page, sizeof(result->bytes));
	memcpy(result->bytes, instruction->bytes, result->byte_count);
}

void unit_discover(struct unit *unit, struct translation *result)
{
	struct code_source *source = unit->cache->config.source;
	struct discovery state;

	result->verdict = source->page(source, page_of(unit->pc), &unit->source);
	if (result->verdict != VERDICT_READY)
		return;
	unit->checked = unit->source.trust == TRUST_CHECKED;
	unit->instruction_count = unit->block_count = 0;
	state.unit = unit;
	state.budget = unit->checked || unit->cache->config.counting == COUNT_TRACE
			       ? CHECKED_INSTRUCTIONS
			       : UNIT_INSTRUCTIONS;
	state.page_address = page_of(unit->pc);
	state.bytes = unit->source.bytes;
	state.page = cache_add_page(unit->cache, unit->pc, &unit->source);
	state.target_count = state.run_count = 0;

	enum verdict verdict = decode_run(&state, unit->pc);
	if (!unit->instruction_count) {
		result->verdict = verdict;
		describe(&unit->instructions[0], result);
		return;
	}
	for (unsigned i = 0; i < state.target_count; i++)
		decode_run(&state, state.targets[i]);
	cut_blocks(&state);
}
