#include "analysis/histogram.h"
#include "base/output.h"
#include "cli/options/message.h"
#include "cli/report/options.h"
#include "view/script/header.h"
#include "view/text/terminal.h"
#include "view/tui/browser.h"
#include "view/tui/screen.h"

#include <ctype.h>
#include <string.h>

#define USUAL_TREE_LIMIT 0.5
#define NO_FORMAT (-1)
#define HEADING_LINES 16
#define LEAST_ROWS 10

extern const struct command report_command;

struct settings {
	struct analysis_settings shared;
	const char *input, *fields;
	word_list sort; /* which keys there are depends on the next two */
	bool branches, memory;
	int format;
	bool header_only, shapes_trees, tasks, tui;
};

static const struct format {
	void (*write)(FILE *out, const struct report *report);
	const char *keys;
	bool of_stacks; /* it has stacks, and no rows to sort */
	bool one_event, wall_first, in_time;
	bool binary;
} formats[] = {
	{ report_text, .keys = "comm,dso,symbol" },
	{ report_json, .keys = "comm,dso,symbol" },
	{ report_folded, "comm,symbol", .of_stacks = true, .one_event = true },
	{ report_flamegraph, "comm,pid,tid,symbol", .of_stacks = true, .wall_first = true },
	{ report_pprof, "comm,pid,tid,address", .of_stacks = true, .one_event = true,
	  .binary = true },
	{ report_callgrind, "comm,address", .of_stacks = true, .one_event = true },
	{ report_timeline, "comm,pid,tid,cmdline,symbol", .of_stacks = true, .one_event = true,
	  .wall_first = true, .in_time = true },
}, task_formats[] = {
	{ report_tasks_text, .keys = "cmdline" },
	{ report_tasks_json, .keys = "cmdline" },
};

static struct error *choose_text(void *settings, const char *value)
{
	(void)value;
	((struct settings *)settings)->format = 0;
	return NULL;
}

static struct error *parse_graph_word(struct report_style *style, const char *word)
{
	char *end;

	if (isdigit((unsigned char)*word) || *word == '.') {
		style->tree_limit = strtod(word, &end);
		return *end || style->tree_limit > 100
			       ? error_create("'%s' is not a percentage", word)
			       : NULL;
	}
	if (!strcasecmp(word, "none"))
		style->usual_trees = false;
	else if (!strcasecmp(word, "caller")) /* perf's words say where the tree starts */
		style->callees = true;
	else if (!strcasecmp(word, "callee"))
		style->callers = true;
	else if (!strcasecmp(word, "fractal"))
		style->fractal = true;
	else if (!strcasecmp(word, "folded") || !strcasecmp(word, "flat"))
		return error_create("'%s' is not supported; use --format=folded", word);
	else if (strcasecmp(word, "graph") != 0 && strcasecmp(word, "function") != 0 &&
		 strcasecmp(word, "percent") != 0)
		return error_create(
			"'%s' is not none, graph, fractal, caller, callee or a percentage", word);
	return NULL;
}

static struct error *parse_graph(void *settings, const char *value)
{
	AUTO_FREE char *copy = must_strdup(value);

	((struct settings *)settings)->shapes_trees = true;
	for (char *rest = copy, *word; (word = strsep(&rest, ", "));)
		if (*word)
			TRY(parse_graph_word(&((struct settings *)settings)->shared.style, word));
	return NULL;
}

#define SET(member) STORE(struct settings, member)
#define NO_BRANCHES "use -b, or tally script -F brstack"

