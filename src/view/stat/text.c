/* perf's table, for people. */
#include "view/stat/stat.h"

#include "view/text/colour.h"
#include "view/text/escape.h"
#include "view/text/fold.h"
#include "view/text/terminal.h"

#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <math.h>

#define VALUE_WIDTH 18
#define NARROW_VALUE_WIDTH 15
#define TIME_WIDTH 16
#define NARROW_TIME_WIDTH 8
#define NARROW_THREAD_WIDTH 20
#define WIDE_TERMINAL 100
#define CPUS_WIDTH 5
#define UNIT_WIDTH 4
#define NAME_WIDTH 32
#define METRIC_WIDTH 35
#define LINES_PER_HEADING 50
#define CLEAR_SCREEN "\033[H\033[2J"

static const struct {
	const char *prefix;
	int width;
	const char *heading;
} places[] = {
	[SPLIT_NONE] = { "", 0, "" },	    [SPLIT_THREAD] = { "", 24, "comm-pid" },
	[SPLIT_CPU] = { "CPU", 11, "CPU" }, [SPLIT_CORE] = { "", 15, "core" },
	[SPLIT_DIE] = { "", 12, "die" },    [SPLIT_SOCKET] = { "", 6, "socket" },
};

/* Pads lazily, so that no line ends in spaces. */
struct line {
	FILE *out;
	int owed;
	int excess; /* of cells that were too long for their columns */
};

struct columns {
	int value, name, comment;
	int room;    /* for what follows the name */
	int start;   /* of the comment */
	bool varies; /* some exact count differs between the runs */
};

static void settle(struct line *line)
{
	fprintf(line->out, "%*s", line->owed, "");
	line->owed = 0;
}

static void write_cell(struct line *line, const char *text, int width)
{
	AUTO_FREE char *safe = escaped(escape_terminal, text);

	if (*safe)
		settle(line);
	fputs(safe, line->out);
	line->owed += MAX(width - (int)strlen(safe), 0) + 1;
	line->excess += width > 0 ? MAX((int)strlen(safe) - width, 0) : 0;
}

/* A row of an interval that has a place too is wider than most terminals. */
static bool is_cramped(const struct stat_view *view, const struct stat_sheet *sheet)
{
	return view->brief && view->split && sheet->is_interval &&
	       terminal_room(view->out) < WIDE_TERMINAL;
}

static int time_width(const struct stat_view *view, const struct stat_sheet *sheet)
{
	return is_cramped(view, sheet) ? NARROW_TIME_WIDTH : TIME_WIDTH;
}

static int place_width(const struct stat_view *view, const struct stat_sheet *sheet)
{
	return MIN(places[view->split].width,
		   is_cramped(view, sheet) ? NARROW_THREAD_WIDTH : INT_MAX);
}

static void write_place(const struct stat_view *view, const struct stat_sheet *sheet,
			struct line *line, const struct place *place)
{
	AUTO_FREE char *label =
		place->id ? must_format("%s%s", places[view->split].prefix, place->label)
			  : must_strdup("all");

	write_cell(line, label, place_width(view, sheet) - 1);
	settle(line);
	if (stat_shows_cpu_count(view->split))
		fprintf(line->out, "%*u ", CPUS_WIDTH, place->cpus);
}

static void write_value(FILE *out, const struct row *row, int width)
{
	if (stat_marker(row))
		fprintf(out, "%s%*s%s ", colour(out, COLOUR_YELLOW), width, stat_marker(row),
			colour(out, COLOUR_RESET));
	else if (stat_is_whole(row))
		fprintf(out, "%'*" PRIu64 " ", width, row->reading.count);
	else
		fprintf(out, "%'*.2f ", width, row->value);
}

/* A rate over a disturbed time says little of the program. */
static char *derived_value(const struct stat_view *view, const struct row *row)
{
	const struct metric *metric = &row->metric;

	if (!metric->unit || (view->brief && row->reading.disturbed))
		return must_strdup("");
	if (metric->percent)
		return must_format("# %7.2f%% %s", metric->value, metric->unit);
	return must_format("# %*.*f%*s %s", metric->decimals + 5, metric->decimals, metric->value,
			   3 - metric->decimals, "", metric->unit);
}

