/* The hooks of translate/hooks.h. */
#include "exact/translate/arm64/writer.h"

#define SIGN_BIT 31
#define ADDRESS_AND_JUMP (2 * LONGEST_INSTRUCTION)

/* Call come_back() before the next. */
static void write_detour_if(struct writer *writer, uint32_t branch, unsigned hook)
{
	writer->detours[writer->detour_count++] =
		(struct detour){ .site = out_offset(&writer->out), .hook = (uint16_t)hook };
	emit(&writer->out, branch);
}

static void come_back(struct writer *writer)
{
	writer->detours[writer->detour_count - 1].resume = out_offset(&writer->out);
	mark(writer, 0);
	forget_scratch(writer);
}

static void write_detour(struct writer *writer, uint32_t branch, unsigned hook)
{
	write_detour_if(writer, branch, hook);
	come_back(writer);
}

static void emit_get_32(struct out *out, enum reg reg, uint32_t slot)
{
	emit_on_memory(out, OP_LOAD_32, reg, AREA, slot);
}

static void emit_put_32(struct out *out, enum reg reg, uint32_t slot)
{
	emit_on_memory(out, OP_STORE_32, reg, AREA, slot);
}

static void emit_get_sp(struct out *out, enum reg reg)
{
	emit_immediate(out, OP_ADD, reg, SP, 0);
}

/* With the address after it in x17. */
static void emit_to_gate(struct out *out, unsigned request)
{
	emit_near_address(out, SCRATCH, out_offset(out) + ADDRESS_AND_JUMP);
	emit_branch(out, OP_JUMP, gate_of(request));
}

static void write_callee(struct writer *writer)
{
	take_scratch(writer);
	write_address(writer, SCRATCH, writer->pc);
	emit_spill(&writer->out, SCRATCH, SLOT_CALLEE);
}

void write_start_hooks(struct writer *writer, const struct block *block)
{
	struct out *out = &writer->out;

	if (block->hooks.enters_scope) {
		take_scratch(writer);
		emit_fill(out, SPARE, SLOT_SCOPE);
		write_detour(writer, OP_IF_ZERO | SPARE, DETOUR_ENTER_SCOPE);
	}
	if (block->hooks.enters_function) {
		write_callee(writer);
		emit_to_gate(out, REQUEST_NODE);
		mark(writer, 0);
		forget_scratch(writer);
	}
	if (block->hooks.enters_switch) {
		write_callee(writer);
		write_detour(writer, OP_JUMP, HOOK_SWITCH_ENTRY);
	}
	if (block->hooks.leap) {
		take_scratch(writer);
		emit_set(out, SPARE, block->hooks.leap);
		emit_put_32(out, SPARE, SLOT_LEAP);
		emit_get_sp(out, SPARE);
		emit_spill(out, SPARE, SLOT_LEAP_FROM);
	}
}

void write_expiry(struct writer *writer)
{
	mark(writer, 0);
	emit_extract(&writer->out, SPARE, SIGN_BIT, 1);
	write_detour(writer, OP_IF_ZERO | SPARE, HOOK_LANE_EXPIRED);
}

static void write_frame_push(struct writer *writer, uint64_t return_pc, bool contexts)
{
	struct out *out = &writer->out;

	take_scratch(writer);
	write_address(writer, SCRATCH, return_pc);
	forget_scratch(writer);
	emit_get_32(out, SPARE, SLOT_TOP);
	emit_immediate(out, OP_ADD, SPARE, SPARE, FRAME_SIZE);
	emit_on_registers(out, OP_ADD_REGISTER, SPARE, AREA, SPARE);
	emit_on_memory(out, OP_STORE, SCRATCH, SPARE, FRAME_RETURN);
	emit_get_sp(out, SCRATCH);
	emit_on_memory(out, OP_STORE, SCRATCH, SPARE, FRAME_ADDRESS);
	if (contexts) {
		emit_get_32(out, SCRATCH, SLOT_CONTEXT);
		emit_on_memory(out, OP_STORE_32, SCRATCH, SPARE, FRAME_CONTEXT);
	}
	emit_on_registers(out, OP_SUBTRACT_REGISTER, SPARE, SPARE, AREA);
	emit_put_32(out, SPARE, SLOT_TOP);
	if (contexts) {
		emit_set(out, SPARE, NODE_PENDING);
		emit_put_32(out, SPARE, SLOT_CONTEXT);
	}
}