static const struct command_option options[] = {
	{ 'i', "input", "FILE", "Read FILE, or `-` for a pipe; the default is perf.data",
	  SET(input) },

	{ .heading = "Output" },
	{ 0, "format", "FORMAT", "What to write", SET(format),
	  CHOICES("text", "json", "folded", "flamegraph", "pprof", "callgrind", "perfetto") },
	{ 0, "stdio", NULL, "The same as `--format=text`: all rows and trees, even on a terminal",
	  .parse = choose_text },
	{ 0, "tui", NULL, "Browse rows, callers, callees, source and instructions", SET(tui) },
	{ 'o', "output", "FILE", "Write to FILE", SHARED(output) },
	OPTIONS_OF_OUTPUT,
	{ 0, "header", NULL, "Start with how and where the recording was made",
	  SHARED(style.header) },
	{ 0, "header-only", NULL, "Print only that", SET(header_only) },
	{ 'I', "show-info", NULL, "The same as `--header`", SHARED(style.header) },

	{ .heading = "Rows and columns" },
	{ 's', "sort", "KEYS", "What tells rows apart; the default is `comm,dso,symbol`",
	  SET(sort) },
	{ 'F', "fields", "FIELDS",
	  "The columns: `overhead`, `overhead_children`, `sample`, `period` and keys; `+` in front adds to the usual ones",
	  SET(fields) },
	{ 'H', "hierarchy", NULL, "A level for each key, with the sum of the rows under it",
	  SHARED(style.hierarchy) },
	{ 0, "group", NULL, "One table, with a column for each event", SHARED(style.group) },
	{ 0, "tasks", NULL, "A tree of processes, with their command lines and costs", SET(tasks) },
	{ 'b', "branch-stack", NULL, "A row for each branch, with mispredictions and cycles",
	  SET(branches) },
	{ 0, "mem-mode", NULL, "A row for each access to memory, with its data, source and latency",
	  SET(memory) },
	{ 0, "children", NULL, "Count callees too; on unless `--no-children` is given",
	  SHARED(table.children) },
	{ 'n', "show-nr-samples", NULL, "Add the number of samples", SHARED(style.show_samples) },
	{ 0, "show-total-period", NULL, "Add the event count", SHARED(style.show_period) },
	{ 0, "full-source-path", NULL, "Source files with their folders",
	  SHARED(style.full_paths) },
	{ 't', "field-separator", "SEP", "Put SEP between columns, and no padding",
	  SHARED(style.separator) },

	{ .heading = "Call stacks" },
	{ 0, "callers", NULL, "Under each row, the tree of its callers", SHARED(style.callers) },
	{ 0, "callees", NULL, "Under each row, the tree of what it calls", SHARED(style.callees) },
	{ 'G', "inverted", NULL, "The same as `--callees`", SHARED(style.callees) },
	{ 'g', "call-graph", "HOW",
	  "`none` for no trees, the least share of a branch, as `graph,0.5`, or `fractal` for shares of the parent",
	  ADD_WITH(parse_graph) },
	{ 0, "max-stack", "N", "Only the innermost N frames", SHARED(profile.max_stack),
	  RANGE(1, INT32_MAX) },
	{ 0, "inline", NULL, "Inlined functions too; on unless `--no-inline` is given",
	  SHARED(table.inlined) },

	{ .heading = "Filters" },
	{ 'c', "comms", "NAMES", "Only threads with these names", SHARED(filter.comms) },
	{ 'S', "symbols", "NAMES", "Only these functions", SHARED(filter.symbols) },
	{ 0, "symbol-filter", "TEXT", "Only functions whose names contain TEXT",
	  SHARED(symbol_part) },
	{ 'U', "hide-unresolved", NULL, "Only code that has a name", SHARED(hide_unresolved) },
	OPTIONS_OF_TASKS,
	{ 'C', "cpu", "CPUS", "Only these CPUs", SHARED(filter.cpus) },
	{ 0, "percentage", "BASE", "Shares of all samples, or of those that pass",
	  SHARED(percentage), CHOICES("absolute", "relative") },

	OPTIONS_OF_SYMBOLS,
	OPTIONS_OF_PERF_VIEWERS,
	{ .name = "skip-empty" },
	{ .name = "no-source" },
	{ 0, "branch-history", .refusal = NO_BRANCHES },
	{ 0, "total-cycles", .refusal = NO_BRANCHES },
	{ 'T', "threads", .refusal = "use --sort tid" },
	{ 'p', "parent", .refusal = "use --symbols with --callees" },
	{ 'x', "exclude-other", .refusal = "use --symbols with --callees" },
	{ 0, "mmaps", .refusal = "use tally script --show-mmap-events" },
	{ 0, "source", .refusal = "use tally annotate" },
	{ 'M', "disassembler-style", .refusal = "use tally annotate" },
	{ 0, "percent-type", .refusal = "use tally annotate" },
	{ 'w', "column-widths", .refusal = "" },
	{ 0, "disable-order", .refusal = "" },
	{ 0, "group-sort-idx", .refusal = "" },
	{ 0, "ignore-callees", .refusal = "" },
	{ 0, "ns", .refusal = "" },
	{ 0, "pretty", .refusal = "" },
	{ 0, "raw-trace", .refusal = "" },
	{ 0, "samples", .refusal = "" },
	{ 0, "show-cpu-utilization", .refusal = "" },
	{ 0, "show-on-off-events", .refusal = "" },
	{ 0, "show-ref-call-graph", .refusal = "" },
	{ 0, "socket-filter", .refusal = "" },
	{ 0, "stats", .refusal = "" },
	{ 0, "stitch-lbr", .refusal = "" },
	{ 0, "switch-off", .refusal = "" },
	{ 0, "switch-on", .refusal = "" },
	{ 0, "time-quantum", .refusal = "" },
	{ 0 },
};

