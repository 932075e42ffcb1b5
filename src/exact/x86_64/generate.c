/* Writes a planned unit's blocks to the cache, with their counters, and makes them reachable. */
#include "exact/x86_64/writer.h"

#define NOWHERE UINT16_MAX

/* Leaves through a stub when rcx is 0, or with `on_zero` false when it is not. rcx is borrowed. */
static void write_exit_on_rcx(struct writer *writer, bool on_zero, uint32_t exit)
{
	struct out *out = &writer->out;

	if (on_zero)
		emit_short_branch(out, SHORT_JRCXZ, 2);
	emit_short_branch(out, on_zero ? SHORT_JUMP : SHORT_JRCXZ, 0);
	uint8_t *skipped = out->at;
	emit_fill(out, RCX, SLOT_TEMP);
	emit_branch(out, OP_JUMP, stub_of(writer->cache, exit));
	skipped[-1] = (uint8_t)(out->at - skipped);
}

/* Compares the block's bytes with those that it was made from, and no byte beyond them. */
static void write_byte_check(struct writer *writer, const struct block *block)
{
	uint8_t bytes[UNIT_INSTRUCTIONS * LONGEST_INSTRUCTION + 16];
	struct out *out = &writer->out;
	unsigned size = 0, width = 8;

	for (unsigned i = 0; i < block->length; i++) {
		const struct instruction *instruction =
			&writer->unit->instructions[block->first + i];

		memcpy(bytes + size, instruction->bytes, sizeof(instruction->bytes));
		size += instruction->shape.facts.length;
	}
	while (width > size)
		width /= 2;
	uint32_t exit = cache_add_exit(
		writer->cache,
		(struct exit){ .pc = block->pc, .debt = writer->debt, .kind = EXIT_STALE });
	borrow(writer, RCX);
	for (unsigned done = 0; done < size; done += width) {
		unsigned at = MIN(done, size - width);
		uint64_t expected = 0;

		memcpy(&expected, bytes + at, width);
		emit_set(out, R11, block->pc + at);
		emit_load_rcx_from_r11(out, width);
		emit_set(out, R11, -expected);
		emit_add_r11_to_rcx(out);
		write_exit_on_rcx(writer, false, exit);
	}
	emit_fill(out, RCX, SLOT_TEMP);
}

static void write_trace_entry(struct writer *writer, uint32_t number)
{
	struct out *out = &writer->out;
	uint32_t exit = cache_add_exit(writer->cache, (struct exit){ .pc = writer->pc,
								     .site = out_offset(out),
								     .debt = writer->debt,
								     .owed = writer->owed,
								     .kind = EXIT_TRACE_FULL });

	borrow(writer, RCX);
	emit_fill(out, RCX, SLOT_TRACE_LEFT);
	write_exit_on_rcx(writer, true, exit);
	emit_lea(out, R11, RCX, -TRACE_ENTRY_SIZE);
	emit_fill(out, RCX, SLOT_TEMP);
	emit_byte(out, PREFIX_GS);
	emit_on_memory(out, OP_STORE, RSP, R11, SLOT_COUNTERS);
	emit_byte(out, PREFIX_GS);
	emit_on_memory(out, OP_STORE_IMMEDIATE, 0, R11, SLOT_COUNTERS + 8);
	emit_32(out, number);
	emit_spill(out, R11, SLOT_TRACE_LEFT);
}

static void settle(struct writer *writer, const struct block *block)
{
	writer->debt = debt_minus(writer->debt, block->step);
	writer->owed = false;
}

/* The next instruction overwrites the flags. */
static void write_step(struct writer *writer, const struct block *block, uint32_t counter)
{
	mark_single(writer);
	emit_on_slot(&writer->out, OP_GROUP5, GROUP5_INC, counter);
	settle(writer, block);
}

static void write_step_keeping_flags(struct writer *writer, const struct block *block,
				     uint32_t counter)
{
	enum reg reg = writer->holds_r11 ? RCX : R11;

	if (reg == RCX)
		borrow(writer, RCX);
	else
		mark(writer, 0);
	emit_fill(&writer->out, reg, counter);
	emit_lea(&writer->out, reg, reg, 1);
	emit_spill(&writer->out, reg, counter);
	settle(writer, block);
	if (reg == RCX) {
		mark(writer, STATE_TEMP);
		emit_fill(&writer->out, RCX, SLOT_TEMP);
	}
}

static uint32_t add_counted_block(struct writer *writer, const struct block *block)
{
	struct translator *cache = writer->cache;

	VEC_PUSH(&cache->blocks,
		 (struct counted_block){ block->pc, block->code, (uint32_t)cache->facts.count,
					 block->length });
	for (unsigned i = 0; i < block->length; i++)
		VEC_PUSH(&cache->facts, writer->unit->instructions[block->first + i].shape.facts);
	return (uint32_t)cache->blocks.count - 1;
}

