/*
 * Calls, returns and indirect jumps. None changes the flags, or leaves a cache address where the
 * program can see it.
 *
 * An indirect branch puts its target in r11 and goes through a table to a checked entry, which
 * knows its own address. A call notes its landing in the thread's area. It is a real call, and the
 * callee's entry overwrites the address that it pushed. A return puts the noted landing on the
 * stack and is a real return, so the CPU predicts it. The landing puts the program's address back,
 * through rcx since a return can pop arguments as well. What follows that is a checked entry too.
 */
#include "exact/translate/x86_64/writer.h"

static const struct debt one_branch = { 1, 1 };

/* Flags may be live at an indirect branch, so comparisons use lea and rcx. This is "equal". */
static int equal_in_rcx(const struct writer *writer)
{
	return writer->cache->config.mode.fast_loop; /* loop takes 1 off before it tests */
}

/* Makes rcx say whether r11 is `pc`. A jump fits into its first instruction, to close an entry. */
static void write_comparison(struct writer *writer, uint64_t pc)
{
	struct out *out = &writer->out;
	uint64_t addend = (uint64_t)equal_in_rcx(writer) - pc;

	if (is_based(writer)) {
		write_base_load(writer, RCX, true);
		emit_add_r11_to_rcx(out, (int32_t)addend);
	} else if (fits_32((int64_t)addend) && !fits_8((int64_t)addend)) {
		emit_lea(out, RCX, R11, (int32_t)addend);
	} else {
		emit_set(out, RCX, addend);
		emit_add_r11_to_rcx(out, 0);
	}
}

static void write_miss_by_jrcxz(struct out *out, enum arrival arrival)
{
	emit_short_branch(out, SHORT_JRCXZ, JUMP_SIZE);
	emit_branch(out, OP_JUMP, gate_of(arrival));
}

/* Goes on only if r11 is the writer's pc. */
static void write_check(struct writer *writer, enum arrival arrival)
{
	struct out *out = &writer->out;
	uint32_t island = out_offset(out);

	mark(writer, STATE_PC_IN_SCRATCH | STATE_TEMP |
			     (arrival == ARRIVE_BY_CALL ? STATE_CALL_IN_SLOT : 0));
	if (equal_in_rcx(writer))
		emit_branch(out, OP_JUMP, gate_of(arrival));
	writer->unit->entry = out_offset(out);
	write_comparison(writer, writer->pc);
	if (equal_in_rcx(writer))
		emit_short_branch(out, SHORT_LOOP, short_distance(out, island));
	else
		write_miss_by_jrcxz(out, arrival);
	give_back(writer, RCX);
}

/* `loop` needs a jump close by. One in a no-op serves the landings that follow too. */
static void write_return_check(struct writer *writer, uint64_t pc)
{
	uint32_t *island = &writer->backend.missed_return;
	struct out *out = &writer->out;

	write_comparison(writer, pc);
	if (equal_in_rcx(writer)) {
		if (!*island || !fits_8(short_distance(out, *island)))
			*island = emit_jump_inside_nop(out, gate_of(ARRIVE_BY_RETURN));
		emit_short_branch(out, SHORT_LOOP, short_distance(out, *island));
	} else {
		write_miss_by_jrcxz(out, ARRIVE_BY_RETURN);
	}
	give_back(writer, RCX);
	learn_r11(writer, pc);
}

static void write_landing(struct writer *writer, struct block *block, uint64_t pc)
{
	writer->debt = (struct debt){ 0 };
	mark(writer, STATE_PC_IN_SCRATCH | STATE_TEMP | STATE_RETURNED);
	emit_bytes(&writer->out, PUT_BACK_BYTES, sizeof(PUT_BACK_BYTES) - 1);
	block->landing = out_offset(&writer->out);
	write_return_check(writer, pc);
}

void write_entry(struct writer *writer)
{
	enum arrival arrival = writer->unit->arrival;

	writer->backend.has_guesses = guess_layout(writer->unit);
	if (arrival == ARRIVE_BY_RETURN) {
		mark(writer, STATE_PC_IN_SCRATCH | STATE_TEMP);
		write_return_check(writer, writer->pc);
	}
	if (arrival == ARRIVE_BY_JUMP || arrival == ARRIVE_BY_CALL)
		write_check(writer, arrival);
	if (arrival == ARRIVE_BY_JUMP)
		learn_r11(writer, writer->pc);
	if (arrival == ARRIVE_BY_CALL)
		emit_fill(&writer->out, R11, SLOT_RETURN);
	if (arrival == ARRIVE_BY_CALL || arrival == ARRIVE_DIRECT_CALL) {
		mark(writer, STATE_CALL_IN_SCRATCH);
		emit_on_memory(&writer->out, OP_STORE, R11, RSP, 0);
	}
}

/* Jumps or calls through the table's entry for r11. rcx is borrowed. */
static void write_lookup(struct writer *writer, enum group5 operation, enum arrival arrival)
{
	const struct translation_mode *mode = &writer->cache->config.mode;

	if (mode->fixed_tables)
		emit_index_from_r11(&writer->out);
	else
		emit_extract_from_r11(&writer->out, mode->tables + TABLE_STATE + 8 * arrival);
	emit_through_table(&writer->out, operation, mode->tables + table_offset(arrival));
}

