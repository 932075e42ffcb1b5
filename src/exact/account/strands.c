/* Follows a thread through throws, longjmp, signals and changes of stack. */
#include "exact/account/stacks.h"

#define LEAST_STACK 8192 /* of a coroutine: a shorter way down makes room for an array */
#define LEAST_GO_STACK 2048
#define GO_START_DEPTH 48 /* a new goroutine's stack holds no more */
/* One of greenlet's coroutines begins up to so far above where its parent goes on. */
#define EXCHANGE_DEPTH 512

/* Go's record of a goroutine begins with the bounds of its stack. All zeros if it is none. */
static struct stack go_stack(const struct space *space, const struct arrival_state *at)
{
	uint64_t bounds[2];

	if (at->goroutine % sizeof(uint64_t) || at->goroutine < CODE_PAGE_SIZE ||
	    !space_read(space, at->goroutine, bounds, sizeof(bounds)))
		return (struct stack){ 0 };
	uint64_t size = bounds[1] - bounds[0];
	if (size < LEAST_GO_STACK || size & (size - 1) || at->sp - bounds[0] >= size)
		return (struct stack){ 0 };
	return (struct stack){ bounds[0], bounds[1], at->sp, .goroutine = at->goroutine };
}

static void move_address(uint64_t *address, const struct stack *old, const struct stack *new)
{
	if (*address >= old->lowest && *address <= old->highest)
		*address += new->highest - old->highest;
}

static void move_stack(struct stack *stack, const struct stack *old, const struct stack *new)
{
	if (stack->goroutine != new->goroutine)
		return;
	move_address(&stack->left_at, old, new);
	stack->lowest = new->lowest;
	stack->highest = new->highest;
}

static void relocate(struct strand *strand, const struct stack old, const struct stack *new)
{
	VEC_EACH(frame, &strand->frames)
		move_address(&frame->address, &old, new);
	VEC_EACH(activation, &strand->activations)
		move_address(&activation->frame, &old, new);
	VEC_EACH(visit, &strand->visits) {
		move_address(&visit->start, &old, new);
		move_stack(&visit->home, &old, new);
	}
	move_address(&strand->scope, &old, new);
	move_stack(&strand->stack, &old, new);
	strand->signal_stack = (struct range){ 0 };
}

static struct strand take_goroutine(struct space *space, const struct stack *stack)
{
	struct strand *known = suspended_get(space, stack_key(stack));
	bool is_new = stack->highest - stack->left_at <= GO_START_DEPTH;
	struct strand strand = known ? suspended_take(space, known) : (struct strand){ 0 };

	if (known && !is_new) {
		relocate(&strand, strand.stack, stack);
		return strand;
	}
	strand_free(&strand);
	return (struct strand){ .is_cut = !is_new, .stack = *stack };
}

/* Leaves the task with no strand. Gives the key under which it is kept. */
static uint64_t suspend(struct task *task, uint64_t sp)
{
	struct account *account = &task->account;

	frames_save(task);
	account->strand.stack.left_at = sp;
	uint64_t key = stack_key(&account->strand.stack);
	if (account->strand.stack.is_first)
		account->first_strand = key;
	suspended_keep(task->space, account->strand);
	account->strand = (struct strand){ 0 };
	return key;
}

/* For a strand that is back on the stack that it left. */
static void go_on(struct task *task, uint64_t sp)
{
	uint64_t left_at = task->account.strand.stack.left_at;

	frames_unwind(task, (struct range){ left_at - LEAP_SLACK, sp + 1 });
	frames_shelter(task, sp, false);
}

