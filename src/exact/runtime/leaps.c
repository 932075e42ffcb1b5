#include "exact/runtime/leaps.h"

#define LONGEST_MOVE 0x10000 /* of a return address, by a function's arguments or its frame */

static volatile struct known_stack *known_stack_of(char *area)
{
	return (volatile struct known_stack *)(area + SLOT_STACK);
}

/*
 * A callee can move its return address, as V8's do to add or drop arguments. In a recursion that
 * looks like the return of a call that a leap has ended, or like one that Go's preemption makes up.
 */
static bool has_moved_here(char *area)
{
	const struct frame *top = top_frame(area);
	uint64_t address = frame_here(area);

	if (address - top->address + LONGEST_MOVE > 2 * LONGEST_MOVE ||
	    return_pc_here(area) != top->return_pc)
		return false;
	if (address > top->address)
		return !top[-1].address || top[-1].address > address;
	return known_stack_of(area)->visiting == VISITING_BY_BORROWING &&
	       *area64(area, SLOT_SP) != *area64(area, SLOT_LEAP_TO);
}

bool runtime_follow_move(char *area)
{
	volatile struct frame *top = top_frame(area);

	if (!has_moved_here(area))
		return false;
	if (~*area64(area, SLOT_SCOPE) == top->address)
		*area64(area, SLOT_SCOPE) = ~frame_here(area);
	top->address = frame_here(area);
	return true;
}

static void end_calls_from(char *area, const struct frame *outermost)
{
	*area32(area, SLOT_CONTEXT) = outermost->context;
	*area32(area, SLOT_TOP) = (uint32_t)((const char *)(outermost - 1) - area);
}

/* One from deeper than any call is a jump in disguise, as when the JVM's interpreter has called. */
bool runtime_follow_return(char *area)
{
	if (!runtime_follow_move(area))
		return frame_here(area) < top_frame(area)->address;
	end_calls_from(area, top_frame(area));
	return true;
}

bool runtime_returns_elsewhere(char *area)
{
	const volatile struct known_stack *stack = known_stack_of(area);
	uint64_t awaited = *area64(area, SLOT_AWAITED);

	return frame_here(area) != ~awaited &&
	       (stack->counts_elsewhere || (stack->left_at && (stack->had_scope || awaited)));
}

static bool may_end_counting(char *area, uint64_t sp)
{
	return ~*area64(area, SLOT_SCOPE) <= sp || ~*area64(area, SLOT_AWAITED) <= sp;
}

static bool is_at_or_below(const struct frame *frame, uint64_t sp)
{
	return frame->address && frame->address <= sp;
}

static bool may_end_calls(char *area, uint64_t sp)
{
	return is_at_or_below(top_frame(area), sp) || may_end_counting(area, sp);
}

static bool ends_visit(char *area, const volatile struct known_stack *stack, uint64_t from,
		       uint64_t to)
{
	return are_close(from, stack->start) && are_close(to, stack->left_at) &&
	       (from >= stack->start || stack->visiting == VISITING_FROM_GO) &&
	       stack->top == *area32(area, SLOT_TOP) &&
	       stack->had_scope == !!*area64(area, SLOT_SCOPE) && !may_end_calls(area, to);
}

static bool is_within(const volatile struct known_stack *stack, uint64_t sp)
{
	return sp >= stack->lowest && sp <= stack->highest;
}

/* One that was begun before is over, since the leap is from home. */
static bool begins_visit(const volatile struct known_stack *stack, enum leap leap, uint64_t from,
			 uint64_t to)
{
	if (!is_within(stack, from) || is_within(stack, to) || are_close(from, to))
		return false;
	if (stack->visiting == VISITING_FROM_GO)
		return leap_may_call(leap);
	/* From the very top, it could be the end of the visit that has led here. */
	return stack->visiting == VISITING_BY_BORROWING && from + LEAP_SLACK < stack->highest &&
	       (leap == LEAP_BORROW || (leap == LEAP_MAY_BORROW && to == stack->start));
}

/* False unless each call that the leap ends has its frame on the way. */
static bool unwind(char *area, const volatile struct known_stack *stack, uint64_t from, uint64_t to)
{
	const struct frame *kept = top_frame(area);

	for (; is_at_or_below(kept, to); kept--)
		if (kept->address < from || stack->visiting != VISITING_BY_BORROWING)
			return false;
	*area64(area, SLOT_LEAP_TO) = to;
	if (kept != top_frame(area))
		end_calls_from(area, kept + 1);
	return true;
}

static bool follow_on_stack(char *area, const volatile struct known_stack *stack, enum leap leap,
			    uint64_t from, uint64_t to)
{
	bool stays = is_within(stack, from) && is_within(stack, to);

	if (leap_is_unsure(leap))
		return stays || are_close(from, to);
	return leap == LEAP_JUMP && stays && to + LEAP_SLACK >= from &&
	       !may_end_counting(area, to) && unwind(area, stack, from, to);
}

/* A stop between the stores finds a visit that is over, or one whose leap is still under way. */
bool runtime_follow_leap(char *area)
{
	volatile struct known_stack *stack = known_stack_of(area);
	uint64_t from = *area64(area, SLOT_LEAP_FROM), to = *area64(area, SLOT_SP);
	enum leap leap = *area32(area, SLOT_LEAP);

	/* Midway, it may have yet to pop the frames that it ends. */
	if (!from || leap >= LEAP_SHIFT ||
	    (leap == LEAP_JUMP && *area32(area, SLOT_HOOK) == HOOK_LEAP_MIDWAY))
		return !from;
	if (stack->left_at && ends_visit(area, stack, from, to)) {
		*area64(area, SLOT_LEAP_FROM) = 0;
		stack->left_at = 0;
		return true;
	}
	if (begins_visit(stack, leap, from, to)) {
		stack->left_at = 0;
		stack->start = to;
		stack->top = *area32(area, SLOT_TOP);
		stack->had_scope = *area64(area, SLOT_SCOPE);
		stack->left_at = from;
	} else if (!follow_on_stack(area, stack, leap, from, to)) {
		return false;
	}
	*area64(area, SLOT_LEAP_FROM) = 0;
	return true;
}
