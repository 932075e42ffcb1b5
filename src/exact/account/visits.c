/*
 * A strand that makes a call on another stack stays one strand, so its returns match its frames
 * even if the way back is not seen. But the call may be the start of a coroutine. So if the strand
 * leaves that stack with calls in progress, they become a suspended strand of their own.
 *
 * A strand's stacks have *levels*: its own is 0, and each visit leads to the next.
 */
#include "exact/account/stacks.h"

#define NO_LEVEL SIZE_MAX
#define HEADROOM 4096 /* that a visit may have taken before its call, and so before its start */

static const struct stack *stack_at(const struct strand *strand, size_t level)
{
	return level < strand->visits.count ? &strand->visits.items[level].home : &strand->stack;
}

/* C code that a goroutine has called can call Go again, on the goroutine's stack. */
static struct stack visited_stack(const struct strand *strand, uint64_t sp)
{
	for (size_t level = strand->visits.count; level--;)
		if (stack_at(strand, level)->goroutine &&
		    stack_may_hold(stack_at(strand, level), sp))
			return *stack_at(strand, level);
	return stack_entered_at(sp);
}

static void go_down_to(struct strand *strand, size_t level)
{
	if (level >= strand->visits.count)
		return;
	strand->stack = strand->visits.items[level].home;
	strand->visits.count = level;
}

static void add(struct strand *strand, struct visit visit, uint64_t from, uint64_t to)
{
	/* One that began at the same place has ended. */
	for (size_t level = 0; level < strand->visits.count; level++)
		if (strand->visits.items[level].start == to)
			go_down_to(strand, level);
	visit.home = strand->stack;
	visit.home.left_at = from;
	if (!range_holds(strand->signal_stack, from) && !visit.home.goroutine)
		visit.home.lowest = MIN(visit.home.lowest, from);
	visit.start = to;
	visit.activations = strand->activations.count;
	strand->stack = visited_stack(strand, to);
	VEC_PUSH(&strand->visits, visit);
}

static void keep_copy(struct task *task, uint64_t sp)
{
	struct strand copy = strand_copy(task);

	copy.stack.left_at = sp;
	suspended_keep(task->space, copy);
}

/* With no names, any visit may be the scheduler's, after which another thread can go on with it. */
static bool may_be_scheduled(const struct task *task, const struct stack *stack)
{
	return stack->goroutine && !task->account.has_yielded;
}

void visits_begin(struct task *task, uint64_t from, uint64_t to)
{
	if (may_be_scheduled(task, &task->account.strand.stack))
		keep_copy(task, from);
	add(&task->account.strand, frames_mark(task), from, to);
	known_stack_of(task)->start = to;
}

void visits_publish(struct task *task)
{
	const struct strand *strand = &task->account.strand;
	struct known_stack *known = known_stack_of(task);

	known->lowest = strand->stack.lowest;
	known->highest = strand->stack.highest;
	known->counts_elsewhere = strand_counts_elsewhere(strand);
	if ((strand->visits.count && strand->stack.goroutine) || task->account.is_yielding ||
	    may_be_scheduled(task, &strand->stack))
		known->visiting = VISITING_ASKS;
	else
		known->visiting =
			strand->stack.goroutine ? VISITING_FROM_GO : VISITING_BY_BORROWING;
}

void visits_catch_up(struct task *task)
{
	struct known_stack known = *known_stack_of(task);
	struct visit visit = { .depth = (known.top - task->space->parts.frames) / FRAME_SIZE,
			       .had_scope = known.had_scope };

	if (!known.left_at)
		return;
	known_stack_of(task)->left_at = 0;
	/* Or its leap is still under way, or is being made again. */
	if (known.left_at != *slot64(task, SLOT_LEAP_FROM))
		add(&task->account.strand, visit, known.left_at, known.start);
	visits_publish(task);
}

/* Whether the first has been left from below the start of the second, which it then holds. */
static bool encloses(const struct stack *outer, const struct stack *inner)
{
	return outer->left_at + LEAP_SLACK + LEAP_SLACK < inner->highest;
}

/* That of the stack whose top is the nearest above. */
static size_t level_of(const struct strand *strand, uint64_t sp)
{
	size_t found = NO_LEVEL;

	for (size_t level = strand->visits.count + 1; level--;) {
		const struct stack *stack = stack_at(strand, level),
				   *best = stack_at(strand, found);

		if (!stack_may_hold(stack, sp))
			continue;
		if (stack->goroutine)
			return level;
		if (found == NO_LEVEL || stack->highest < best->highest ||
		    (encloses(stack, best) && sp <= stack->left_at + LEAP_SLACK))
			found = level;
	}
	return found;
}

void visits_settle(struct task *task, uint64_t sp)
{
	go_down_to(&task->account.strand, level_of(&task->account.strand, sp));
	visits_publish(task);
}

