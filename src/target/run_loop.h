/* Follows a run to its end: waits for the targets, signals, the control pipe and a deadline. */
#pragma once

#include "target/control.h"
#include "target/target.h"

#define RUN_LOOP_NEVER UINT64_MAX

/* Embed it as the first member. Any pointer may be NULL, except `on_control` with a `control`. */
struct run_loop {
	struct target *command, *attached; /* the end of either is the end of the run */
	struct control *control;
	const int *fd; /* one more to wait for */
	/* A command gets each signal, and ends in its own time. With none,
	 * the first ends the run. */
	unsigned signal_limit; /* so many end it in spite of a command; 0 is no limit */

	/* May set `due_ns`, on the clock of monotonic_ns(); it is RUN_LOOP_NEVER until then. */
	struct error *(*before_wait)(struct run_loop *loop, uint64_t *due_ns);
	/* It acknowledges the command too. */
	void (*on_control)(struct run_loop *loop, enum control_command command);
	struct error *(*after_wait)(struct run_loop *loop);

	bool stopped;	  /* set it to end the run, though the command may not have ended */
	unsigned signals; /* of those in interrupt.h, how many came */
	int last_signal;
};

/* Ends early with a callback's error. */
struct error *run_loop_follow(struct run_loop *loop);
bool run_loop_is_over(struct run_loop *loop);
/* For those that come with the end, or after it. That takes time, so stop any clock first. */
void run_loop_take_signals(struct run_loop *loop);

/* Waits for a released command and nothing else. Gives the last signal that came, or 0. */
int run_loop_await(struct target *command, unsigned signal_limit);
