#include "grind/ledger.h"

/* What the locations of an entry have in common. */
struct entry_key {
	const struct function *function;
	const char *file;
	uint64_t line_or_address;
	const struct location *callee;
};

/* What a context has gained since the last dump. */
struct gain {
	uint64_t context, calls, costs[];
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

/* NULL if it has none. */
static struct gain *gain_of(const struct ledger *ledger, uint32_t context)
{
	uint32_t place = context < ledger->places.count ? ledger->places.items[context] : 0;

	return place ? (struct gain *)&ledger->gains.items[place - 1] : NULL;
}

static size_t gain_words(const struct ledger *ledger)
{
	return sizeof(struct gain) / sizeof(uint64_t) + ledger->columns;
}

/* Its callers get one too, so that a dump need not walk the rest of the tree. */
static void add_gains(struct ledger *ledger, uint32_t context)
{
	const struct tree *tree = &ledger->contexts.tree;

	while (ledger->places.count < tree->nodes.count)
		VEC_PUSH(&ledger->places, 0);
	for (; context != TREE_ROOT && !gain_of(ledger, context);
	     context = tree_at(tree, context)->parent) {
		ledger->places.items[context] = ledger->gains.count + 1;
		for (size_t i = gain_words(ledger); i--;)
			VEC_PUSH(&ledger->gains, 0);
		gain_of(ledger, context)->context = context;
	}
}

void ledger_add_call(struct ledger *ledger, struct resolver *resolver, const struct record *call,
		     bool counts)
{
	uint32_t context = contexts_add(&ledger->contexts, resolver, call);

	if (!counts)
		return;
	add_gains(ledger, context);
	struct gain *gain = gain_of(ledger, context);
	gain->calls += call->call.calls;
	for (size_t i = 0; i < ledger->columns; i++)
		gain->costs[i] += call->call.costs[i];
}

/* Its callees have passed their costs up to it. */
static void close_gain(struct ledger *ledger, const struct resolver *resolver,
		       const struct gain *gain, bool is_recursive)
{
	struct context context = contexts_get(&ledger->contexts, gain->context);
	struct gain *above = gain_of(ledger, context.parent);
	uint64_t any = gain->calls;

	for (size_t i = 0; above && i < ledger->columns; i++) {
		above->costs[i] += gain->costs[i];
		any |= gain->costs[i];
	}
	if (!above || !any)
		return;
	struct entry *entry = entry_at(ledger, resolver_location(resolver, context.site),
				       resolver_location(resolver, context.callee));
	entry->calls += gain->calls;
	for (size_t i = 0; !is_recursive && i < ledger->columns; i++)
		entry->counts.of[i] += gain->costs[i];
}

/* Readers sum the calls into a function, so only the outermost call of a recursion has the cost. */
void ledger_close(struct ledger *ledger, const struct resolver *resolver)
{
	AUTO(map_free) struct map open = { 0 }; /* by function, its calls on the way */

	for (struct tree_walk walk = { 0 }; tree_walk_on(&ledger->contexts.tree, &walk);) {
		const struct gain *gain = gain_of(ledger, walk.node);

		if (!gain) {
			walk.is_leaving = true;
			continue;
		}
		uint32_t callee = contexts_get(&ledger->contexts, walk.node).callee;
		uint64_t *calls =
			map_slot(&open, (uintptr_t)resolver_location(resolver, callee)->function);

		if (walk.is_leaving)
			close_gain(ledger, resolver, gain, --*calls);
		else
			++*calls;
	}
}

void ledger_zero(struct ledger *ledger)
{
	for (size_t at = 0; at < ledger->gains.count; at += gain_words(ledger))
		ledger->places.items[((struct gain *)&ledger->gains.items[at])->context] = 0;
	VEC_FREE(&ledger->gains);
	interner_free(&ledger->keys);
	VEC_FREE(&ledger->entries);
	ledger->total = (struct counts){ 0 };
}

void ledger_free(struct ledger *ledger)
{
	ledger_zero(ledger);
	VEC_FREE(&ledger->places);
	contexts_free(&ledger->contexts);
}
