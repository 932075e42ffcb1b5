#include "grind/ledger.h"

/* What the locations of an entry have in common. */
struct entry_key {
	const struct function *function;
	const char *file;
	uint64_t line_or_address;
	const struct location *callee;
};

static struct entry *entry_at(struct ledger *ledger, const struct location *location,
			      const struct location *callee)
{
	struct entry_key key = { location->function, NULL, location->id, callee };
	const struct source_frame *frames;

	if (!ledger->by_address) {
		location_source(location, &frames);
		key.file = frames->file;
		key.line_or_address = frames->line;
	}
	uint32_t index = intern(&ledger->keys, &key, sizeof(key));

	if (index == ledger->entries.count)
		VEC_PUSH(&ledger->entries,
			 (struct entry){ .location = location, .callee = callee });
	return &ledger->entries.items[index];
}

void ledger_add_sample(struct ledger *ledger, struct resolver *resolver,
		       const struct record *sample)
{
	struct frame frame = resolver_address(resolver, sample, MODE_USER, sample->sample.ip);

	entry_at(ledger, frame.location, NULL)->counts.of[sample->event] += sample->sample.period;
	ledger->total.of[sample->event] += sample->sample.period;
}

/* Its calls, and then its costs. */
static uint64_t *gain_of(struct ledger *ledger, uint32_t context)
{
	size_t width = 1 + ledger->columns;

	while (ledger->gains.count < (context + 1ull) * width)
		VEC_PUSH(&ledger->gains, 0);
	return &ledger->gains.items[context * width];
}

void ledger_add_call(struct ledger *ledger, struct resolver *resolver, const struct record *call,
		     bool counts)
{
	uint32_t context = contexts_add(&ledger->contexts, resolver, call);

	if (!counts)
		return;
	uint64_t *gain = gain_of(ledger, context);
	gain[0] += call->call.calls;
	for (size_t i = 0; i < ledger->columns; i++)
		gain[1 + i] += call->call.costs[i];
}

/* Adds each context's costs to those of its callers. */
static void include_callees(struct ledger *ledger)
{
	const struct tree *tree = &ledger->contexts.tree;

	for (size_t node = tree->nodes.count; node-- > 1;) {
		const uint64_t *gain = gain_of(ledger, node);
		uint64_t *above = gain_of(ledger, tree_at(tree, node)->parent);

		for (size_t i = 1; i <= ledger->columns; i++)
			above[i] += gain[i];
	}
}

static void add_call_entry(struct ledger *ledger, const struct resolver *resolver, uint32_t node,
			   bool is_recursive)
{
	struct context context = contexts_get(&ledger->contexts, node);
	const uint64_t *gain = gain_of(ledger, node);
	uint64_t any = 0;

	for (size_t i = 0; i <= ledger->columns; i++)
		any |= gain[i];
	if (!any || context.parent == TREE_ROOT)
		return;
	struct entry *entry = entry_at(ledger, resolver_location(resolver, context.site),
				       resolver_location(resolver, context.callee));
	entry->calls += gain[0];
	for (size_t i = 0; !is_recursive && i < ledger->columns; i++)
		entry->counts.of[i] += gain[1 + i];
}

/* Readers sum the calls into a function, so only the outermost call of a recursion has the cost. */
void ledger_close(struct ledger *ledger, const struct resolver *resolver)
{
	AUTO(map_free) struct map open = { 0 }; /* by function, its calls on the way */

	include_callees(ledger);
	for (struct tree_walk walk = { 0 }; tree_walk_on(&ledger->contexts.tree, &walk);) {
		uint32_t callee = contexts_get(&ledger->contexts, walk.node).callee;
		uint64_t *calls =
			map_slot(&open, (uintptr_t)resolver_location(resolver, callee)->function);

		if (walk.is_leaving)
			--*calls;
		else
			add_call_entry(ledger, resolver, walk.node, (*calls)++);
	}
}

void ledger_zero(struct ledger *ledger)
{
	VEC_FREE(&ledger->gains);
	interner_free(&ledger->keys);
	VEC_FREE(&ledger->entries);
	ledger->total = (struct counts){ 0 };
}

void ledger_free(struct ledger *ledger)
{
	ledger_zero(ledger);
	contexts_free(&ledger->contexts);
}
