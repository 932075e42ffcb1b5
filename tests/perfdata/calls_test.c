/* The nodes of a call graph in samples, and the sums that perf gets. */
#include "base/intern.h"
#include "perfdata/calls.h"
#include "perfdata/decode.h"
#include "unit.h"

#define NODES 3000
#define COSTS 3
#define FUNCTIONS 7

static struct record_call nodes[NODES];
static uint64_t costs[NODES][COSTS];

/* Of any length in bits. */
static uint64_t any_number(unsigned *seed)
{
	uint64_t bits = 1ull << 63 | (uint64_t)rand_r(seed) << 32 | (uint64_t)rand_r(seed);

	return bits >> rand_r(seed) % 64;
}

static void make_nodes(void)
{
	static const uint64_t addresses[FUNCTIONS] = {
		1, 0x401000, 0x401000 + (1 << 24), 0x401001, 1ull << 47, 1ull << 63, 1ull << 63 | 1
	};
	unsigned seed = 1;

	for (size_t i = 0; i < NODES; i++) {
		bool is_root = rand_r(&seed) % 9 == 0;

		for (size_t cost = 0; cost < COSTS; cost++)
			costs[i][cost] = any_number(&seed) - 1;
		nodes[i].id = any_number(&seed);
		nodes[i].parent = is_root ? 0 : any_number(&seed);
		nodes[i].callee = addresses[rand_r(&seed) % FUNCTIONS];
		nodes[i].site = is_root ? 0 : addresses[rand_r(&seed) % FUNCTIONS];
		nodes[i].calls = any_number(&seed) - 1;
		nodes[i].costs = costs[i];
		nodes[i].cost_count = COSTS;
		*(is_root ? &nodes[i].cut : &nodes[i].tail) = rand_r(&seed) % 2;
	}
}

static struct perfdata_event calls_event(void)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD };

	return (struct perfdata_event){ .attr = calls_attr(attr) };
}

static struct error *decode(const byte_list *sample, struct decoded *decoded,
			    struct decoded_calls *calls)
{
	const struct perfdata_event event = calls_event();
	struct cursor body = cursor_over(sample->items, sample->count, 0);

	*decoded = (struct decoded){ .record.event = COSTS };
	TRY(cursor_skip(&body, sizeof(struct perf_event_header)));
	TRY(decode_sample(&event, &body, decoded));
	return calls_decode(&body, &decoded->record, calls);
}

static void assert_is_node(const struct record_call *got, const struct record_call *put)
{
	assert_memory_equal(got, put, offsetof(struct record_call, costs));
	assert_int_equal(got->tail, put->tail);
	assert_int_equal(got->cut, put->cut);
	assert_memory_equal(got->costs, put->costs, sizeof(*costs));
}

static uint64_t *sum_of(struct interner *pairs, uint64_t *sums, uint64_t callee, uint64_t site)
{
	const uint64_t pair[] = { callee, site };

	return &sums[intern(pairs, pair, sizeof(pair))];
}

TEST(nodes_come_back_as_they_were_and_the_samples_have_all_their_calls)
{
	const struct perfdata_event event = calls_event();
	AUTO(calls_encoder_free) struct calls_encoder encoder = { 0 };
	AUTO(decoded_calls_free) struct decoded_calls calls = { 0 };
	AUTO(interner_free) struct interner pairs = { 0 };
	struct call_run run = { .calls = nodes, .count = NODES };
	uint64_t lacking[FUNCTIONS * (FUNCTIONS + 1)] = { 0 };
	const struct record_call *next = nodes;

	while (run.count || encoder.sums.count) {
		AUTO(vec_guard) byte_list bytes = { 0 };
		struct decoded decoded;
		const struct record_sample *sample = &decoded.record.sample;

		calls_encode(&encoder, &event, &run, &bytes);
		assert_ok(decode(&bytes, &decoded, &calls));
		AUTO_FREE struct record_call *got = must_calloc(1, decoded_calls_size(&calls));
		decoded_calls_copy(&calls, got);
		for (size_t i = 0; i < calls.nodes.count; i++, next++) {
			assert_is_node(&got[i], next);
			*sum_of(&pairs, lacking, next->callee, next->site) += next->calls;
		}
		*sum_of(&pairs, lacking, sample->ip,
			sample->callchain_size > 2 ? sample->callchain[2] : 0) -= sample->period;
	}
	assert_ptr_equal(next, nodes + NODES);
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		assert_int_equal(lacking[i], 0);
}

static void assert_refused(const char *raw, const char *message)
{
	AUTO(decoded_calls_free) struct decoded_calls calls = { 0 };
	struct cursor body = cursor_over(raw, strlen(raw), 100);
	struct record record = { .sample = { .raw = body.at, .raw_size = cursor_left(&body) } };

	assert_fails_with(calls_decode(&body, &record, &calls), message);
}

TEST(damaged_nodes_are_refused_with_their_place)
{
	assert_refused("\1", "at offset 100: a call graph's nodes are in an unknown form");
	assert_refused("N\10\1\200\200\200\200\200\200\200\200\200\200\1",
		       "at offset 113: a number in a call graph has more than 10 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_come_back_as_they_were_and_the_samples_have_all_their_calls),
		cmocka_unit_test(damaged_nodes_are_refused_with_their_place),
	};

	make_nodes();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
