/* Which blocks get which hooks. */
#include "exact/translate/unit.h"

#define LOOKAHEAD 512	/* bytes */
#define LONGEST_THROW 4 /* instructions; a switch has more registers to restore */

/* The last instruction of the block that sets the stack pointer decides. */
static const struct instruction *last_stack_load(const struct block *block)
{
	for (unsigned i = block->length; i--;)
		if (block->instructions[i].shape.stack_load)
			return &block->instructions[i];
	return NULL;
}

/* Gives how many it has, which for code that may change is no more than the page holds. */
static size_t read_code(const struct unit *unit, uint64_t pc, uint8_t *bytes, size_t wanted)
{
	struct code_source *source = unit->cache->config.source;
	struct code_page page;
	size_t size = 0;

	while (size < wanted &&
	       (unit->source.trust == TRUST_FIXED || page_of(pc + size) == page_of(unit->pc)) &&
	       source->page(source, page_of(pc + size), &page) == VERDICT_READY) {
		size_t offset = (pc + size) % CODE_PAGE_SIZE,
		       more = MIN(wanted - size, CODE_PAGE_SIZE - offset);

		memcpy(bytes + size, page.bytes + offset, more);
		size += more;
	}
	return size;
}

/* The bytes of the one before, or NULL if they are not known. A stop can begin a unit anywhere. */
static const uint8_t *bytes_before(const struct unit *unit, const struct instruction *at,
				   uint8_t room[LONGEST_INSTRUCTION])
{
	if (at > unit->instructions && instruction_end(at - 1) == at->pc)
		return at[-1].bytes;
	return INSTRUCTION_ALIGNMENT == LONGEST_INSTRUCTION &&
			       read_code(unit, at->pc - LONGEST_INSTRUCTION, room,
					 LONGEST_INSTRUCTION)
		       ? room
		       : NULL;
}

static enum stack_load kind_of_load(const struct unit *unit, const struct instruction *load)
{
	uint8_t room[LONGEST_INSTRUCTION];
	const uint8_t *earlier = bytes_before(unit, load, room);

	return earlier && loads_stack_pointer_for(earlier, load->bytes) ? STACK_FROM_MEMORY
									: load->shape.stack_load;
}

/* The call, return or jump that control falls through to. */
struct way_out {
	enum shape_kind kind; /* SHAPE_PLAIN if none was found */
	bool is_straight;     /* with no conditional branch, and no other load, on the way */
	bool has_pop;
	unsigned length; /* of that way, in instructions */
	uint64_t target; /* of a SHAPE_JUMP */
};

/* It reads the code, since where a unit ends depends on what has been translated before. */
static struct way_out way_out_from(const struct unit *unit, uint64_t pc)
{
	uint8_t bytes[LOOKAHEAD] = { 0 };
	size_t size = read_code(unit, pc, bytes, LOOKAHEAD);
	struct way_out way = { SHAPE_PLAIN, .is_straight = true };
	struct shape shape;

	for (size_t at = 0; decode(bytes + at, MIN(size - at, LONGEST_INSTRUCTION), &shape);
	     at += shape.facts.length) {
		if (shape.kind == SHAPE_JUMP)
			way.target = shape_target(&shape, bytes + at, pc + at);
		if (shape.kind > SHAPE_CONDITIONAL && shape.kind < SHAPE_CPU_QUERY) {
			way.kind = shape.kind;
			break;
		}
		way.length++;
		way.has_pop |= is_pop(bytes + at);
		way.is_straight &= shape.kind != SHAPE_CONDITIONAL && !shape.stack_load;
	}
	return way;
}

/* A jump can lead to a call that several ways in share. */
static struct way_out way_out_after(const struct unit *unit, const struct instruction *load)
{
	struct way_out way = way_out_from(unit, instruction_end(load));

	if (way.kind == SHAPE_JUMP && is_call(way_out_from(unit, way.target).kind))
		way.kind = SHAPE_CALL;
	return way;
}

static bool ends_preemption(const struct unit *unit, const struct block *block)
{
	uint8_t room[LONGEST_INSTRUCTION];

	return block->length && returns_from_preemption(bytes_before(unit, block_last(block), room),
							block_last(block)->bytes);
}

/*
 * A load from memory is always a change of stack. One from a register is mostly the start or end
 * of an array on the stack, unless control leaves at once; only the value can tell.
 */
static enum leap leap_by(enum stack_load load, struct way_out way)
{
	/* As OCaml throws: it pops the next handler, and returns to this one. */
	if (way.kind == SHAPE_RETURN && way.is_straight && way.has_pop &&
	    way.length <= LONGEST_THROW)
		return LEAP_JUMP;
	if (load == STACK_FROM_MEMORY)
		return is_call(way.kind)		 ? LEAP_BORROW
		       : way.kind == SHAPE_INDIRECT_JUMP ? LEAP_JUMP
							 : LEAP_SWITCH;
	if (way.is_straight && (way.kind == SHAPE_INDIRECT_JUMP || way.kind == SHAPE_RETURN))
		return LEAP_JUMP;
	return way.kind == SHAPE_PLAIN || is_call(way.kind) ? LEAP_MAY_BORROW : LEAP_MAY_SWITCH;
}

/* As greenlet and Stackless go to a coroutine, whose frames they then copy back to the stack. */
static bool exchanges_contents(const struct unit *unit, const struct instruction *load)
{
	uint8_t bytes[2 * LONGEST_INSTRUCTION] = { 0 };

	read_code(unit, load->pc, bytes, sizeof(bytes));
	return shifts_both_pointers(bytes);
}

static bool restores_ucontext(const struct unit *unit, const struct instruction *load)
{
	uint8_t room[LONGEST_INSTRUCTION];

	return loads_from_ucontext(bytes_before(unit, load, room), load->bytes);
}

static void place_leap(const struct unit *unit, struct block *block)
{
	const struct instruction *load = last_stack_load(block);
	enum stack_load kind = load ? kind_of_load(unit, load) : STACK_KEPT;

	if (kind <= STACK_FROM_FRAME)
		return;
	if (kind == STACK_FROM_MEMORY && restores_ucontext(unit, load))
		block->hooks.leap = LEAP_TO_UCONTEXT;
	else if (exchanges_contents(unit, load))
		block->hooks.leap = LEAP_SHIFT;
	else
		block->hooks.leap = leap_by(kind, way_out_after(unit, load));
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
		place_leap(unit, block);
		if (ends_preemption(unit, block))
			block->hooks.leap = LEAP_BACK;
		else if (returns_from_signal(block))
			block->hooks.leap = LEAP_FROM_SIGNAL;
		block->hooks.ends_leap = block->hooks.leap;
	}
	if (flags & HOOKS_CONTEXTS && is_called)
		unit->blocks->hooks.enters_function =
			!unit->instruction_count ||
			!(places_tags(&unit->cache->places, unit->pc) & PLACE_FUNCTION);
}