/* Each has a space before it. */
static char *qualifiers(const struct row *row, bool is_mean, bool varies)
{
	char error[32] = "", share[32] = "";
	const char *mark =
		varies && row->reading.source == SOURCE_EXACT ? "(varies)" : stat_mark(row);

	if (is_mean && row_available(row))
		snprintf(error, sizeof(error), " ( +-%6.2f%% )", row->deviation);
	if (stat_running_percent(row) < 100)
		snprintf(share, sizeof(share), " (%.2f%%)", stat_running_percent(row));
	return must_format("%s%s%s%s", error, share, *mark ? " " : "", mark);
}

/* Under the row, where perf puts a second comment. */
static void write_below(struct line *line, const struct columns *columns, const char *text)
{
	line->owed = MAX(columns->start + MIN(columns->room - (int)strlen(text), 0), 0);
	write_cell(line, text, 0);
	fputc('\n', line->out);
}

/* A comment that does not fit goes below, and so do marks that would wrap on a terminal. */
static void end_row(struct line *line, const struct columns *columns, const char *comment,
		    const char *marks)
{
	int room = columns->room - line->excess - (int)strlen(marks), length = (int)strlen(comment);
	bool fits = !length || length <= room;
	int lack = *marks && isatty(fileno(line->out)) ? MAX(-1 - room, 0) : 0;
	bool marks_fit = lack < line->owed;
	int width = MIN(columns->comment, room);

	if (width > 0 || (length && fits))
		write_cell(line, fits ? comment : "", width);
	marks += *marks == ' ';
	line->owed -= marks_fit ? lack : 0;
	write_cell(line, marks_fit ? marks : "", 0);
	fputc('\n', line->out);
	if (!marks_fit)
		write_below(line, columns, marks);
	if (!fits)
		write_below(line, columns, comment);
}

static int value_width(const struct stat_view *view, const struct stat_sheet *sheet)
{
	return view->brief && (sheet->is_interval || view->split) ? NARROW_VALUE_WIDTH
								  : VALUE_WIDTH;
}

static struct columns perfs_columns(const struct stat_view *view, const struct stat_sheet *sheet)
{
	struct columns columns = { value_width(view, sheet), NAME_WIDTH, METRIC_WIDTH,
				   .room = INT_MAX };

	VEC_EACH(row, &sheet->measurement->rows)
		columns.varies |= stat_varies(row);
	return columns;
}

static void fit_columns(const struct stat_view *view, const struct stat_sheet *sheet,
			struct columns *columns, int name, int comment)
{
	columns->name = name;
	columns->comment = comment;
	columns->start = (sheet->is_interval ? time_width(view, sheet) + 1 : 0) +
			 place_width(view, sheet) +
			 (stat_shows_cpu_count(view->split) ? CPUS_WIDTH + 1 : 0) + columns->value +
			 UNIT_WIDTH + name + 3;
	columns->room = terminal_columns(view->out) - columns->start;
}

static struct columns count_columns(const struct stat_view *view, const struct stat_sheet *sheet)
{
	struct columns columns = perfs_columns(view, sheet);
	size_t name = 0, comment = 0;

	if (!view->brief)
		return columns;
	VEC_EACH(row, &sheet->measurement->rows) {
		AUTO_FREE char *text = derived_value(view, row);

		if (!stat_hides(view, row))
			name = MAX(name,
				   strlen(row->name) + (row->cgroup ? strlen(row->cgroup) + 1 : 0));
		comment = MAX(comment, strlen(text));
	}
	fit_columns(view, sheet, &columns, MIN((int)name, NAME_WIDTH), (int)comment);
	return columns;
}

static struct line begin_row(const struct stat_view *view, const struct stat_sheet *sheet,
			     const struct row *row)
{
	struct line line = { .out = view->out };

	if (sheet->is_interval)
		fprintf(view->out, "%*.*f ", time_width(view, sheet),
			is_cramped(view, sheet) ? 3 : 9, (double)sheet->at_ns / 1e9);
	if (view->split)
		write_place(view, sheet, &line, &row->place);
	return line;
}