static struct error *prepare(struct analysis_settings *shared, const struct format *format)
{
	struct report_style *style = &shared->style;

	if (format->of_stacks &&
	    (shared->table.keys.count || style->row_limit > 0 || style->callers || style->callees))
		return error_create("--sort, --percent-limit, --callers and --callees are for the "
				    "formats text and json");
	shared->by_state = !shared->table.keys.count && !style->group &&
			   format->write != report_tasks_text && format->write != report_tasks_json;
	if (!shared->table.keys.count)
		TRY(sort_keys_parse(&shared->table.keys, format->keys));
	style->usual_trees &= !style->callers && !style->callees;
	shared->table.without_rows = format->of_stacks && !format->in_time;
	shared->one_event = format->one_event;
	shared->wall_first = format->wall_first;
	shared->profile.keep_moments = format->in_time;
	shared->profile.leaves_only = !format->of_stacks && !shared->table.children &&
				      !style->callers && !style->callees &&
				      !(style->usual_trees && format == formats);
	TRY(analysis_check_output(shared->output, NULL, format->binary));
	return analysis_prepare(shared);
}

/* Where perf would open its browser, the top of the table must not scroll out of sight. */
static void fit_to_terminal(struct settings *settings)
{
	struct report_style *style = &settings->shared.style;

	if (settings->shared.output || !isatty(STDOUT_FILENO) || settings->shapes_trees ||
	    style->callers || style->callees || style->separator || style->row_limit > 0)
		return;
	style->most_rows = MAX(terminal_rows(stdout) - HEADING_LINES, LEAST_ROWS);
	style->usual_trees = false;
}

static struct error *write_header(const struct settings *settings, struct playback *playback,
				  struct output *output)
{
	TRY(playback_open(playback, settings->input));
	TRY(analysis_check_output(settings->shared.output, playback->path, false));
	print_header(output->stream, perfdata_info(playback->reader));
	return output_close(output);
}

static struct error *choose_tasks(struct settings *settings, const struct format **format)
{
	struct analysis_settings *shared = &settings->shared;

	if ((*format)->of_stacks)
		return error_create("--tasks is for the formats text and json");
	if (shared->table.keys.count || shared->style.callers || shared->style.callees)
		return error_create("--tasks cannot go with --sort, --callers or --callees");
	shared->table.children = false;
	*format = &task_formats[settings->format];
	return NULL;
}

static struct error *write_histogram(struct settings *settings, struct playback *playback)
{
	struct analysis_settings *shared = &settings->shared;
	AUTO(histogram_free)
	struct histogram histogram = { .mode = settings->memory ? HISTOGRAM_MEMORY
								: HISTOGRAM_BRANCHES,
				       .usual_keys = !settings->sort.count };
	AUTO(output_abandon) struct output output = { 0 };

