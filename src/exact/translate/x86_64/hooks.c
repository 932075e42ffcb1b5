/* The hooks of translate/hooks.h. r11 is free wherever one is written. */
#include "exact/translate/x86_64/writer.h"

#define NOP 0x90

static unsigned hook_flags(const struct writer *writer)
{
	return writer->cache->config.mode.hooks;
}

/* The branch that has just been written leads to it. Call come_back() before the next. */
static void add_detour(struct writer *writer, unsigned hook, bool rcx_borrowed)
{
	writer->detours[writer->detour_count++] =
		(struct detour){ .site = out_offset(&writer->out),
				 .hook = hook,
				 .has_temp = rcx_borrowed || writer->temp_in_slot };
}

static void come_back(struct writer *writer)
{
	writer->detours[writer->detour_count - 1].resume = out_offset(&writer->out);
	mark(writer, 0);
}

static void write_detour(struct writer *writer, enum hook hook)
{
	emit_branch(&writer->out, OP_JUMP, 0);
	add_detour(writer, hook, false);
	come_back(writer);
}

/* rcx is borrowed for the next three. */
static void detour_if_zero(struct writer *writer, unsigned hook)
{
	struct out *out = &writer->out;
	uint32_t island = emit_jump_inside_nop(out, 0);

	add_detour(writer, hook, true);
	emit_short_branch(out, SHORT_JRCXZ, short_distance(out, island));
}

/* Where `loop` is fast, the likely way takes no branch. */
static void detour_unless_sum_is_zero(struct writer *writer, int32_t addend, unsigned hook)
{
	struct out *out = &writer->out;
	bool fast_loop = writer->cache->config.mode.fast_loop;

	emit_sum(out, RCX, RSP, RCX, addend + fast_loop);
	if (!fast_loop) {
		emit_short_branch(out, SHORT_JRCXZ, JUMP_SIZE);
		emit_branch(out, OP_JUMP, 0);
		add_detour(writer, hook, true);
		return;
	}
	uint32_t island = emit_jump_inside_nop(out, 0);
	add_detour(writer, hook, true);
	emit_short_branch(out, SHORT_LOOP, short_distance(out, island));
}

static void give_back_rcx(struct writer *writer)
{
	give_back(writer, RCX);
	come_back(writer);
}

/* Before a return, which would only borrow it again. */
static void keep_rcx(struct writer *writer)
{
	come_back(writer);
	mark(writer, STATE_TEMP);
	writer->backend.borrowed_at = writer->out.at;
}

/* The part of the sum that stops growing is the rest of it. */
static void write_sum_split(struct writer *writer, uint32_t stopping, uint32_t other)
{
	struct out *out = &writer->out;

	if (!writer->cache->config.mode.sums)
		return;
	emit_fill(out, R11, other);
	emit_not(out, R11);
	emit_sum(out, R11, R11, R10, 1);
	emit_spill(out, R11, stopping);
}

static void set_slot32(struct out *out, uint32_t slot, uint32_t value)
{
	emit_in_area(out, 4, OP_STORE_IMMEDIATE, 0, NO_BASE, slot);
	emit_32(out, value);
}

static void write_callee(struct writer *writer)
{
	write_address(writer, R11, writer->pc);
	emit_spill(&writer->out, R11, SLOT_CALLEE);
}

/* The runtime gets the address after the jump, and takes rcx from its slot. */
static void write_jump_to_gate(struct out *out, unsigned request)
{
	emit_near(out, OP_LEA, R11, out->address + out_offset(out) + NEAR_SIZE + JUMP_SIZE);
	emit_branch(out, OP_JUMP, gate_of(request));
}

static void write_scope_entry(struct writer *writer)
{
	struct out *out = &writer->out;

	borrow(writer, RCX);
	emit_fill(out, RCX, SLOT_SCOPE);
	emit_short_branch(out, SHORT_JRCXZ, 2);
	emit_short_branch(out, SHORT_JUMP, 0);
	uint8_t *skipped = out->at;
	write_sum_split(writer, SLOT_SUM_OUTSIDE, SLOT_SUM_INSIDE);
	set_slot32(out, SLOT_BANK, 0);
	emit_lea(out, RCX, RSP, FRAME_GAP);
	emit_not(out, RCX);
	emit_spill(out, RCX, SLOT_SCOPE);
	skipped[-1] = (uint8_t)(out->at - skipped);
	give_back(writer, RCX);
}

void write_start_hooks(struct writer *writer, const struct block *block)
{
	struct out *out = &writer->out;

	if (block->hooks.enters_scope)
		write_scope_entry(writer);
	if (block->hooks.enters_function) {
		borrow(writer, RCX);
		write_callee(writer);
		write_jump_to_gate(out, REQUEST_NODE);
		mark(writer, 0);
	}
	if (block->hooks.enters_switch) {
		mark(writer, 0);
		write_callee(writer);
		write_detour(writer, HOOK_SWITCH_ENTRY);
	}
	if (block->hooks.leap) {
		mark(writer, 0);
		set_slot32(out, SLOT_LEAP, block->hooks.leap);
		emit_spill(out, RSP, SLOT_LEAP_FROM);
	}
}

