#include "profile/contexts.h"

#include "base/parse.h"

#include <string.h>

#define LAZY_BINDER "_dl_runtime_resolve"

static const struct function *function_at(const struct resolver *resolver, uint32_t location)
{
	return resolver_location(resolver, location)->function;
}

static bool is_stub(const struct function *function)
{
	const char *at = strrchr(function->name, '@');

	return (at && !strcmp(at, "@plt")) || starts_with(function->name, LAZY_BINDER);
}

static struct context context_of(const struct contexts *contexts, struct resolver *resolver,
				 const struct record *record, size_t index)
{
	const struct record_call *call = &record->call;
	const uint64_t *known = call->parent ? map_find(&contexts->by_id, call->parent) : NULL;
	uint32_t callee = resolver_address(resolver, record, MODE_USER, call->callee).location->id;

	if (!known || *known >= index)
		return (struct context){ NO_CALLER, callee, NO_CALLER, call->cut || call->parent };
	const struct context *parent = &contexts->all.items[*known];
	if (call->tail && is_stub(function_at(resolver, parent->callee)))
		return (struct context){ parent->parent, callee, parent->site, parent->cut };
	uint32_t site = call->tail ? parent->callee
				   : resolver_address(resolver, record, MODE_USER, call->site - 1)
					     .location->id;
	return (struct context){ (uint32_t)*known, callee, site, parent->cut };
}

const struct context *contexts_add(struct contexts *contexts, struct resolver *resolver,
				   const struct record *call)
{
	const uint64_t *known = map_find(&contexts->by_id, call->call.id);
	size_t index = known ? *known : contexts->all.count;
	struct context context = context_of(contexts, resolver, call, index);

	if (!known) {
		*map_slot(&contexts->by_id, call->call.id) = index;
		return VEC_PUSH(&contexts->all, context);
	}
	contexts->all.items[index] = context;
	return &contexts->all.items[index];
}

/* A function can go on in another's code, such as its cold part, and then both are on the stack. */
enum stack_gap contexts_walk(const struct contexts *contexts, const struct resolver *resolver,
			     const struct context *context, size_t most, location_list *stack)
{
	size_t end = stack->count + MIN(most, STACK_DEPTH_MAX);

	VEC_PUSH(stack, context->callee);
	while (context->parent != NO_CALLER && stack->count < end) {
		const struct function *caller = function_at(resolver, context->site);

		VEC_PUSH(stack, context->site);
		context = &contexts->all.items[context->parent];
		const struct function *entered = function_at(resolver, context->callee);
		/* Where callers were not seen, a longjmp can have left the outermost function. */
		bool is_guess = context->cut && context->parent == NO_CALLER;
		if (entered != caller && entered->named && !is_stub(entered) && !is_guess &&
		    stack->count < end)
			VEC_PUSH(stack, context->callee);
	}
	if (context->parent != NO_CALLER && most >= STACK_DEPTH_MAX)
		return GAP_TOO_DEEP;
	return context->cut ? GAP_CALLS_NOT_SEEN : GAP_NONE;
}

void contexts_free(struct contexts *contexts)
{
	VEC_FREE(&contexts->all);
	map_free(&contexts->by_id);
}
