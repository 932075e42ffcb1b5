/*
 * The supervisor's half of the hooks of runtime/hooks.h. As in account.h, the task is out of the
 * cache. Each does nothing that its mode has no use for.
 */
#pragma once

#include "exact/runtime/call_nodes.h"
#include "exact/state/space.h"

static inline bool task_has_hook(const struct task *task, unsigned flags)
{
	return task->exact->arena_config.mode.hooks & flags;
}

static inline struct known_stack *known_stack_of(const struct task *task)
{
	return (struct known_stack *)slot64(task, SLOT_STACK);
}

/* frames.c. Lays out an area whose counters take that many bytes. */
struct area_parts frames_plan_area(const struct exact *exact, size_t counters_size);
/* Readies a new area. frames_settle() has to follow before the task runs. */
void frames_open(struct task *task);
/* Moves the running strand from the area to `account.strand`, and back. */
void frames_save(struct task *task);
void frames_restore(struct task *task, uint64_t pc);
/* For a task that goes on at `pc`: completes a hook that it was taken out of. */
void frames_settle(struct task *task, uint64_t pc, uint64_t sp);
/* For one that is about to make that call or return, if its hook has run already. */
void frames_undo_call(struct task *task, uint64_t address, uint64_t return_pc);
void frames_undo_return(struct task *task, uint64_t address, uint64_t link);
void frames_reenter_scope(struct task *task, uint64_t frame);
void frames_push(struct task *task, uint64_t address, uint64_t return_pc);
void frames_shelter(struct task *task, uint64_t frame, bool sheltered);
/* Gives the depth and `had_scope` of a visit that begins now. The second ends what came since. */
struct visit frames_mark(const struct task *task);
void frames_go_back(struct task *task, const struct visit *mark);
/* Ends the calls whose frame addresses are in the range, and all that they have made. */
void frames_unwind(struct task *task, struct range dead);
/* Whether the scope or a switch waits for the return of one of those. */
bool frames_await_return(const struct task *task, struct range range);
/* How many calls the scope and the switches wait for the return of. */
size_t frames_awaited(const struct task *task);
void frames_end_scope(struct task *task, struct range dead);
/* Forgets the callers, and notes that they are not known. */
void frames_cut(struct task *task, uint64_t pc);
void frames_make_room(struct task *task);
/* As in a struct due_block. */
size_t frames_list(struct task *task, uint64_t *return_pcs);
struct frame frames_innermost(struct task *task);

/* strays.c. Ends the calls that frames_first_stale() finds. */
void strays_drop(struct task *task);
/*
 * Ends the calls up to that frame address. False if the others may not be the true callers: if the
 * return is that of no known call, as in a deoptimization, they must still be on the stack.
 */
bool strays_return(struct task *task, uint64_t address, uint64_t return_pc);
/* For a return at that frame address. Refuses if it shows that a call which counts has ended. */
void strays_check_passed(struct task *task, uint64_t address);

struct arrival_state {
	uint64_t pc, sp;
	uint64_t goroutine; /* the register in which Go would have it */
	uint64_t link;	    /* where a return would lead, if a register tells that */
	uint64_t argument;  /* the first, where there is such a register */
};

/* ucontext.c. What a LEAP_TO_UCONTEXT turns out to be. */
enum leap ucontext_leap(const struct task *task, const struct arrival_state *to);

/* strands.c. For a leap that is under way, if there is one. */
void strands_leap(struct task *task, const struct arrival_state *to);
/* At the entry of Go's scheduler, which is about to suspend the goroutine. */
void strands_yield(struct task *task, const struct arrival_state *at);
/* At a return that is not the innermost frame's. The pc is where it returns to. */
void strands_stray_return(struct task *task, const struct arrival_state *at);
/* The task is at a handler's first instruction. `stack` is the signals' own, or empty. */
void strands_signal(struct task *task, const struct arrival_state *handler,
		    const struct arrival_state *interrupted, struct range stack);
void strands_fork(struct task *child, struct task *parent);

/* midway.c. For a task that has just been given its own registers, which are `at`. */
struct location;
void midway_settle(struct task *task, const struct location *location, struct arrival_state at);
/* As strands_leap(), for a task that has paid for nothing from `at` on. */
void midway_leap(struct task *task, struct arrival_state at);

