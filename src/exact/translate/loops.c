/*
 * Finds a unit's loops and how they nest, in one depth-first walk. An edge back into the walk's
 * path makes a head, and a block is in the loop of each head on the path that it leads to.
 * Addresses would not do, since compilers rotate loops and move parts out of line. No loop goes
 * through a boundary.
 */
#include "exact/translate/loops.h"

#define SHORT_CYCLE 24 /* in instructions */

struct vertex {
	struct vertex *outer; /* the head of the innermost loop around it, but for its own */
	uint16_t depth;	      /* 0 unless the walk is in it now */
	bool is_seen, is_head;
	bool is_tried, is_on_short_cycle;
	/* Of the loop that it is the head of. */
	bool has_inner_loop;
	uint16_t length;
	uint32_t registers;
};

struct graph {
	struct block *blocks;
	unsigned count;
	struct vertex vertices[UNIT_INSTRUCTIONS + 1];
};

/* NULL for an edge that leaves the graph. */
static struct vertex *vertex_at(struct graph *graph, const struct edge *edge)
{
	return edge->block && edge->block < graph->blocks + graph->count
		       ? &graph->vertices[edge->block - graph->blocks]
		       : NULL;
}

static struct vertex *head_of(struct vertex *vertex)
{
	return vertex->is_head ? vertex : vertex->outer;
}

/* Merges `head` and the heads around it into those around the vertex, deepest first. */
static void enclose(struct vertex *vertex, struct vertex *head)
{
	for (; head && head != vertex && head != vertex->outer; vertex = vertex->outer) {
		struct vertex *outer = vertex->outer;

		if (!outer || outer->depth < head->depth) {
			vertex->outer = head;
			head = outer;
		}
	}
}

static void walk(struct graph *graph, struct vertex *vertex, uint16_t depth)
{
	const struct block *block = &graph->blocks[vertex - graph->vertices];
	struct vertex *ways[] = { vertex_at(graph, &block->next), vertex_at(graph, &block->taken) };

	vertex->is_seen = true;
	if (is_boundary(block->ending))
		return;
	vertex->depth = depth;
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		struct vertex *head = ways[i];

		if (head && !head->is_seen)
			walk(graph, head, depth + 1);
		while (head && !head->depth)
			head = head->outer;
		if (head)
			head->is_head = true;
		enclose(vertex, head);
	}
	vertex->depth = 0;
}

static void add_up(struct graph *graph)
{
	for (unsigned i = 0; i < graph->count; i++) {
		struct vertex *own = head_of(&graph->vertices[i]);

		for (struct vertex *head = own; head; head = head->outer) {
			head->has_inner_loop |= head != own;
			head->length += graph->blocks[i].length;
			head->registers |= graph->blocks[i].registers;
		}
	}
}

/* Whether it comes to the head within `room` instructions. Only its first try counts. */
static bool comes_round(struct graph *graph, struct vertex *vertex, struct vertex *head, int room)
{
	if (!vertex || head_of(vertex) != head)
		return false;
	if (vertex->is_tried)
		return vertex == head || vertex->is_on_short_cycle;
	const struct block *block = &graph->blocks[vertex - graph->vertices];

	room -= block->length;
	if (room < 0)
		return false;
	vertex->is_tried = true;
	bool by_next = comes_round(graph, vertex_at(graph, &block->next), head, room);
	bool by_taken = comes_round(graph, vertex_at(graph, &block->taken), head, room);

	return vertex->is_on_short_cycle = by_next || by_taken;
}

/* Loops that share a head look like one. So a large one's short cycles are taken for another. */
static bool find_tight_loop(struct graph *graph, struct vertex *head, struct tight_loop *loop)
{
	bool is_whole = head->length < TIGHT_LOOP_LENGTH && !head->has_inner_loop;

	if (!is_whole && !comes_round(graph, head, head, SHORT_CYCLE))
		return false;
	loop->head = &graph->blocks[head - graph->vertices];
	loop->count = loop->length = loop->registers = 0;
	for (unsigned i = 0; i < graph->count; i++) {
		struct vertex *vertex = &graph->vertices[i];

		if (head_of(vertex) != head || !(is_whole || vertex->is_on_short_cycle))
			continue;
		loop->length += graph->blocks[i].length;
		if (loop->length >= TIGHT_LOOP_LENGTH)
			return false;
		loop->registers |= graph->blocks[i].registers;
		loop->blocks[loop->count++] = &graph->blocks[i];
	}
	head->has_inner_loop = !is_whole;
	return true;
}

static void describe_tight_loop(const struct tight_loop *loop)
{
	for (unsigned i = 0; i < loop->count; i++) {
		loop->blocks[i]->is_innermost = true;
		loop->blocks[i]->loop_registers = loop->registers;
	}
}

static void describe_other_blocks(struct graph *graph)
{
	for (unsigned i = 0; i < graph->count; i++) {
		const struct vertex *head = head_of(&graph->vertices[i]);
		struct block *block = &graph->blocks[i];

		if (!head || block->is_innermost)
			continue;
		block->is_loop_head = graph->vertices[i].is_head;
		block->is_innermost = !head->has_inner_loop;
		while (head->outer && !block->is_innermost)
			head = head->outer;
		block->loop_registers = head->registers;
	}
}

void unit_find_loops(struct unit *unit, unsigned block_count)
{
	unsigned spare = UNIT_INSTRUCTIONS - unit->instruction_count;
	struct tight_loop loop;
	struct graph graph;
	struct vertex *const end = graph.vertices + block_count;

	graph.blocks = unit->blocks;
	graph.count = block_count;
	memset(graph.vertices, 0, block_count * sizeof(*graph.vertices));
	for (struct vertex *vertex = graph.vertices; vertex < end; vertex++)
		if (!vertex->is_seen)
			walk(&graph, vertex, 1);
	add_up(&graph);
	for (struct vertex *vertex = graph.vertices; vertex < end; vertex++) {
		if (!vertex->is_head || !find_tight_loop(&graph, vertex, &loop))
			continue;
		describe_tight_loop(&loop);
		spare -= unroll(unit, &loop, spare);
	}
	describe_other_blocks(&graph);
}
