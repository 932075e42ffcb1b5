/* The calling-context tree in a thread's area. */
#include "exact/account/call_tree.h"

#include "exact/account/account.h"
#include "exact/images/huge_pages.h"

#include <string.h>

#define SPARE_NODES 4096 /* for the tail calls on a strand's path */
#define SMALL_TREE (2 << 20)

struct exported_context {
	uint64_t callee, site, parent;
};

/* The runtime asks when its nodes have reached this. */
static uint32_t *runtime_end(const struct task *task)
{
	return slot32(task, SLOT_PARTS + offsetof(struct area_parts, end));
}

/* For what is no node, the one that stands for a pending call. Its context is none. */
static inline volatile struct call_node *node_of(const struct task *task, uint32_t offset)
{
	const struct call_nodes tree = nodes_of(task);

	return call_node_at(&tree, node_is_before(&tree, offset, tree.end) ? offset : NODE_PENDING);
}

/* All zeros for what is no node before `later`. */
static struct known_node known_before(struct task *task, uint32_t offset, uint32_t later)
{
	const struct call_nodes tree = nodes_of(task);

	return node_is_before(&tree, offset, later) ? *known_of(task, offset)
						    : (struct known_node){ 0 };
}

static bool is_exported(const struct known_node *node)
{
	return node->exported;
}

uint32_t call_tree_export(struct task *task, uint32_t offset)
{
	if (!task_has_hook(task, HOOKS_CONTEXTS))
		return 0;
	AUTO(vec_guard) node_list path = path_of(task, offset, is_exported);
	while (path.count) {
		AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
		uint32_t at = VEC_POP(&path);
		const volatile struct call_node *node = node_of(task, at);
		struct exported_context context = { node->callee, node->site,
						    known_before(task, node->parent, at).exported };

		known_of(task, at)->exported =
			intern(&exact->results.contexts, &context, sizeof(context)) + 1;
	}
	return known_before(task, offset, task->space->parts.end).exported;
}

static struct exported_context exported_as(struct task *task, uint32_t context)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);

	return *(const struct exported_context *)exact->results.contexts.entries.items[context - 1]
			.bytes;
}

static uint32_t get_node(struct task *task, uint32_t parent, uint64_t site, uint64_t callee)
{
	const struct call_nodes tree = nodes_of(task);
	uint32_t offset = node_get(&tree, parent, site, callee);

	if (!offset)
		engine_refuse(task->exact, "%s (%d): its calls nest too deeply for a call graph",
			      task->comm, task->pid);
	return offset ?: NODE_PENDING;
}

uint32_t call_tree_import(struct task *task, uint32_t context, uint64_t pc, enum root_site site)
{
	struct map *imported = &task->account.tree.imported;
	AUTO(vec_guard) node_list path = { 0 };

	if (!task_has_hook(task, HOOKS_CONTEXTS))
		return 0;
	if (!context)
		return get_node(task, 0, site, pc);
	for (; context && !map_find(imported, context); context = exported_as(task, context).parent)
		VEC_PUSH(&path, context);
	uint32_t offset = context ? (uint32_t)*map_find(imported, context) : 0;
	while (path.count) {
		struct exported_context step = exported_as(task, VEC_LAST(&path));

		offset = get_node(task, offset, step.site, step.callee);
		*map_slot(imported, VEC_POP(&path)) = offset;
	}
	return offset;
}

static size_t room_of(const struct task *task)
{
	return (task->space->parts.end - end_of(task)) / NODE_SIZE;
}

void call_tree_close(struct task *task)
{
	struct tree_notes *notes = &task->account.tree;

	MAP_EACH(entry, &notes->costs)
		free((void *)entry->value);
	map_free(&notes->costs);
	map_free(&notes->imported);
	VEC_FREE(&notes->nodes);
	notes->serial = 0;
}

