/* The strands of an address space that no thread runs. */
#include "exact/account/stacks.h"

#define KEY_SHIFT 10
#define KEYS_BELOW 4 /* a longjmp comes back to a strand above where it left */

static uint64_t key_of_address(uint64_t sp)
{
	return sp >> KEY_SHIFT << 1;
}

uint64_t stack_key(const struct stack *stack)
{
	return stack->goroutine ? stack->goroutine | 1 : key_of_address(stack->left_at);
}

struct stack stack_entered_at(uint64_t sp)
{
	return (struct stack){ sp, sp + LEAP_SLACK, .left_at = sp };
}

bool stack_may_hold(const struct stack *stack, uint64_t sp)
{
	return sp <= stack->highest && (!stack->goroutine || sp >= stack->lowest);
}

bool stack_reaches(const struct stack *stack, uint64_t left_at, uint64_t sp)
{
	return sp + LEAP_SLACK >= left_at && sp <= stack->highest;
}

void strand_free(struct strand *strand)
{
	VEC_FREE(&strand->frames);
	VEC_FREE(&strand->activations);
	VEC_FREE(&strand->visits);
	*strand = (struct strand){ 0 };
}

static struct strand copy_of(const struct strand *strand)
{
	struct strand copy = *strand;

	copy.frames = (__typeof__(copy.frames)){ 0 };
	copy.activations = (__typeof__(copy.activations)){ 0 };
	copy.visits = (__typeof__(copy.visits)){ 0 };
	VEC_EACH(frame, &strand->frames)
		VEC_PUSH(&copy.frames, *frame);
	VEC_EACH(activation, &strand->activations)
		VEC_PUSH(&copy.activations, *activation);
	VEC_EACH(visit, &strand->visits)
		VEC_PUSH(&copy.visits, *visit);
	return copy;
}

struct strand strand_copy(struct task *task)
{
	bool runs = task->account.strand_runs;

	frames_save(task);
	task->account.strand_runs = runs;
	return copy_of(&task->account.strand);
}

static void discard(struct strand *strand)
{
	if (strand)
		strand_free(strand);
	free(strand);
}

void suspended_keep(struct space *space, struct strand contents)
{
	uint64_t *slot = map_slot(&space->strands, stack_key(&contents.stack));
	struct strand *strand = NEW(struct strand);

	discard((struct strand *)*slot);
	*strand = contents;
	*slot = (uintptr_t)strand;
}

struct strand *suspended_get(const struct space *space, uint64_t key)
{
	return map_get_pointer(&space->strands, key);
}

static struct strand *suspended_at(const struct space *space, uint64_t key, uint64_t sp)
{
	struct strand *strand = suspended_get(space, key);

	return strand && stack_reaches(&strand->stack, strand->stack.left_at, sp) ? strand : NULL;
}

struct strand *suspended_find(const struct task *task, uint64_t sp)
{
	const struct space *space = task->space;
	struct strand *found = suspended_at(space, task->account.strand.lender, sp);

	for (uint64_t i = 0; !found && i <= KEYS_BELOW; i++)
		found = suspended_at(space, key_of_address(sp + LEAP_SLACK - (i << KEY_SHIFT)), sp);
	return found ?: suspended_at(space, task->account.first_strand, sp);
}

struct strand suspended_take(struct space *space, struct strand *suspended)
{
	struct strand strand = *suspended;

	map_remove(&space->strands, stack_key(&suspended->stack));
	free(suspended);
	strand.lent_to = 0;
	return strand;
}

void suspended_drop(struct space *space, uint64_t key)
{
	discard(suspended_get(space, key));
	map_remove(&space->strands, key);
}

void suspended_fork(struct space *child, const struct space *parent)
{
	MAP_EACH(entry, &parent->strands)
		suspended_keep(child, copy_of((const struct strand *)entry->value));
}

void suspended_free(struct space *space)
{
	MAP_EACH(entry, &space->strands)
		discard((struct strand *)entry->value);
	map_free(&space->strands);
}
