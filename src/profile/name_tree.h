/* The stacks of some tables as paths in one tree of names, outermost first. */
#pragma once

#include "profile/table.h"

enum name_kind {
	NAME_USER,
	NAME_KERNEL,
	NAME_INLINED,
	NAME_UNKNOWN,
	NAME_COMMAND,
	NAME_BLOCKED,
	NAME_PREEMPTED,
};

struct tree_name {
	const char *text;
	enum name_kind kind;
	const struct function *function; /* the first that had the name, or NULL */
	bool accepted;			 /* it is a function that the filters let have a row */
};

/* Start with the first two, and zeros. */
struct name_tree {
	/* Functions of one name stay apart, as in a table's rows.
	 * Else two builds can be matched. */
	bool by_function;
	struct renaming renaming;
	struct tree paths; /* its items are indexes of `names` */
	VEC(struct tree_name) names;
	struct interner name_numbers;
};

/*
 * Gives the node at which each of the table's stacks ends, for the caller to free. Where the table
 * has the key comm, that is the outermost frame, and with the key state a wait
 * ends in "[blocked]" or "[preempted]". The table must outlive the tree.
 */
uint32_t *name_tree_add(struct name_tree *tree, const struct table *table);
void name_tree_free(struct name_tree *tree);
