/*
 * The tree that a recording's RECORD_CALLs make. All its threads share it, so it grows only with
 * the distinct ways to reach a function. All zeros is an empty one.
 */
#pragma once

#include "profile/call_ids.h"
#include "profile/stack_set.h"
#include "profile/tree.h"
#include "symbols/stacks/resolver.h"

#define NO_CALLER UINT32_MAX

/* One way to reach a function. The linker's stubs are left out of the way. */
struct context {
	uint32_t parent;       /* an earlier context, or TREE_ROOT, which is none */
	uint32_t callee, site; /* locations; the site is NO_CALLER if there is no parent */
	/* The parent's function went on in another's code, as in a cold part. Both are callers. */
	bool has_entry;
	bool cut; /* the outermost callers are not known */
};

struct contexts {
	struct tree tree;	/* its items are indexes of `edges` */
	struct stack_set edges; /* a context's callee, site and flags */
	VEC(uint32_t) depths;	/* how many frames each one's stack has */
	struct call_ids ids;
};

typedef VEC(uint32_t) location_list;

/* Gives its node. */
uint32_t contexts_add(struct contexts *contexts, struct resolver *resolver,
		      const struct record *call);
struct context contexts_get(const struct contexts *contexts, uint32_t node);
/* Appends at most `most` locations: the function's entry, and then its callers. */
void contexts_walk(const struct contexts *contexts, uint32_t node, size_t most,
		   location_list *stack);
void contexts_free(struct contexts *contexts);