	if ((settings->memory && settings->branches) || formats[settings->format].of_stacks ||
	    settings->tasks || shared->style.callers || shared->style.callees)
		return error_create("-b and --mem-mode each make one flat table, as text or json");
	TRY(histogram_keys_parse(&histogram.keys, histogram.mode, &settings->sort));
	TRY(analysis_prepare(shared));
	TRY(output_open(&output, shared->output, OUTPUT_REPLACE));
	TRY(histogram_read(&histogram, playback, shared, settings->input));
	if (shared->style.header && !settings->format)
		print_header(output.stream, perfdata_info(playback->reader));
	(settings->format ? histogram_write_json : histogram_write_text)(
		output.stream, &histogram, perfdata_info(playback->reader), &shared->style);
	return output_close(&output);
}

static struct error *choose_keys(struct settings *settings)
{
	VEC_EACH(keys, &settings->sort)
		TRY(error_prefix(sort_keys_parse(&settings->shared.table.keys, *keys), "--sort"));
	return NULL;
}

/* Without the column of children, rows go by their own share. */
static struct error *choose_fields(struct settings *settings)
{
	struct analysis_settings *shared = &settings->shared;
	struct report_style *style = &shared->style;
	bool adds = *settings->fields == '+';

	if (adds && !shared->table.keys.count)
		TRY(sort_keys_parse(&shared->table.keys, formats->keys));
	TRY(report_columns_parse(&style->columns, &shared->table.keys, settings->fields + adds));
	style->show_samples |= report_columns_have(&style->columns, COLUMN_SAMPLES);
	style->show_period |= report_columns_have(&style->columns, COLUMN_PERIOD);
	if (adds)
		style->columns.count = 0;
	else
		shared->table.children = report_columns_have(&style->columns, COLUMN_CHILDREN);
	return NULL;
}

static void remark_on_missing_stacks(const struct settings *settings, struct analysis *analysis)
{
	const struct report_style *style = &settings->shared.style;

	if (!style->callers && !style->callees && !(settings->shapes_trees && style->usual_trees) &&
	    !report_columns_have(&style->columns, COLUMN_CHILDREN) &&
	    formats[settings->format].write != report_flamegraph)
		return;
	VEC_EACH(table, &analysis->report.tables) {
		const struct profile_event *sums = profile_event(table->profile, table->event);

		if (sums->total.samples && !sums->has_callers)
			analysis->playback.note(
				"%s has no call stacks; record with -g or --call-graph dwarf",
				report_event(&analysis->report, table)->name);
	}
}

static struct error *write_report(struct settings *settings, struct analysis *analysis)
{
	const struct format *format = &formats[settings->format];
	struct analysis_settings *shared = &settings->shared;
	AUTO(output_abandon) struct output output = { 0 };

	if ((settings->branches || settings->memory) && !settings->header_only)
		return write_histogram(settings, &analysis->playback);
	TRY(choose_keys(settings));
	if (settings->fields)
		TRY(error_prefix(choose_fields(settings), "--fields"));
	if (settings->tasks)
		TRY(choose_tasks(settings, &format));
	TRY(prepare(shared, format));
	TRY(output_open(&output, shared->output, OUTPUT_REPLACE));
	if (settings->header_only)
		return write_header(settings, &analysis->playback, &output);
	TRY(analysis_read(analysis, shared, settings->input));
	TRY(analysis_tabulate(analysis, shared));
	analysis->notes_frames = format == formats && !shared->style.quiet;
	analysis_remarks(analysis, !settings->tasks && !analysis->notes_frames);
	remark_on_missing_stacks(settings, analysis);
	if (format->write == report_callgrind && !table_has_calls(analysis->report.tables.items))
		analysis->playback.note("%s", CALLS_NOT_COUNTED);
	format->write(output.stream, &analysis->report);
	TRY(output_close(&output));
	struct error *nothing = analysis_check_filters(analysis, shared);
	if (nothing)
		print_error(nothing);
	return NULL;
}

/* The remarks come last, where the screen no longer covers them. */
static struct error *browse(struct settings *settings, struct analysis *analysis)
{
	static const struct format browser = { .keys = "comm,dso,symbol", .wall_first = true };
	struct analysis_settings *shared = &settings->shared;