static void write_row(const struct stat_view *view, const struct stat_sheet *sheet,
		      const struct columns *columns, const struct row *row)
{
	struct line line = begin_row(view, sheet, row);
	AUTO_FREE char *comment = derived_value(view, row);
	AUTO_FREE char *marks = qualifiers(row, sheet->series, stat_varies(row));

	/* A software event's rate is not worth a line of its own. */
	if (row->reading.source == SOURCE_SOFTWARE &&
	    (int)(strlen(comment) + strlen(marks)) > columns->room - line.excess)
		*comment = '\0';
	write_value(view->out, row, columns->value);
	write_cell(&line, row_unit(row), UNIT_WIDTH);
	if (row->cgroup) {
		write_cell(&line, row->name,
			   view->brief ? columns->name - (int)strlen(row->cgroup) - 1 : 25);
		write_cell(&line, row->cgroup, 0);
	} else {
		write_cell(&line, row->name, columns->name);
	}
	end_row(&line, columns, comment, marks);
}

static void write_region_heading(FILE *out, const struct row *row)
{
	fputs("\n Region '", out);
	escape_terminal(out, row->region);
	fprintf(out, "' (%'" PRIu64 " %s):\n\n", row->entries,
		row->entries == 1 ? "entry" : "entries");
}

static void write_rows(const struct stat_view *view, const struct stat_sheet *sheet)
{
	const char *region = NULL;
	bool in_mix = false;
	struct columns columns = count_columns(view, sheet);

	VEC_EACH(row, &sheet->measurement->rows) {
		if (stat_hides(view, row))
			continue;
		if (row->region && (!region || strcmp(region, row->region) != 0))
			write_region_heading(view->out, row);
		if (!row->event && !in_mix)
			fputs("\n Instruction mix:\n\n", view->out);
		region = row->region;
		in_mix = !row->event;
		write_row(view, sheet, &columns, row);
	}
}

static struct columns metric_columns(const struct stat_view *view, const struct stat_sheet *sheet)
{
	struct columns columns = perfs_columns(view, sheet);
	size_t widest = 0;

	if (!view->brief)
		return columns;
	VEC_EACH(value, &sheet->metrics) {
		AUTO_FREE char *name = stat_metric_name(value);

		widest = MAX(widest, value->instance->in_table ? 0 : strlen(name));
	}
	fit_columns(view, sheet, &columns, MIN((int)widest, NAME_WIDTH), 0);
	return columns;
}

/* A unit that is too long for its column follows the name. */
static void write_metric_row(const struct stat_view *view, const struct stat_sheet *sheet,
			     const struct columns *columns, const struct metric_value *value)
{
	const struct row *row = &value->row;
	struct line line = begin_row(view, sheet, row);
	const char *unit = stat_metric_unit(value);
	AUTO_FREE char *name = stat_metric_name(value);
	AUTO_FREE char *comment = must_format("%s%s", strlen(unit) > UNIT_WIDTH ? "# " : "",
					      strlen(unit) > UNIT_WIDTH ? unit : "");
	AUTO_FREE char *marks = qualifiers(row, false, columns->varies);

	if (stat_marker(row))
		write_value(view->out, row, columns->value);
	else if (row->value != 0 && fabs(row->value) < 0.1)
		fprintf(view->out, "%*.3g ", columns->value, row->value);
	else
		fprintf(view->out, "%'*.3f ", columns->value, row->value);
	write_cell(&line, *comment ? "" : unit, UNIT_WIDTH);
	write_cell(&line, name, columns->name);
	end_row(&line, columns, comment, marks);
}

static void write_metrics(const struct stat_view *view, const struct stat_sheet *sheet)
{
	size_t region = 0;
	bool any = false;
	struct columns columns = metric_columns(view, sheet);

	VEC_EACH(value, &sheet->metrics) {
		if (value->instance->in_table)
			continue;
		if (!any && !sheet->is_interval)
			fputs(" Metrics:\n\n", view->out);
		if (value->row.region_order != region)
			write_region_heading(view->out, &value->row);
		any = true;
		region = value->row.region_order;
		write_metric_row(view, sheet, &columns, value);
	}
	if (any && !sheet->is_interval)
		fputc('\n', view->out);
	stat_write_topdown(view, sheet);
}

