/* The columns of `tally stat` that only a PMU can fill, from readings that are made up. */
#include "unit.h"

#include "measure/metrics.h"
#include "view/stat/stat.h"

#define SECOND 1000000000
#define EVENTS_MAX 8

struct sample {
	struct event_list events;
	struct measurement measurement;
};

static void sample_free(struct sample *sample)
{
	measurement_free(&sample->measurement);
	event_list_free(&sample->events);
}

static struct row *add_rows(struct sample *sample, struct measurement *into,
			    const uint64_t counts[static EVENTS_MAX])
{
	into->elapsed_ns = 2 * (uint64_t)SECOND;
	VEC_EACH(event, &sample->events.events) {
		struct row row = { .event = event,
				   .order = into->rows.count,
				   .name = must_strdup(event->name),
				   .reading = { *counts++, SECOND, SECOND, SOURCE_HARDWARE,
						READING_COUNTED } };

		row_set_value(&row, (double)row.reading.count);
		VEC_PUSH(&into->rows, row);
	}
	return into->rows.items;
}

static struct row *fill(struct sample *sample, const char *events,
			const uint64_t counts[static EVENTS_MAX])
{
	assert_ok(event_list_parse(&sample->events, events));
	return add_rows(sample, &sample->measurement, counts);
}

static void assert_csv(struct measurement *measurement, const struct series *series,
		       const char *expected)
{
	char text[2048] = "";
	struct stat_view view = { .out = fmemopen(text, sizeof(text), "w"),
				  .format = STAT_CSV,
				  .separator = "," };

	metrics_derive(measurement);
	stat_write(&view, &(struct stat_sheet){ .measurement = measurement, .series = series });
	fclose(view.out);
	assert_string_equal(text, expected);
}

TEST(derived_columns_are_perfs)
{
	AUTO(sample_free) struct sample sample = { 0 };

	fill(&sample,
	     "task-clock,cycles,instructions,branches,branch-misses,LLC-loads,LLC-load-misses",
	     (uint64_t[EVENTS_MAX]){ SECOND, 3000000000, 4500000000, 800000000, 8000000, 4000,
				     1000 });
	assert_csv(&sample.measurement, NULL,
		   "1000.00,msec,task-clock,1000000000,100.00,0.500,CPUs utilized\n"
		   "3000000000,,cycles,1000000000,100.00,3.000,GHz\n"
		   "4500000000,,instructions,1000000000,100.00,1.50,insn per cycle\n"
		   "800000000,,branches,1000000000,100.00,800.000,M/sec\n"
		   "8000000,,branch-misses,1000000000,100.00,1.00,of all branches\n"
		   "4000,,LLC-loads,1000000000,100.00,4.000,K/sec\n"
		   "1000,,LLC-load-misses,1000000000,100.00,25.00,of all LL-cache accesses\n");
}

TEST(counts_of_different_executions_are_not_divided)
{
	AUTO(sample_free) struct sample sample = { 0 };
	struct row *rows = fill(&sample, "cycles,instructions,branches,branch-misses",
				(uint64_t[EVENTS_MAX]){ 300, 450, 80, 8 });

	rows[0].reading.disturbed = true;
	rows[1].reading.source = SOURCE_EXACT;
	rows[2].modes = 1;
	assert_csv(&sample.measurement, NULL,
		   "300,,cycles,1000000000,100.00,,(disturbed)\n"
		   "450,,instructions,1000000000,100.00,,(exact)\n"
		   "80,,branches,1000000000,100.00,,\n"
		   "8,,branch-misses,1000000000,100.00,,\n");
}

TEST(scaled_count_never_shows_100_percent)
{
	AUTO(sample_free) struct sample sample = { 0 };
	struct row *rows =
		fill(&sample, "cycles,branches", (uint64_t[EVENTS_MAX]){ 7, UINT64_MAX });

	rows[0].reading.status = rows[1].reading.status = READING_SCALED;
	rows[0].reading.running_ns = SECOND / 4;
	rows[1].reading.running_ns = SECOND - 1;
	assert_csv(&sample.measurement, NULL,
		   "7,,cycles,250000000,25.00,,\n"
		   "18446744073709551615,,branches,999999999,99.99,,\n");
}

TEST(mean_is_no_better_than_its_worst_run)
{
	AUTO(sample_free) struct sample sample = { 0 };
	AUTO(measurement_free) struct measurement second = { 0 };
	AUTO(measurement_free) struct measurement mean = { 0 };
	AUTO(series_free) struct series series = { 0 };

	fill(&sample, "cycles,branches", (uint64_t[EVENTS_MAX]){ 90, 5 });
	struct row *rows = add_rows(&sample, &second, (uint64_t[EVENTS_MAX]){ 110, 5 });
	row_withdraw(&rows[1], &(struct cause){ .id = CAUSE_COUNTERS_BUSY });
	series_add(&series, &sample.measurement);
	series_add(&series, &second);
	series_take_mean(&series, SPLIT_NONE, &mean);
	assert_csv(&mean, &series,
		   "100,,cycles,10.00%,1000000000,100.00,,\n"
		   "<not counted>,,branches,0.00%,500000000,100.00,,\n");
}

TEST(runs_of_nearly_equal_time_fit_80_columns)
{
	AUTO(sample_free) struct sample sample = { 0 };
	AUTO(measurement_free) struct measurement mean = { 0 };
	AUTO(series_free) struct series series = { 0 };
	char text[2048] = "";
	struct stat_view view = { .out = fmemopen(text, sizeof(text), "w"),
				  .subject = "it",
				  .brief = true };

	fill(&sample, "cycles", (uint64_t[EVENTS_MAX]){ 90 });
	series_add(&series, &sample.measurement);
	sample.measurement.elapsed_ns += 1000;
	series_add(&series, &sample.measurement);
	series_take_mean(&series, SPLIT_NONE, &mean);
	mean.translated = true;
	stat_write(&view, &(struct stat_sheet){ .measurement = &mean, .series = &series });
	fclose(view.out);
	assert_non_null(strstr(text, "\n        2.00000050 +- 0.00000050 seconds time elapsed  "
				     "( +-  0.00% ) (disturbed)\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(derived_columns_are_perfs),
		cmocka_unit_test(counts_of_different_executions_are_not_divided),
		cmocka_unit_test(scaled_count_never_shows_100_percent),
		cmocka_unit_test(mean_is_no_better_than_its_worst_run),
		cmocka_unit_test(runs_of_nearly_equal_time_fit_80_columns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
