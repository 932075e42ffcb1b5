/*
 * Switches: places where the engine stops a thread and asks its caller what to do about counting.
 *
 * A thread counts while collection is on, it is not muted, and it is within the scope. Regions and
 * the model's caches go on while it does not count, unless the model is idle. A hit costs a few
 * microseconds.
 */
#pragma once

#include "exact/costs.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define SWITCH_ARGUMENTS 6

/* An answer is a set of these. A dump comes first, then the zeroing, then the rest. */
enum switch_action {
	SWITCH_DUMP = 1 << 0, /* reports what was counted since the last dump or zeroing */
	SWITCH_ZERO = 1 << 1, /* the same, as a dump that is `discarded` */
	SWITCH_ON = 1 << 2,   /* for all threads of all processes */
	SWITCH_OFF = 1 << 3,
	SWITCH_MUTE = 1 << 4, /* for the thread alone */
	SWITCH_UNMUTE = 1 << 5,
	SWITCH_AWAIT_RETURN = 1 << 6, /* at an entry: the end of this call is to be a hit too */
	SWITCH_OWN_PROCESS = 1 << 7,  /* a dump or zeroing leaves the other processes alone */
	SWITCH_EMPTY_CACHES =
		1 << 8, /* with a dump or zeroing: the model's, of the hit's process */
	/* For all threads, while none counts: the model rests, which saves most of its time. */
	SWITCH_IDLE = 1 << 9,
	SWITCH_WAKE = 1 << 10, /* it goes on, with nothing in its caches and its predictor */
};

enum switch_place {
	SWITCH_ENTRY,	       /* before the function's first instruction */
	SWITCH_RETURN,	       /* after its last, or after the throw or longjmp that ends it */
	SWITCH_REGION_BEGIN,   /* after the marker */
	SWITCH_REGION_END,     /* before the marker */
	SWITCH_CLIENT_REQUEST, /* Valgrind's, after its instructions */
	SWITCH_PROCESS_END, /* its last thread has ended or is let go, or it executes a program */
};

struct switch_hit {
	enum switch_place place;
	/* ENTRY and RETURN: its index in `functions`. Each that matches is a hit. */
	size_t function;
	pid_t pid, tid; /* a goroutine may return on another thread than it entered on */
	/* ENTRY: the integer arguments of a C function. CLIENT_REQUEST: the code, then five. */
	uint64_t arguments[SWITCH_ARGUMENTS];
	uint64_t go_arguments[2]; /* ENTRY: the first two of a Go function */
	uint64_t address;	  /* ENTRY: the function's */
	const char *name;	  /* of a region; NULL if it cannot be read */
	/* May be changed. CLIENT_REQUEST: its default result. ENTRY: the first Go argument. */
	uint64_t *result;
	uint64_t *first_argument; /* ENTRY: of a C function. May be changed */
};

struct switch_part {
	pid_t pid, tid;
	struct costs costs;
};

/* A profile's samples for the stretch have gone to the sink before, and no later ones. */
struct switch_dump {
	const struct switch_hit *hit;
	bool discarded;
	struct costs costs;
	const struct switch_part *threads; /* those that counted anything, ended ones too */
	size_t thread_count;
};

/*
 * The callbacks run on the engine's threads, one at a time, while the thread that hit waits. They
 * must call nothing of the engine's. exact_read() gives all that was counted, dumped or not.
 */
struct exact_switches {
	/* As --only-in takes them, in any file. One that matches nothing is no error. */
	const char *const *functions;
	size_t function_count;
	bool regions, client_requests, process_ends; /* whether these are hits */
	bool starts_off, starts_idle;
	bool threads_start_muted; /* a forked child is as its parent was */
	unsigned (*decide)(void *context, const struct switch_hit *hit);
	void (*dump)(void *context, const struct switch_dump *dump);
	void *context;
};
