/*
 * A thread can be stopped between a hook and the instruction that the hook is for, or between a
 * load of the stack pointer and its hook. It goes on in another translation, and must end up with
 * the frames and the costs that it would have had with no stop.
 */
#include "exact/account/account.h"
#include "exact/account/stacks.h"
#include "exact/isa/operands.h"
#include "exact/translate/cache.h"

#define LONGEST_TAIL 128

/* What follows a load of the stack pointer, up to the first branch. It runs before the leap. */
struct tail {
	unsigned length;
	struct facts facts[LONGEST_TAIL];
	int64_t stack_change; /* but for the branch's own */
};

static void read_tail(const struct task *task, uint64_t pc, struct tail *tail)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct shape shape;

	for (*tail = (struct tail){ 0 }; tail->length < LONGEST_TAIL; pc += shape.facts.length) {
		if (!space_decode(task->space, pc, bytes, &shape) || shape.stack_load ||
		    shape.kind == SHAPE_DEAD_END || shape.kind >= SHAPE_CPU_QUERY ||
		    (tail->length && places_tags(&task->space->code_map.places, pc)))
			return;
		tail->facts[tail->length++] = shape.facts;
		if (shape.kind != SHAPE_PLAIN)
			return;
		tail->stack_change += stack_change_of(bytes, shape.facts.length);
	}
}

static void charge(struct task *task, uint64_t pc, const struct tail *tail, int times)
{
	for (unsigned i = 0; i < tail->length; pc += tail->facts[i++].length)
		account_after_hits(task, (struct deferred){ pc, tail->facts[i], .times = times });
}

void midway_leap(struct task *task, struct arrival_state at)
{
	struct tail tail;

	if (!*slot64(task, SLOT_LEAP_FROM))
		return;
	read_tail(task, at.pc, &tail);
	at.sp += (uint64_t)tail.stack_change;
	charge(task, at.pc, &tail, 1);
	strands_leap(task, &at);
	charge(task, at.pc, &tail, -1);
}

static unsigned tags_at(const struct task *task, const struct location *location)
{
	AUTO(cache_unlock)
	const struct cache *cache = cache_lock(space_cache_at(task->space, location->code));

	return cache ? places_tags(&cache->translator->places, location->pc - cache->base) : 0;
}

/* A function that is only a return is entered again on the way there, which must do nothing. */
static void undo_return(struct task *task, const struct arrival_state *at, unsigned tags)
{
	uint64_t frame = at->sp + FRAME_GAP;

	if (task_has_hook(task, HOOKS_FRAMES))
		frames_undo_return(task, frame, at->link);
	if (tags & PLACE_FUNCTION)
		call_tree_reenter(task, at->pc);
	if (tags & PLACE_SCOPE)
		frames_reenter_scope(task, frame);
	if (tags & PLACE_SWITCH)
		hits_reenter(task, at->pc, frame);
}

static void undo_ending(struct task *task, const struct location *location,
			const struct arrival_state *at)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct shape shape;

	if (!space_decode(task->space, at->pc, bytes, &shape))
		return;
	if (shape.facts.flags & FACT_CALL && task_has_hook(task, HOOKS_FRAMES))
		frames_undo_call(task, at->sp, at->pc + shape.facts.length);
	if (shape.facts.flags & FACT_RETURN)
		undo_return(task, at, tags_at(task, location));
}

void midway_settle(struct task *task, const struct location *location, struct arrival_state at)
{
	if (location->state & STATE_UNCOUNTED)
		call_tree_count_call(task);
	if (task_has_hook(task, ~0u) && location->pending.instructions == -1)
		undo_ending(task, location, &at);
	frames_settle(task, at.pc, at.sp);
	account_settle(task, location);
	midway_leap(task, at);
}
