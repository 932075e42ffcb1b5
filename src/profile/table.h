/* One event of a profile, in rows by the sort keys, with the stacks behind those rows. */
#pragma once

#include "profile/sort_key.h"

struct table_options {
	struct sort_keys keys;
	bool children;	   /* a row for each function on a stack, and not only for the innermost */
	bool inlined;	   /* inlined functions are frames of their own, unless rows are lines or
			      addresses */
	bool relative;	   /* shares are of what the filters let through */
	bool without_rows; /* only the stacks are wanted */
	bool (*accept)(const void *context, const struct function *function); /* or NULL */
	const void *context;
	void (*progress)(void *context, size_t done, size_t total); /* or NULL */
	void *progress_context;
};

/* A frame, with no more detail than the keys ask for. */
struct step {
	const struct function *function;
	const struct location *location;
	const char *file;
	uint64_t line;
};

/* `self` goes to the function that holds the code, never to one inlined into it. */
struct row {
	struct row_key key;
	struct weight self, children; /* a recursive function counts once in `children` */
	uint64_t calls;
	uint32_t id; /* as table_row_id() gives it */
};

#define NO_ROW UINT32_MAX
#define NO_STACK UINT32_MAX

struct table_stack {
	uint32_t task;	/* an index for table_task() */
	uint32_t frame; /* its innermost */
	struct weight weight;
};

struct frame_sum {
	struct weight total; /* of the stacks that have the frame */
	uint32_t stack;	     /* the one that ends there, or NO_STACK */
};

struct table {
	const struct profile *profile;
	size_t event;
	struct table_options options; /* `children` is off if there are no callers */
	/* The root's children are tasks. The rest are *frames*, whose items are steps. */
	struct tree frames;
	VEC(struct frame_sum) sums; /* by frame */
	VEC(struct table_stack) stacks;
	uint32_t *stack_of; /* for each of the profile's stacks, its index in those, or NO_STACK */
	/*
	 * With an exact call graph, a stack ends at its function's entry, and `selves` has a task
	 * and the step where the cost really is. `calls` is profile_calls() in tasks and steps.
	 */
	struct stack_set selves, calls;
	VEC(struct row) rows; /* the largest first */
	struct weight total;  /* what shares are of */
	struct weight shown;  /* of `stacks`: those that add to some row */

	struct interner tasks, steps, row_keys;
	VEC(bool) accepted; /* by step */
	struct map row_ids;
};

/* The profile must outlive the table. */
void table_build(struct table *table, const struct profile *profile, size_t event,
		 const struct table_options *options);
/* Accepts all zeros. */
void table_free(struct table *table);

/* The row that a frame of a stack adds to, or NO_ROW if it is filtered out. */
uint32_t table_row_id(const struct table *table, uint32_t task, uint32_t step);
/* Gives its index. The totals of its callers' frames are left to table_build(). */
uint32_t table_add_stack(struct table *table, uint32_t task, uint32_t frame, struct weight weight);

/* Starts as zeros, and comes to each frame that a stack has. */
struct table_walk {
	struct tree_walk at;
	uint32_t task, step;
	/* NULL unless it is entering the frame, and one ends there. */
	const struct table_stack *stack;
};

bool table_walk_on(const struct table *table, struct table_walk *walk);

static inline uint32_t table_item(const struct table *table, uint32_t frame)
{
	return tree_at(&table->frames, frame)->item;
}

/* 0 for the outermost. */
static inline uint32_t table_caller(const struct table *table, uint32_t frame)
{
	uint32_t parent = tree_at(&table->frames, frame)->parent;

	return tree_at(&table->frames, parent)->parent == TREE_ROOT ? 0 : parent;
}

static inline bool table_has_key(const struct table *table, enum sort_key key)
{
	return sort_keys_have(&table->options.keys, key);
}

static inline bool table_has_source_key(const struct table *table)
{
	return table_has_key(table, KEY_SRCLINE) || table_has_key(table, KEY_SRCFILE);
}

static inline const struct step *table_step(const struct table *table, uint32_t index)
{
	return table->steps.entries.items[index].bytes;
}

static inline const struct function *table_function(const struct table *table, uint32_t frame)
{
	return table_step(table, table_item(table, frame))->function;
}

/* The one that gets the weight of a stack that ends there as `self`. */
static inline uint32_t table_self_frame(const struct table *table, uint32_t frame)
{
	while (table_function(table, frame)->inlined)
		frame = table_caller(table, frame);
	return frame;
}

static inline const struct profile_task *table_task(const struct table *table, uint32_t index)
{
	return table->tasks.entries.items[index].bytes;
}

/* Whether its stacks are an exact call graph's. */
static inline bool table_is_by_context(const struct table *table)
{
	return profile_event(table->profile, table->event)->contexts.count;
}

static inline bool table_is_filtered(const struct table *table)
{
	if (table_is_by_context(table))
		return table->shown.period !=
		       profile_event(table->profile, table->event)->total.period;
	return table->shown.samples != profile_event(table->profile, table->event)->total.samples;
}

static inline bool table_has_calls(const struct table *table)
{
	return stack_set_count(profile_calls(table->profile));
}

static inline bool table_accepts(const struct table *table, const struct function *function)
{
	return !table->options.accept || table->options.accept(table->options.context, function);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline double table_percent(const struct table *table, struct weight weight)
{
	return percent_of(weight.period, table->total.period);
}
