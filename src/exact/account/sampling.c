/* COUNT_DOWN: from the blocks in which samples fell due to the very instructions. */
#include "base/cursor.h"
#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/account/stacks.h"
#include "stream/record.h"

struct chain {
	size_t depth; /* of the callers */
	uint64_t pcs[1 + DEEPEST_SAMPLE + 1];
};

static volatile struct countdown *countdown_of(const struct task *task, bool in_scope)
{
	return (volatile struct countdown *)slot64(
		task, SLOT_COUNTERS + (in_scope ? 0 : task->space->parts.bank_size));
}

static void set(volatile struct countdown *countdown, uint64_t due, uint64_t period)
{
	for (unsigned i = 0; i < LANES; i++)
		countdown->lanes[i].whole = 0;
	countdown->due = MIN(due, NEVER_DUE);
	countdown->period = period;
	countdown_refill(countdown, 0);
}

void sampling_arm(struct task *task)
{
	uint64_t period = task->exact->options.period;

	if (task->exact->counting != COUNT_DOWN || !task->space)
		return;
	task->account.sample_due = task->account.sample_due ?: period;
	set(countdown_of(task, false), NEVER_DUE, period);
	set(countdown_of(task, true),
	    account_is_collecting(task) ? task->account.sample_due : NEVER_DUE, period);
}

static void write_sample(struct task *task, uint64_t pc, struct chain *chain)
{
	const struct exact_options *options = &task->exact->options;

	chain->pcs[0] = pc;
	chain->pcs[1 + DEEPEST_SAMPLE] = CHAIN_END_TOO_DEEP;
	records_sample(task, pc, options->period, chain->pcs,
		       options->call_stacks ? 1 + chain->depth + (chain->depth == DEEPEST_SAMPLE)
					    : 0);
}

/* The block ends at the clock `end`, and has run up to `limit`. */
static void sample_block(struct task *task, const struct block_copy *block, uint64_t end,
			 uint64_t limit, struct chain *chain)
{
	uint64_t *due = &task->account.sample_due, pc = block->pc, clock = end - block->length;

	for (unsigned i = 0; i < block->length && clock < limit; pc += block->facts[i++].length) {
		if (++clock != *due)
			continue;
		write_sample(task, pc, chain);
		*due += task->exact->options.period;
	}
}

static void take_blocks(struct task *task, uint64_t limit)
{
	uint32_t start = task->space->parts.samples, used = *slot32(task, SLOT_USED) - start;
	struct cursor in = cursor_over(slot32(task, start), MIN(used, SAMPLES_SIZE), 0);
	struct block_copy block;
	struct due_block head;
	struct chain chain;

	while (cursor_left(&in)) {
		AUTO(error_guard) struct error *error = cursor_copy(&in, &head, sizeof(head));

		chain.depth = MIN(head.depth, DEEPEST_SAMPLE);
		error = error ?: cursor_copy(&in, chain.pcs + 1, chain.depth * sizeof(uint64_t));
		if (error || !account_find_block(task, head.code, &block)) {
			task_refuse_damage(task);
			break;
		}
		sample_block(task, &block, head.clock, limit, &chain);
	}
	*slot32(task, SLOT_USED) = start;
}

void sampling_take_blocks(struct task *task)
{
	struct header *header = space_header(task->space);

	take_blocks(task, UINT64_MAX);
	if (header->own.end)
		header->samples_can_wait = !records_need_true_times(task);
}

static void list_callers(struct task *task, struct chain *chain)
{
	chain->depth = task->space ? frames_list(task, chain->pcs + 1) : 0;
}

void sampling_catch_up(struct task *task, const struct block_copy *last, unsigned unfinished)
{
	uint64_t clock = countdown_read(countdown_of(task, true)), *due = &task->account.sample_due;
	bool in_scope = account_is_in_function(task);
	/* A return that has left the scope is taken back outside it. */
	uint64_t limit = clock - (in_scope ? unfinished : 0);
	struct chain chain;

	take_blocks(task, limit);
	account_add(task, (struct weight){ (int64_t)limit, 0 }, true);
	if (task_has_hook(task, HOOKS_SCOPED))
		account_add(task,
			    (struct weight){ (int64_t)(countdown_read(countdown_of(task, false)) -
						       (in_scope ? 0 : unfinished)),
					     0 },
			    false);
	if (account_is_collecting(task)) {
		if (last && (int64_t)(*due - limit) <= 0) {
			list_callers(task, &chain);
			sample_block(task, last, clock, limit, &chain);
		}
		if ((int64_t)(*due - limit) <= 0)
			task_refuse_damage(task);
		*due -= limit;
	}
	sampling_arm(task);
}

void sampling_instruction(struct task *task, uint64_t pc, int64_t times)
{
	struct chain chain;

	task->account.sample_due -= (uint64_t)times;
	if (!task->account.sample_due) {
		list_callers(task, &chain);
		write_sample(task, pc, &chain);
	}
	sampling_arm(task);
}
