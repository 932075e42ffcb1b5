#include "profile/name_tree.h"

/* A function is the same whether or not it was inlined, as that changes from build to build. */
static uint32_t name_number(struct name_tree *tree, const char *text, enum name_kind kind)
{
	AUTO_FREE char *key = must_format("%d%s", kind == NAME_INLINED ? NAME_USER : kind, text);
	uint32_t number = intern_string(&tree->name_numbers, key);

	if (number == tree->names.count)
		VEC_PUSH(&tree->names, (struct tree_name){ .text = text, .kind = kind });
	if (kind != NAME_INLINED)
		tree->names.items[number].kind = kind;
	return number;
}

static enum name_kind kind_of(const struct function *function)
{
	if (function->dso->kernel)
		return NAME_KERNEL;
	if (!function->named)
		return NAME_UNKNOWN;
	return function->inlined ? NAME_INLINED : NAME_USER;
}

static uint32_t descend(struct name_tree *tree, uint32_t parent, uint32_t number, enum side side,
			uint64_t period)
{
	uint64_t *child = map_slot(&tree->children, (uint64_t)parent << 32 | number);
	struct tree_name *name = &tree->names.items[number];

	if (!*child) {
		*child = tree->nodes.count;
		VEC_PUSH(&tree->nodes, (struct tree_node){ .parent = parent, .name = number });
	}
	tree->nodes.items[*child].total[side] += period;
	if (name->last_stack != tree->stacks)
		name->total[side] += period;
	name->last_stack = tree->stacks;
	return *child;
}

/* `numbers` has the name of each step, plus one, or 0 until it is needed. */
static void add_stack(struct name_tree *tree, const struct table *table, uint32_t *numbers,
		      struct weighted_stack stack, enum side side)
{
	const char *comm = table_task(table, stack.items[0])->comm;
	uint64_t period = stack.weight.period;
	uint32_t node = 0;

	tree->stacks++;
	tree->nodes.items[0].total[side] += period;
	if (comm)
		node = descend(tree, node, name_number(tree, comm, NAME_COMMAND), side, period);
	for (size_t i = stack.count - 1; i > 0; i--) {
		const struct function *function = table_step(table, stack.items[i])->function;
		uint32_t *number = &numbers[stack.items[i]];

		if (!*number)
			*number =
				name_number(tree, function_label(function), kind_of(function)) + 1;
		node = descend(tree, node, *number - 1, side, period);
	}
	tree->nodes.items[node].self[side] += period;
	tree->names.items[tree->nodes.items[node].name].self[side] += period;
}

void name_tree_add(struct name_tree *tree, const struct table *table, enum side side)
{
	AUTO_FREE uint32_t *numbers = must_calloc(table->steps.entries.count + 1, sizeof(*numbers));

	if (!tree->nodes.count)
		VEC_PUSH(&tree->nodes, (struct tree_node){ 0 });
	for (size_t i = 0; i < stack_set_count(&table->stacks); i++)
		add_stack(tree, table, numbers, stack_set_get(&table->stacks, i), side);
}

void name_tree_free(struct name_tree *tree)
{
	VEC_FREE(&tree->nodes);
	VEC_FREE(&tree->names);
	interner_free(&tree->name_numbers);
	map_free(&tree->children);
}
