/* One worker's task: to list, time or count benchmarks of one program. */
#pragma once

#include "compare/runner.h"
#include "exact/switches.h"
#include "suite/program.h"

struct framework;

/* The worker is in the program's folder, and may change its words and environment. */
struct pass {
	struct runner *runner;
	const struct framework *framework;
	struct program *program;
	const char *scratch; /* a folder of its own */
	/*
	 * Empty for a listing. Else it has the benchmarks to measure, each with the `iterations`
	 * that it has had before, or 0.
	 */
	struct result answer;
	int resizing; /* 0, or the step of the placement_other_caches() to count with */
	/* A count also finds each benchmark's `heap`, which takes a call graph. */
	bool follows_heap;
};

/* How a run ended. Start with zeros, under AUTO(ending_free). */
struct ending {
	char *output;  /* all of its standard output */
	char *failure; /* NULL, or a phrase such as "it ended by SIGSEGV" */
	int status;
	bool refused; /* the failure is the exact engine's, so that no count of the run holds */
};

struct laps;

/* Both add `more`, which ends with NULL, to the program's words. A run that fails is no error. */
struct error *pass_run(struct pass *pass, const char *const *more, struct ending *ending);
/* Under the exact engine. It sets the switches' `dump`; their `context` starts with the laps. */
struct error *pass_translate(struct pass *pass, const char *const *more,
			     struct exact_switches switches, struct ending *ending);
void ending_free(struct ending *ending);

/* The framework's own time for an iteration. */
void benchmark_set_time(struct benchmark *benchmark, double nanoseconds);
/* A regular expression for just that text, in the syntax that the frameworks share. To be freed. */
char *exact_pattern(const char *text, size_t length);