static void write_frame_pop(struct writer *writer, bool contexts)
{
	struct out *out = &writer->out;

	_Static_assert(FRAME_ADDRESS == 0, "an indexed load has no offset");
	take_scratch(writer);
	emit_get_32(out, SPARE, SLOT_TOP);
	emit_on_registers(out, OP_LOAD_INDEXED, SCRATCH, AREA, SPARE);
	emit_on_registers(out, OP_SUBTRACT_FROM_SP, SCRATCH, SP, SCRATCH);
	write_detour_if(writer, OP_IF_NOT_ZERO | SCRATCH, HOOK_STRAY_RETURN);
	if (contexts) {
		emit_on_registers(out, OP_ADD_REGISTER, SCRATCH, AREA, SPARE);
		emit_on_memory(out, OP_LOAD_32, SCRATCH, SCRATCH, FRAME_CONTEXT);
		emit_put_32(out, SCRATCH, SLOT_CONTEXT);
	}
	emit_immediate(out, OP_SUBTRACT, SPARE, SPARE, FRAME_SIZE);
	emit_put_32(out, SPARE, SLOT_TOP);
	come_back(writer);
}

/* An inverted frame address and sp add up to -1 at the frame's return. */
static void write_height(struct writer *writer, uint32_t slot)
{
	take_scratch(writer);
	emit_fill(&writer->out, SPARE, slot);
	emit_on_registers(&writer->out, OP_ADD_TO_SP, SPARE, SP, SPARE);
	emit_immediate(&writer->out, OP_ADD, SPARE, SPARE, 1);
}

static void detour_within_reach(struct writer *writer, enum hook hook)
{
	emit_extract(&writer->out, SPARE, PASSING_REACH_BITS, 64 - PASSING_REACH_BITS);
	write_detour(writer, OP_IF_ZERO | SPARE, hook);
}

static void write_scope_check(struct writer *writer)
{
	struct detour *leaving = &writer->detours[writer->detour_count];

	write_height(writer, SLOT_SCOPE);
	write_detour_if(writer, OP_IF_ZERO | SPARE, DETOUR_LEAVE_SCOPE);
	detour_within_reach(writer, HOOK_PASSED_SCOPE);
	leaving->resume = out_offset(&writer->out);
}

void write_end_hooks(struct writer *writer, const struct block *block)
{
	unsigned flags = writer->cache->config.mode.hooks;

	if (block->hooks.ends_leap) {
		take_scratch(writer);
		write_detour(writer, OP_JUMP, leap_hook(block->ending));
	}
	if (flags & HOOKS_FRAMES && is_call(block->ending))
		write_frame_push(writer, instruction_end(block_last(block)),
				 flags & HOOKS_CONTEXTS);
	if (block->ending != SHAPE_RETURN || block->hooks.leap == LEAP_BACK)
		return;
	if (flags & HOOKS_FRAMES)
		write_frame_pop(writer, flags & HOOKS_CONTEXTS);
	if (flags & HOOKS_SCOPED)
		write_scope_check(writer);
	if (flags & HOOKS_SWITCHED) {
		write_height(writer, SLOT_AWAITED);
		detour_within_reach(writer, HOOK_AWAITED_RETURN);
	}
}

void write_placeholder(struct writer *writer)
{
	mark(writer, 0);
	emit(&writer->out, NOP);
}

static void write_detour_body(struct out *out, const struct detour *detour)
{
	if (detour->hook == DETOUR_ENTER_SCOPE) {
		emit_put_32(out, ZERO, SLOT_BANK);
		emit_get_sp(out, SPARE);
		emit_on_registers(out, OP_OR_NOT_REGISTER, SPARE, ZERO, SPARE);
		emit_spill(out, SPARE, SLOT_SCOPE);
	} else if (detour->hook == DETOUR_LEAVE_SCOPE) {
		emit_spill(out, ZERO, SLOT_SCOPE);
		emit_get_32(out, SPARE, SLOT_BANK_SIZE);
		emit_put_32(out, SPARE, SLOT_BANK);
	} else {
		emit_to_gate(out, REQUEST_HOOK);
		struct hook_descriptor descriptor = { detour->hook, (uint16_t)(out_offset(out) -
									       detour->resume) };

		emit(out, word_at((const uint8_t *)&descriptor));
		return;
	}
	emit_branch(out, OP_JUMP, detour->resume);
}

void write_detours(struct writer *writer)
{
	writer->holds_stolen = writer->owed = false;
	while (writer->detour_count) {
		const struct detour *detour = &writer->detours[--writer->detour_count];

		patch_branch(writer->out.start, detour->site, out_offset(&writer->out));
		writer->pc = writer->unit->pc + (detour->resume - writer->unit->code);
		mark(writer, STATE_DETOUR);
		write_detour_body(&writer->out, detour);
	}
}
