/* What a block has before its ending: counters and copied instructions. */
#include "exact/translate/x86_64/writer.h"

static void write_on_counter(struct writer *writer, enum opcode opcode, unsigned reg, uint32_t slot)
{
	emit_on_slot(&writer->out, opcode, reg, slot);
	if (writer->cache->config.mode.counting == COUNT_BLOCKS)
		note_relocation(writer, RELOCATE_BLOCK_SLOT);
}

/* The flags that inc changes are about to be overwritten. The carry may be live, so add is out. */
static void write_increment(struct writer *writer, const struct step *step)
{
	const uint8_t *start = writer->out.at;

	mark_single(writer);
	write_on_counter(writer, OP_GROUP5, GROUP5_INC, step->slot);
	settle(writer, step->paid);
	keep_scratch(writer, start);
}

static void write_steps_keeping_flags(struct writer *writer, const struct payment *payment)
{
	enum reg reg = writer->holds_stolen ? RCX : R11;

	if (reg == RCX)
		borrow(writer, RCX);
	for (const struct step *step = payment->steps; step < payment->steps + payment->count;
	     step++) {
		mark(writer, reg == RCX ? STATE_TEMP : 0);
		write_on_counter(writer, OP_LOAD, reg, step->slot);
		emit_lea(&writer->out, reg, reg, step->amount);
		write_on_counter(writer, OP_STORE, reg, step->slot);
		settle(writer, step->paid);
	}
	if (reg == RCX) {
		mark(writer, STATE_TEMP);
		give_back(writer, RCX);
	}
}

static unsigned first_flag_killer(const struct instruction *instructions, unsigned count)
{
	unsigned index = 0;

	while (index < count && !instructions[index].shape.kills_flags)
		index++;
	return index;
}

static bool ends_with_dead_flags(const struct unit *unit, const struct block *block)
{
	if (block->ending == SHAPE_CALL) {
		const struct entry *callee =
			unit_reach(unit, branch_target(block_last(block)), ARRIVE_DIRECT_CALL);

		return callee && callee->dead_flags;
	}
	if (block->ending != SHAPE_PLAIN && block->ending != SHAPE_JUMP)
		return false;
	const struct block *to = block->has_next ? block->next.block : block->taken.block;
	return to && to->dead_flags;
}

static void write_body(struct writer *writer, const struct block *block, unsigned from, unsigned to)
{
	if (from < to)
		write_copies(writer, block->instructions + from, to - from);
	if (block->out.holds_stolen)
		need_r11(writer);
	else
		steal_r11(writer);
	(block->out.lends_sum ? lend_sum : take_sum_back)(writer);
	(block->out.holds_temp ? need_rcx : steal_rcx)(writer);
}

void write_sum_step(struct writer *writer, struct debt paid)
{
	const uint8_t *start = writer->out.at;

	if (paid.instructions) {
		mark_single(writer);
		emit_lea(&writer->out, R10, R10, paid.instructions);
	}
	settle(writer, paid);
	keep_scratch(writer, start);
}

static void write_counted_body(struct writer *writer, const struct block *block, unsigned copied,
			       const struct payment *payment)
{
	bool is_increment = payment->count == 1 && payment->steps->amount == 1;
	unsigned killer = first_flag_killer(block->instructions, copied);

	if (is_increment && killer < copied) {
		write_copies(writer, block->instructions, killer);
		write_increment(writer, payment->steps);
		write_body(writer, block, killer, copied);
	} else if (is_increment && ends_with_dead_flags(writer->unit, block)) {
		write_body(writer, block, 0, copied);
		write_increment(writer, payment->steps);
	} else if (writer->holds_stolen) {
		write_body(writer, block, 0, copied);
		write_steps_keeping_flags(writer, payment);
	} else {
		write_steps_keeping_flags(writer, payment);
		write_body(writer, block, 0, copied);
	}
}

static void write_hooked_body(struct writer *writer, const struct block *block, unsigned copied,
			      const struct payment *payment)
{
	const struct translation_mode *mode = &writer->cache->config.mode;
	bool is_increment = payment->count == 1 && payment->steps->amount == 1 &&
			    mode->counting != COUNT_DOWN && !(mode->hooks & HOOKS_CONTEXTS);
	unsigned before = 0;

	while (before < copied && !block->instructions[before].shape.sets_flags &&
	       !(is_increment && block->instructions[before].shape.kills_flags))
		before++;
	bool flags_are_dead =
		before < copied || (is_increment && ends_with_dead_flags(writer->unit, block));
	before = flags_are_dead ? before : 0;
	write_copies(writer, block->instructions, before);
	write_hooked_steps(writer, block, payment, flags_are_dead);
	write_body(writer, block, before, copied);
}

void write_block_body(struct writer *writer, const struct block *block, unsigned copied,
		      const struct payment *payment)
{
	if (payment->count && mode_hooks_steps(&writer->cache->config.mode))
		write_hooked_body(writer, block, copied, payment);
	else if (payment->count)
		write_counted_body(writer, block, copied, payment);
	else
		write_body(writer, block, 0, copied);
}