/* A leap to where a stack was left ends the visit from there, even from above that one's start. */
void visits_settle_for_leap(struct task *task, enum leap leap, uint64_t from, uint64_t to)
{
	struct strand *strand = &task->account.strand;
	size_t level = level_of(strand, from);

	for (size_t left = strand->visits.count; left-- && !are_close(from, to);) {
		const struct visit *visit = &strand->visits.items[left];
		bool seems_over = left >= level && (leap == LEAP_SWITCH || leap == LEAP_BORROW);

		if (are_close(to, visit->home.left_at) &&
		    (seems_over || from - visit->start <= HEADROOM)) {
			level = left + 1;
			break;
		}
	}
	go_down_to(strand, level);
}

/* With all calls that it has made since it left that level. */
static void abandon_above(struct task *task, size_t level)
{
	struct strand *strand = &task->account.strand;

	if (level >= strand->visits.count)
		return;
	const struct visit *visit = &strand->visits.items[level];
	frames_go_back(task, visit);
	strand->activations.count = MIN(strand->activations.count, visit->activations);
	hits_publish(task);
	go_down_to(strand, level);
}

/* Of the latest visit. */
static bool is_in_call(const struct task *task, uint64_t sp)
{
	const struct strand *strand = &task->account.strand;
	const struct visit *visit = &VEC_LAST(&strand->visits), now = frames_mark(task);

	return sp < visit->start || now.depth > visit->depth || now.had_scope > visit->had_scope ||
	       strand->activations.count > visit->activations;
}

static bool leads_home(const struct stack *home, enum leap leap, uint64_t to)
{
	/* A coroutine's stack can lie within that of the thread's first strand. */
	return are_close(to, home->left_at) ||
	       (stack_reaches(home, home->left_at, to) && (leap == LEAP_JUMP || !home->is_first));
}

bool visits_return(struct task *task, enum leap leap, uint64_t from, uint64_t to)
{
	const struct strand *strand = &task->account.strand;

	if (!strand->visits.count)
		return false;
	bool has_call = is_in_call(task, from);

	/* That is a call back, and so one more visit. */
	if (has_call && leap_may_call(leap))
		return false;
	for (size_t level = strand->visits.count; level--;) {
		const struct stack *home = stack_at(strand, level);

		if (!leads_home(home, leap, to))
			continue;
		if (has_call && leap == LEAP_JUMP && may_be_scheduled(task, home))
			return false;
		if (has_call && !home->goroutine && !strand->stack.goroutine)
			keep_copy(task, from);
		abandon_above(task, level);
		visits_recover(task, to);
		return true;
	}
	return false;
}

bool visits_have_left_goroutine(const struct task *task)
{
	const struct strand *strand = &task->account.strand;

	VEC_EACH(visit, &strand->visits)
		if (may_be_scheduled(task, &visit->home))
			return true;
	return false;
}

/* A call that has returned leads back to its caller, unless that has been moved meanwhile. */
bool visits_find_home_moved(struct task *task, uint64_t from, uint64_t to)
{
	const struct strand *strand = &task->account.strand;

	if (!strand->visits.count || is_in_call(task, from))
		return false;
	const struct stack *home = &VEC_LAST(&strand->visits).home;
	if (home->is_first || home->goroutine || suspended_find(task, to))
		return false;
	abandon_above(task, strand->visits.count - 1);
	return true;
}

void visits_recover(struct task *task, uint64_t sp)
{
	const struct strand *strand = &task->account.strand;

	for (size_t level = 0; strand->stack.goroutine && level < strand->visits.count; level++)
		if (stack_at(strand, level)->goroutine == strand->stack.goroutine &&
		    sp >= stack_at(strand, level)->left_at)
			abandon_above(task, level);
}

uint64_t visits_part(struct task *task, uint64_t sp)
{
	struct strand *strand = &task->account.strand;

	strand->stack.left_at = sp;
	for (uint64_t key = stack_key(&strand->stack); strand->visits.count;) {
		keep_copy(task, strand->stack.left_at);
		abandon_above(task, strand->visits.count - 1);
		strand->lent_to = key;
	}
	return strand->stack.left_at;
}

static void make_independent(struct strand *strand)
{
	const struct visit *visit = &VEC_LAST(&strand->visits);
	size_t inherited = MIN(visit->activations, strand->activations.count);

	for (size_t i = 0; i < MIN(visit->depth, strand->frames.count); i++)
		strand->frames.items[i].address = NEVER_RETURNS;
	if (visit->had_scope)
		strand->scope = NEVER_RETURNS;
	strand->activations.count -= inherited;
	for (size_t i = 0; i < strand->activations.count; i++)
		strand->activations.items[i] = strand->activations.items[inherited + i];
	strand->lender = stack_key(&visit->home);
	strand->visits.count = 0;
}

void visits_rejoin(struct space *space, struct strand *strand)
{
	VEC_EACH(visit, &strand->visits) {
		const struct strand *home = suspended_get(space, stack_key(&visit->home));

		if (!home || home->lent_to != stack_key(&strand->stack)) {
			make_independent(strand);
			return;
		}
	}
	VEC_EACH(visit, &strand->visits)
		suspended_drop(space, stack_key(&visit->home));
}