static void write_interval(struct stat_view *view, const struct stat_sheet *sheet)
{
	if (view->clear_screen && is_smart_terminal(view->out)) {
		fputs(CLEAR_SCREEN, view->out);
		view->lines = 0;
		stat_forget_remarks(view);
	}
	if (!view->lines || view->lines >= LINES_PER_HEADING) {
		fprintf(view->out, "#%*s %-*s%s%*s unit events\n", time_width(view, sheet) - 1,
			"time", place_width(view, sheet), places[view->split].heading,
			stat_shows_cpu_count(view->split) ? " cpus " : "", value_width(view, sheet),
			"counts");
		view->lines = 0;
	}
	write_rows(view, sheet);
	write_metrics(view, sheet);
	view->lines += sheet->measurement->rows.count + sheet->metrics.count;
}

static void write_run_table(FILE *out, const struct series *series, int decimals)
{
	fputs("         # Table of individual measurements:\n", out);
	VEC_EACH(elapsed, &series->elapsed_ns)
		fprintf(out, "%18.*f (%+.*f)\n", decimals, (double)*elapsed / 1e9, decimals,
			((double)*elapsed - series->elapsed.mean) / 1e9);
	fputs("\n         # Final result:\n", out);
}

static void write_mean_time(const struct stat_view *view, const struct series *series)
{
	double error = spread_error(&series->elapsed) / 1e9;
	/* Three digits of the error, as perf shows. With nine decimals, a mark would not fit the
	 * line. */
	int most = view->brief ? 8 : 9;
	int decimals = error > 0 ? (int)fmax(fmin(2 - floor(log10(error)), most), 0) : most;

	if (view->run_table)
		write_run_table(view->out, series, decimals);
	fprintf(view->out, "%18.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )", decimals,
		series->elapsed.mean / 1e9, decimals, error, spread_percent(&series->elapsed));
}

static void write_times(const struct stat_view *view, const struct stat_sheet *sheet)
{
	const struct measurement *measurement = sheet->measurement;
	const char *mark = measurement->translated ? " (disturbed)" : "";

	if (sheet->series)
		write_mean_time(view, sheet->series);
	else
		fprintf(view->out, "%18.9f seconds time elapsed",
			(double)measurement->elapsed_ns / 1e9);
	fprintf(view->out, "%s\n\n", mark);
	if (measurement->has_usage)
		fprintf(view->out, "%18.9f seconds user%s\n%18.9f seconds sys%s\n\n",
			(double)measurement->user_ns / 1e9, mark,
			(double)measurement->system_ns / 1e9, mark);
}

static void write_total(const struct stat_view *view, const struct stat_sheet *sheet)
{
	char runs[32] = "";

	if (sheet->series)
		snprintf(runs, sizeof(runs), " (%u %s)", sheet->series->runs,
			 sheet->series->runs == 1 ? "run" : "runs");
	AUTO_FREE char *title =
		must_format("Performance counter stats for %s%s:", view->subject, runs);
	fputc('\n', view->out);
	write_folded(view->out, view->brief ? terminal_columns(view->out) : INT_MAX, " ", title);
	fputc('\n', view->out);
	write_rows(view, sheet);
	if (sheet->measurement->rows.count)
		fputc('\n', view->out);
	write_metrics(view, sheet);
	write_times(view, sheet);
}

/* The locale applies here only: every other number that tally writes is for programs. */
void stat_write_text(struct stat_view *view, const struct stat_sheet *sheet)
{
	locale_t users = view->group_digits ? newlocale(LC_NUMERIC_MASK, "", 0) : 0;
	locale_t usual = uselocale(users);

	if (sheet->is_interval)
		write_interval(view, sheet);
	else
		write_total(view, sheet);
	uselocale(usual);
	if (users)
		freelocale(users);
}
