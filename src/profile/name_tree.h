/* The stacks of one or two tables as a tree of names, so that two builds can be matched. */
#pragma once

#include "profile/table.h"

enum side {
	SIDE_CANDIDATE, /* or the only one */
	SIDE_BASELINE,
	SIDE_COUNT,
};

enum name_kind {
	NAME_USER,
	NAME_KERNEL,
	NAME_INLINED,
	NAME_UNKNOWN,
	NAME_COMMAND,
};

struct tree_name {
	const char *text;
	enum name_kind kind;
	uint64_t self[SIDE_COUNT], total[SIDE_COUNT]; /* periods; recursion counts once */
	size_t last_stack;
};

/* A node comes after its parent. Node 0 is the root, and has no name. */
struct tree_node {
	uint32_t parent, name;
	uint64_t self[SIDE_COUNT], total[SIDE_COUNT];
};

/* All zeros is an empty tree. */
struct name_tree {
	VEC(struct tree_node) nodes;
	VEC(struct tree_name) names;
	struct interner name_numbers;
	struct map children; /* by parent and name */
	size_t stacks;
};

/* Where the table has the key comm, that is the outermost frame. The table must outlive the tree.
 */
void name_tree_add(struct name_tree *tree, const struct table *table, enum side side);
void name_tree_free(struct name_tree *tree);