	if (settings->format != NO_FORMAT || shared->output || settings->tasks ||
	    settings->header_only || settings->branches || settings->memory)
		return error_create(
			"--tui cannot go with --format, --stdio, -o, --tasks, -b, --mem-mode or --header-only");
	TRY(choose_keys(settings));
	TRY(error_prefix(screen_check(), "--tui"));
	shared->style.callers = true;
	shared->is_browsed = true;
	TRY(prepare(shared, &browser));
	TRY(analysis_read(analysis, shared, settings->input));
	TRY(analysis_tabulate(analysis, shared));
	TRY(analysis_check_filters(analysis, shared));
	TRY(report_browse(&analysis->report));
	analysis_remarks(analysis, false);
	return NULL;
}

static struct error *check_fields(const struct settings *settings)
{
	if (settings->fields && (settings->format || settings->tui || settings->tasks ||
				 settings->branches || settings->memory))
		return error_create("--fields is for the plain table in text");
	return NULL;
}

/* Such a table has each row's own share, and no trees. */
static struct error *choose_merging(struct settings *settings)
{
	struct report_style *style = &settings->shared.style;

	if (!style->hierarchy && !style->group)
		return NULL;
	if (settings->format || settings->tui || settings->tasks || settings->branches ||
	    settings->memory || settings->fields || style->callers || style->callees)
		return error_create("%s is for the plain table in text, without --fields or trees",
				    style->hierarchy ? "--hierarchy" : "--group");
	settings->shared.table.children = style->usual_trees = false;
	return NULL;
}

/* As in perf, -g needs no value where it is last or another option follows. */
static void complete_bare_graph_option(char **argv)
{
	static char usual[] = "--call-graph=graph";

	for (; *argv; argv++)
		if ((!strcmp(*argv, "-g") || !strcmp(*argv, "--call-graph")) &&
		    (!argv[1] || argv[1][0] == '-'))
			*argv = usual;
}

static int run(int argc, char **argv)
{
	struct settings settings = {
		.shared = { .table = { .children = true, .inlined = true },
			    .style = { .tree_limit = USUAL_TREE_LIMIT, .usual_trees = true },
			    .demangle = true },
		.format = NO_FORMAT,
	};
	AUTO(analysis_close) struct analysis analysis = { .playback.note = print_note };

	complete_bare_graph_option(argv);
	command_parse(&report_command, argc, argv, &settings);
	if (settings.format == NO_FORMAT && !settings.tui) {
		choose_text(&settings, NULL);
		fit_to_terminal(&settings);
	}
	struct error *error =
		check_fields(&settings) ?: choose_merging(&settings)
			?: (settings.tui ? browse : write_report)(&settings, &analysis);
	sample_filter_free(&settings.shared.filter);
	VEC_FREE(&settings.sort);
	return error ? command_fail(&report_command, error) : playback_status(&analysis.playback);
}

static const struct command_example examples[] = {
	{ "tally report", "Show where the samples of perf.data fell" },
	{ "tally report --no-children --sort dso,srcline", "Find the hottest source lines" },
	{ "tally report --format=flamegraph -o flame.html", "Draw a flame graph" },
	{ "tally report --tasks --percent-limit 1", "Find the dearest processes of a build" },
	{ "tally report --format=perfetto -o trace.json",
	  "Make a timeline of threads and processes" },
	{ "tally report --format=pprof -o profile.pb.gz", "Make a file for `go tool pprof`" },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "Show where the samples of a recording fell",
	.usage = "[OPTIONS]",
	.description =
		"Sums a recording by function, or by the keys of `--sort`: `comm`, `pid`, `tid`, `cpu`, "
		"`dso`, `symbol`, `srcline`, `srcfile`, `address`, `state` and `cmdline`. Where there are call stacks, Self "
		"is a function's own share and Children includes all that it calls.\n\n"
		"A program gives names only if it is the very build that was recorded. The report "
		"says how many stacks are incomplete, and what to do about them.",
	.exit_status = ANALYSIS_EXIT_STATUS,
	.options = options,
	.examples = examples,
	.operands = OPERANDS_NONE,
	.failure_status = EXIT_USAGE,
	.run = run,
};
