#include "profile/call_ids.h"
#include "profile/tree.h"
#include "unit.h"

#define NODES 3000

/* Some parents get hundreds of children, and most a few. */
static void grow_at_random(struct tree *tree)
{
	static struct {
		uint32_t parent, item;
	} made[NODES];
	uint32_t count = 1;
	unsigned seed = 1;

	while (count < NODES) {
		bool is_crowded = rand_r(&seed) % 2;
		uint32_t parent = rand_r(&seed) % (is_crowded ? MIN(count, 3) : count);
		uint32_t item = rand_r(&seed) % (is_crowded ? 400 : 12), node = 1;

		while (node < count && (made[node].parent != parent || made[node].item != item))
			node++;
		assert_int_equal(tree_child(tree, parent, item), node);
		made[node].parent = parent;
		made[node].item = item;
		count += node == count;
	}
}

TEST(a_child_is_made_once_and_a_walk_meets_it_within_its_parent)
{
	AUTO(tree_free) struct tree tree = { 0 };
	uint32_t inside = TREE_ROOT, entered = 0;

	assert_false(tree_walk_on(&tree, &(struct tree_walk){ 0 }));
	grow_at_random(&tree);
	for (struct tree_walk walk = { 0 }; tree_walk_on(&tree, &walk);) {
		uint32_t parent = tree_at(&tree, walk.node)->parent;

		assert_int_equal(inside, walk.is_leaving ? walk.node : parent);
		inside = walk.is_leaving ? parent : walk.node;
		entered += !walk.is_leaving;
	}
	assert_int_equal(inside, TREE_ROOT);
	assert_int_equal(entered, NODES - 1);
}

TEST(ids_of_any_spacing_keep_their_numbers_until_their_own_thread_ends)
{
	AUTO(call_ids_free) struct call_ids ids = { 0 };
	const uint64_t other = 1ull << 32;

	for (uint32_t id = 0; id < 10000; id++) {
		call_ids_set(&ids, 7, id, id + 1);
		call_ids_set(&ids, 8, other + 64ull * id, id + 2);
	}
	for (uint32_t id = 0; id < 10000; id++)
		assert_int_equal(call_ids_get(&ids, id), id + 1);
	call_ids_end_thread(&ids, 7);
	for (uint32_t id = 0; id < 10000; id++) {
		assert_int_equal(call_ids_get(&ids, id), 0);
		assert_int_equal(call_ids_get(&ids, other + 64ull * id), id + 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_child_is_made_once_and_a_walk_meets_it_within_its_parent),
		cmocka_unit_test(ids_of_any_spacing_keep_their_numbers_until_their_own_thread_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
