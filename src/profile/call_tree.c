#include "profile/call_tree.h"

#include "elf/search.h"

/* A frame of a row. */
struct occurrence {
	uint32_t frame;
	uint32_t outer;		 /* the next among its callers, plus one; or 0 */
	struct weight innermost; /* of the stacks that have none further in */
};

struct occurrence_list {
	VEC(struct occurrence) items;
	uint32_t open; /* while the frames are walked: the innermost on the way, plus one */
	bool wanted;
};

/* Some stacks that are being followed, and the frame that they have come to. */
struct trail {
	uint32_t frame;
	struct weight weight;
	struct trail *next; /* on the same branch */
};

typedef VEC(struct trail) trail_list;

struct bucket {
	struct trail *trails;
	struct weight weight;
	uint32_t step;
};

struct growth {
	struct call_index *index;
	call_tree *tree;
	enum call_direction direction;
};

static void visit(const struct table *table, struct occurrence_list *list, struct tree_walk at)
{
	if (at.is_leaving) {
		list->open = list->items.items[list->open - 1].outer;
		return;
	}
	struct weight weight =
		table->options.children ? table->sums.items[at.node].total : (struct weight){ 0 };

	if (list->open)
		weight_subtract(&list->items.items[list->open - 1].innermost, weight);
	VEC_PUSH(&list->items, (struct occurrence){ at.node, list->open, weight });
	list->open = list->items.count;
}

/* Without children, a row stands for the stacks that end in it, so only those have its callers. */
static void add_own_stack(struct call_index *index, const struct table_stack *stack)
{
	const struct table *table = index->table;
	uint32_t self = table_item(table, table_self_frame(table, stack->frame));
	struct occurrence_list *list = &index->lists[table_row_id(table, stack->task, self)];

	if (list->open)
		weight_add(&list->items.items[list->open - 1].innermost, stack->weight);
}

static void index_frames(struct call_index *index)
{
	const struct table *table = index->table;

	index->lists = must_calloc(table->rows.count, sizeof(*index->lists));
	index->buckets = must_calloc(table->steps.entries.count, sizeof(*index->buckets));
	VEC_EACH(row, &table->rows)
		index->lists[row->id].wanted = row->children.period >= index->least;
	for (struct table_walk walk = { 0 }; table_walk_on(table, &walk);) {
		uint32_t id = table_row_id(table, walk.task, walk.step);

		if (id != NO_ROW && index->lists[id].wanted)
			visit(table, &index->lists[id], walk.at);
		if (walk.stack && !table->options.children)
			add_own_stack(index, walk.stack);
	}
}

static int compare_buckets(const void *left, const void *right)
{
	const struct bucket *a = left, *b = right;

	return ORDER(b->weight.period, a->weight.period) ?: ORDER(a->step, b->step);
}

typedef VEC(struct bucket) bucket_list;

/* Sorts the trails by the steps of their frames. */
static void split(struct growth *growth, struct trail *trails, bucket_list *found)
{
	struct bucket *buckets = growth->index->buckets;

	for (struct trail *trail = trails, *next; trail; trail = next) {
		uint32_t step = table_item(growth->index->table, trail->frame);
		struct bucket *bucket = &buckets[step];

		next = trail->next;
		if (!bucket->trails)
			VEC_PUSH(found, (struct bucket){ .step = step });
		trail->next = bucket->trails;
		bucket->trails = trail;
		weight_add(&bucket->weight, trail->weight);
	}
	VEC_EACH(bucket, found) {
		*bucket = (struct bucket){ buckets[bucket->step].trails,
					   buckets[bucket->step].weight, bucket->step };
		buckets[bucket->step] = (struct bucket){ 0 };
	}
	VEC_SORT(found, compare_buckets);
	while (found->count && VEC_LAST(found).weight.period < growth->index->least)
		found->count--;
}

static struct trail *link_all(trail_list *trails)
{
	for (size_t i = 1; i < trails->count; i++)
		trails->items[i - 1].next = &trails->items[i];
	return trails->count ? trails->items : NULL;
}

static struct trail *go_to_callers(const struct table *table, struct trail *trails)
{
	struct trail *moved = NULL;

	for (struct trail *trail = trails, *next; trail; trail = next) {
		next = trail->next;
		trail->frame = table_caller(table, trail->frame);
		trail->next = moved;
		moved = trail->frame ? trail : moved;
	}
	return moved;
}

static struct trail *go_to_callees(const struct table *table, const struct trail *trails,
				   trail_list *room)
{
	for (const struct trail *trail = trails; trail; trail = trail->next)
		for (uint32_t frame = tree_at(&table->frames, trail->frame)->first_child; frame;
		     frame = tree_at(&table->frames, frame)->next_sibling)
			if (table->sums.items[frame].total.samples)
				VEC_PUSH(room,
					 (struct trail){ frame, table->sums.items[frame].total,
							 NULL });
	return link_all(room);
}

/* Unless `stays`, the trails first move one frame on. */
static void grow(struct growth *growth, struct trail *trails, uint32_t depth, bool stays)
{
	const struct table *table = growth->index->table;
	AUTO(vec_guard) bucket_list found = { 0 };
	AUTO(vec_guard) trail_list room = { 0 };

	if (!stays)
		trails = growth->direction == CALLERS ? go_to_callers(table, trails)
						      : go_to_callees(table, trails, &room);
	split(growth, trails, &found);
	VEC_EACH(bucket, &found) {
		VEC_PUSH(growth->tree,
			 (struct branch){ table_step(table, bucket->step), bucket->weight, depth,
					  bucket == &VEC_LAST(&found) });
		if (depth < STACK_DEPTH_MAX)
			grow(growth, bucket->trails, depth + 1, false);
	}
}

void call_tree_build(struct call_index *index, const struct row *row, enum call_direction direction,
		     call_tree *tree)
{
	const struct table *table = index->table;
	AUTO(vec_guard) trail_list trails = { 0 };

	if (!index->lists)
		index_frames(index);
	VEC_EACH(occurrence, &index->lists[row->id].items) {
		struct weight weight = direction == CALLERS
					       ? occurrence->innermost
					       : table->sums.items[occurrence->frame].total;

		if (weight.samples && (direction == CALLERS || !occurrence->outer))
			VEC_PUSH(&trails, (struct trail){ occurrence->frame, weight, NULL });
	}
	grow(&(struct growth){ index, tree, direction }, link_all(&trails), 0,
	     !table_has_key(table, KEY_SYMBOL));
}

void call_index_free(struct call_index *index)
{
	for (size_t i = 0; index->lists && i < index->table->rows.count; i++)
		VEC_FREE(&index->lists[i].items);
	free(index->lists);
	free(index->buckets);
}
