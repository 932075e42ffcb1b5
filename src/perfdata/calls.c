#include "perfdata/calls.h"

#include "perfdata/encode.h"

#define NODES_MARK 'N'
#define LONGEST_NUMBER 10
#define NUMBERS_BEFORE_COSTS 6
#define ENOUGH_FOR_A_SAMPLE (16 << 10)

enum node_flag {
	NODE_IS_TAIL = 1,
	NODE_IS_CUT = 2,
	NODE_HAS_PARENT = 4,
	NODE_IS_PRESENT = 8, /* so that the zeros that pad the raw data end the list */
};

struct perf_event_attr calls_attr(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 0;
	return attr;
}

void calls_encoder_free(struct calls_encoder *encoder)
{
	VEC_FREE(&encoder->sums);
	map_free(&encoder->numbers);
	VEC_FREE(&encoder->raw);
}

static uint8_t *store_number(uint8_t *at, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static uint8_t *store_change(uint8_t *at, uint64_t from, uint64_t to)
{
	return store_number(at, (to - from) << 1 ^ -((to - from) >> 63));
}

/* All is relative, so that a subtree that comes again has the same bytes, and compresses well. */
static void put_node(byte_list *out, const struct record_call *node, const struct record_call *last)
{
	VEC_RESERVE(out, (NUMBERS_BEFORE_COSTS + node->cost_count) * LONGEST_NUMBER);
	uint8_t *at = out->items + out->count;

	*at++ = NODE_IS_PRESENT | (node->tail ? NODE_IS_TAIL : 0) | (node->cut ? NODE_IS_CUT : 0) |
		(node->parent ? NODE_HAS_PARENT : 0);
	at = store_change(at, last->id, node->id);
	at = store_change(at, last->callee, node->callee);
	if (node->parent) {
		at = store_change(at, node->id, node->parent);
		at = store_change(at, node->callee, node->site);
	}
	at = store_number(at, node->calls);
	for (size_t i = 0; i < node->cost_count; i++)
		at = store_number(at, node->costs[i]);
	out->count = (size_t)(at - out->items);
}

/* Where two have one hash, each gets a new sum whenever the other has come in between. */
static void add_to_sums(struct calls_encoder *encoder, const struct record_call *node)
{
	uint64_t *number = map_slot(&encoder->numbers, node->callee ^ node->site << 24);

	if (*number) {
		struct call_sum *sum = &encoder->sums.items[*number - 1];

		if (sum->callee == node->callee && sum->site == node->site) {
			sum->calls += node->calls;
			return;
		}
	}
	VEC_PUSH(&encoder->sums, (struct call_sum){ node->callee, node->site, node->calls });
	*number = encoder->sums.count;
}

static void take_nodes(struct calls_encoder *encoder, struct call_run *run)
{
	const struct record_call *first = run->calls, *last = &(struct record_call){ 0 };

	for (; run->count && encoder->raw.count < ENOUGH_FOR_A_SAMPLE; run->count--) {
		put_node(&encoder->raw, run->calls, last);
		last = run->calls++;
	}
	/* In a loop of their own, the CPU waits for several of these at once. */
	for (const struct record_call *node = first; node < run->calls; node++)
		if (node->calls)
			add_to_sums(encoder, node);
}

void calls_encode(struct calls_encoder *encoder, const struct perfdata_event *event,
		  struct call_run *run, byte_list *out)
{
	struct call_sum sum = run->count ? (struct call_sum){ .callee = run->calls->callee }
					 : VEC_POP(&encoder->sums);
	const uint64_t chain[] = { sum.callee, sum.site };
	struct record record = run->shared;

	encoder->raw.count = 0;
	VEC_PUSH(&encoder->raw, NODES_MARK);
	if (run->count)
		take_nodes(encoder, run);
	else
		map_free(&encoder->numbers);
	record.type = RECORD_SAMPLE;
	record.sample = (struct record_sample){ .ip = sum.callee,
						.period = sum.calls,
						.callchain = chain,
						.callchain_size = sum.site ? 2 : 1,
						.raw = encoder->raw.items,
						.raw_size = encoder->raw.count };
	encode_record(event, &record, out);
}

void decoded_calls_free(struct decoded_calls *calls)
{
	VEC_FREE(&calls->nodes);
	VEC_FREE(&calls->costs);
}

static inline struct error *read_number(struct cursor *in, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte;

		TRY(cursor_u8(in, &byte));
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte <= 0x7f)
			return NULL;
	}
	return error_at(in, "a number in a call graph has more than %d bytes", LONGEST_NUMBER);
}

static inline struct error *read_change(struct cursor *in, uint64_t from, uint64_t *to)
{
	TRY(read_number(in, to));
	*to = from + (*to >> 1 ^ -(*to & 1));
	return NULL;
}

/* `node` has the one before. */
static struct error *read_node(struct cursor *in, struct record_call *node)
{
	uint8_t flags;

	TRY(cursor_u8(in, &flags));
	node->tail = flags & NODE_IS_TAIL;
	node->cut = flags & NODE_IS_CUT;
	node->parent = node->site = 0;
	TRY(read_change(in, node->id, &node->id));
	TRY(read_change(in, node->callee, &node->callee));
	if (flags & NODE_HAS_PARENT) {
		TRY(read_change(in, node->id, &node->parent));
		TRY(read_change(in, node->callee, &node->site));
	}
	return read_number(in, &node->calls);
}

struct error *calls_decode(const struct cursor *body, const struct record *record,
			   struct decoded_calls *calls)
{
	const struct record_sample *sample = &record->sample;
	struct record_call node = { .cost_count = record->event };

	calls->nodes.count = calls->costs.count = 0;
	if (!sample->raw_size || *sample->raw != NODES_MARK)
		return error_at(body, "a call graph's nodes are in an unknown form");
	struct cursor in = cursor_over(sample->raw + 1, sample->raw_size - 1,
				       body->origin + (uint64_t)(sample->raw + 1 - body->start));
	while (cursor_left(&in) && *in.at) {
		TRY(read_node(&in, &node));
		VEC_PUSH(&calls->nodes, node);
		for (size_t i = 0; i < node.cost_count; i++)
			TRY(read_number(&in, VEC_PUSH(&calls->costs, 0)));
	}
	return NULL;
}

size_t decoded_calls_size(const struct decoded_calls *calls)
{
	return calls->nodes.count * sizeof(*calls->nodes.items) +
	       calls->costs.count * sizeof(*calls->costs.items);
}

void decoded_calls_copy(const struct decoded_calls *calls, struct record_call *nodes)
{
	uint64_t *costs = (void *)(nodes + calls->nodes.count);

	for (size_t i = 0; i < calls->nodes.count; i++) {
		nodes[i] = calls->nodes.items[i];
		nodes[i].costs = costs + i * nodes[i].cost_count;
	}
	if (calls->costs.count)
		memcpy(costs, calls->costs.items, calls->costs.count * sizeof(*costs));
}