void call_tree_reserve(struct task *task, size_t nodes)
{
	const struct area_parts *parts = &task->space->parts;

	if (!task_has_hook(task, HOOKS_CONTEXTS) ||
	    room_of(task) > MIN(nodes, SPARE_NODES) + SPARE_NODES)
		return;
	account_harvest_tree(task);
	memset(slot32(task, parts->buckets), 0, end_of(task) - parts->buckets);
	*slot32(task, SLOT_USED) = parts->nodes;
	call_tree_close(task);
}

void call_tree_count_call(struct task *task)
{
	node_of(task, *slot32(task, SLOT_CONTEXT))->calls++;
}

bool call_tree_take_call(struct task *task, uint64_t callee)
{
	if (!task_has_hook(task, HOOKS_CONTEXTS))
		return false;
	volatile struct call_node *node = node_of(task, *slot32(task, SLOT_CONTEXT));
	bool is_counted = node->callee == callee && node->calls;

	node->calls -= is_counted;
	return is_counted;
}

void call_tree_open(struct task *task)
{
	const struct area_parts *parts = &task->space->parts;

	*runtime_end(task) = MIN(parts->nodes + SMALL_TREE, parts->end);
}

/* A fault for each small page would cost as much as making the nodes in it. */
static void extend(struct task *task)
{
	const struct call_nodes tree = nodes_of(task);
	uint32_t end = end_of(task);

	if (end < *runtime_end(task))
		return;
	*runtime_end(task) = MIN(end + HUGE_PAGE_SIZE, tree.end);
	huge_pages_ahead(tree.area + end, tree.area + tree.end);
	huge_pages_ahead(node_bucket(&tree, end, HASH_MASK), tree.area + tree.end);
}

static void make_room(struct task *task, uint64_t pc)
{
	frames_make_room(task);
	extend(task);
	if (room_of(task))
		return;
	frames_save(task);
	frames_restore(task, pc);
}

static void move_to_callee(struct task *task, uint64_t callee)
{
	struct frame call = frames_innermost(task);

	*slot32(task, SLOT_CONTEXT) =
		get_node(task, node_of(task, call.context)->context, call.return_pc, callee);
}

void call_tree_enter(struct task *task, uint64_t callee)
{
	bool is_called = *slot32(task, SLOT_CONTEXT) == NODE_PENDING;

	make_room(task, callee);
	if (!is_called)
		return;
	strays_drop(task);
	move_to_callee(task, callee);
	call_tree_count_call(task);
}

void call_tree_reenter(struct task *task, uint64_t callee)
{
	if (!task_has_hook(task, HOOKS_CONTEXTS) ||
	    node_of(task, *slot32(task, SLOT_CONTEXT))->callee == callee)
		return;
	make_room(task, callee);
	move_to_callee(task, callee);
}

void call_tree_charge(struct task *task, int64_t instructions)
{
	if (task->space && task_has_hook(task, HOOKS_CONTEXTS))
		node_of(task, *slot32(task, SLOT_CONTEXT))->costs[0] += (uint64_t)instructions;
}

void call_tree_add_costs(struct task *task, uint32_t offset, const struct costs *costs)
{
	uint64_t *slot = map_slot(&task->account.tree.costs, offset);

	*slot = *slot ?: (uintptr_t)NEW(struct costs);
	costs_add((struct costs *)*slot, costs);
}

static bool is_judged(const struct known_node *node)
{
	return node->is_judged;
}

bool call_tree_in_scope(struct task *task, uint32_t offset)
{
	if (!task_has_hook(task, HOOKS_SCOPED))
		return true;
	AUTO(vec_guard) node_list path = path_of(task, offset, is_judged);
	while (path.count) {
		uint32_t at = VEC_POP(&path);
		const volatile struct call_node *node = node_of(task, at);
		bool in_scope =
			known_before(task, node->parent, at).in_scope ||
			is_root_at(node, SITE_NOT_SEEN_IN_SCOPE) ||
			places_tags(&task->space->code_map.places, node->callee) & PLACE_SCOPE;

		known_of(task, at)->in_scope = in_scope;
		known_of(task, at)->is_judged = true;
	}
	return known_before(task, offset, task->space->parts.end).in_scope;
}
