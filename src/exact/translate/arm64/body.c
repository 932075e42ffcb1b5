/* What a block has before its ending: checks, counters and copied instructions. */
#include "exact/translate/arm64/writer.h"

void write_byte_check(struct writer *writer, const struct block *block)
{
	struct out *out = &writer->out;
	uint32_t exit = add_stale_exit(writer), changed = 0;

	take_scratch(writer);
	write_address(writer, SCRATCH, block->pc);
	for (unsigned i = 0; i < block->length; i++) {
		emit_on_memory(out, OP_LOAD_32, SPARE, SCRATCH, LONGEST_INSTRUCTION * i);
		emit_compare(out, SPARE, SPARE, word_of(&block->instructions[i]));
		if (i + 1 < block->length)
			write_chained(writer, OP_IF_NOT_ZERO | SPARE, &changed);
	}
	emit_branch(out, OP_IF_ZERO | SPARE, out_offset(out) + 2 * LONGEST_INSTRUCTION);
	uint32_t way_out = emit_branch(out, OP_JUMP, stub_of(writer->cache, exit));
	link_chain(writer, changed, way_out);
	writer->cache->exits.items[exit].site = way_out;
	if (!counts_heat(writer->unit, block))
		return;
	emit_on_memory(out, OP_LOAD_32, SPARE, AREA, SLOT_HEAT);
	emit_branch(out, OP_IF_ZERO | SPARE, way_out);
	emit_immediate(out, OP_SUBTRACT, SPARE, SPARE, 1);
	emit_on_memory(out, OP_STORE_32, SPARE, AREA, SLOT_HEAT);
}

static void write_addition(struct out *out, int32_t amount)
{
	emit_immediate(out, amount < 0 ? OP_SUBTRACT : OP_ADD, SPARE, SPARE,
		       (uint32_t)abs(amount) % IMMEDIATE_LIMIT);
	if ((uint32_t)abs(amount) >= IMMEDIATE_LIMIT)
		emit_immediate(out, amount < 0 ? OP_SUBTRACT : OP_ADD, SPARE, SPARE,
			       ALIGN_DOWN((uint32_t)abs(amount), IMMEDIATE_LIMIT));
}

/* One instruction at a time, so that a stop finds each either paid or not. */
static void write_sum_addition(struct writer *writer, enum reg reg, int16_t amount)
{
	while (amount) {
		int16_t part = (int16_t)(amount % (int)IMMEDIATE_LIMIT ?: amount);

		mark_single(writer);
		emit_immediate(&writer->out, part < 0 ? OP_SUBTRACT : OP_ADD, reg, reg,
			       (uint32_t)abs(part));
		settle(writer, reg == X14 ? (struct debt){ .instructions = part }
					  : (struct debt){ .branches = part });
		amount = (int16_t)(amount - part);
	}
}

void write_sum_step(struct writer *writer, struct debt paid)
{
	write_sum_addition(writer, X14, paid.instructions);
	if (writer->cache->config.mode.sums == SUMS_BOTH)
		write_sum_addition(writer, X15, paid.branches);
	else
		settle(writer, (struct debt){ .branches = paid.branches });
}

/* Adds to the counter whose offset in the area is in x17, and leaves its value in x16. */
static void write_indexed_addition(struct writer *writer, int32_t amount)
{
	struct out *out = &writer->out;
	bool is_lane = writer->cache->config.mode.counting == COUNT_DOWN;

	forget_scratch(writer);
	emit_on_registers(out, is_lane ? OP_LOAD_INDEXED_32 : OP_LOAD_INDEXED, SPARE, AREA,
			  SCRATCH);
	write_addition(out, amount);
	emit_on_registers(out, is_lane ? OP_STORE_INDEXED_32 : OP_STORE_INDEXED, SPARE, AREA,
			  SCRATCH);
}

static void write_step(struct writer *writer, const struct step *step, unsigned state)
{
	const struct translation_mode *mode = &writer->cache->config.mode;
	struct out *out = &writer->out;

	steal(writer);
	mark(writer, state);
	if (mode->counting == COUNT_TOTALS && !(mode->hooks & HOOKS_SCOPED)) {
		emit_fill(out, SPARE, step->slot);
		write_addition(out, step->amount);
		emit_spill(out, SPARE, step->slot);
		return;
	}
	if (mode->counting == COUNT_BLOCKS)
		cache_note_relocation(writer->cache, out_offset(out), RELOCATE_BLOCK_SLOT);
	emit_set_32(out, SCRATCH, step->slot);
	if (mode->hooks & HOOKS_SCOPED) {
		emit_on_memory(out, OP_LOAD_32, SPARE, AREA, SLOT_BANK);
		emit_on_registers(out, OP_ADD_REGISTER, SCRATCH, SCRATCH, SPARE);
	}
	write_indexed_addition(writer, step->amount);
}

static void charge_context(struct writer *writer, unsigned length)
{
	take_scratch(writer);
	emit_on_memory(&writer->out, OP_LOAD_32, SCRATCH, AREA, SLOT_CONTEXT);
	emit_immediate(&writer->out, OP_ADD, SCRATCH, SCRATCH,
		       NODE_COSTS + 8 * (writer->cache->counter_turn++ % NODE_LANES));
	write_indexed_addition(writer, (int32_t)length);
}

_Static_assert(SLOT_COUNTERS + 8 * TOTAL_COUNTERS <= 8 * IMMEDIATE_LIMIT, "one load reaches each");

static void write_payment(struct writer *writer, const struct block *block,
			  const struct payment *payment)
{
	const struct translation_mode *mode = &writer->cache->config.mode;
	bool charges = mode->hooks & HOOKS_CONTEXTS && block->length;

	if (!payment->count)
		return;
	if (charges)
		charge_context(writer, block->length);
	for (unsigned i = 0; i < payment->count; i++) {
		write_step(writer, &payment->steps[i], charges && !i ? STATE_PREPAID : 0);
		settle(writer, payment->steps[i].paid);
	}
	if (mode->counting == COUNT_DOWN)
		write_expiry(writer);
}

static bool loads_exclusively(const struct block *block)
{
	for (unsigned i = 0; i < block->length; i++)
		if (block->instructions[i].shape.form == FORM_LOAD_EXCLUSIVE)
			return true;
	return false;
}

/* It pays where x16 is free, if there is such a place, and never inside an exclusive pair. */
void write_block_body(struct writer *writer, const struct block *block, unsigned copied,
		      const struct payment *payment)
{
	bool pays_last =
		writer->backend.in_pair || (writer->holds_stolen && !loads_exclusively(block));

	writer->backend.pays_last = pays_last;
	writer->backend.stolen_at = NULL; /* other code may lead here */
	if (!pays_last)
		write_payment(writer, block, payment);
	write_copies(writer, block, copied);
	if (pays_last)
		write_payment(writer, block, payment);
	lend_sum(writer, block->out.lends_sum);
	hold_stolen(writer, block->out.holds_stolen);
}
