#include "exact/account/account.h"

#include "exact/account/counter_scan.h"
#include "exact/account/logged.h"
#include "exact/account/records.h"
#include "exact/account/stacks.h"

#include <string.h>

#define LARGEST_COUNTER (INT64_MAX >> 8)

bool account_is_collecting(const struct task *task)
{
	return task->exact->started && !task->exact->is_off && !task->account.is_muted;
}

bool account_is_in_function(const struct task *task)
{
	return !task_has_hook(task, HOOKS_SCOPED) ||
	       (task->space ? *slot64(task, SLOT_SCOPE) : task->account.strand.scope);
}

static bool account_in_scope(const struct task *task)
{
	return account_is_collecting(task) && account_is_in_function(task);
}

static void add(struct weight *sum, struct weight weight, uint64_t times)
{
	/* Unsigned, because a counter that the program overwrote may hold anything. */
	sum->instructions =
		(int64_t)((uint64_t)sum->instructions + (uint64_t)weight.instructions * times);
	sum->branches = (int64_t)((uint64_t)sum->branches + (uint64_t)weight.branches * times);
}

void account_add(struct task *task, struct weight weight, bool in_function)
{
	add(&task->account.executed, weight, 1);
	if (in_function && account_is_collecting(task))
		add(&task->account.counted, weight, 1);
}

static void add_details(struct task *task, uint64_t pc, struct facts facts, int64_t times)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);

	if (exact->options.mix)
		mix_add(&exact->results.mix, facts, times);
	if (exact->options.profile == EXACT_PROFILE_COMPLETE)
		*map_slot(&task->account.per_address, pc) += (uint64_t)times;
}

void account_instruction(struct task *task, uint64_t pc, struct facts facts, int64_t times)
{
	bool samples = task->exact->counting == COUNT_DOWN;

	if (samples && task->space)
		sampling_catch_up(task, NULL, 0);
	account_add(task, (struct weight){ times, facts.flags & FACT_BRANCH ? times : 0 },
		    account_is_in_function(task));
	call_tree_charge(task, times);
	if (!account_in_scope(task))
		return;
	add_details(task, pc, facts, times);
	if (samples)
		sampling_instruction(task, pc, times);
}

void account_after_hits(struct task *task, struct deferred instruction)
{
	if (task->account.hits.count)
		VEC_PUSH(&task->account.deferred, instruction);
	else
		account_instruction(task, instruction.pc, instruction.facts, instruction.times);
}

void account_take_deferred(struct task *task)
{
	VEC_EACH(deferred, &task->account.deferred) {
		account_instruction(task, deferred->pc, deferred->facts, deferred->times);
		if (deferred->is_repeated)
			logged_repeat(task, deferred->pc);
	}
	task->account.deferred.count = 0;
}

static struct weight weight_of(const struct facts *facts, unsigned length)
{
	return (struct weight){ length, length && facts[length - 1].flags & FACT_BRANCH };
}

static void add_not_taken(struct task *task, int64_t times)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);

	exact->results.mix.not_taken += times;
}

bool account_find_block(const struct task *task, uint64_t address, struct block_copy *copy)
{
	AUTO(cache_unlock)
	const struct cache *cache = cache_lock(space_cache_at(task->space, address));
	const struct counted_block *blocks;
	size_t low = 0, high = cache ? translator_blocks(cache->translator, &blocks) : 0;

	if (!high)
		return false;
	uint64_t code = address - translator_config(cache->translator)->code.address;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(blocks[middle].code <= code ? &low : &high) = middle;
	}
	copy->pc = blocks[low].pc + cache->base;
	copy->length = MIN(blocks[low].length, LONGEST_BLOCK);
	if (copy->length)
		memcpy(copy->facts, translator_facts(cache->translator, &blocks[low]),
		       copy->length * sizeof(*copy->facts));
	return true;
}

