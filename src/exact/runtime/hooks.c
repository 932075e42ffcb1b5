/* The hooks that need no supervisor: a new node of the call tree, a sample, and most leaps. */
#include "exact/runtime/call_nodes.h"
#include "exact/runtime/leaps.h"

static const struct area_parts *parts_of(char *area)
{
	return (const struct area_parts *)(area + SLOT_PARTS);
}

static const struct frame *first_frame(char *area)
{
	return (const struct frame *)(area + parts_of(area)->frames);
}

/* Whether one of so many innermost calls was made after others had been left. */
static bool has_stale_frames(char *area, size_t calls)
{
	for (size_t depth = top_frame(area) - first_frame(area); depth && calls; depth--, calls--)
		if (frames_first_stale(first_frame(area), depth) < depth)
			return true;
	return false;
}

static bool frames_are_full(char *area)
{
	return *area32(area, SLOT_TOP) >= parts_of(area)->frames_limit;
}

/* A tail call from a root whose callers were not seen returns to one of those. 0 for no room. */
static uint32_t context_after_return(char *area, const struct call_nodes *tree)
{
	const struct frame *top = top_frame(area);
	uint64_t scope = *area64(area, SLOT_SCOPE);

	if (top->address || !top->return_pc)
		return *area32(area, SLOT_CONTEXT);
	return node_get(tree, 0,
			scope && ~scope > frame_here(area) ? SITE_NOT_SEEN_IN_SCOPE : SITE_NOT_SEEN,
			return_pc_here(area));
}

/* A function that is jumped to with more on the stack, as by Go's preemption, returns by itself. */
static bool push_missing_frame(char *area, const struct call_nodes *tree, uint64_t site)
{
	uint32_t top = *area32(area, SLOT_TOP) + FRAME_SIZE,
		 context = context_after_return(area, tree);

	if (!context)
		return false;
	*(struct frame *)(area + top) = (struct frame){ frame_here(area), site, context };
	__atomic_store_n(area32(area, SLOT_TOP), top, __ATOMIC_RELEASE);
	return true;
}

/* The entry's hook then starts again, and finds it. */
static bool make_node(char *area)
{
	const struct area_parts *parts = parts_of(area);
	const struct call_nodes tree = { area, parts->buckets, parts->nodes, parts->end };
	bool called = *area32(area, SLOT_CONTEXT) == NODE_PENDING;
	volatile struct call_node *caller = call_node_at(
		&tree, called ? top_frame(area)->context : *area32(area, SLOT_CONTEXT));

	*area64(area, SLOT_RESUME) = (uintptr_t)runtime_enter_function;
	*area64(area, SLOT_RESUME_SCRATCH) = *area64(area, SLOT_EXIT);
	if (frames_are_full(area) || has_stale_frames(area, called))
		return false;
	if (!called && top_frame(area)->address != frame_here(area) && !runtime_follow_move(area) &&
	    !push_missing_frame(area, &tree, caller->callee + 1))
		return false;
	bool has_node = node_get(&tree, caller->context,
				 called ? top_frame(area)->return_pc : caller->callee + 1,
				 *area64(area, SLOT_CALLEE));

	caller->ignored = node_ignored(&tree, caller->context);
	return has_node;
}

static void add_due_block(char *area, uint64_t clock)
{
	struct due_block *block = (struct due_block *)(area + *area32(area, SLOT_USED));
	const struct frame *first = first_frame(area);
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
		if (has_stale_frames(area, DEEPEST_SAMPLE))
			runtime_ask(area);
		add_due_block(area, clock);
		countdown->due = clock + countdown->period - (clock - due) % countdown->period;
	}
	countdown_refill(countdown, clock);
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

static bool follow_alone(char *area, enum hook hook)
{
	switch (hook) {
	case HOOK_AWAITED_RETURN:
	case HOOK_PASSED_SCOPE:
		return runtime_returns_elsewhere(area);
	case HOOK_STRAY_RETURN:
		return runtime_follow_return(area);
	case HOOK_LEAP:
	case HOOK_LEAP_MIDWAY:
		return runtime_follow_leap(area);
	default:
		return false;
	}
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
	enum hook hook = *area32(area, SLOT_HOOK);
	if (hook != HOOK_LANE_EXPIRED) {
		if (!follow_alone(area, hook))
			runtime_ask(area);
		return;
	}
	while (!renew_lanes(area))
		runtime_ask(area);
	if (runtime_header()->own.end && !runtime_header()->samples_can_wait &&
	    *area32(area, SLOT_USED) != parts_of(area)->samples)
		runtime_ask(area);
}
