#include "view/report/diff.h"

#include "profile/difference.h"
#include "view/report/flamegraph.h"
#include "view/report/folded.h"
#include "view/report/notes.h"
#include "view/report/parts.h"

#include <inttypes.h>

/* One event of both recordings. */
struct pair {
	const struct report *reports[2];
	const struct table *before, *after;
	struct difference_row total;
	difference_rows rows;
	bool sampled;
};

/* A complete profile has a period of 1 too. */
static bool is_sampled(const struct report *report, const struct table *table)
{
	const struct perf_event_attr *attr = &report_event(report, table)->attr;

	return attr->freq || attr->sample_period != 1;
}

static struct pair pair_at(const struct report *baseline, const struct report *candidate,
			   size_t index)
{
	struct pair pair = { { baseline, candidate },
			     &baseline->tables.items[index],
			     &candidate->tables.items[index],
			     .rows = { 0 } };

	pair.sampled = is_sampled(baseline, pair.before) || is_sampled(candidate, pair.after);
	difference_build(pair.before, pair.after, &pair.rows);
	VEC_EACH(row, &pair.rows) {
		weight_add(&pair.total.baseline, row->baseline);
		weight_add(&pair.total.candidate, row->candidate);
	}
	return pair;
}

static void pair_free(struct pair *pair)
{
	VEC_FREE(&pair->rows);
}

static bool is_significant(const struct pair *pair, const struct difference_row *row)
{
	return pair->sampled ? !difference_is_noise(row) : difference_delta(row) != 0;
}

static double change_percent(const struct difference_row *row)
{
	return 100.0 * (double)difference_delta(row) / (double)row->baseline.period;
}

static bool is_shown(const struct pair *pair, const struct difference_row *row)
{
	return fmax(table_percent(pair->before, row->baseline),
		    table_percent(pair->after, row->candidate)) >=
	       pair->reports[1]->style.row_limit;
}

static char *change_text(const struct pair *pair, const struct difference_row *row)
{
	const char *mark = pair->sampled && !is_significant(pair, row) ? "~" : "";

	if (!row->baseline.period)
		return must_format("%s%s", mark, row->candidate.period ? "new" : "none");
	return must_format("%s%+.2f%%", mark, change_percent(row));
}

static void notes_on_pair(note_list *notes, const struct pair *pair, bool everything)
{
	AUTO_FREE char *change = change_text(pair, &pair->total);

	for (size_t i = 0; i < ARRAY_SIZE(pair->reports); i++) {
		AUTO(notes_free) note_list own = { 0 };

		(everything ? notes_on_everything : notes_on_origin)(
			&own, pair->reports[i], i ? pair->after : pair->before);
		note_add(notes, "%s: %s", i ? "Candidate" : "Baseline", pair->reports[i]->path);
		VEC_EACH(note, &own)
			note_add(notes, "  %s", *note);
	}
	note_add(notes, "Total: %" PRIu64 " -> %" PRIu64 ", %+" PRId64 " (%s)",
		 pair->total.baseline.period, pair->total.candidate.period,
		 difference_delta(&pair->total), change);
	if (pair->sampled)
		note_add(notes, "A change marked ~ is within the noise of sampling");
}

static void add_row(struct grid *grid, const struct pair *pair, const struct difference_row *row)
{
	AUTO_FREE char *change = change_text(pair, row);
	double before = table_percent(pair->before, row->baseline);
	double after = table_percent(pair->after, row->candidate);

	grid_cell(grid, "%" PRIu64, row->baseline.period);
	grid_cell(grid, "%" PRIu64, row->candidate.period);
	grid_cell(grid, "%+" PRId64, difference_delta(row));
	grid_cell(grid, "%s", change);
	grid_cell(grid, "%.2f%%", before);
	grid_cell(grid, "%.2f%%", after);
	grid_cell(grid, "%+.2f%%", after - before);
	grid_key_cells(grid, &pair->after->options.keys, row->key, false);
}

