/* Turns what the nodes of a thread's calling-context tree have gained into records. */
#include "exact/account/call_tree.h"
#include "exact/account/records.h"

#define NODES_AHEAD 32 /* that the CPU is made to fetch */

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
