#include "profile/listing.h"

#include "elf/search.h"
#include "symbols/modules/code.h"
#include "symbols/modules/disassembly.h"

static int compare_listings(const void *left, const void *right)
{
	const struct listing *a = left, *b = right;

	return ORDER(b->weight.period, a->weight.period)
		       ?: ORDER(a->function->start, b->function->start);
}

static int compare_instructions(const void *left, const void *right)
{
	const struct instruction *a = left, *b = right;

	return ORDER(a->location->address, b->location->address);
}

/* Each index is plus one. */
struct listing_index {
	struct map by_function, by_location;
};

static void add_cost(listing_list *listings, struct listing_index *index, const struct step *step,
		     struct weight weight)
{
	uint64_t *number = map_slot(&index->by_function, (uintptr_t)step->function);

	if (!*number) {
		VEC_PUSH(listings, (struct listing){ .function = step->function });
		*number = listings->count;
	}
	struct listing *listing = &listings->items[*number - 1];
	weight_add(&listing->weight, weight);
	uint64_t *place = map_slot(&index->by_location, (uintptr_t)step->location);
	if (!*place) {
		VEC_PUSH(&listing->instructions,
			 (struct instruction){ .location = step->location });
		*place = listing->instructions.count;
	}
	weight_add(&listing->instructions.items[*place - 1].weight, weight);
}

void listings_build(const struct table *table, listing_list *listings)
{
	struct listing_index index = { 0 };

	for (size_t i = 0; i < stack_set_count(&table->selves); i++) {
		struct weighted_stack cost = stack_set_get(&table->selves, i);

		add_cost(listings, &index, table_step(table, cost.items[1]), cost.weight);
	}
	for (size_t i = 0; !table_is_by_context(table) && i < table->stacks.count; i++) {
		const struct table_stack *stack = &table->stacks.items[i];

		add_cost(listings, &index, table_step(table, table_item(table, stack->frame)),
			 stack->weight);
	}
	VEC_SORT(listings, compare_listings);
	map_free(&index.by_function);
	map_free(&index.by_location);
}

static bool is_function(const void *wanted, const struct function *function)
{
	return function == wanted;
}

void listing_build(const struct table *table, const struct function *function,
		   listing_list *listings)
{
	AUTO(table_free) struct table own;

	table_build(&own, table->profile, table->event,
		    &(struct table_options){ .keys = { { KEY_SYMBOL, KEY_ADDRESS }, 2 },
					     .without_rows = true,
					     .accept = is_function,
					     .context = function });
	listings_build(&own, listings);
	if (!listings->count)
		VEC_PUSH(listings, (struct listing){ .function = function });
}

static uint64_t fill_in(struct instruction *instruction, struct disassembler *disassembler)
{
	struct disassembly found = disassemble(disassembler, instruction->location->address);

	instruction->text = found.text;
	instruction->target = found.target;
	return found.size;
}

/* A sampled address is the start of an instruction, whatever the bytes before it seem to say. */
static void disassemble_all(struct listing *listing, struct disassembler *disassembler)
{
	const struct function *function = listing->function;
	size_t sampled = listing->instructions.count, next = 0;

	for (uint64_t at = function->start, size; at - function->start < function->size;
	     at += size) {
		const struct location *location = dso_location(function->dso, at);

		if (!location)
			break;
		if (next < sampled && listing->instructions.items[next].location == location)
			size = fill_in(&listing->instructions.items[next++], disassembler);
		else
			size = fill_in(VEC_PUSH(&listing->instructions,
						(struct instruction){ .location = location }),
				       disassembler);
		if (next < sampled && listing->instructions.items[next].location->address > at)
			size = MIN(size, listing->instructions.items[next].location->address - at);
	}
	VEC_SORT(&listing->instructions, compare_instructions);
}

static const char *problem_of(const struct function *function, const struct code *code)
{
	if (function->dso->problem)
		return function->dso->problem;
	if (!function->named)
		return "no symbol covers this code; install its debug symbols";
	return code->bytes ? NULL : "the code is in no file that tally reads";
}

void listing_complete(struct listing *listing, bool intel_syntax)
{
	struct code code = function_code(listing->function);
	const struct source_frame *frames;
	const char *unreadable;
	AUTO(disassembler_close)
	struct disassembler *disassembler =
		disassembler_open(listing->function->dso, intel_syntax, &unreadable);

	VEC_SORT(&listing->instructions, compare_instructions);
	listing->built = code.built;
	listing->problem = problem_of(listing->function, &code) ?: unreadable;
	if (!listing->problem)
		disassemble_all(listing, disassembler);
	else if (disassembler)
		VEC_EACH(instruction, &listing->instructions)
			fill_in(instruction, disassembler);
	VEC_EACH(instruction, &listing->instructions) {
		size_t count = location_source(instruction->location, &frames);

		instruction->file = frames[0].file;
		instruction->line = frames[0].line;
		instruction->inlined = count > 1 ? frames[0].function : NULL;
	}
}

void listings_free(listing_list *listings)
{
	VEC_EACH(listing, listings) {
		VEC_EACH(instruction, &listing->instructions)
			free(instruction->text);
		VEC_FREE(&listing->instructions);
	}
	VEC_FREE(listings);
}
