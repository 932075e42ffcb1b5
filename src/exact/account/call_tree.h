/* A thread's calling-context tree, for the two files that work on it. */
#pragma once

#include "exact/account/stacks.h"

static inline struct call_nodes nodes_of(const struct task *task)
{
	const struct area_parts *parts = &task->space->parts;

	return (struct call_nodes){ (char *)slot64(task, 0), parts->buckets, parts->nodes,
				    parts->end };
}

static inline uint32_t end_of(const struct task *task)
{
	return MIN(*slot32(task, SLOT_USED), task->space->parts.end);
}

static inline bool is_root_at(const volatile struct call_node *node, enum root_site site)
{
	return !node->parent && node->site == site;
}

static inline struct known_node *known_of(struct task *task, uint32_t offset)
{
	struct tree_notes *notes = &task->account.tree;
	size_t number = (offset - task->space->parts.nodes) / NODE_SIZE;

	while (notes->nodes.count <= number)
		VEC_PUSH(&notes->nodes, (struct known_node){ 0 });
	return &notes->nodes.items[number];
}

typedef VEC(uint32_t) node_list;

/* The node and its ancestors, up to the first that `is_done`. The outermost comes last. */
static inline node_list path_of(struct task *task, uint32_t offset,
				bool (*is_done)(const struct known_node *))
{
	const struct call_nodes tree = nodes_of(task);
	node_list path = { 0 };

	for (uint32_t later = tree.end;
	     node_is_before(&tree, offset, later) && !is_done(known_of(task, offset));) {
		later = *VEC_PUSH(&path, offset);
		offset = call_node_at(&tree, offset)->parent;
	}
	return path;
}
