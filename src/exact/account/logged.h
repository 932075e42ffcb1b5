/*
 * The costs that come from a task's log: all from FIRST_LOGGED_COST on. They lag behind the
 * program, so each function here catches up first. The task must be out of the cache, and all do
 * nothing for one that has no log.
 */
#pragma once

#include "exact/model/simulator.h"
#include "exact/state/space.h"

/* enum log_flag, for a mode with these hooks. */
unsigned logged_flags(const struct exact_options *options, unsigned hooks);
/* The size of an area that has this much besides the log. */
size_t logged_area_size(const struct exact *exact, size_t rest);

/* When the task gets its area, and after its last harvest there. */
void logged_open(struct task *task);
void logged_close(struct task *task);

/* For VERDICT_TRACE_FULL. An open record moves to the next segment. */
void logged_hand_over(struct task *task, unsigned open_size);
/* The task has left the cache at `pc`. `cut` is NULL unless its last record was open. */
void logged_leave(struct task *task, uint64_t pc, const struct log_cut *cut);
/* For an instruction that the supervisor carries out. */
void logged_fetch(struct task *task, uint64_t pc, unsigned length);
/* Counts one that has no record, or takes one back. */
void logged_system_call(struct task *task, uint64_t pc, int times);
/* The instruction has been followed for a hit, and is about to run again. */
void logged_repeat(struct task *task, uint64_t pc);

/* All that the task has run, whether or not it counts. */
struct costs logged_executed(struct task *task);
/* Moves the costs since the last harvest to the account and the profile, if they count. */
void logged_harvest(struct task *task, enum harvest harvest);

/* Of a paused space, before code leaves its caches. */
void logged_forget_code(struct space *space);
/* Of a paused space. */
void logged_empty_caches(struct space *space);
/* With all spaces paused and harvested. Idle models drop their logs, and wake as new. */
void logged_set_idle(struct exact *exact, bool idle);
/* Before the areas move. The tasks may be running. */
void logged_rest(struct space *space);
