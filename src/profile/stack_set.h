/* Distinct sequences of numbers, each with a weight. All zeros is an empty set. */
#pragma once

#include "base/intern.h"

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

static inline void weight_subtract(struct weight *sum, struct weight less)
{
	sum->samples -= less.samples;
	sum->period -= less.period;
}

/* A sequence lies beside its weight, so that a sample costs two misses of the cache. */
struct stack_node {
	struct weight weight;
	uint32_t index, count;
	uint32_t items[];
};

struct stack_set {
	VEC(uint64_t) words;   /* the nodes */
	VEC(uint64_t) offsets; /* in `words`, by index */
	uint64_t *slots;
	size_t capacity;
	size_t last; /* the index that was added to last */
};

/* Valid until the set's next addition. */
struct weighted_stack {
	const uint32_t *items;
	size_t count;
	struct weight weight;
};

/* Gives the sequence's index. */
uint32_t stack_set_add(struct stack_set *set, const uint32_t *items, size_t count,
		       struct weight weight);
void stack_set_free(struct stack_set *set);

static inline size_t stack_set_count(const struct stack_set *set)
{
	return set->offsets.count;
}

static inline struct stack_node *stack_node_at(const struct stack_set *set, uint64_t offset)
{
	return (struct stack_node *)&set->words.items[offset];
}

static inline struct weighted_stack stack_set_get(const struct stack_set *set, size_t index)
{
	const struct stack_node *node = stack_node_at(set, set->offsets.items[index]);

	return (struct weighted_stack){ node->items, node->count, node->weight };
}
