#include "profile/tree.h"

/* Most nodes have few children, and those are likelier to be in the CPU's caches than a map is. */
#define SEARCHED_CHILDREN 8

/* `elder` is 0 for a first child. */
static uint32_t add_child(struct tree *tree, uint32_t parent, uint32_t elder, uint32_t item)
{
	uint32_t child = (uint32_t)tree->nodes.count;

	if (child == UINT32_MAX)
		out_of_memory();
	VEC_PUSH(&tree->nodes, (struct tree_node){ parent, .item = item });
	struct tree_node *nodes = tree->nodes.items;
	uint32_t *link = elder ? &nodes[elder].next_sibling : &nodes[parent].first_child;

	nodes[child].next_sibling = *link;
	return *link = child;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t item)
{
	uint32_t elder = 0;

	if (!tree->nodes.count)
		VEC_PUSH(&tree->nodes, (struct tree_node){ 0 });
	uint32_t child = tree_at(tree, parent)->first_child;
	for (unsigned i = 0; i < SEARCHED_CHILDREN; i++) {
		if (!child)
			return add_child(tree, parent, elder, item);
		if (tree_at(tree, child)->item == item)
			return child;
		elder = child;
		child = tree_at(tree, child)->next_sibling;
	}
	uint64_t *slot = map_slot(&tree->crowded, (uint64_t)parent << 32 | item);

	*slot = *slot ?: add_child(tree, parent, elder, item);
	return (uint32_t)*slot;
}

void tree_free(struct tree *tree)
{
	VEC_FREE(&tree->nodes);
	map_free(&tree->crowded);
}
