/* The running strand's frames and scope, in the thread's area. */
#include "exact/account/frames.h"

#include "exact/account/account.h"
#include "stream/record.h"

#include <string.h>

#define FRAMES_SIZE (16 << 20) /* a call takes 16 bytes of a stack, which has 8 MiB */
#define ATTACHED_STACK_SIZE (8 << 20)
#define START_SLACK 256

struct area_parts frames_plan_area(const struct exact *exact, size_t counters_size)
{
	unsigned hooks = exact->arena_config.mode.hooks;
	struct area_parts parts = { .bank_size = hooks & HOOKS_SCOPED ? counters_size : 0 };

	parts.samples = ALIGN_UP(SLOT_COUNTERS + counters_size + parts.bank_size, NODE_SIZE);
	parts.frames = parts.samples + (exact->counting == COUNT_DOWN ? SAMPLES_SIZE : 0);
	parts.buckets = parts.frames + (hooks & HOOKS_FRAMES ? FRAMES_SIZE : NODE_SIZE);
	parts.frames_limit =
		parts.buckets - (hooks & HOOKS_FRAMES ? MOST_UNCHECKED_CALLS * FRAME_SIZE : 0);
	parts.nodes = parts.buckets + (hooks & HOOKS_CONTEXTS ? BEFORE_NODES : 0);
	parts.end = parts.nodes + (hooks & HOOKS_CONTEXTS ? NODES_SIZE : 0);
	return parts;
}

static uint64_t scope_of(const struct task *task)
{
	uint64_t inverted = *slot64(task, SLOT_SCOPE);

	return inverted ? ~inverted : 0;
}

static void set_scope(struct task *task, uint64_t frame)
{
	account_empty_sum(task);
	*slot64(task, SLOT_SCOPE) = frame ? ~frame : 0;
	*slot32(task, SLOT_BANK) = frame ? 0 : task->space->parts.bank_size;
}

void frames_open(struct task *task)
{
	const struct area_parts *parts = &task->space->parts;

	if (!task_has_hook(task, ~0u) && task->exact->counting != COUNT_DOWN)
		return;
	memcpy(slot32(task, SLOT_PARTS), parts, sizeof(*parts));
	call_tree_open(task);
	*slot32(task, SLOT_USED) =
		task->exact->counting == COUNT_DOWN ? parts->samples : parts->nodes;
	set_depth(task, 0);
	set_scope(task, task->account.strand.scope);
	sampling_arm(task);
}

void frames_save(struct task *task)
{
	struct strand *strand = &task->account.strand;

	if (!task->account.strand_runs)
		return;
	size_t depth = depth_of(task);
	visits_catch_up(task);
	strand->frames.count = 0;
	for (size_t i = 1; i <= depth; i++) {
		struct frame frame = frames_of(task)[i];

		frame.context = call_tree_export(task, frame.context);
		VEC_PUSH(&strand->frames, frame);
	}
	strand->context = call_tree_export(task, *slot32(task, SLOT_CONTEXT));
	strand->scope = scope_of(task);
	task->account.strand_runs = false;
}

static enum root_site root_site_of(const struct strand *strand)
{
	if (strand->is_cut)
		return strand->scope ? SITE_NOT_SEEN_IN_SCOPE : SITE_NOT_SEEN;
	return strand->stack.is_first ? SITE_NONE : SITE_LEAP;
}

void frames_restore(struct task *task, uint64_t pc)
{
	const struct strand *strand = &task->account.strand;
	struct frame *next = frames_of(task);

	call_tree_reserve(task, strand->frames.count);
	*next++ = (struct frame){ .return_pc = strand->is_cut ? CHAIN_END_NOT_SEEN : 0 };
	VEC_EACH(frame, &strand->frames)
		*next++ = (struct frame){ frame->address, frame->return_pc,
					  call_tree_import(task, frame->context, frame->return_pc,
							   SITE_NOT_SEEN) };
	set_depth(task, strand->frames.count);
	*slot32(task, SLOT_CONTEXT) =
		call_tree_import(task, strand->context, pc, root_site_of(strand));
	set_scope(task, strand->scope);
	hits_publish(task);
	*known_stack_of(task) = (struct known_stack){ 0 };
	visits_publish(task);
	task->account.strand_runs = true;
}

/* The child of a clone() can have its stack in the frame of an outer call. */
static void abandon_calls_below(struct strand *strand, uint64_t sp)
{
	if (strand->scope && strand->scope < sp)
		strand->scope = NEVER_RETURNS;
	while (strand->activations.count && VEC_LAST(&strand->activations).frame < sp)
		strand->activations.count--;
}

static void start(struct task *task, uint64_t pc, uint64_t sp)
{
	struct strand *strand = &task->account.strand;

	if (!strand->stack.highest) {
		bool was_running = task->attached && !task->account.has_parent;

		strand->stack =
			(struct stack){ sp, sp + (was_running ? ATTACHED_STACK_SIZE : START_SLACK),
					.is_first = true };
		strand->is_cut = was_running;
	}
	if (strand_counts_around(strand, sp))
		abandon_calls_below(strand, sp);
	frames_restore(task, pc);
}