/* The block has done `done` instructions and not paid for them, or has paid and lacks that many. */
static void settle_block(struct task *task, const struct block_copy *block, int64_t done)
{
	int64_t first = done < 0 ? block->length + done : 0, end = done < 0 ? block->length : done;
	uint64_t pc = block->pc;

	/* One that has paid and run to its end may still have to look for a sample. */
	if (done <= 0 && task->exact->counting == COUNT_DOWN && !task->account.hits.count) {
		sampling_catch_up(task, block, (unsigned)-done);
		return;
	}
	for (int64_t i = 0; i < MIN(end, block->length); pc += block->facts[i++].length)
		if (i >= first)
			account_after_hits(task, (struct deferred){ pc, block->facts[i],
								    done < 0 ? -1 : 1,
								    .is_repeated = done < 0 });
}

void account_pay(struct task *task, struct weight pending)
{
	account_add(task, pending, account_is_in_function(task));
}

void account_settle(struct task *task, const struct location *location)
{
	struct weight pending = location->pending;
	bool is_prepaid = location->state & STATE_PREPAID;
	struct block_copy block;

	if (task->exact->counting == COUNT_TOTALS) {
		if (task->account.hits.count && pending.instructions == -1)
			account_after_hits(
				task,
				(struct deferred){ location->pc,
						   { .flags = pending.branches ? FACT_BRANCH : 0 },
						   -1,
						   .is_repeated = true });
		else
			account_pay(task, pending);
	} else if ((pending.instructions || is_prepaid || task->exact->counting == COUNT_DOWN) &&
		   account_find_block(task, location->code, &block)) {
		call_tree_charge(task, is_prepaid ? -(int64_t)block.length : 0);
		settle_block(task, &block, pending.instructions);
	}
	if (location->state & STATE_OWED && account_in_scope(task))
		add_not_taken(task, 1);
}

/* Counters that are stepped outside --only-in's functions come after the others. */
static uint64_t *bank_of(const struct task *task, bool in_function)
{
	return slot64(task, SLOT_COUNTERS + (in_function ? 0 : task->space->parts.bank_size));
}

/* No run is long enough to reach the bound, and most stray writes pass it. */
static uint64_t checked_count(const struct task *task, uint64_t value, bool is_sum)
{
	if (value + LARGEST_COUNTER <= 2 * LARGEST_COUNTER && ((int64_t)value >= 0 || is_sum))
		return value;
	task_refuse_damage(task);
	return 0;
}

static void add_blocks(struct task *task, const struct cache *each, const uint64_t *bank,
		       struct weight *sum)
{
	AUTO(cache_unlock) const struct cache *cache = cache_lock(each);
	uint32_t first = translator_config(cache->translator)->first_block;
	const struct counted_block *blocks;
	struct counter_scan scan;
	size_t i;

	counter_scan_begin(&scan, task, bank + first,
			   translator_blocks(cache->translator, &blocks));
	for (uint64_t times; (times = counter_scan_next(&scan, &i));)
		add(sum,
		    weight_of(translator_facts(cache->translator, &blocks[i]), blocks[i].length),
		    checked_count(task, times, false));
}

/* Only instructions are summed where there is a scope. */
static struct weight in_sum(const struct task *task, bool in_function)
{
	uint64_t sum = slot64(task, SLOT_SUM)[0], branches = slot64(task, SLOT_SUM)[1];

	if (MAX(sum + LARGEST_COUNTER, branches + LARGEST_COUNTER) > 2 * LARGEST_COUNTER)
		task_refuse_damage(task);
	uint64_t inside = account_is_in_function(task) ? sum - *slot64(task, SLOT_SUM_OUTSIDE)
						       : *slot64(task, SLOT_SUM_INSIDE);
	return (struct weight){ (int64_t)(in_function ? inside : sum - inside), (int64_t)branches };
}

static void add_sum_to_bank(struct task *task, bool in_function)
{
	struct weight sum = in_sum(task, in_function);

	bank_of(task, in_function)[COUNTER_OF_INSTRUCTIONS] += (uint64_t)sum.instructions;
	bank_of(task, in_function)[COUNTER_OF_BRANCHES] += (uint64_t)sum.branches;
}

