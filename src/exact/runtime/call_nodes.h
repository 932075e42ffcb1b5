/* The calling-context tree in a thread's area, which both the runtime and tally add to. */
#pragma once

#include "exact/runtime/layout.h"

/* A root has no parent, and for a site one of these. */
enum root_site {
	SITE_NONE,
	SITE_LEAP, /* the rest of the routine that has started a coroutine, and is no caller */
	SITE_NOT_SEEN,
	SITE_NOT_SEEN_IN_SCOPE, /* one of those callers is a function of --only-in */
};

/* The calls of one function, from one site in one context. */
struct call_node {
	uint64_t callee;
	uint64_t site; /* the return address; for a tail call, the caller's entry plus 1 */
	uint32_t parent;
	uint32_t context; /* the parent of its children: itself, or an ancestor with its callee */
	uint32_t sibling; /* the next in its bucket */
	uint16_t ignored; /* see node_bucket(). Where another is its context, this can be behind */
	uint16_t depth : 15; /* how many ancestors it has, or at least NOTED_ANCESTORS */
	bool outermost : 1;  /* no ancestor has its callee */
	uint64_t calls;
	uint64_t costs[NODE_LANES]; /* their sum is its own instructions */
};

#define NOTED_ANCESTORS 511
#define ANCESTOR_HASH_BITS 12

/* The way to the node that was given a child last. It lies just before the nodes. */
struct ancestry {
	uint32_t length;
	uint32_t nodes[NOTED_ANCESTORS];
	uint32_t callees[NOTED_ANCESTORS + 1]; /* their low halves */
	/* By a callee's hash, the first ancestor that has it. If none has, this is any number. */
	uint16_t firsts[1 << ANCESTOR_HASH_BITS];
};

#define BEFORE_NODES (sizeof(uint32_t) * NODE_BUCKETS + sizeof(struct ancestry))

/* A thread's nodes. The program can overwrite them, so no link is followed unless it leads back. */
struct call_nodes {
	char *area;
	uint32_t buckets, first, end;
};

static inline volatile struct call_node *call_node_at(const struct call_nodes *tree,
						      uint32_t offset)
{
	return (volatile struct call_node *)(tree->area + offset);
}

static inline bool node_is_before(const struct call_nodes *tree, uint32_t offset, uint32_t later)
{
	return offset >= tree->first && offset < later && offset % NODE_SIZE == 0;
}

#define HASH_MASK ((1u << NODE_HASH_BITS) - 1)
#define FIRST_IGNORED (HASH_MASK & ~15u)
#define WIDENING_BITS 2
#define MOST_IN_BUCKET 2 /* of one node's children, until its window is the widest */

static inline uint32_t node_hash(uint64_t site, uint64_t callee)
{
	return (uint32_t)(callee + 2 * site) * NODE_HASH_FACTOR >> (32 - NODE_HASH_BITS);
}

/*
 * A node's children have their buckets in a window that moves with it. Nodes that were made
 * together tend to be used together, and so share the CPU's cache lines here too. Most have few
 * children, so the bits of the hash that the parent has `ignored` are set.
 */
static inline volatile uint32_t *node_bucket(const struct call_nodes *tree, uint32_t parent,
					     uint32_t hash)
{
	uint32_t index = (parent >> NODE_BUCKET_SHIFT) + hash;

	return (volatile uint32_t *)(tree->area + tree->buckets) + index % NODE_BUCKETS;
}

static inline uint16_t node_ignored(const struct call_nodes *tree, uint32_t parent)
{
	return node_is_before(tree, parent, tree->end) ? call_node_at(tree, parent)->ignored : 0;
}

/* A bucket has its nodes from the latest to the earliest. */
static inline void node_link(const struct call_nodes *tree, volatile uint32_t *link,
			     uint32_t offset)
{
	uint32_t later = tree->end, next;

	for (; (next = *link) > offset && node_is_before(tree, next, later); later = next)
		link = &call_node_at(tree, next)->sibling;
	call_node_at(tree, offset)->sibling = next;
	*link = offset;
}

/* Gives what it ignores now. A stop in here loses some children, which then get harmless twins. */
static inline uint16_t node_widen(const struct call_nodes *tree, uint32_t parent, uint16_t ignored)
{
	uint16_t fewer = (uint16_t)(ignored << WIDENING_BITS);

	call_node_at(tree, parent)->ignored = fewer;
	for (uint32_t hash = ignored; hash <= HASH_MASK; hash++) {
		volatile uint32_t *link = node_bucket(tree, parent, hash);

		for (uint32_t at, later = tree->end; node_is_before(tree, at = *link, later);
		     later = at) {
			volatile struct call_node *node = call_node_at(tree, at);
			uint32_t wider = node_hash(node->site, node->callee) | fewer;

			if (node->parent == parent && wider != hash) {
				*link = node->sibling;
				node_link(tree, node_bucket(tree, parent, wider), at);
			} else {
				link = &node->sibling;
			}
		}
	}
	return fewer;
}

