/*
 * A block's check of its own bytes. Its cost is mostly its size, so it uses plain comparisons, and
 * keeps the program's flags in ax meanwhile: see STATE_CHECKING.
 */
#include "exact/translate/x86_64/writer.h"

/*
 * Each load is aligned, since the program may have set the flag that makes any other one fault.
 * None is of 16 bits, since such an immediate stalls Intel's decoders.
 */
static unsigned width_at(uint64_t address, unsigned size)
{
	return size < sizeof(uint32_t) || address % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
}

static unsigned gather_bytes(const struct block *block, uint8_t *bytes)
{
	unsigned size = 0;

	for (unsigned i = 0; i < block->length; i++) {
		const struct instruction *instruction = &block->instructions[i];

		memcpy(bytes + size, instruction->bytes, sizeof(instruction->bytes));
		size += instruction->shape.facts.length;
	}
	return size;
}

/* Borrows rcx too. Gives the address that r11 holds, which is close below the block. */
static uint64_t begin_check(struct writer *writer, uint64_t pc, unsigned size)
{
	struct out *out = &writer->out;
	bool is_near = r11_reaches(writer, pc) && fits_8((int64_t)(pc - writer->scratch_address)) &&
		       fits_8((int64_t)(pc + size - writer->scratch_address));

	borrow(writer, RCX);
	if (!is_near)
		emit_set(out, R11, pc);
	emit_move(out, RCX, RAX);
	emit_bytes(out, LAHF_BYTES, sizeof(LAHF_BYTES) - 1);
	mark(writer, STATE_TEMP | STATE_CHECKING);
	emit_bytes(out, SETO_AL_BYTES, sizeof(SETO_AL_BYTES) - 1);
	return is_near ? writer->scratch_address : pc;
}

static void end_check(struct writer *writer)
{
	emit_flags_from_ax(&writer->out);
	emit_move(&writer->out, RAX, RCX);
	mark(writer, STATE_TEMP);
	give_back(writer, RCX);
}

/* Only the first branch is long. Each of the others leads to the one before, which is taken too. */
void write_byte_check(struct writer *writer, const struct block *block)
{
	uint8_t bytes[UNIT_INSTRUCTIONS * LONGEST_INSTRUCTION + INSTRUCTION_ROOM];
	unsigned size = gather_bytes(block, bytes);
	uint32_t exit = add_stale_exit(writer), way_out = 0;
	uint64_t base = begin_check(writer, block->pc, size);
	struct out *out = &writer->out;

	for (unsigned at = 0, width; at < size; at += width) {
		width = width_at(block->pc + at, size - at);
		emit_compare_at_r11(out, (int32_t)(block->pc + at - base), bytes + at, width);
		uint32_t branch = out_offset(out);

		if (way_out)
			write_known_branch(out, IF_NOT_EQUAL, way_out);
		else
			writer->cache->exits.items[exit].site = emit_branch(out, IF_NOT_EQUAL, 0);
		way_out = branch;
	}
	if (counts_heat(writer->unit, block)) {
		emit_in_area(out, sizeof(uint32_t), OP_GROUP5, GROUP5_DEC, NO_BASE, SLOT_HEAT);
		write_known_branch(out, IF_NEGATIVE, way_out);
	}
	end_check(writer);
	learn_r11(writer, base);
	if (!writer->backend.first_check)
		writer->backend.first_check = exit;
}

/* Until now the exit's site is that of the check's long branch. */
static void write_way_out(struct writer *writer, uint32_t id)
{
	struct exit *exit = &writer->cache->exits.items[id];
	struct out *out = &writer->out;

	link_here(out, exit->site);
	writer->pc = exit->pc;
	writer->debt = exit->debt;
	writer->holds_stolen = writer->owed = writer->record_is_open = false;
	writer->is_summing = mode_takes_sum(&writer->cache->config.mode);
	writer->temp_in_slot = exit_has_temp_in_slot(writer->cache, exit);
	mark(writer, STATE_TEMP | STATE_CHECKING);
	end_check(writer);
	exit->site = emit_patchable_branch(out, OP_JUMP, stub_of(writer->cache, id));
}

void write_tail(struct writer *writer)
{
	for (uint32_t id = writer->backend.first_check; id && id < writer->cache->exits.count; id++)
		if (writer->cache->exits.items[id].kind == EXIT_STALE)
			write_way_out(writer, id);
}