void account_empty_sum(struct task *task)
{
	if (!task->exact->arena_config.mode.sums)
		return;
	add_sum_to_bank(task, true);
	if (task_has_hook(task, HOOKS_SCOPED))
		add_sum_to_bank(task, false);
	memset(slot64(task, SLOT_SUM), 0, sizeof(struct weight));
	*slot64(task, SLOT_SUM_INSIDE) = *slot64(task, SLOT_SUM_OUTSIDE) = 0;
}

static struct weight in_counters(struct task *task, bool in_function)
{
	struct weight sum = { 0 };

	if (!task->space || !(in_function || task_has_hook(task, HOOKS_SCOPED)))
		return sum;
	const uint64_t *bank = bank_of(task, in_function);
	if (task->exact->arena_config.mode.sums)
		sum = in_sum(task, in_function);
	if (task->exact->counting == COUNT_DOWN)
		sampling_catch_up(task, NULL, 0);
	if (task->exact->counting == COUNT_BLOCKS)
		VEC_EACH(cache, &task->space->caches)
			add_blocks(task, cache, bank, &sum);
	for (unsigned i = 0; task->exact->counting == COUNT_TOTALS && i < TOTAL_COUNTERS; i++) {
		uint64_t times = checked_count(task, __atomic_load_n(bank + i, __ATOMIC_RELAXED),
					       i < FIRST_COMMON_COUNTER);

		if (times)
			add(&sum, weight_of_counter(i), times);
	}
	return sum;
}

/* Streams the samples out, since a table of every address would be larger than the cache. */
static void harvest_block(struct task *task, const struct cache *cache,
			  const struct counted_block *block, int64_t times, bool in_function,
			  struct instruction_sums *sums)
{
	struct exact *exact = task->exact;
	const struct facts *facts = translator_facts(cache->translator, block);
	uint64_t pc = block->pc + cache->base;

	struct weight weight = { 0 };
	add(&weight, weight_of(facts, block->length), (uint64_t)times);
	account_add(task, weight, in_function);
	if (!in_function || !account_is_collecting(task))
		return;
	exact->results.mix.not_taken += block->length ? 0 : times;
	for (unsigned i = 0; i < block->length; pc += facts[i++].length) {
		uint64_t *correction = map_find(&task->account.per_address, pc);
		int64_t count = times + (correction ? (int64_t)*correction : 0);

		if (exact->options.mix)
			mix_add(&exact->results.mix, facts[i], times);
		if (correction)
			*correction = (uint64_t)MIN(count, 0);
		if (count > 0 && exact->options.profile == EXACT_PROFILE_COMPLETE)
			records_add_instruction(task, sums, pc, (uint64_t)count);
	}
}

static void harvest_blocks(struct task *task, const struct cache *each, bool in_function)
{
	AUTO(cache_unlock) const struct cache *cache = cache_lock(each);
	uint32_t first = translator_config(cache->translator)->first_block;
	const struct counted_block *blocks;
	uint64_t *bank = bank_of(task, in_function);
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct instruction_sums sums;
	struct counter_scan scan;
	size_t i;

	sums.count = 0;
	records_begin_sums(task);
	counter_scan_begin(&scan, task, bank + first,
			   translator_blocks(cache->translator, &blocks));
	for (uint64_t times; (times = counter_scan_next(&scan, &i));) {
		times = checked_count(task, times, false);
		harvest_block(task, cache, &blocks[i], (int64_t)times, in_function, &sums);
		bank[first + i] = 0;
	}
	records_instructions(task, &sums);
}

static void flush_profile(struct task *task)
{
	records_begin_sums(task);
	MAP_EACH(entry, &task->account.per_address) {
		if ((int64_t)entry->value > 0) {
			records_costs(task, entry->key, &(struct costs){ { entry->value } });
			entry->value = 0;
		}
	}
}

static void harvest_bank(struct task *task, bool in_function)
{
	enum counting counting = task->exact->counting;

	if (counting == COUNT_BLOCKS)
		VEC_EACH(cache, &task->space->caches)
			harvest_blocks(task, cache, in_function);
	else
		account_add(task, in_counters(task, in_function), in_function);
	if (counting == COUNT_TOTALS)
		memset(bank_of(task, in_function), 0, 8ull * TOTAL_COUNTERS);
}

