#include "profile/name_tree.h"

#include <string.h>

/* By name, a function is the same whether or not it was inlined, as that changes between builds. */
static uint32_t name_number(struct name_tree *tree, struct tree_name name)
{
	AUTO_FREE char *key =
		must_format("%d%d%p %s", name.kind == NAME_INLINED ? NAME_USER : name.kind,
			    name.accepted, tree->by_function ? name.function : NULL, name.text);
	uint32_t number = intern_string(&tree->name_numbers, key);

	if (number == tree->names.count)
		VEC_PUSH(&tree->names, name);
	return number;
}

static enum name_kind kind_of(const struct function *function)
{
	if (function->inlined)
		return NAME_INLINED;
	if (function->dso->kernel)
		return NAME_KERNEL;
	return function->named ? NAME_USER : NAME_UNKNOWN;
}

static struct tree_name name_of_step(const struct name_tree *tree, const struct table *table,
				     uint32_t step)
{
	const struct function *function = table_step(table, step)->function;
	const char *text = function_label(function);

	if (tree->renaming.from && tree->renaming.to && !strcmp(text, tree->renaming.from))
		text = tree->renaming.to;
	return (struct tree_name){ text, kind_of(function), function,
				   table_accepts(table, function) };
}

static uint32_t descend_to_mark(struct name_tree *tree, uint32_t parent, const char *text,
				enum name_kind kind)
{
	return tree_child(&tree->paths, parent,
			  name_number(tree, (struct tree_name){ .text = text, .kind = kind }));
}

/* What is known of one table. A name is its number plus one, and each is 0 until it is needed. */
struct known {
	uint32_t *names;    /* by step */
	uint32_t *nodes;    /* by frame */
	uint32_t *commands; /* the node of each task */
	VEC(uint32_t) pending;
};

static uint32_t add_stack(struct name_tree *tree, const struct table *table, struct known *known,
			  const struct table_stack *stack)
{
	const struct profile_task *task = table_task(table, stack->task);
	uint32_t *command = &known->commands[stack->task], frame = stack->frame;

	if (task->comm && !*command)
		*command = descend_to_mark(tree, TREE_ROOT, task->comm, NAME_COMMAND);
	for (; frame && !known->nodes[frame]; frame = table_caller(table, frame))
		VEC_PUSH(&known->pending, frame);
	uint32_t node = frame ? known->nodes[frame] : *command;
	while (known->pending.count) {
		frame = VEC_POP(&known->pending);
		uint32_t step = table_item(table, frame), *name = &known->names[step];

		if (!*name)
			*name = name_number(tree, name_of_step(tree, table, step)) + 1;
		node = known->nodes[frame] = tree_child(&tree->paths, node, *name - 1);
	}
	if (task->state == THREAD_BLOCKED)
		return descend_to_mark(tree, node, "[blocked]", NAME_BLOCKED);
	if (task->state == THREAD_PREEMPTED)
		return descend_to_mark(tree, node, "[preempted]", NAME_PREEMPTED);
	return node;
}

uint32_t *name_tree_add(struct name_tree *tree, const struct table *table)
{
	AUTO_FREE uint32_t *names = must_calloc(table->steps.entries.count + 1, sizeof(*names));
	AUTO_FREE uint32_t *commands =
		must_calloc(table->tasks.entries.count + 1, sizeof(*commands));
	AUTO_FREE uint32_t *nodes = must_calloc(table->frames.nodes.count, sizeof(*nodes));
	uint32_t *ends = must_calloc(table->stacks.count, sizeof(*ends));
	struct known known = { names, nodes, .commands = commands };

	for (size_t i = 0; i < table->stacks.count; i++)
		ends[i] = add_stack(tree, table, &known, &table->stacks.items[i]);
	VEC_FREE(&known.pending);
	return ends;
}

void name_tree_free(struct name_tree *tree)
{
	tree_free(&tree->paths);
	VEC_FREE(&tree->names);
	interner_free(&tree->name_numbers);
}
