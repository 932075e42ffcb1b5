#include "elf/symtab.h"
#include "unit.h"

#define ADDRESSES 2000

TEST(a_stretch_has_one_symbol_however_they_nest_and_overlap)
{
	unsigned seed = 1;

	for (unsigned count = 0; count < 200; count += 7) {
		AUTO(symtab_free) struct symtab table = { 0 };
		unsigned stretches = 0;

		for (unsigned i = 0; i < count; i++) {
			uint64_t size = rand_r(&seed) % (i % 40 ? 20 : ADDRESSES);

			symtab_add(&table,
				   (struct symbol){ rand_r(&seed) % ADDRESSES, size, .name = "f" });
		}
		symtab_sort(&table);
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			struct range stretch = symtab_stretch(&table, address);

			assert_true(range_holds(stretch, address));
			assert_ptr_equal(symtab_find(&table, stretch.start),
					 symtab_find(&table, address));
			assert_ptr_equal(symtab_find(&table, stretch.end - 1),
					 symtab_find(&table, address));
			stretches += stretch.start == address;
		}
		assert_in_range(stretches, 1, 2 * count + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stretch_has_one_symbol_however_they_nest_and_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
