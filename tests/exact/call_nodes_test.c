/* A thread's calling-context tree, against a plain table and a plain walk up the parents. */
#include "base/intern.h"
#include "exact/runtime/call_nodes.h"
#include "unit.h"

#define BUCKETS_AT 4096

static struct call_nodes plant(void)
{
	struct call_nodes tree = { .buckets = BUCKETS_AT, .first = BUCKETS_AT + BEFORE_NODES };

	tree.end = tree.first + NODES_SIZE;
	tree.area = must_calloc(tree.end, 1);
	*(uint32_t *)(tree.area + SLOT_USED) = tree.first;
	return tree;
}

static uint32_t nth_node(const struct call_nodes *tree, uint32_t number)
{
	return tree->first + number * NODE_SIZE;
}

static bool recurses(const struct call_nodes *tree, const volatile struct call_node *node)
{
	for (uint32_t at = node->parent; at; at = call_node_at(tree, at)->parent)
		if (call_node_at(tree, at)->callee == node->callee)
			return true;
	return false;
}

/* Mostly it goes one call deeper, or back by one. */
static void wander(unsigned seed, unsigned functions, unsigned percent_deeper)
{
	struct call_nodes tree = plant();
	AUTO(interner_free) struct interner known = { 0 };
	uint32_t at = 0;

	for (unsigned step = 0; step < 60000; step++) {
		const uint64_t key[] = { at, 0x401000 + rand_r(&seed) % 3 * 5,
					 0x7f0000001000 + 16ull * (rand_r(&seed) % functions) };
		uint32_t offset = node_get(&tree, at, key[1], key[2]);
		const volatile struct call_node *node = call_node_at(&tree, offset);

		assert_int_equal(offset, nth_node(&tree, intern(&known, key, sizeof(key))));
		assert_int_equal(node->outermost, !recurses(&tree, node));
		if (rand_r(&seed) % 1000 == 0)
			at = nth_node(&tree, rand_r(&seed) % known.entries.count);
		else if (rand_r(&seed) % 100u < percent_deeper)
			at = node->context;
		else if (at && rand_r(&seed) % 4 == 0)
			at = call_node_at(&tree, at)->parent;
	}
	free(tree.area);
}

TEST(each_call_has_one_node_and_each_recursion_is_seen)
{
	wander(1, 4, 20);
	wander(2, 300, 1);
	wander(3, 300, 20);
	wander(4, 20000, 30);
}

TEST(a_great_many_callees_of_one_caller_have_short_lists)
{
	struct call_nodes tree = plant();
	uint32_t caller = node_get(&tree, 0, SITE_NONE, 0x401000), callees = 50000, visited = 0;

	for (unsigned round = 0; round < 2; round++)
		for (uint32_t i = 0; i < callees; i++)
			assert_int_equal(node_get(&tree, caller, 0x401005, 0x500000 + 48 * i),
					 nth_node(&tree, i + 1));
	for (uint32_t i = 1; i <= callees; i++)
		for (uint32_t at = nth_node(&tree, i); at; at = call_node_at(&tree, at)->sibling)
			visited++;
	assert_in_range(visited, callees, 2 * callees);
	free(tree.area);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_call_has_one_node_and_each_recursion_is_seen),
		cmocka_unit_test(a_great_many_callees_of_one_caller_have_short_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