static inline uint32_t ancestor_hash(uint32_t callee)
{
	return callee * NODE_HASH_FACTOR >> (32 - ANCESTOR_HASH_BITS);
}

/* Among the first `length`. */
static inline bool ancestry_has_hash(const volatile struct ancestry *ancestry, uint32_t hash,
				     uint32_t length)
{
	uint32_t first = ancestry->firsts[hash];

	return first < length && ancestor_hash(ancestry->callees[first]) == hash;
}

/* Makes it end at that node. It is true at any moment, since the thread can be stopped. */
static inline void ancestry_move(const struct call_nodes *tree, volatile struct ancestry *ancestry,
				 uint32_t offset, uint32_t length)
{
	uint32_t kept = length, known = ancestry->length;

	for (uint32_t at = offset; kept && node_is_before(tree, at, tree->end); kept--) {
		if (kept <= known && ancestry->nodes[kept - 1] == at)
			break;
		ancestry->length = 0;
		ancestry->nodes[kept - 1] = at;
		ancestry->callees[kept - 1] = (uint32_t)call_node_at(tree, at)->callee;
		at = call_node_at(tree, at)->parent;
	}
	for (; kept < length; kept++) {
		uint32_t hash = ancestor_hash(ancestry->callees[kept]);

		if (!ancestry_has_hash(ancestry, hash, kept))
			ancestry->firsts[hash] = (uint16_t)kept;
	}
	ancestry->length = length;
}

/* Mostly it is not, and the ancestry is many times faster to search than the nodes are. */
static inline bool node_may_recurse(const struct call_nodes *tree, volatile struct call_node *node)
{
	volatile struct ancestry *ancestry = (struct ancestry *)(tree->area + tree->first) - 1;
	uint32_t parent = node->parent, callee = (uint32_t)node->callee;
	uint32_t depth = node_is_before(tree, parent, tree->end)
				 ? call_node_at(tree, parent)->depth + 1u
				 : 0;

	node->depth = depth < NOTED_ANCESTORS ? (uint16_t)depth : NOTED_ANCESTORS;
	if (depth >= NOTED_ANCESTORS)
		return true;
	ancestry_move(tree, ancestry, parent, depth);
	if (!ancestry_has_hash(ancestry, ancestor_hash(callee), depth))
		return false;
	while (depth && ancestry->callees[depth - 1] != callee)
		depth--;
	return depth;
}

/*
 * Recursion goes back to the last call of the same function, unless one has been called since that
 * was not on the stack before. So a tree stays small, and each path has all functions of its stack.
 */
static inline void node_fold(const struct call_nodes *tree, uint32_t offset)
{
	volatile struct call_node *node = call_node_at(tree, offset);
	uint64_t callee = node->callee;
	bool has_grown = false;

	node->context = offset;
	node->outermost = true;
	if (!node_may_recurse(tree, node))
		return;
	for (uint32_t at = node->parent; node_is_before(tree, at, offset);) {
		const volatile struct call_node *ancestor = call_node_at(tree, at);

		if (ancestor->callee == callee) {
			node->outermost = false;
			node->context = has_grown ? node->context : at;
			return;
		}
		has_grown |= ancestor->outermost;
		offset = at;
		at = ancestor->parent;
	}
}

/* Finds or makes it; 0 if there is no room. A node that is left half made is never used. */
static inline uint32_t node_get(const struct call_nodes *tree, uint32_t parent, uint64_t site,
				uint64_t callee)
{
	volatile uint32_t *used = (volatile uint32_t *)(tree->area + SLOT_USED);
	uint16_t ignored = node_ignored(tree, parent);
	uint32_t offset = *used, siblings = 0, hash = node_hash(site, callee);

	if (!node_is_before(tree, offset, tree->end))
		return 0;
	uint32_t at = *node_bucket(tree, parent, hash | ignored);
	for (uint32_t later = offset; node_is_before(tree, at, later);) {
		const volatile struct call_node *node = call_node_at(tree, at);

		if (node->parent == parent && node->site == site && node->callee == callee)
			return at;
		siblings += node->parent == parent;
		later = at;
		at = node->sibling;
	}
	if (siblings >= MOST_IN_BUCKET && ignored)
		ignored = node_widen(tree, parent, ignored);
	*used = offset + NODE_SIZE;
	volatile struct call_node *node = call_node_at(tree, offset);
	node->callee = callee;
	node->site = site;
	node->parent = parent;
	node->ignored = FIRST_IGNORED;
	node_fold(tree, offset);
	node_link(tree, node_bucket(tree, parent, hash | ignored), offset);
	return offset;
}

_Static_assert(sizeof(struct call_node) == NODE_SIZE &&
		       offsetof(struct call_node, ignored) == NODE_IGNORED &&
		       offsetof(struct call_node, calls) == NODE_CALLS,
	       "the assembler knows these");
_Static_assert(sizeof(struct ancestry) % NODE_SIZE == 0, "the nodes stay aligned");
