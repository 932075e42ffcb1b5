/* The calling-context tree in a thread's area. */
#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/account/stacks.h"
#include "exact/images/huge_pages.h"
#include "stream/record.h"

#include <string.h>

#define SPARE_NODES 4096 /* for the tail calls on a strand's path */
#define SMALL_TREE (2 << 20)
#define NODES_AHEAD 32 /* that a harvest has the CPU fetch */

struct exported_context {
	uint64_t callee, site, parent;
};

static struct call_nodes nodes_of(const struct task *task)
{
	const struct area_parts *parts = &task->space->parts;

	return (struct call_nodes){ (char *)slot64(task, 0), parts->buckets, parts->nodes,
				    parts->end };
}

static uint32_t end_of(const struct task *task)
{
	return MIN(*slot32(task, SLOT_USED), task->space->parts.end);
}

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

static bool is_root_at(const volatile struct call_node *node, enum root_site site)
{
	return !node->parent && node->site == site;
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

/* What is looked up once, since a tree has up to half a million nodes and the program waits. */
struct harvest {
	struct task *task;
	struct call_nodes tree;	  /* as far as it is used */
	struct known_node *known; /* for all of that */
	uint64_t serial;
	struct gathered_calls calls;
	struct costs costs;
	bool has_logged_costs; /* else all are 0 but the instructions */
};

static struct known_node *known_in(const struct harvest *harvest, uint32_t offset)
{
	return &harvest->known[(offset - harvest->tree.first) / NODE_SIZE];
}

/* 0 for a root. */
static uint32_t parent_in(const struct harvest *harvest, uint32_t offset)
{
	uint32_t parent = call_node_at(&harvest->tree, offset)->parent;

	return node_is_before(&harvest->tree, parent, offset) ? parent : 0;
}

static inline void tell(struct harvest *harvest, uint32_t offset, uint64_t calls,
			const struct costs *costs)
{
	const volatile struct call_node *node = call_node_at(&harvest->tree, offset);
	uint32_t parent = parent_in(harvest, offset);
	const volatile struct call_node *caller = call_node_at(&harvest->tree, parent);
	uint64_t site = node->site;
	bool is_tail = parent && site == caller->callee + 1;
	struct record_call *call = records_add_call(harvest->task, &harvest->calls, costs);

	call->id = harvest->serial | offset / NODE_SIZE;
	call->callee = node->callee;
	call->calls = calls;
	call->cut = !parent && site >= SITE_NOT_SEEN;
	if (parent && !(is_tail && is_root_at(caller, SITE_LEAP))) {
		call->parent = harvest->serial | parent / NODE_SIZE;
		call->site = site;
		call->tail = is_tail;
	}
	known_in(harvest, offset)->is_told = true;
}

static bool is_told(const struct known_node *node)
{
	return node->is_told;
}

static void tell_callers(struct harvest *harvest, uint32_t parent)
{
	static const struct costs none;
	AUTO(vec_guard) node_list callers = path_of(harvest->task, parent, is_told);

	while (callers.count)
		tell(harvest, VEC_POP(&callers), 0, &none);
}

/* Those that only tally counts. False if it has none. */
static bool take_logged_costs(struct harvest *harvest, uint32_t offset)
{
	struct costs *found = map_get_pointer(&harvest->task->account.tree.costs, offset);

	if (found || harvest->has_logged_costs)
		harvest->costs = found ? *found : (struct costs){ 0 };
	harvest->has_logged_costs = found;
	if (!found)
		return false;
	*found = (struct costs){ 0 };
	harvest->costs.of[COST_INSTRUCTIONS] = 0;
	return !costs_are_zero(&harvest->costs);
}

/* What has been taken back beyond its cost stays, for its next gain. */
static uint64_t take_instructions(volatile struct call_node *node)
{
	int64_t instructions = 0;

	for (unsigned i = 0; i < NODE_LANES; i++) {
		instructions += (int64_t)node->costs[i];
		node->costs[i] = 0;
	}
	node->costs[0] = (uint64_t)MIN(instructions, 0);
	return (uint64_t)MAX(instructions, 0);
}

static void harvest_nodes(struct harvest *harvest, bool collecting)
{
	struct task *task = harvest->task;
	bool is_logged = task->account.tree.costs.count;
	bool is_scoped = task_has_hook(task, HOOKS_SCOPED);

	for (uint32_t at = harvest->tree.first; at < harvest->tree.end; at += NODE_SIZE) {
		volatile struct call_node *node = call_node_at(&harvest->tree, at);
		bool has_logged = is_logged && take_logged_costs(harvest, at);
		uint64_t calls = node->calls, instructions = take_instructions(node);

		__builtin_prefetch((const char *)node + NODES_AHEAD * NODE_SIZE, 1);
		node->calls = 0;
		if (!collecting || !(calls || instructions || has_logged) ||
		    (is_scoped && !call_tree_in_scope(task, at)))
			continue;
		uint32_t parent = parent_in(harvest, at);
		if (parent && !known_in(harvest, parent)->is_told)
			tell_callers(harvest, parent);
		harvest->costs.of[COST_INSTRUCTIONS] = instructions;
		tell(harvest, at, calls, &harvest->costs);
	}
}

void call_tree_harvest(struct task *task, bool collecting)
{
	struct tree_notes *notes = &task->account.tree;

	if (!task_has_hook(task, HOOKS_CONTEXTS))
		return;
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);
	struct harvest harvest = { .task = task, .tree = nodes_of(task) };

	harvest.tree.end = MAX(ALIGN_DOWN(end_of(task), NODE_SIZE), harvest.tree.first);
	known_of(task, harvest.tree.end); /* so that the list has its full length, and stays put */
	harvest.known = notes->nodes.items;
	notes->serial = notes->serial ?: ++exact->results.trees;
	harvest.serial = notes->serial << 32;
	records_begin_calls(task, &harvest.calls);
	harvest_nodes(&harvest, collecting);
	records_put_calls(task, &harvest.calls, true);
}