/* Adds to a counter in the area. Unless the flags are dead, the caller has borrowed rcx. */
static void write_addition(struct writer *writer, enum reg base, const struct step *step,
			   bool flags_are_dead, bool relocated)
{
	unsigned size = writer->cache->config.mode.counting == COUNT_DOWN ? 4 : 8;
	struct out *out = &writer->out;
	enum reg reg = base == R11 ? RCX : R11;
	unsigned amount_size = step->amount == 1 ? 0 : fits_8(step->amount) ? 1 : 4;
	enum opcode opcode = !amount_size	? OP_GROUP5
			     : amount_size == 1 ? OP_GROUP1_SHORT
						: OP_GROUP1;

	emit_in_area(out, size, flags_are_dead ? opcode : OP_LOAD, flags_are_dead ? 0 : reg, base,
		     step->slot);
	if (relocated)
		note_relocation(writer, RELOCATE_BLOCK_SLOT);
	if (flags_are_dead) {
		emit_bytes(out, &step->amount, amount_size);
		return;
	}
	emit_lea(out, reg, reg, step->amount);
	emit_in_area(out, size, OP_STORE, reg, base, step->slot);
	if (relocated)
		note_relocation(writer, RELOCATE_BLOCK_SLOT);
}

static void write_expiry(struct writer *writer, enum reg base, uint32_t lane, bool flags_are_dead)
{
	if (flags_are_dead) {
		emit_branch(&writer->out, IF_NOT_NEGATIVE, 0);
		add_detour(writer, HOOK_LANE_EXPIRED, false);
		come_back(writer);
		return;
	}
	emit_in_area(&writer->out, 4, OP_LOAD_BYTE, RCX, base, lane + 3);
	detour_if_zero(writer, HOOK_LANE_EXPIRED);
	give_back_rcx(writer);
}

void write_hooked_steps(struct writer *writer, const struct block *block,
			const struct payment *payment, bool flags_are_dead)
{
	enum counting counting = writer->cache->config.mode.counting;
	enum reg base = hook_flags(writer) & HOOKS_SCOPED ? R11 : NO_BASE;
	unsigned state = flags_are_dead ? 0 : STATE_TEMP;
	struct out *out = &writer->out;

	steal_r11(writer);
	if (flags_are_dead)
		mark(writer, 0);
	else
		borrow(writer, RCX);
	if (hook_flags(writer) & HOOKS_CONTEXTS && block->length) {
		uint32_t lane = NODE_COSTS + 8 * (writer->cache->counter_turn++ % NODE_LANES);

		emit_in_area(out, 4, OP_LOAD, R11, NO_BASE, SLOT_CONTEXT);
		write_addition(writer, R11, &(struct step){ .slot = lane, .amount = block->length },
			       flags_are_dead, false);
		mark(writer, state | STATE_PREPAID);
	}
	if (base == R11)
		emit_in_area(out, 4, OP_LOAD, R11, NO_BASE, SLOT_BANK);
	for (const struct step *step = payment->steps; step < payment->steps + payment->count;
	     step++) {
		write_addition(writer, base, step, flags_are_dead, counting == COUNT_BLOCKS);
		settle(writer, step->paid);
		mark(writer, state);
	}
	if (counting == COUNT_DOWN)
		write_expiry(writer, base, payment->steps->slot, flags_are_dead);
	else if (!flags_are_dead)
		give_back(writer, RCX);
}

static void write_frame_push(struct writer *writer, uint64_t return_pc)
{
	bool contexts = hook_flags(writer) & HOOKS_CONTEXTS;
	struct out *out = &writer->out;

	borrow(writer, RCX);
	emit_in_area(out, 4, OP_LOAD, RCX, NO_BASE, SLOT_TOP);
	emit_lea(out, RCX, RCX, FRAME_SIZE);
	emit_in_area(out, 8, OP_STORE, RSP, RCX, FRAME_ADDRESS);
	if (contexts) {
		emit_in_area(out, 4, OP_LOAD, R11, NO_BASE, SLOT_CONTEXT);
		emit_in_area(out, 4, OP_STORE, R11, RCX, FRAME_CONTEXT);
	}
	write_address(writer, R11, return_pc);
	emit_in_area(out, 8, OP_STORE, R11, RCX, FRAME_RETURN);
	emit_in_area(out, 4, OP_STORE, RCX, NO_BASE, SLOT_TOP);
	if (contexts)
		set_slot32(out, SLOT_CONTEXT, NODE_PENDING);
	give_back(writer, RCX);
	learn_r11(writer, return_pc);
}

/* An inverted frame address and rsp add up to this at the frame's return. */
#define AT_RETURN (-1 - FRAME_GAP)

