/* When a server and its client spin for longer, and when for less. */
#include "exact/serve/spinner.h"
#include "unit.h"

#include <limits.h>

static const uint32_t silent = 7;

/* After one wait in vain. */
static struct spinner disappointed(unsigned cpus, bool is_in_burst)
{
	struct spinner spinner = spinner_create(cpus);

	spinner.is_in_burst = is_in_burst;
	assert_false(spinner_await(&spinner, &silent, silent));
	return spinner;
}

static uint32_t usual_client_spins(void)
{
	return spinner_create(1).client_spins;
}

TEST(a_spin_in_vain_shortens_the_next_and_one_that_pays_restores_it)
{
	struct spinner spinner = disappointed(0, false);

	assert_true(spinner.spin_ns < spinner_create(1).spin_ns);
	assert_true(spinner_await(&spinner, &silent, silent + 1));
	assert_int_equal(spinner.spin_ns, spinner_create(1).spin_ns);
}

TEST(a_client_spins_longer_only_in_a_burst_with_a_spare_cpu)
{
	struct spinner spare = disappointed(UINT_MAX, true), scarce = disappointed(0, true),
		       calm = disappointed(UINT_MAX, false);

	assert_true(spinner_client_spins(&spare) > usual_client_spins());
	assert_int_equal(spinner_client_spins(&scarce), usual_client_spins());
	assert_int_equal(spinner_client_spins(&calm), usual_client_spins());
}

TEST(a_client_that_gives_up_shows_that_no_cpu_is_spare)
{
	struct spinner spinner = disappointed(UINT_MAX, true);

	spinner_note_client(&spinner, true);
	assert_true(spinner_client_spins(&spinner) < usual_client_spins());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spin_in_vain_shortens_the_next_and_one_that_pays_restores_it),
		cmocka_unit_test(a_client_spins_longer_only_in_a_burst_with_a_spare_cpu),
		cmocka_unit_test(a_client_that_gives_up_shows_that_no_cpu_is_spare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
