/* From counters to totals, regions, the instruction mix and profiles. */
#pragma once

#include "exact/state/space.h"
#include "exact/translate/locate.h"

/* account.c. The task must be out of the cache: stopped, asking, or parked in a closed space. */
void account_instruction(struct task *task, uint64_t pc, struct facts facts, int64_t times);
/* Takes in what a task that left the cache had done and not counted. */
void account_settle(struct task *task, const struct location *location);
/* The same for one that has come to an exit. */
void account_pay(struct task *task, struct weight pending);
/* As account_instruction(), but after the hits that the task has, if any. */
void account_after_hits(struct task *task, struct deferred instruction);
/* Empties the task's counters into its account. */
void account_harvest(struct task *task);
/* Into its counters, as it must be before the task is moved into or out of its scope. */
void account_empty_sum(struct task *task);
/* Of a paused space. */
void account_harvest_space(struct space *space);
struct weight account_executed(struct task *task);
struct costs account_counted(struct task *task);
/* At a marker. A NULL name is one that could not be read. */
void account_mark_region(struct task *task, const char *name, bool begin);
/* For a task that has left its space. */
void account_abandon_regions(struct task *task);
void account_fork(struct task *child, struct task *parent);
struct exact_thread account_thread(const struct task *task, struct costs costs);
void account_close(struct task *task);
/* Takes in the instructions that had to wait for the task's hits. */
void account_take_deferred(struct task *task);
/* Appends what it has counted since it last did, if that is anything. After a harvest. */
void account_take_part(struct task *task, part_list *parts);
/* For a task that has executed a program. */
void account_exec(struct task *task);

/* A task counts while both of these hold. The second is --only-in's. */
bool account_is_collecting(const struct task *task);
bool account_is_in_function(const struct task *task);
void account_add(struct task *task, struct weight weight, bool in_function);
/* The part of a harvest that has to come before the task's tree is emptied. */
void account_harvest_tree(struct task *task);

struct block_copy {
	uint64_t pc;
	unsigned length;
	struct facts facts[LONGEST_BLOCK];
};

/* By an address in its translation. Not for COUNT_TOTALS. */
bool account_find_block(const struct task *task, uint64_t code, struct block_copy *copy);

/* mix.c */
void mix_add(struct mix *mix, struct facts facts, int64_t times);
void mix_list(struct results *results);

void results_free(struct results *results);
