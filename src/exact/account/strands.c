/* Follows a thread through throws, longjmp, signals and changes of stack. */
#include "exact/account/stacks.h"

#define SLACK 256 /* how far a switch of stacks can move the pointer before and after its leap */
#define KEY_SHIFT 10
#define KEYS_BELOW 4 /* a longjmp comes back to a strand above where it left */
#define LEAST_GO_STACK 2048
#define GO_START_DEPTH 48 /* a new goroutine's stack holds no more */

void strand_free(struct strand *strand)
{
	VEC_FREE(&strand->frames);
	VEC_FREE(&strand->activations);
	*strand = (struct strand){ 0 };
}

static struct strand copy_of(const struct strand *strand)
{
	struct strand copy = *strand;

	copy.frames = (__typeof__(copy.frames)){ 0 };
	copy.activations = (__typeof__(copy.activations)){ 0 };
	VEC_EACH(frame, &strand->frames)
		VEC_PUSH(&copy.frames, *frame);
	VEC_EACH(activation, &strand->activations)
		VEC_PUSH(&copy.activations, *activation);
	return copy;
}

static void discard(struct strand *strand)
{
	if (strand)
		strand_free(strand);
	free(strand);
}

static uint64_t key_of_address(uint64_t sp)
{
	return sp >> KEY_SHIFT << 1;
}

static uint64_t key_of(const struct strand *strand)
{
	return strand->goroutine ? strand->goroutine | 1 : key_of_address(strand->left_at);
}

/* Takes over its contents. One that was suspended at the same place before has ended. */
static void keep(struct space *space, struct strand contents)
{
	uint64_t *slot = map_slot(&space->strands, key_of(&contents));
	struct strand *strand = NEW(struct strand);

	discard((struct strand *)*slot);
	*strand = contents;
	*slot = (uintptr_t)strand;
}

static bool reaches(const struct strand *strand, uint64_t left_at, uint64_t sp)
{
	return sp + SLACK >= left_at && sp <= strand->highest;
}

static struct strand *suspended_at(const struct space *space, uint64_t key, uint64_t sp)
{
	struct strand *strand = map_get_pointer(&space->strands, key);

	return strand && reaches(strand, strand->left_at, sp) ? strand : NULL;
}

static struct strand *find_nearby(const struct space *space, uint64_t sp)
{
	struct strand *found = NULL;

	for (uint64_t i = 0; !found && i <= KEYS_BELOW; i++)
		found = suspended_at(space, key_of_address(sp + SLACK - (i << KEY_SHIFT)), sp);
	return found;
}

/* Go's record of a goroutine begins with the bounds of its stack. Gives the upper one, or 0. */
static uint64_t go_stack_end(const struct space *space, const struct arrival_state *to)
{
	uint64_t bounds[2];

	if (to->goroutine % sizeof(uint64_t) || to->goroutine < CODE_PAGE_SIZE ||
	    !space_read(space, to->goroutine, bounds, sizeof(bounds)))
		return 0;
	uint64_t size = bounds[1] - bounds[0];
	bool fits = size >= LEAST_GO_STACK && !(size & (size - 1)) && to->sp - bounds[0] < size;
	return fits ? bounds[1] : 0;
}

static void relocate(struct strand *strand, uint64_t highest)
{
	uint64_t distance = highest - strand->highest;

	VEC_EACH(frame, &strand->frames)
		frame->address += distance;
	VEC_EACH(activation, &strand->activations)
		activation->frame += distance;
	strand->scope += strand->scope ? distance : 0;
	strand->left_at += distance;
	strand->highest = highest;
	strand->signal_stack = (struct range){ 0 };
}

static struct strand take(struct space *space, struct strand *suspended)
{
	struct strand strand = *suspended;

	map_remove(&space->strands, key_of(suspended));
	free(suspended);
	return strand;
}

static struct strand take_goroutine(struct space *space, const struct arrival_state *to,
				    uint64_t end)
{
	struct strand *known = map_get_pointer(&space->strands, to->goroutine | 1);
	bool is_new = end - to->sp <= GO_START_DEPTH;
	struct strand strand = known ? take(space, known) : (struct strand){ 0 };

	if (known && !is_new) {
		relocate(&strand, end);
		return strand;
	}
	strand_free(&strand);
	return (struct strand){
		.is_cut = !is_new, .highest = end, .left_at = to->sp, .goroutine = to->goroutine
	};
}

/* Leaves the task with no strand. Gives the key under which it is kept. */
static uint64_t suspend(struct task *task, uint64_t sp)
{
	struct account *account = &task->account;

	frames_save(task);
	account->strand.left_at = sp;
	uint64_t key = key_of(&account->strand);
	if (account->strand.is_first)
		account->first_strand = key;
	keep(task->space, account->strand);
	account->strand = (struct strand){ 0 };
	return key;
}

static void resume(struct task *task, struct strand strand, const struct arrival_state *to)
{
	task->account.strand = strand;
	frames_restore(task, to->pc);
	frames_unwind(task, (struct range){ strand.left_at - SLACK, to->sp + 1 });
	frames_shelter(task, to->sp, false);
}

