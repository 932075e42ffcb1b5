#include "profile/contexts.h"

#include "base/parse.h"

#include <string.h>

#define LAZY_BINDER "_dl_runtime_resolve"

enum edge_flag {
	EDGE_HAS_ENTRY = 1,
	EDGE_IS_CUT = 2,
};

static const struct function *function_at(const struct resolver *resolver, uint32_t location)
{
	return resolver_location(resolver, location)->function;
}

static bool is_stub(const struct function *function)
{
	const char *at = strrchr(function->name, '@');

	return (at && !strcmp(at, "@plt")) || starts_with(function->name, LAZY_BINDER);
}

struct context contexts_get(const struct contexts *contexts, uint32_t node)
{
	const struct tree_node *link = tree_at(&contexts->tree, node);
	const uint32_t *edge = stack_set_get(&contexts->edges, link->item).items;

	return (struct context){ link->parent, edge[0], edge[1], edge[2] & EDGE_HAS_ENTRY,
				 edge[2] & EDGE_IS_CUT };
}

static struct context context_of(const struct contexts *contexts, struct resolver *resolver,
				 const struct record *record)
{
	const struct record_call *call = &record->call;
	uint32_t known = call->parent ? call_ids_get(&contexts->ids, call->parent) : 0;
	uint32_t callee = resolver_address(resolver, record, MODE_USER, call->callee).id;

	if (!known)
		return (struct context){ TREE_ROOT, callee, NO_CALLER,
					 .cut = call->cut || call->parent };
	struct context parent = contexts_get(contexts, known);
	const struct function *entered = function_at(resolver, parent.callee);

	if (call->tail && is_stub(entered))
		return (struct context){ parent.parent, callee, parent.site, parent.has_entry,
					 parent.cut };
	uint32_t site = call->tail
				? parent.callee
				: resolver_address(resolver, record, MODE_USER, call->site - 1).id;
	/* Where callers were not seen, a longjmp can have left the outermost function. */
	bool is_guess = parent.cut && parent.parent == TREE_ROOT;

	return (struct context){ known, callee, site,
				 entered != function_at(resolver, site) && entered->named &&
					 !is_stub(entered) && !is_guess,
				 parent.cut };
}

uint32_t contexts_add(struct contexts *contexts, struct resolver *resolver,
		      const struct record *call)
{
	struct context context = context_of(contexts, resolver, call);
	const uint32_t edge[] = { context.callee, context.site,
				  (context.has_entry ? EDGE_HAS_ENTRY : 0) |
					  (context.cut ? EDGE_IS_CUT : 0) };
	uint32_t node = tree_child(
		&contexts->tree, context.parent,
		stack_set_add(&contexts->edges, edge, ARRAY_SIZE(edge), (struct weight){ 0 }));

	if (!contexts->depths.count)
		VEC_PUSH(&contexts->depths, 0);
	uint32_t depth = contexts->depths.items[context.parent] + context.has_entry + 1;
	if (node == contexts->depths.count)
		VEC_PUSH(&contexts->depths, depth);
	call_ids_set(&contexts->ids, call->tid, call->call.id, node);
	return node;
}

void contexts_walk(const struct contexts *contexts, uint32_t node, size_t most,
		   location_list *stack)
{
	struct context context = contexts_get(contexts, node);
	size_t end = stack->count + most;

	VEC_PUSH(stack, context.callee);
	while (context.parent != TREE_ROOT && stack->count < end) {
		struct context parent = contexts_get(contexts, context.parent);

		VEC_PUSH(stack, context.site);
		if (context.has_entry && stack->count < end)
			VEC_PUSH(stack, parent.callee);
		context = parent;
	}
}

void contexts_free(struct contexts *contexts)
{
	tree_free(&contexts->tree);
	stack_set_free(&contexts->edges);
	VEC_FREE(&contexts->depths);
	call_ids_free(&contexts->ids);
}