static void give_way_to_scheduler(struct task *task, uint64_t from, const struct arrival_state *to)
{
	uint64_t lender = suspend(task, from);

	task->account.strand =
		(struct strand){ .stack = stack_entered_at(to->sp), .lender = lender };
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

/* Only a thread's own stack is likely to have a mapping to itself, which may have yet to grow. */
static bool makes_room(struct task *task, uint64_t from, uint64_t to)
{
	struct vma vma;

	return from - to <= LEAST_STACK || !maps_find(&task->space->code_map.maps, to, &vma) ||
	       (task->account.strand.stack.is_first && range_holds(vma.range, from));
}

static bool stays_on_stack(struct task *task, enum leap leap, uint64_t from, uint64_t to)
{
	const struct strand *strand = &task->account.strand;
	const struct stack *stack = &strand->stack;

	if (range_holds(strand->signal_stack, from) && range_holds(strand->signal_stack, to) &&
	    (leap == LEAP_JUMP || leap_is_unsure(leap)))
		return true;
	if (leap == LEAP_JUMP)
		return stack_reaches(stack, from, to);
	if (are_close(from, to) || !leap_is_unsure(leap))
		return are_close(from, to);
	if (to > stack->highest || from > stack->highest)
		return false;
	return to >= stack->lowest ||
	       (!stack->goroutine && (to > from || makes_room(task, from, to)));
}

/* A root stands for the callers that were not seen, so it cannot outlast a scope among them. */
static void unwind(struct task *task, uint64_t from, const struct arrival_state *to)
{
	bool had_scope = frames_mark(task).had_scope;

	frames_unwind(task, (struct range){ from, to->sp + 1 });
	struct visit now = frames_mark(task);
	if (task->account.strand.is_cut && had_scope && !now.had_scope && !now.depth)
		frames_cut(task, to->pc);
}

static void stay(struct task *task, enum leap leap, uint64_t from, const struct arrival_state *to)
{
	struct strand *strand = &task->account.strand;

	if (!leap_is_unsure(leap))
		unwind(task, from, to);
	if (!strand->stack.goroutine && !range_holds(strand->signal_stack, from))
		strand->stack.lowest = MIN(strand->stack.lowest, MIN(from, to->sp));
}

/*
 * Which coroutine goes on is not known. So a call can only be followed if it holds them all: if
 * none has run outside it, and this one does not lie above it.
 */
static void exchange_contents(struct task *task, const struct arrival_state *to)
{
	struct strand *strand = &task->account.strand;
	size_t awaited = frames_awaited(task);

	if ((strand->has_exchanged && awaited > strand->fewest_awaited) ||
	    (awaited && frames_await_return(task, (struct range){ 1, to->sp + EXCHANGE_DEPTH })))
		engine_refuse(
			task->exact,
			"%s (%d): it exchanged its stack's contents, as greenlet does, within "
			"a call that counts",
			task->comm, task->pid);
	strand->has_exchanged = true;
	strand->fewest_awaited = awaited;
	frames_cut(task, to->pc);
}

static struct strand *find_suspended(struct task *task, enum leap leap, uint64_t sp)
{
	struct strand *known = leap == LEAP_START ? NULL : suspended_find(task, sp);

	if (!known)
		return NULL;
	/* A coroutine's stack can lie within that of the thread's first strand. */
	if (known->stack.is_first)
		return leap == LEAP_JUMP || sp <= known->stack.left_at + LEAP_SLACK ? known : NULL;
	/* One that began with a call goes on below that. Otherwise its stack is being used anew. */
	bool was_called = known->visits.count || known->lender || leap_may_call(leap);
	return was_called && sp + LEAP_SLACK >= known->stack.highest ? NULL : known;
}

static void change_stack(struct task *task, enum leap leap, uint64_t from,
			 const struct arrival_state *to)
{
	struct space *space = task->space;
	struct stack of_go = leap == LEAP_JUMP ? go_stack(space, to) : (struct stack){ 0 };
	struct strand *known = of_go.goroutine ? NULL : find_suspended(task, leap, to->sp);
	struct strand next = known ? suspended_take(space, known)
				   : (struct strand){ .stack = stack_entered_at(to->sp) };

	visits_rejoin(space, &next);
	if (of_go.goroutine && visits_have_left_goroutine(task)) {
		frames_save(task);
		strand_free(&task->account.strand);
	} else {
		suspend(task,
			task->account.strand.stack.goroutine ? from : visits_part(task, from));
	}
	task->account.strand = of_go.goroutine ? take_goroutine(space, &of_go) : next;
	frames_restore(task, to->pc);
	visits_recover(task, to->sp);
	go_on(task, to->sp);
}

/* As OCaml grows a stack. How far it has moved is not known to the byte, so its frames are lost. */
static void go_on_after_move(struct task *task, const struct arrival_state *to)
{
	struct stack *stack = &task->account.strand.stack;
	struct range moved = { stack->left_at - LEAP_SLACK, stack->highest + 1 };

	if (frames_await_return(task, moved))
		engine_refuse(task->exact, "%s (%d): it moved its stack within a call that counts",
			      task->comm, task->pid);
	*stack = (struct stack){ .lowest = to->sp, .highest = to->sp + moved.end - moved.start };
	frames_cut(task, to->pc);
}

/* Go's scheduler leaves strands on the system stack, which never go on. */
static bool begins_visit(struct task *task, enum leap leap, uint64_t to)
{
	const struct strand *strand = &task->account.strand;

	return leap == LEAP_BORROW || (leap_is_unsure(leap) && (strand->stack.goroutine ||
								!find_suspended(task, leap, to)));
}

/* The collector can shrink a goroutine's stack while that is on the system stack. */
static void follow_shrunk_stack(struct task *task, const struct arrival_state *to)
{
	struct strand *strand = &task->account.strand;
	const struct stack *home = strand->visits.count ? &VEC_LAST(&strand->visits).home : NULL;

	if (!home || !home->goroutine || stack_may_hold(home, to->sp))
		return;
	struct stack now =
		go_stack(task->space,
			 &(struct arrival_state){ to->pc, to->sp, .goroutine = home->goroutine });
	if (!now.goroutine)
		return;
	frames_save(task);
	relocate(strand, *home, &now);
	frames_restore(task, to->pc);
}

static void leave_stack(struct task *task, enum leap leap, uint64_t from,
			const struct arrival_state *to)
{
	follow_shrunk_stack(task, to);
	if (task->account.is_yielding && leap_may_call(leap))
		give_way_to_scheduler(task, from, to);
	else if (visits_return(task, leap, from, to->sp))
		go_on(task, to->sp);
	else if (visits_find_home_moved(task, from, to->sp))
		go_on_after_move(task, to);
	else if (begins_visit(task, leap, to->sp))
		visits_begin(task, from, to->sp);
	else
		change_stack(task, leap, from, to);
	task->account.is_yielding = false;
}

/* A handler can throw by changing the context that it returns to. */
static void return_from_signal(struct task *task, const struct arrival_state *at)
{
	const struct strand *strand = &task->account.strand;
	struct arrival_state to = { 0 };

	if (at->sp == strand->signal_frame &&
	    space_read(task->space, at->sp + FRAME_SP, &to.sp, sizeof(to.sp)) &&
	    to.sp > strand->signalled_at && to.sp <= strand->stack.highest &&
	    space_read(task->space, at->sp + FRAME_PC, &to.pc, sizeof(to.pc)))
		unwind(task, strand->signalled_at, &to);
}

void strands_leap(struct task *task, const struct arrival_state *to)
{
	uint64_t from = *slot64(task, SLOT_LEAP_FROM);
	enum leap leap = *slot32(task, SLOT_LEAP);

	if (!from)
		return;
	visits_catch_up(task);
	*slot64(task, SLOT_LEAP_FROM) = 0;
	if (leap == LEAP_FROM_SIGNAL) {
		return_from_signal(task, to);
		return;
	}
	if (to->sp == from && leap != LEAP_BACK && leap != LEAP_SHIFT)
		return;
	*slot64(task, SLOT_LEAP_TO) = to->sp;
	if (leap == LEAP_TO_UCONTEXT)
		leap = ucontext_leap(task, to);
	if (leap != LEAP_BORROW && !leap_is_unsure(leap))
		from = leave_signal_stack(task, from, to->sp);
	if (!range_holds(task->account.strand.signal_stack, from))
		visits_settle_for_leap(task, leap, from, to->sp);
	if (leap == LEAP_SHIFT) {
		exchange_contents(task, to);
	} else if (leap == LEAP_BACK) {
		/* A frame at the stack pointer itself is that of the leaf that was interrupted. */
		frames_unwind(task, (struct range){ to->sp - LEAP_SLACK, to->sp });
	} else if (leap == LEAP_START) {
		change_stack(task, leap, from, to);
	} else if (stays_on_stack(task, leap, from, to->sp)) {
		stay(task, leap, from, to);
	} else {
		leave_stack(task, leap, from, to);
	}
	visits_publish(task);
}

/* A thread of C's that calls Go comes to its goroutine's stack by a visit, as to any other. */
void strands_yield(struct task *task, const struct arrival_state *at)
{
	struct strand *strand = &task->account.strand;

	task->account.has_yielded = true;
	visits_settle(task, at->sp);
	if (strand->visits.count && !strand->stack.goroutine) {
		struct stack of_go = go_stack(task->space, at);

		strand->stack = of_go.goroutine ? of_go : strand->stack;
	}
	visits_publish(task);
}

/* One from deeper than any call is a jump in disguise, or one that a signal has made it repeat. */
void strands_stray_return(struct task *task, const struct arrival_state *at)
{
	const struct strand *strand = &task->account.strand;
	uint64_t innermost = frames_innermost(task).address, address = at->sp + FRAME_GAP;

	if (!range_holds(strand->signal_stack, at->sp))
		visits_settle(task, at->sp);
	if (address < innermost || strays_return(task, address, at->pc))
		return;
	if (!innermost && !strand->is_cut && at->sp <= strand->stack.highest)
		return;
	frames_end_scope(task, (struct range){ address, address + 1 });
	frames_cut(task, at->pc);
}

void strands_signal(struct task *task, const struct arrival_state *handler,
		    const struct arrival_state *interrupted, struct range stack)
{
	struct strand *strand = &task->account.strand;
	bool has_contexts = task_has_hook(task, HOOKS_CONTEXTS);

	strand->signal_frame = handler->sp + FRAME_GAP;
	strand->signalled_at = interrupted->sp;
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
	child->account.strand = strand_copy(parent);
	child->account.first_strand = parent->account.first_strand;
}
