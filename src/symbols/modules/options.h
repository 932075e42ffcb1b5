/* Where names are looked for, and how they are given. */
#pragma once

#include <stdbool.h>

/* All zeros is the default. The strings must outlive the resolver. */
struct symbol_options {
	const char *recording; /* its path: a file with no build id must not be newer than it */
	const char *symfs;     /* a directory that stands for the recorded machine's root */
	const char *kallsyms;  /* a copy of the recorded machine's /proc/kallsyms */
	bool live;	       /* the records are being made, though there is an info on them */
	bool mangled;
	bool merge_clones; /* drop endings such as ".llvm.123", which differ between builds */
	/*
	 * Check frame-pointer chains against the unwind tables: restore the callers that they skip
	 * where possible, drop what is no return address, and set `gap`. Else they are as recorded.
	 */
	bool repair_stacks;
	/*
	 * In a recording that was made with --runtime-names, and in records that are being made,
	 * count an interpreter's work for the function that it runs, and all tiers of one as one.
	 */
	bool runtime_names;
	/* Of records that are being made: each covers all the time before it. */
	bool counts_are_sums;
	/*
	 * Only functions are wanted, so one location may stand for its neighbours in the same one.
	 * A complete profile then has thousands of them, and not millions.
	 */
	bool only_functions;
};
