/* The hooks that need no supervisor: a new node of the call tree, a sample, and most leaps. */
#include "exact/runtime/inside.h"

static const struct area_parts *parts_of(char *area)
{
	return (const struct area_parts *)(area + SLOT_PARTS);
}

static const struct frame *top_frame(char *area)
{
	return (const struct frame *)(area + *area32(area, SLOT_TOP));
}

static bool frames_are_full(char *area)
{
	return *area32(area, SLOT_TOP) >= parts_of(area)->frames_limit;
}

/* A function that is jumped to with more on the stack, as by Go's preemption, returns by itself. */
static void push_missing_frame(char *area, uint64_t address, uint64_t site)
{
	uint32_t top = *area32(area, SLOT_TOP) + FRAME_SIZE;

	*(struct frame *)(area + top) =
		(struct frame){ address, site, *area32(area, SLOT_CONTEXT) };
	__atomic_store_n(area32(area, SLOT_TOP), top, __ATOMIC_RELEASE);
}

/* The entry's hook then starts again, and finds it. */
static bool make_node(char *area)
{
	const struct area_parts *parts = parts_of(area);
	const struct call_nodes tree = { area, parts->buckets, parts->nodes, parts->end };
	bool called = *area32(area, SLOT_CONTEXT) == NODE_PENDING;
	const volatile struct call_node *caller = call_node_at(
		&tree, called ? top_frame(area)->context : *area32(area, SLOT_CONTEXT));

	*area64(area, SLOT_RESUME) = (uintptr_t)runtime_enter_function;
	*area64(area, SLOT_RESUME_SCRATCH) = *area64(area, SLOT_EXIT);
	if (frames_are_full(area))
		return false;
	if (!called && top_frame(area)->address != *area64(area, SLOT_SP) + FRAME_GAP)
		push_missing_frame(area, *area64(area, SLOT_SP) + FRAME_GAP, caller->callee + 1);
	return node_get(&tree, caller->context,
			called ? top_frame(area)->return_pc : caller->callee + 1,
			*area64(area, SLOT_CALLEE));
}

static void add_due_block(char *area, uint64_t clock)
{
	struct due_block *block = (struct due_block *)(area + *area32(area, SLOT_USED));
	const struct frame *first = (const struct frame *)(area + parts_of(area)->frames);
	uint64_t depth = frames_copy(first, top_frame(area) - first, block->return_pcs);

	block->clock = clock;
	block->code = *area64(area, SLOT_RESUME) - 1;
	block->depth = depth;
	__atomic_store_n(area32(area, SLOT_USED), (char *)&block->return_pcs[depth] - area,
			 __ATOMIC_RELEASE);
}

static bool renew_lanes(char *area)
{
	volatile struct countdown *countdown =
		(volatile struct countdown *)(area + SLOT_COUNTERS + *area32(area, SLOT_BANK));
	uint64_t clock = countdown_read(countdown), due = countdown->due;

	if (frames_are_full(area) ||
	    *area32(area, SLOT_USED) - parts_of(area)->samples >= SAMPLES_BATCH)
		return false;
	if (due <= clock) {
		add_due_block(area, clock);
		countdown->due = clock + countdown->period - (clock - due) % countdown->period;
	}
	countdown_refill(countdown, clock);
	return true;
}

/* Whether a call that is followed has its frame at or below `sp`. */
static bool may_end_calls(char *area, uint64_t sp)
{
	uint64_t innermost = top_frame(area)->address;

	return (innermost && innermost <= sp) || ~*area64(area, SLOT_SCOPE) <= sp ||
	       ~*area64(area, SLOT_AWAITED) <= sp;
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

static bool changes_nothing(char *area, const volatile struct known_stack *stack, enum leap leap,
			    uint64_t from, uint64_t to)
{
	bool stays = is_within(stack, from) && is_within(stack, to);

	if (leap_is_unsure(leap))
		return stays || are_close(from, to);
	return leap == LEAP_JUMP && stays && to + LEAP_SLACK >= from && !may_end_calls(area, to);
}

/* A stop between the stores finds a visit that is over, or one whose leap is still under way. */
static bool follow_leap(char *area)
{
	volatile struct known_stack *stack = (volatile struct known_stack *)(area + SLOT_STACK);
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
	} else if (!changes_nothing(area, stack, leap, from, to)) {
		return false;
	}
	*area64(area, SLOT_LEAP_FROM) = 0;
	return true;
}

/* By bytes, since it can lie anywhere, and the program can make unaligned loads fault. */
static unsigned read_in_code(const uint16_t *number)
{
	const volatile uint8_t *bytes = (const volatile uint8_t *)number;

	return bytes[0] | bytes[1] << 8;
}

static void read_descriptor(char *area)
{
	const struct hook_descriptor *descriptor = (const void *)*area64(area, SLOT_EXIT);

	*area32(area, SLOT_HOOK) = read_in_code(&descriptor->hook);
	*area64(area, SLOT_RESUME) = (uintptr_t)descriptor - read_in_code(&descriptor->distance);
	*area64(area, SLOT_RESUME_SCRATCH) = *area64(area, SLOT_STOLEN);
}

void runtime_run_hook(char *area, unsigned request)
{
	if (request == REQUEST_NODE) {
		*area32(area, SLOT_HOOK) = HOOK_MISSING_NODE;
		if (!make_node(area))
			runtime_ask(area);
		return;
	}
	read_descriptor(area);
	if (*area32(area, SLOT_HOOK) != HOOK_LANE_EXPIRED) {
		if (*area32(area, SLOT_HOOK) < HOOK_LEAP || !follow_leap(area))
			runtime_ask(area);
		return;
	}
	while (!renew_lanes(area))
		runtime_ask(area);
	/* Generated code is named by the time of its sample, which a batch would put off. */
	if (runtime_header()->own.end && *area32(area, SLOT_USED) != parts_of(area)->samples)
		runtime_ask(area);
}
