#include "profile/stack_set.h"

#include <string.h>

/* A slot is 0, or part of a sequence's hash above 1 more than where its node starts. */
#define OFFSET_BITS 36
#define OFFSET_MASK ((1ull << OFFSET_BITS) - 1)
#define FIRST_CAPACITY 64

static uint64_t hash_of(const uint32_t *items, size_t count)
{
	uint64_t hash = count * 0x9e3779b97f4a7c15 + (count % 2 ? items[count - 1] : 0), pair;

	for (size_t i = 0; i + 1 < count; i += 2) {
		memcpy(&pair, items + i, sizeof(pair));
		hash = (hash ^ hash >> 32 ^ pair) * 0xff51afd7ed558ccd;
	}
	return (hash ^ hash >> 32) * 0xc4ceb9fe1a85ec53;
}

/* From the part of the hash that a slot keeps, so that growing touches no node. */
static size_t home_of(uint64_t hash, size_t capacity)
{
	return (size_t)((hash & ~OFFSET_MASK) >> (64 - __builtin_ctzll(capacity)));
}

static void grow(struct stack_set *set)
{
	size_t capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
	uint64_t *slots = must_calloc(capacity, sizeof(*slots));

	for (size_t i = 0; i < set->capacity; i++) {
		if (!set->slots[i])
			continue;
		size_t at = home_of(set->slots[i], capacity);
		while (slots[at])
			at = (at + 1) & (capacity - 1);
		slots[at] = set->slots[i];
	}
	free(set->slots);
	set->slots = slots;
	set->capacity = capacity;
}

static uint64_t add_node(struct stack_set *set, const uint32_t *items, size_t count)
{
	size_t offset = set->words.count;
	size_t words =
		(sizeof(struct stack_node) + (count + 1) * sizeof(*items)) / sizeof(uint64_t);

	VEC_RESERVE(&set->words, words);
	set->words.count += words;
	struct stack_node *node = stack_node_at(set, offset);
	*node = (struct stack_node){ .index = set->offsets.count, .count = count };
	if (count)
		memcpy(node->items, items, count * sizeof(*items));
	VEC_PUSH(&set->offsets, offset);
	return offset;
}

static bool holds(const struct stack_node *node, const uint32_t *items, size_t count)
{
	if (node->count != count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (node->items[i] != items[i])
			return false;
	return true;
}

static struct stack_node *find_or_add(struct stack_set *set, const uint32_t *items, size_t count)
{
	uint64_t hash = hash_of(items, count) & ~OFFSET_MASK;

	for (size_t at = home_of(hash, set->capacity);; at = (at + 1) & (set->capacity - 1)) {
		uint64_t *slot = &set->slots[at];

		if (!*slot)
			*slot = hash | (add_node(set, items, count) + 1);
		if ((*slot & ~OFFSET_MASK) != hash)
			continue;
		struct stack_node *node = stack_node_at(set, (*slot & OFFSET_MASK) - 1);
		if (holds(node, items, count))
			return node;
	}
}

/* Often it is the last again, or the one after: processes of one program go much the same way. */
static struct stack_node *guess(const struct stack_set *set, const uint32_t *items, size_t count)
{
	for (size_t i = set->last; i < MIN(set->last + 2, set->offsets.count); i++)
		if (holds(stack_node_at(set, set->offsets.items[i]), items, count))
			return stack_node_at(set, set->offsets.items[i]);
	return NULL;
}

uint32_t stack_set_add(struct stack_set *set, const uint32_t *items, size_t count,
		       struct weight weight)
{
	if (set->offsets.count * 3 >= set->capacity * 2)
		grow(set);
	struct stack_node *node = guess(set, items, count) ?: find_or_add(set, items, count);
	weight_add(&node->weight, weight);
	set->last = node->index;
	return node->index;
}

void stack_set_free(struct stack_set *set)
{
	free(set->slots);
	VEC_FREE(&set->words);
	VEC_FREE(&set->offsets);
	*set = (struct stack_set){ 0 };
}