/* The call counts as one of the strand that makes it, unless that has given way to a scheduler. */
static void borrow_stack(struct task *task, uint64_t from, const struct arrival_state *to)
{
	uint64_t lender = suspend(task, from);
	struct strand strand = { 0 };

	if (!task->account.is_yielding) {
		strand = copy_of(map_get_pointer(&task->space->strands, lender));
		strand.activations.count = strand.goroutine = strand.is_first = 0;
		VEC_EACH(frame, &strand.frames)
			frame->address = UINT64_MAX - 1; /* no return here ends it */
		strand.scope = strand.scope ? UINT64_MAX - 1 : 0;
	}
	strand.lender = lender;
	strand.highest = to->sp + SLACK;
	task->account.strand = strand;
	frames_restore(task, to->pc);
}

/* A jump out of a signal handler with a stack of its own ends all calls there. */
static uint64_t leave_signal_stack(struct task *task, uint64_t from, uint64_t to)
{
	const struct strand *strand = &task->account.strand;

	if (!range_holds(strand->signal_stack, from) || range_holds(strand->signal_stack, to))
		return from;
	frames_unwind(task, strand->signal_stack);
	return strand->interrupted_at;
}

static bool stays_on_stack(const struct strand *strand, enum leap leap, uint64_t from, uint64_t to)
{
	if (leap == LEAP_JUMP && range_holds(strand->signal_stack, from))
		return true;
	return leap == LEAP_JUMP ? reaches(strand, from, to) : to + SLACK - from <= 2 * SLACK;
}

static struct strand *find_suspended(struct task *task, uint64_t sp)
{
	const struct account *account = &task->account;

	return suspended_at(task->space, account->strand.lender, sp) ?: find_nearby(task->space, sp) ?: suspended_at(task->space, account->first_strand, sp);
}

static void change_stack(struct task *task, enum leap leap, uint64_t from,
			 const struct arrival_state *to)
{
	struct space *space = task->space;
	uint64_t go_end = leap == LEAP_JUMP ? go_stack_end(space, to) : 0;
	struct strand *known = go_end ? NULL : find_suspended(task, to->sp);
	struct strand next = { .highest = to->sp + SLACK, .left_at = to->sp };

	/* A coroutine's stack can lie within that of the thread's first strand. */
	if (known && known->is_first && leap != LEAP_JUMP && to->sp > known->left_at + SLACK)
		known = NULL;
	if (known)
		next = take(space, known);
	suspend(task, from);
	resume(task, go_end ? take_goroutine(space, to, go_end) : next, to);
}

void strands_leap(struct task *task, const struct arrival_state *to)
{
	uint64_t from = *slot64(task, SLOT_LEAP_FROM);
	enum leap leap = *slot32(task, SLOT_LEAP);

	if (!from)
		return;
	*slot64(task, SLOT_LEAP_FROM) = 0;
	from = leave_signal_stack(task, from, to->sp);
	if (leap == LEAP_SHIFT) {
		if (to->sp != from)
			frames_cut(task, to->pc);
	} else if (leap == LEAP_BACK) {
		/* A frame at the stack pointer itself is that of the leaf that was interrupted. */
		frames_unwind(task, (struct range){ to->sp - SLACK, to->sp });
	} else if (stays_on_stack(&task->account.strand, leap, from, to->sp)) {
		frames_unwind(task, (struct range){ from, to->sp + 1 });
	} else {
		if (leap == LEAP_BORROW)
			borrow_stack(task, from, to);
		else
			change_stack(task, leap, from, to);
		task->account.is_yielding = false;
	}
}

/* One from deeper than any call is a jump in disguise, or one that a signal has made it repeat. */
void strands_stray_return(struct task *task, const struct arrival_state *at)
{
	const struct strand *strand = &task->account.strand;
	uint64_t innermost = frames_innermost(task).address, address = at->sp + FRAME_GAP;

	if (address < innermost || frames_return(task, address))
		return;
	if (innermost || strand->is_cut || at->sp > strand->highest)
		frames_cut(task, at->pc);
}

void strands_signal(struct task *task, const struct arrival_state *handler,
		    const struct arrival_state *interrupted, struct range stack)
{
	struct strand *strand = &task->account.strand;
	bool has_contexts = task_has_hook(task, HOOKS_CONTEXTS);

	if (range_holds(stack, handler->sp) && !range_holds(stack, interrupted->sp)) {
		strand->signal_stack = stack;
		strand->interrupted_at = interrupted->sp;
	}
	if (!task_has_hook(task, HOOKS_FRAMES) || !task->account.strand_runs)
		return;
	/* A site is looked up one byte back, as a return address is. */
	frames_push(task, handler->sp + FRAME_GAP, interrupted->pc + has_contexts);
	if (!has_contexts)
		return;
	*slot32(task, SLOT_CONTEXT) = NODE_PENDING;
	call_tree_enter(task, handler->pc);
}

void strands_fork(struct task *child, struct task *parent)
{
	bool runs = parent->account.strand_runs;

	frames_save(parent);
	parent->account.strand_runs = runs;
	child->account.strand = copy_of(&parent->account.strand);
	child->account.first_strand = parent->account.first_strand;
}

void strands_fork_space(struct space *child, const struct space *parent)
{
	MAP_EACH(entry, &parent->strands)
		keep(child, copy_of((const struct strand *)entry->value));
}

void strands_free_space(struct space *space)
{
	MAP_EACH(entry, &space->strands)
		discard((struct strand *)entry->value);
	map_free(&space->strands);
}