/* The slot of the counter that the block still has to step, or 0. */
static uint32_t start_counting(struct writer *writer, const struct block *block)
{
	enum counting counting = writer->cache->config.counting;

	if (debt_equal(block->step, (struct debt){ 0 }) && !block->not_taken)
		return 0;
	if (counting == COUNT_TOTALS)
		return cache_counter(writer->cache, block->step);
	uint32_t number = add_counted_block(writer, block);
	if (counting == COUNT_BLOCKS)
		return SLOT_COUNTERS + 8 * number;
	write_trace_entry(writer, number);
	settle(writer, block);
	return 0;
}

static unsigned first_flag_killer(const struct instruction *instructions, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (instructions[i].shape.kills_flags)
			return i;
	return NOWHERE;
}

static void write_block(struct writer *writer, struct block *block)
{
	const struct instruction *instructions = &writer->unit->instructions[block->first];
	unsigned copied = block->length - (block_ending(writer->unit, block) >= SHAPE_CONDITIONAL);

	block->code = out_offset(&writer->out);
	writer->pc = block->pc;
	writer->debt = block->in.debt;
	writer->holds_r11 = block->in.holds_r11;
	writer->slot_is_current = !writer->holds_r11;
	writer->owed = block->not_taken;
	writer->in_run = false;
	if (writer->unit->checked && block->length)
		write_byte_check(writer, block);

	uint32_t counter = start_counting(writer, block);
	unsigned step_at = counter ? first_flag_killer(instructions, copied) : NOWHERE;
	bool step_first = counter && step_at == NOWHERE && !writer->holds_r11;
	if (step_first)
		write_step_keeping_flags(writer, block, counter);
	for (unsigned i = 0; i < copied; i++) {
		if (i == step_at)
			write_step(writer, block, counter);
		write_copy(writer, &instructions[i]);
	}
	if (block->out.holds_r11)
		need_r11(writer);
	else
		steal_r11(writer);
	if (counter && step_at == NOWHERE && !step_first)
		write_step_keeping_flags(writer, block, counter);
	write_ending(writer, block);
}

static struct entry entry_at(uint32_t code, unsigned kind, struct convention convention)
{
	return (struct entry){ .code = code,
			       .kind = kind,
			       .debt = convention.debt,
			       .holds_r11 = convention.holds_r11 };
}

static void add_block_entries(const struct unit *unit, const struct block *block)
{
	static const struct convention boundary;
	struct translator *cache = unit->cache;

	if (block->is_target && !page_entry(cache_page(cache, block->pc), block->pc, ARRIVE_DIRECT))
		cache_add_entry(cache, block->pc, entry_at(block->code, ARRIVE_DIRECT, block->in));
	if (!block->landing)
		return;
	const struct instruction *call = block_last(unit, block);
	uint64_t after = instruction_end(call);
	if (!unit->checked)
		cache_add_entry(cache, call->pc,
				entry_at(block->call_site, ENTRY_CALL_SITE, boundary));
	if (unit_shares_fate(unit, after, cache_page(cache, after)))
		cache_add_entry(cache, after, entry_at(block->landing, ARRIVE_BY_RETURN, boundary));
}

static void add_entries(const struct unit *unit)
{
	struct translator *cache = unit->cache;
	uint32_t body = unit->blocks[0].code;

	for (unsigned i = 0; i < unit->block_count; i++)
		add_block_entries(unit, &unit->blocks[i]);
	if (unit->arrival == ARRIVE_BY_CALL)
		cache_add_entry(cache, unit->pc,
				entry_at(body - CALL_ENTRY_SIZE, ARRIVE_DIRECT_CALL, unit->start));
	cache_add_entry(cache, unit->pc, entry_at(unit->code, unit->arrival, unit->start));
}

void unit_generate(struct unit *unit)
{
	static struct writer writer;
	struct translator *cache = unit->cache;
	uint8_t *window = cache->config.code.local;

	unit->code = ALIGN_UP(cache->code_end, 16);
	VEC_PUSH(&cache->units,
		 (struct unit_record){ unit->pc, unit->code, (uint32_t)cache->marks.count });
	memset(&writer, 0, offsetof(struct writer, forward));
	writer.out = (struct out){ window, window + unit->code, cache->config.code.address };
	writer.unit = unit;
	writer.cache = cache;
	writer.pc = unit->pc;
	writer.forward_count = 0;
	write_entry(&writer);
	for (unsigned i = 0; i < unit->block_count; i++)
		if (!block_is_bypassed(&unit->blocks[i]))
			write_block(&writer, &unit->blocks[i]);
	for (unsigned i = 0; i < writer.forward_count; i++) {
		uint32_t site = writer.forward[i].site;
		uint32_t distance = unit->blocks[writer.forward[i].block].code - (site + 4);

		memcpy(window + site, &distance, sizeof(distance));
	}
	cache->code_end = out_offset(&writer.out);
	add_entries(unit);
}