/* suspended.c. A strand is kept under the key of its stack. */
uint64_t stack_key(const struct stack *stack);
/* One of which nothing is known but that a strand has come to it at `sp`. */
struct stack stack_entered_at(uint64_t sp);
bool stack_may_hold(const struct stack *stack, uint64_t sp);
/* Whether a strand that was at `left_at` can go on at `sp`. */
bool stack_reaches(const struct stack *stack, uint64_t left_at, uint64_t sp);
/* Of the running strand, in the form of a suspended one. */
struct strand strand_copy(struct task *task);
void strand_free(struct strand *strand);
/* Takes over its contents. One that was suspended at the same place before has ended. */
void suspended_keep(struct space *space, struct strand contents);
struct strand *suspended_get(const struct space *space, uint64_t key);
/* The one that can go on at `sp`, or NULL. */
struct strand *suspended_find(const struct task *task, uint64_t sp);
struct strand suspended_take(struct space *space, struct strand *suspended);
void suspended_drop(struct space *space, uint64_t key);
void suspended_fork(struct space *child, const struct space *parent);
void suspended_free(struct space *space);

/* visits.c. Takes over one that the runtime has begun; the second lets it begin more. */
void visits_catch_up(struct task *task);
void visits_publish(struct task *task);
void visits_begin(struct task *task, uint64_t from, uint64_t to);
/* Ends those that the stack pointer has come back from, which a frame pointer does unseen. */
void visits_settle(struct task *task, uint64_t sp);
void visits_settle_for_leap(struct task *task, enum leap leap, uint64_t from, uint64_t to);
/* False unless the leap goes back to a stack that the strand has come from. */
bool visits_return(struct task *task, enum leap leap, uint64_t from, uint64_t to);
/* Whether the strand has come from a goroutine, of which a copy has been suspended. */
bool visits_have_left_goroutine(const struct task *task);
/* For a leap that does not lead home. If so, the strand is back at what it knew of its home. */
bool visits_find_home_moved(struct task *task, uint64_t from, uint64_t to);
/* For a goroutine that goes on at `sp`: ends those that it has made from below that. */
void visits_recover(struct task *task, uint64_t sp);
/* Suspends the calls on each visited stack apart. Gives the stack pointer that it left home at. */
uint64_t visits_part(struct task *task, uint64_t sp);
/* For one that was suspended so. If its home has run since, it goes on as a strand of its own. */
void visits_rejoin(struct space *space, struct strand *strand);

/* call_tree.c. Moves the context to a function that has been called or jumped to. */
void call_tree_enter(struct task *task, uint64_t callee);
/* Moves it back to one that has just returned, with no call. */
void call_tree_reenter(struct task *task, uint64_t callee);
void call_tree_count_call(struct task *task);
/* Takes back the call that has just led to `callee`. False if none was counted. */
bool call_tree_take_call(struct task *task, uint64_t callee);
void call_tree_charge(struct task *task, int64_t instructions);
/* For costs that were found later, of the node that was in SLOT_CONTEXT then. */
void call_tree_add_costs(struct task *task, uint32_t offset, const struct costs *costs);
/* Whether a function of --only-in is on its path. */
bool call_tree_in_scope(struct task *task, uint32_t offset);
/* A context in a form that any thread's tree can take in. */
uint32_t call_tree_export(struct task *task, uint32_t offset);
/* For 0 it gives a root at `pc`. */
uint32_t call_tree_import(struct task *task, uint32_t context, uint64_t pc, enum root_site site);
/* Empties a tree that could not take that many more nodes. The strand must be saved. */
void call_tree_reserve(struct task *task, size_t nodes);
void call_tree_open(struct task *task);
void call_tree_close(struct task *task);

/* tree_harvest.c. Writes records of what the nodes have gained; drops that unless `collecting`. */
void call_tree_harvest(struct task *task, bool collecting);

/* sampling.c, for COUNT_DOWN. A block's instructions, by an address in its translation. */
struct block_copy;
/* Writes the samples that are in the area. */
void sampling_take_blocks(struct task *task);
/* Also takes the counts. The last `unfinished` instructions of `last` did not run. */
void sampling_catch_up(struct task *task, const struct block_copy *last, unsigned unfinished);
void sampling_instruction(struct task *task, uint64_t pc, int64_t times);
/* Sets the countdowns, which hold nothing, for whether the task now counts. */
void sampling_arm(struct task *task);

/* hits.c. These queue hits, which the tracer passes on at the task's next stop. */
void hits_enter(struct task *task, uint64_t pc, uint64_t frame, const struct switch_hit *arguments);
/* Takes back the end of a call, with no hit now or at its next end. */
void hits_reenter(struct task *task, uint64_t pc, uint64_t frame);
/* For the calls of switches' functions whose frame addresses are in the range. */
void hits_return(struct task *task, struct range dead);
void hits_queue(struct task *task, const struct switch_hit *hit);
/* Tells the translated code which return to look out for. */
void hits_publish(struct task *task);