static struct costs with_weight(struct costs logged, struct weight weight)
{
	logged.of[COST_INSTRUCTIONS] = (uint64_t)weight.instructions;
	logged.of[COST_BRANCHES] = (uint64_t)weight.branches;
	return logged;
}

void account_harvest_tree(struct task *task)
{
	logged_harvest(task, HARVEST_CONTEXTS);
	call_tree_harvest(task, account_is_collecting(task));
}

void account_harvest(struct task *task)
{
	task_check_intact(task);
	account_empty_sum(task);
	harvest_bank(task, true);
	if (task_has_hook(task, HOOKS_SCOPED))
		harvest_bank(task, false);
	logged_harvest(task, HARVEST_ALL);
	call_tree_harvest(task, account_is_collecting(task));
	flush_profile(task);
}

void account_harvest_space(struct space *space)
{
	EACH_TASK_IN(task, space)
		account_harvest(task);
}

struct weight account_executed(struct task *task)
{
	struct weight sum = in_counters(task, true);

	add(&sum, in_counters(task, false), 1);
	add(&sum, task->account.executed, 1);
	return sum;
}

struct costs account_counted(struct task *task)
{
	struct weight live = in_counters(task, true), sum = task->account.counted;

	add(&sum, live, account_is_collecting(task));
	logged_harvest(task, HARVEST_ALL);
	return with_weight(task->account.logged, sum);
}

void account_mark_region(struct task *task, const char *name, bool begin)
{
	struct costs now = with_weight(logged_executed(task), account_executed(task));
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);

	(begin ? regions_begin : regions_end)(&exact->results.regions, &task->account.open_regions,
					      name, now.of);
}

void account_abandon_regions(struct task *task)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct costs now = with_weight(task->log.earlier, task->account.executed);

	regions_abandon(&exact->results.regions, &task->account.open_regions, now.of);
}

void account_fork(struct task *child, struct task *parent)
{
	strands_fork(child, parent);
	child->account.is_muted = parent->account.is_muted;
	regions_fork(&child->account.open_regions, &parent->account.open_regions);
}

struct exact_thread account_thread(const struct task *task, struct costs costs)
{
	struct exact_thread thread = { .pid = task->pid, .tid = task->tid, .costs = costs };

	memcpy(thread.comm, task->comm, sizeof(thread.comm));
	return thread;
}

void account_exec(struct task *task)
{
	account_abandon_regions(task);
	strand_free(&task->account.strand);
	task->account.first_strand = 0;
	task->account.has_yielded = false;
	task->account.is_muted = engine_starts_muted(task->exact);
}

void account_take_part(struct task *task, part_list *parts)
{
	struct account *account = &task->account;
	struct switch_part part = { task->pid, task->tid,
				    with_weight(account->logged, account->counted) };

	costs_subtract(&part.costs, &account->dumped);
	costs_add(&account->dumped, &part.costs);
	if (!costs_are_zero(&part.costs))
		VEC_PUSH(parts, part);
}

void account_close(struct task *task)
{
	struct account *account = &task->account;
	struct results *results = &task->exact->results;
	struct costs counted = with_weight(account->logged, account->counted);

	costs_add(&results->ended_total, &counted);
	results->ended_count++;
	if (task->exact->options.per_thread)
		VEC_PUSH(&results->ended, account_thread(task, counted));
	if (task->exact->options.switches)
		account_take_part(task, &results->undumped);
	flush_profile(task);
	account_abandon_regions(task);
	map_free(&account->per_address);
	strand_free(&account->strand);
	VEC_FREE(&account->hits);
	VEC_FREE(&account->deferred);
}

void results_free(struct results *results)
{
	VEC_EACH(row, &results->mix_rows)
		free((char *)row->name);
	interner_free(&results->contexts);
	VEC_FREE(&results->call_costs);
	VEC_FREE(&results->undumped);
	VEC_FREE(&results->ended);
	regions_free(&results->regions);
	VEC_FREE(&results->mix_rows);
}
