/* Judges the experiments on the machine as a whole. */
#pragma once

#include "diagnose/attempt.h"

/* The errno of each of the simplest requests; 0 where it opened. */
struct baseline {
	int bad_flags; /* a call that the kernel itself always answers with EINVAL */
	int software;  /* a software event on the caller, in user mode */
	int cycles;    /* cycles on the caller, in user mode */
};

/* True if perf_event_open is shut to this process altogether. */
bool diagnose_gate(const struct baseline *baseline, struct cause *cause);
/* True if the kernel drives no core PMU. */
bool diagnose_no_pmu(const struct baseline *baseline, struct cause *cause);

/* Cycles opened, were scheduled, and read 0 after a loop of `instructions`. */
void diagnose_counts_nothing(uint64_t instructions, struct cause *cause);
/* Cycles count, and `symptom` says what became of sampling. */
void diagnose_no_overflow(const char *symptom, struct cause *cause);

/* The evidence of a paranoid level above `needed`, which keeps `what` from this user. */
void diagnose_paranoid(const char *what, int needed, struct cause *cause);
void diagnose_tracefs(struct cause *cause);

/* Such as "ENOENT". */
const char *errno_name(int number);
