#include "base/cursor.h"
#include "base/map.h"
#include "base/sort.h"
#include "base/vec.h"
#include "unit.h"

#include <errno.h>

TEST(error_keeps_its_number_and_gains_context)
{
	struct error *error = error_prefix(error_from_errno(ENOENT, "open %s", "a"), "stage %d", 2);

	assert_int_equal(error->number, ENOENT);
	assert_fails_with(error, "stage 2: open a: No such file or directory");
}

TEST(cursor_names_the_offset_of_an_overrun)
{
	struct cursor in = cursor_over("\1\0\0\0ab", 6, 100);
	const char *text;
	uint32_t value;

	assert_ok(cursor_u32(&in, &value));
	assert_int_equal(value, 1);
	assert_fails_with(cursor_u32(&in, &value),
			  "at offset 104: 4 bytes are needed and 2 are left");
	assert_fails_with(cursor_string(&in, &text), "at offset 104: a string has no end");
}

TEST(vector_keeps_its_items_as_it_grows)
{
	AUTO(vec_guard) VEC(int) numbers = { 0 };
	int sum = 0;

	for (int i = 1; i <= 1000; i++)
		VEC_PUSH(&numbers, i);
	VEC_EACH(number, &numbers)
		sum += *number;
	assert_int_equal(sum, 500500);
}

TEST(map_agrees_with_an_array_under_random_changes)
{
	AUTO(map_free) struct map map = { 0 };
	uint64_t model[300] = { 0 };
	unsigned seed = 1;

	for (uint64_t step = 1; step < 20000; step++) {
		size_t key = (size_t)rand_r(&seed) % ARRAY_SIZE(model);
		const uint64_t *value = map_find(&map, key);

		assert_int_equal(value ? *value : 0, model[key]);
		model[key] = rand_r(&seed) % 3 ? step : 0;
		if (model[key])
			*map_slot(&map, key) = step;
		else
			map_remove(&map, key);
		if (step % 4000 == 0)
			map_reserve(&map, step);
	}
	size_t seen = 0;
	MAP_EACH(entry, &map) {
		assert_int_equal(entry->value, model[entry->key]);
		seen++;
	}
	assert_int_equal(seen, map.count);
	assert_true(map.capacity > 16000);
}

struct keyed {
	uint64_t key, rest[2];
};

static int by_key_and_rest(const void *left, const void *right)
{
	const struct keyed *a = left, *b = right;

	return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
				: memcmp(a->rest, b->rest, sizeof(a->rest));
}

TEST(sorting_by_keys_agrees_with_qsort_however_they_are_spread)
{
	struct keyed got[300], expected[ARRAY_SIZE(got)];
	unsigned seed = 1;

	for (size_t round = 0; round < 2000; round++) {
		size_t count = round % (ARRAY_SIZE(got) + 1);
		uint64_t least = round % 3 ? 0x400000 : -(uint64_t)9;

		for (size_t i = 0; i < count; i++) {
			uint64_t bits = (uint64_t)rand_r(&seed) << 33 ^ (uint64_t)rand_r(&seed);

			got[i] = expected[i] =
				(struct keyed){ least + (bits >> round % 64), { bits, i } };
		}
		sort_by_leading_key(got, count, sizeof(*got), by_key_and_rest);
		qsort(expected, count, sizeof(*got), by_key_and_rest);
		assert_int_equal(memcmp(got, expected, count * sizeof(*got)), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(error_keeps_its_number_and_gains_context),
		cmocka_unit_test(cursor_names_the_offset_of_an_overrun),
		cmocka_unit_test(vector_keeps_its_items_as_it_grows),
		cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
		cmocka_unit_test(sorting_by_keys_agrees_with_qsort_however_they_are_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
