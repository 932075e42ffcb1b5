/*
 * Runs a simulator behind one thread's log. Full segments go to a thread of its own, so the program
 * and its model run side by side. Calls must not overlap, and the program must not be appending.
 */
#pragma once

#include "exact/model/simulator.h"

struct follower;

/* A log has LOG_SIZE bytes, and the cursors here are offsets in it. */
struct follower *follower_create(const struct simulator_config *config);
void follower_destroy(struct follower *follower);

/*
 * Takes a full segment, and waits until the next one is free. Gives the cursor to go on with, or 0
 * if the log makes no sense. The log must stay where it is until the follower rests. `cpu` is the
 * program's.
 */
uint64_t follower_hand_over(struct follower *follower, const uint8_t *log, uint64_t cursor,
			    int cpu);
/* Follows all that is logged. False if it makes no sense. */
bool follower_catch_up(struct follower *follower, const uint8_t *log, uint64_t cursor,
		       const struct log_cut *cut);
/* As simulator_due_harvest() was, after the last segment. */
enum harvest follower_due_harvest(const struct follower *follower);
/* Waits until its own thread has nothing to do. */
void follower_rest(struct follower *follower);
/* Only from follower_catch_up() to the next follower_hand_over(). */
struct simulator *follower_simulator(struct follower *follower);