static void print_pair(FILE *out, const struct pair *pair, const struct report_style *style)
{
	static const char *const titles[] = { "Baseline",  "Candidate", "Delta",      "Change",
					      "Old share", "New share", "Share delta" };
	AUTO(grid_free) struct grid grid = { .separator = style->separator };
	AUTO(notes_free) note_list notes = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
		grid_column(&grid, titles[i], true);
		VEC_LAST(&grid.columns).spare = strcasestr(titles[i], "share");
	}
	grid_key_columns(&grid, &pair->after->options.keys);
	VEC_EACH(row, &pair->rows) {
		if (!is_shown(pair, row))
			continue;
		add_row(&grid, pair, row);
		count++;
	}
	grid_fit(&grid, out);
	if (!style->quiet) {
		notes_on_pair(&notes, pair, false);
		notes_print(out, &notes);
		grid_print_heading(out, &grid);
	}
	for (size_t i = 0; i < count; i++)
		grid_print_row(out, &grid, i);
}

void diff_text(FILE *out, const struct report *baseline, const struct report *candidate)
{
	for (size_t i = 0; i < candidate->tables.count; i++) {
		AUTO(pair_free) struct pair pair = pair_at(baseline, candidate, i);

		fputs(i ? "\n" : "", out);
		print_pair(out, &pair, &candidate->style);
	}
}

static void write_change(struct json *json, const struct pair *pair,
			 const struct difference_row *row)
{
	json_put_int(json, "delta", difference_delta(row));
	json_put_bool(json, "significant", is_significant(pair, row));
	json_put_fixed(json, "change_percent", row->baseline.period ? change_percent(row) : NAN, 4);
}

static void write_row(struct json *json, const struct pair *pair, const struct difference_row *row)
{
	json_break(json, 2);
	json_begin_object(json, NULL);
	json_key_members(json, &pair->after->options.keys, row->key);
	json_put_uint(json, "baseline", row->baseline.period);
	json_put_uint(json, "candidate", row->candidate.period);
	write_change(json, pair, row);
	json_put_fixed(json, "baseline_percent", table_percent(pair->before, row->baseline), 4);
	json_put_fixed(json, "candidate_percent", table_percent(pair->after, row->candidate), 4);
	json_end_object(json);
}

static void write_pair(struct json *json, const struct pair *pair)
{
	json_break(json, 1);
	json_begin_object(json, NULL);
	json_begin_object(json, "baseline");
	json_event_members(json, pair->reports[0], pair->before);
	json_end_object(json);
	json_break(json, 2);
	json_begin_object(json, "candidate");
	json_event_members(json, pair->reports[1], pair->after);
	json_end_object(json);
	write_change(json, pair, &pair->total);
	json_begin_array(json, "rows");
	VEC_EACH(row, &pair->rows)
		if (is_shown(pair, row))
			write_row(json, pair, row);
	json_end_array(json);
	json_end_object(json);
}

void diff_json(FILE *out, const struct report *baseline, const struct report *candidate)
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_begin_object(&json, "baseline");
	json_recording_members(&json, baseline);
	json_end_object(&json);
	json_break(&json, 0);
	json_begin_object(&json, "candidate");
	json_recording_members(&json, candidate);
	json_end_object(&json);
	json_begin_events(&json);
	for (size_t i = 0; i < candidate->tables.count; i++) {
		AUTO(pair_free) struct pair pair = pair_at(baseline, candidate, i);

		write_pair(&json, &pair);
	}
	json_end_events(&json);
}

void diff_folded(FILE *out, const struct report *baseline, const struct report *candidate)
{
	folded_write(out, candidate->tables.items, baseline->tables.items);
}

void diff_flamegraph(FILE *out, const struct report *baseline, const struct report *candidate)
{
	AUTO_FREE char *title = must_format("From %s to %s", baseline->path, candidate->path);
	AUTO(flamegraph_events_free) flamegraph_events events = { 0 };

	for (size_t i = 0; i < candidate->tables.count; i++) {
		AUTO(pair_free) struct pair pair = pair_at(baseline, candidate, i);
		note_list notes = { 0 };

		notes_on_pair(&notes, &pair, true);
		VEC_PUSH(&events, (struct flamegraph_event){
					  event_with_unit(report_event(candidate, pair.after)),
					  (const char *const *)notes.items, pair.after, pair.before,
					  .sampled = pair.sampled });
	}
	flamegraph_write(out, title, events.items, events.count);
}
