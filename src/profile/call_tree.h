/* Who calls the function of a row, and whom it calls. Only branches above a limit are built. */
#pragma once

#include "profile/table.h"

enum call_direction {
	CALLERS, /* from its innermost frame outwards */
	CALLEES, /* from its outermost frame inwards */
};

/* A tree is a list of these, each before its children, and the heaviest child first. */
struct branch {
	const struct step *step;
	struct weight weight;
	uint32_t depth; /* from 0 */
	bool is_last;	/* of its siblings */
};

typedef VEC(struct branch) call_tree;

/* Start with `table` and `least`, and zeros. */
struct call_index {
	const struct table *table;
	uint64_t least;		       /* the period below which a branch is left out */
	struct occurrence_list *lists; /* by row id */
	struct bucket *buckets;	       /* by step */
};

/* Where rows are functions, the tree starts next to the row's own. */
void call_tree_build(struct call_index *index, const struct row *row, enum call_direction direction,
		     call_tree *tree);
void call_index_free(struct call_index *index);
