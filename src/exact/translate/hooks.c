/* Which blocks get which hooks. */
#include "exact/translate/unit.h"

/* The last instruction of the block that sets the stack pointer decides. */
static enum stack_load stack_load_of(const struct block *block)
{
	for (unsigned i = block->length; i--;) {
		const struct instruction *at = &block->instructions[i];

		if (!at->shape.stack_load)
			continue;
		bool is_loaded = i && loads_stack_pointer_for(at[-1].bytes, at->bytes);
		return is_loaded ? STACK_FROM_MEMORY : at->shape.stack_load;
	}
	return STACK_KEPT;
}

/* The block that control falls through to a call, a return or a jump in; or NULL. */
static struct block *next_transfer(struct block *block, bool past_conditionals)
{
	enum shape_kind last_passed = past_conditionals ? SHAPE_CONDITIONAL : SHAPE_PLAIN;

	for (unsigned steps = 0; block && steps < UNIT_INSTRUCTIONS; steps++) {
		if (block->length && block->ending > last_passed)
			return block;
		block = block->has_next ? block->next.block : NULL;
	}
	return NULL;
}

static bool ends_preemption(const struct unit *unit, const struct block *block)
{
	const struct instruction *last = block->length ? block_last(block) : NULL;

	return last && last > unit->instructions && instruction_end(last - 1) == last->pc &&
	       returns_from_preemption(last[-1].bytes, last->bytes);
}

/*
 * A load from memory is always a change of stack. One from a register is mostly the start or end
 * of an array on the stack, unless control leaves at once.
 */
static void place_leap(struct block *block, unsigned flags)
{
	enum stack_load load = stack_load_of(block);
	struct block *end =
		load > STACK_FROM_FRAME ? next_transfer(block, load == STACK_FROM_MEMORY) : NULL;
	enum shape_kind ending = end ? end->ending : SHAPE_PLAIN;

	if (load == STACK_FROM_MEMORY) {
		block->hooks.leap = is_call(ending)		    ? LEAP_BORROW
				    : ending == SHAPE_INDIRECT_JUMP ? LEAP_JUMP
								    : LEAP_SWITCH;
		block->hooks.ends_leap = true;
	} else if (load == STACK_SHIFTED && flags & HOOKS_FRAMES) {
		block->hooks.leap = LEAP_SHIFT;
		block->hooks.ends_leap = true;
	} else if (load == STACK_FROM_REGISTER &&
		   (ending == SHAPE_INDIRECT_JUMP || ending == SHAPE_RETURN) &&
		   (end == block || !stack_load_of(end))) {
		block->hooks.leap = LEAP_JUMP;
		end->hooks.ends_leap = true;
	}
}

/* It has a name like any function, but is neither called nor returned from. */
static bool returns_from_signal(const struct block *block)
{
	return block->length == 2 && block->ending == SHAPE_SYSCALL &&
	       loads_sigreturn(block->instructions->bytes);
}

void unit_place_hooks(struct unit *unit)
{
	unsigned flags = unit->cache->config.mode.hooks;
	bool is_called = unit->arrival == ARRIVE_BY_CALL || unit->arrival == ARRIVE_DIRECT_CALL;

	if (!flags)
		return;
	for (struct block *block = unit->blocks; block; block = block->after) {
		unsigned tags = block->length && !returns_from_signal(block)
					? places_tags(&unit->cache->places, block->pc)
					: 0;

		block->hooks.enters_scope = tags & PLACE_SCOPE;
		block->hooks.enters_function = tags & PLACE_FUNCTION;
		block->hooks.enters_switch = tags & (PLACE_SWITCH | PLACE_SCHEDULER);
		place_leap(block, flags);
		if (ends_preemption(unit, block)) {
			block->hooks.leap = LEAP_BACK;
			block->hooks.ends_leap = true;
		}
	}
	if (flags & HOOKS_CONTEXTS && is_called)
		unit->blocks->hooks.enters_function =
			!unit->instruction_count ||
			!(places_tags(&unit->cache->places, unit->pc) & PLACE_FUNCTION);
}
