/* The regions of tally.h. Each belongs to one thread; those of one name are summed. */
#include "exact/engine.h"

#include <string.h>

#define MOST_REGIONS 4096
#define DEEPEST_NESTING 65536

static size_t region_named(struct results *results, const char *name)
{
	VEC_EACH(region, &results->regions)
		if (!strcmp(region->name, name))
			return (size_t)(region - results->regions.items);
	VEC_PUSH(&results->regions, (struct exact_region){ .name = must_strdup(name) });
	return results->regions.count - 1;
}

static bool is_open(const struct account *account, size_t region)
{
	VEC_EACH(open, &account->open_regions)
		if (open->region == region)
			return true;
	return false;
}

static void end_region(struct task *task, size_t index)
{
	struct exact_region *region = &task->exact->results.regions.items[index];
	struct account *account = &task->account;

	if (!is_open(account, index)) {
		region->unbalanced++;
		return;
	}
	struct open_region *open = &VEC_LAST(&account->open_regions);
	while (open->region != index)
		open--;
	struct weight at_begin = open->at_begin, now = account_executed(task);
	memmove(open, open + 1, (size_t)(&VEC_LAST(&account->open_regions) - open) * sizeof(*open));
	account->open_regions.count--;
	region->entries++;
	/* Under recursion, the outermost entry holds the others. */
	if (!is_open(account, index)) {
		region->counts.instructions +=
			(uint64_t)now.instructions - (uint64_t)at_begin.instructions;
		region->counts.branches += (uint64_t)now.branches - (uint64_t)at_begin.branches;
	}
}

void region_mark(struct task *task, const char *name, bool begin)
{
	struct results *results = &task->exact->results;
	size_t index = region_named(results, name);

	if (results->regions.count > MOST_REGIONS)
		engine_refuse(task->exact, "the program has more than %d regions", MOST_REGIONS);
	if (!begin)
		end_region(task, index);
	else if (task->account.open_regions.count < DEEPEST_NESTING)
		VEC_PUSH(&task->account.open_regions,
			 (struct open_region){ index, account_executed(task) });
	else
		results->regions.items[index].unbalanced++;
}

void regions_abandon(struct task *task)
{
	VEC_EACH(open, &task->account.open_regions)
		task->exact->results.regions.items[open->region].unbalanced++;
	task->account.open_regions.count = 0;
}