void frames_settle(struct task *task, uint64_t pc, uint64_t sp)
{
	if (!task_has_hook(task, ~0u))
		return;
	if (!task->account.strand_runs)
		start(task, pc, sp);
	set_scope(task, scope_of(task));
	if (*slot32(task, SLOT_CONTEXT) == NODE_PENDING)
		call_tree_enter(task, pc);
}

void frames_undo_call(struct task *task, uint64_t address, uint64_t return_pc)
{
	struct frame top = frames_innermost(task);

	if (top.address == address && top.return_pc == return_pc)
		pop_to(task, depth_of(task) - 1);
}

/* The frame is still there. Its context is lost, so the return is taken back from the caller's. */
void frames_undo_return(struct task *task, uint64_t address, uint64_t link)
{
	size_t depth = depth_of(task);
	struct frame *top = &frames_of(task)[depth], *ended = top + 1;

	/* Where a call does not move the stack pointer, the caller's can have that address too. */
	if (ended->address != address ||
	    (top->address == address && (top->return_pc == link || ended->return_pc != link)))
		return;
	ended->context = *slot32(task, SLOT_CONTEXT);
	set_depth(task, depth + 1);
}

void frames_reenter_scope(struct task *task, uint64_t frame)
{
	set_scope(task, scope_of(task) ?: frame);
}

void frames_make_room(struct task *task)
{
	const struct area_parts *parts = &task->space->parts;
	size_t most = (parts->frames_limit - parts->frames) / FRAME_SIZE, depth = depth_of(task);
	struct frame *frames = frames_of(task);

	if (!task_has_hook(task, HOOKS_FRAMES) || depth < most)
		return;
	strays_drop(task);
	depth = depth_of(task);
	if (depth <= most - most / 16)
		return;
	memmove(frames + 1, frames + 1 + depth - most / 2, most / 2 * sizeof(*frames));
	frames->return_pc = CHAIN_END_NOT_SEEN;
	task->account.strand.is_cut = true;
	VEC_EACH(visit, &task->account.strand.visits)
		visit->depth -= MIN(visit->depth, depth - most / 2);
	set_depth(task, most / 2);
}

void frames_push(struct task *task, uint64_t address, uint64_t return_pc)
{
	frames_make_room(task);
	size_t depth = depth_of(task) + 1;
	frames_of(task)[depth] = (struct frame){ address, return_pc, *slot32(task, SLOT_CONTEXT) };
	set_depth(task, depth);
}

/*
 * Where a call leaves the stack pointer as it is, a Go function that asks for more stack shares its
 * frame address with that call, and with the calls that this makes. Their ends must not be its own.
 */
void frames_shelter(struct task *task, uint64_t frame, bool sheltered)
{
	uint64_t from = frame + !sheltered, to = frame + sheltered;

	if (scope_of(task) == from)
		set_scope(task, to);
	VEC_EACH(activation, &task->account.strand.activations)
		activation->frame = activation->frame == from ? to : activation->frame;
	hits_publish(task);
}

struct visit frames_mark(const struct task *task)
{
	return (struct visit){ .depth = depth_of(task), .had_scope = scope_of(task) };
}

void frames_go_back(struct task *task, const struct visit *mark)
{
	if (mark->depth < depth_of(task))
		pop_to(task, mark->depth);
	if (!mark->had_scope && scope_of(task))
		set_scope(task, 0);
}

void frames_end_scope(struct task *task, struct range dead)
{
	if (range_holds(dead, scope_of(task)))
		set_scope(task, 0);
}

void frames_unwind(struct task *task, struct range dead)
{
	const struct range *foreign = &task->account.strand.signal_stack;
	const struct frame *frames = frames_of(task);
	size_t depth = depth_of(task), kept = depth;

	while (kept > depth_elsewhere(task) &&
	       (frames[kept].address < dead.end || (range_holds(*foreign, frames[kept].address) &&
						    !range_holds(*foreign, dead.end - 1))))
		if (range_holds(*foreign, dead.start) &&
		    !range_holds(*foreign, frames[kept].address))
			break;
		else
			kept--;
	/* See frames_shelter(). */
	while (task->account.strand.stack.goroutine && kept + 2 <= depth &&
	       frames[kept + 2].address == dead.end - 1)
		kept++;
	if (kept < depth)
		pop_to(task, kept);
	frames_end_scope(task, dead);
	hits_return(task, dead);
}

size_t frames_awaited(const struct task *task)
{
	size_t count = scope_of(task) != 0;

	VEC_EACH(activation, &task->account.strand.activations)
		count += activation->awaited;
	return count;
}

bool frames_await_return(const struct task *task, struct range range)
{
	VEC_EACH(activation, &task->account.strand.activations)
		if (range_holds(range, activation->frame))
			return true;
	return range_holds(range, scope_of(task));
}

void frames_cut(struct task *task, uint64_t pc)
{
	struct strand *strand = &task->account.strand;

	frames_save(task);
	strand->frames.count = strand->context = 0;
	VEC_EACH(visit, &strand->visits)
		visit->depth = 0;
	strand->is_cut = true;
	frames_restore(task, pc);
}

size_t frames_list(struct task *task, uint64_t *return_pcs)
{
	strays_drop(task);
	return frames_copy(frames_of(task), depth_of(task), return_pcs);
}

struct frame frames_innermost(struct task *task)
{
	return frames_of(task)[depth_of(task)];
}