static void write_frame_pop(struct writer *writer)
{
	struct out *out = &writer->out;

	borrow(writer, RCX);
	emit_in_area(out, 4, OP_LOAD, R11, NO_BASE, SLOT_TOP);
	emit_in_area(out, 8, OP_LOAD, RCX, R11, FRAME_ADDRESS);
	emit_not(out, RCX);
	detour_unless_sum_is_zero(writer, -AT_RETURN, HOOK_STRAY_RETURN);
	if (hook_flags(writer) & HOOKS_CONTEXTS) {
		emit_in_area(out, 4, OP_LOAD, RCX, R11, FRAME_CONTEXT);
		emit_in_area(out, 4, OP_STORE, RCX, NO_BASE, SLOT_CONTEXT);
	}
	emit_lea(out, R11, R11, -FRAME_SIZE);
	emit_in_area(out, 4, OP_STORE, R11, NO_BASE, SLOT_TOP);
	keep_rcx(writer);
}

/* Borrows rcx for how far the return is above the slot's frame. */
static void write_height(struct writer *writer, uint32_t slot)
{
	borrow(writer, RCX);
	emit_fill(&writer->out, RCX, slot);
	emit_sum(&writer->out, RCX, RSP, RCX, -AT_RETURN);
}

static void emit_clear_cx(struct out *out)
{
	_Static_assert(PASSING_REACH_BITS == 16, "so rcx is 0 within that reach");
	emit_bytes(out, "\x66\xb9\0", 4);
}

/* These lie right after the block. */
static bool is_near(unsigned hook)
{
	return hook == DETOUR_LEAVE_SCOPE || hook == HOOK_PASSED_SCOPE;
}

static void write_scope_check(struct writer *writer)
{
	struct out *out = &writer->out;
	struct detour *leaving = &writer->detours[writer->detour_count];

	write_height(writer, SLOT_SCOPE);
	emit_short_branch(out, SHORT_JRCXZ, 0);
	add_detour(writer, DETOUR_LEAVE_SCOPE, true);
	emit_clear_cx(out);
	emit_short_branch(out, SHORT_JRCXZ, 0);
	add_detour(writer, HOOK_PASSED_SCOPE, true);
	leaving->resume = out_offset(out);
	keep_rcx(writer);
}

static void write_switch_check(struct writer *writer)
{
	write_height(writer, SLOT_AWAITED);
	emit_clear_cx(&writer->out);
	detour_if_zero(writer, HOOK_AWAITED_RETURN);
	keep_rcx(writer);
}

void write_end_hooks(struct writer *writer, const struct block *block)
{
	unsigned flags = hook_flags(writer);

	if (block->hooks.ends_leap) {
		mark(writer, 0);
		write_detour(writer, leap_hook(block->ending));
	}
	if (flags & HOOKS_FRAMES && is_call(block->ending))
		write_frame_push(writer, instruction_end(block_last(block)));
	if (block->ending != SHAPE_RETURN)
		return;
	if (flags & HOOKS_FRAMES)
		write_frame_pop(writer);
	if (flags & HOOKS_SCOPED)
		write_scope_check(writer);
	if (flags & HOOKS_SWITCHED)
		write_switch_check(writer);
}

void write_placeholder(struct writer *writer)
{
	mark(writer, 0);
	emit_byte(&writer->out, NOP);
}

static void write_detour_body(struct writer *writer, const struct detour *detour)
{
	struct out *out = &writer->out;

	if (detour->hook != DETOUR_LEAVE_SCOPE) {
		write_jump_to_gate(out, REQUEST_HOOK);
		emit_bytes(
			out,
			&(struct hook_descriptor){ detour->hook, out_offset(out) - detour->resume },
			sizeof(struct hook_descriptor));
		return;
	}
	/* rcx is 0 here. */
	write_sum_split(writer, SLOT_SUM_INSIDE, SLOT_SUM_OUTSIDE);
	emit_spill(out, RCX, SLOT_SCOPE);
	emit_in_area(out, 4, OP_LOAD, R11, NO_BASE, SLOT_BANK_SIZE);
	emit_in_area(out, 4, OP_STORE, R11, NO_BASE, SLOT_BANK);
	write_known_branch(out, OP_JUMP, detour->resume);
}

void write_detours(struct writer *writer)
{
	struct out *out = &writer->out;

	writer->holds_stolen = writer->temp_in_slot = writer->owed = false;
	writer->is_summing = mode_takes_sum(&writer->cache->config.mode);
	while (writer->detour_count) {
		const struct detour *detour = &writer->detours[--writer->detour_count];
		uint32_t distance = out_offset(out) - detour->site;
		size_t size = is_near(detour->hook) ? 1 : sizeof(distance);

		memcpy(out->start + detour->site - size, &distance, size);
		writer->pc = writer->unit->pc + (detour->resume - writer->unit->code);
		if (!detour->has_temp) {
			mark(writer, STATE_DETOUR);
			emit_spill(out, RCX, SLOT_TEMP);
		}
		mark(writer, STATE_DETOUR | STATE_TEMP);
		write_detour_body(writer, detour);
	}
}
