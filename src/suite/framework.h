/* What tally has to know of a benchmark framework. Each is a file in frameworks/,
 * and a table row. */
#pragma once

#include "suite/pass.h"

#define FRAMEWORK_NAMES "google", "criterion", "pytest", "go", "regions"

typedef struct error *pass_function(struct pass *pass);

struct framework {
	const char *name, *title;
	/* Whether it is a suite of this framework. May set the program's `own`. */
	bool (*recognises)(struct program *program);
	/* Whether, run as it is, it picks its iterations by the clock. NULL is never. */
	bool (*calibrates)(const struct program *program);

	/* Whether it is the tool that builds and runs such suites. NULL if there is none. */
	bool (*is_builder)(const struct program *program);
	/* Sets the variables by which that tool hands each program to the script `capture`. */
	void (*intercept)(const char *capture);

	pass_function *list;
	pass_function *time; /* natively; may be NULL */
	pass_function *count;
	/* A pass has many benchmarks, since the program starts slowly,
	 * and reads its files' paths. */
	bool interpreted;
};

/* In the order of FRAMEWORK_NAMES, and then NULL. */
extern const struct framework *const frameworks[];
