/* Sequences of numbers that share their beginnings. All zeros is an empty one. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

/* It stands for no item, and is no node's child or sibling. */
#define TREE_ROOT 0

/* A node comes after its parent. */
struct tree_node {
	uint32_t parent, item;
	uint32_t first_child, next_sibling;
};

struct tree {
	VEC(struct tree_node) nodes;
	struct map crowded; /* by parent and item, the children beyond the first few */
};

/* Finds or makes it. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t item);
void tree_free(struct tree *tree);

static inline const struct tree_node *tree_at(const struct tree *tree, uint32_t node)
{
	return &tree->nodes.items[node];
}

/* Starts as zeros. Each node but the root is entered before its children, and left after them. */
struct tree_walk {
	uint32_t node;
	bool is_leaving;
};

static inline bool tree_walk_on(const struct tree *tree, struct tree_walk *walk)
{
	if (!tree->nodes.count)
		return false;
	const struct tree_node *node = tree_at(tree, walk->node);
	uint32_t next = walk->is_leaving ? node->next_sibling : node->first_child;

	*walk = (struct tree_walk){ next ?: walk->is_leaving ? node->parent : walk->node, !next };
	return walk->node != TREE_ROOT;
}