void write_bridge(struct writer *writer)
{
	borrow(writer, RCX);
	write_address(writer, R11, writer->pc);
	write_lookup(writer, GROUP5_JUMP, ARRIVE_BY_JUMP);
}

/* Gives the place of the distance to the landing, which is not known yet. */
static uint32_t write_note(struct writer *writer, enum reg scratch, uint64_t return_pc)
{
	unsigned places = writer->cache->config.mode.fixed_tables ? UINT8_MAX + 1 : LANDINGS;
	struct out *out = &writer->out;

	emit_near(out, OP_LEA, scratch, out->address);
	uint32_t site = out_offset(out) - sizeof(uint32_t);
	/* A base is a multiple of the page size, so the place is the same in every process. */
	emit_spill(out, scratch, SLOT_LANDINGS + 8 * (return_pc % places));
	return site;
}

/* The same branch, with r11 wherever its operand has r10. */
static struct instruction with_r11_for_r10(const struct instruction *branch)
{
	struct instruction changed = *branch;
	uint8_t rex = branch->bytes[branch->shape.opcode_at];
	uint8_t *modrm = changed.bytes + branch->shape.modrm_at;
	bool has_sib = *modrm >> 6 != 3 && (*modrm & 7) == RSP;

	if (rex & REX_B && (modrm[has_sib] & 7) == (R10 & 7))
		modrm[has_sib] += R11 - R10;
	if (has_sib && rex & REX_X && (modrm[1] >> 3 & 7) == (R10 & 7))
		modrm[1] += (R11 - R10) << 3;
	return changed;
}

/* The program's r10 is in its slot. Some interpreters do this for each of their instructions. */
static void write_target_from_r10(struct writer *writer, const struct instruction *branch)
{
	struct out *out = &writer->out;

	if (!(branch->shape.registers & STOLEN_REGISTERS)) {
		struct instruction changed = with_r11_for_r10(branch);

		emit_fill(out, R11, SLOT_R10);
		write_target_load(writer, &changed);
		return;
	}
	lend_sum(writer);
	mark(writer, STATE_TEMP);
	write_target_load(writer, branch);
	emit_fill(out, R10, SLOT_SUM);
	writer->is_summing = true;
	mark(writer, STATE_TEMP);
}

/* Puts the target in r11, and borrows rcx. */
static void write_target(struct writer *writer, const struct instruction *branch)
{
	unsigned used = branch->shape.registers;
	bool lacks_rcx = writer->temp_in_slot && !is_intact(writer, TEMP_REGISTERS);
	bool lacks_r11 = !is_intact(writer, STOLEN_REGISTERS);

	borrow(writer, RCX);
	if (used & TEMP_REGISTERS && lacks_rcx)
		emit_fill(&writer->out, RCX, SLOT_TEMP);
	if (used & STOLEN_REGISTERS && lacks_r11)
		emit_fill(&writer->out, R11, SLOT_STOLEN);
	if (writer->is_summing && used & SUM_REGISTERS)
		write_target_from_r10(writer, branch);
	else
		write_target_load(writer, branch);
}

void write_indirect_jump(struct writer *writer, const struct instruction *jump)
{
	write_target(writer, jump);
	write_lookup(writer, GROUP5_JUMP, ARRIVE_BY_JUMP);
}

void write_call(struct writer *writer, struct block *block, const struct instruction *call)
{
	uint64_t return_pc = instruction_end(call);
	bool is_direct = call->shape.kind == SHAPE_CALL;
	struct out *out = &writer->out;
	uint32_t site;

	mark(writer, 0);
	/* Here r11 may still hold an address close by. */
	if (is_direct && writer->temp_in_slot)
		write_address(writer, R11, return_pc);
	if (!is_direct)
		write_target(writer, call);
	if (block->call_site) {
		write_known_branch(out, OP_JUMP, block->call_site);
		return;
	}
	block->call_site = out_offset(out);
	writer->known_at = NULL;
	if (is_direct) {
		site = write_note(writer, writer->temp_in_slot ? RCX : R11, return_pc);
		if (!writer->temp_in_slot)
			write_address(writer, R11, return_pc);
		write_direct_call(writer, call);
	} else {
		site = write_note(writer, RCX, return_pc);
		write_address(writer, RCX, return_pc);
		emit_spill(out, RCX, SLOT_RETURN);
		write_lookup(writer, GROUP5_CALL, ARRIVE_BY_CALL);
	}
	link_here(out, site);
	write_landing(writer, block, return_pc);
	write_fall_through(writer, block);
}

void write_return(struct writer *writer, const struct instruction *instruction)
{
	const struct translation_mode *mode = &writer->cache->config.mode;
	struct out *out = &writer->out;

	borrow(writer, RCX);
	emit_pop_r11(out);
	writer->debt = debt_plus(writer->debt, one_branch);
	mark(writer, STATE_PC_IN_SCRATCH | STATE_TEMP | STATE_RETURNING);
	if (mode->fixed_tables)
		emit_byte_from_r11(out);
	else
		emit_extract_from_r11(out, mode->tables + TABLE_STATE +
						   offsetof(struct table_state, landing_mask));
	emit_push_from_slots(out, SLOT_LANDINGS);
	mark(writer, STATE_PC_IN_SCRATCH | STATE_TEMP | STATE_RETURNING | STATE_RETURNED);
	emit_move(out, RCX, RSP);
	emit_ret(out, shape_popped(&instruction->shape, instruction->bytes));
}
