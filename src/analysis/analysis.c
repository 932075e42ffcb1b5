#include "analysis/analysis.h"

#include "base/nearest.h"
#include "perfdata/calls.h"
#include "profile/core_types.h"
#include "profile/wall.h"
#include "view/report/notes.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool accepts_function(const void *context, const struct function *function)
{
	const struct analysis_settings *settings = context;

	return sample_filter_accepts_function(&settings->filter, function) &&
	       (function->named || !settings->hide_unresolved) &&
	       (!settings->symbol_part || strstr(function->name, settings->symbol_part));
}

struct error *analysis_prepare(struct analysis_settings *settings)
{
	const struct symbol_options *symbols = &settings->profile.symbols;

	if (symbols->symfs && access(symbols->symfs, X_OK))
		return error_from_errno(errno, "--symfs: %s", symbols->symfs);
	if (symbols->kallsyms && access(symbols->kallsyms, R_OK))
		return error_from_errno(errno, "--kallsyms: %s", symbols->kallsyms);
	if (settings->style.separator && !*settings->style.separator)
		return error_create("--field-separator: it is empty");
	settings->profile.symbols.mangled = !settings->demangle;
	settings->profile.symbols.repair_stacks = true;
	settings->profile.symbols.runtime_names = !settings->show_interpreter;
	settings->profile.by_thread = sort_keys_have(&settings->table.keys, KEY_PID) ||
				      sort_keys_have(&settings->table.keys, KEY_TID);
	settings->profile.by_cpu = sort_keys_have(&settings->table.keys, KEY_CPU);
	settings->profile.by_process = sort_keys_have(&settings->table.keys, KEY_CMDLINE);
	settings->profile.accept = sample_filter_accepts;
	settings->profile.context = &settings->filter;
	settings->table.relative = settings->percentage == PERCENTAGE_RELATIVE;
	settings->table.accept = accepts_function;
	settings->table.context = settings;
	return sample_filter_complete(&settings->filter);
}

static struct error *check_fields(const struct analysis_settings *settings,
				  const struct perfdata_info *info)
{
	uint64_t fields = 0;

	VEC_EACH(event, &info->events)
		fields |= event->attr.sample_type;
	if ((settings->filter.cpus.count || settings->profile.by_cpu) &&
	    !(fields & PERF_SAMPLE_CPU))
		return error_create("the samples have no CPU; record with --sample-cpu");
	if (settings->filter.spans.count && !(fields & PERF_SAMPLE_TIME))
		return error_create("--time: the samples have no time");
	if (settings->profile.keep_moments && !(fields & PERF_SAMPLE_TIME))
		return error_create("the samples have no time, which a timeline needs");
	return NULL;
}

struct error *analysis_open(struct playback *playback, const struct analysis_settings *settings,
			    const char *path)
{
	TRY(playback_open(playback, path));
	TRY(analysis_check_output(settings->output, playback->path, false));
	return check_fields(settings, perfdata_info(playback->reader));
}

/* As in perf, a sample of another time or CPU is not even part of the total. */
struct window {
	struct record_sink sink;
	struct sample_filter filter;
	struct analysis *analysis;
};

static struct error *put_in_window(struct record_sink *sink, const struct record *record)
{
	const struct window *window = (const struct window *)sink;
	const struct perfdata_info *info = perfdata_info(window->analysis->playback.reader);
	struct record clipped;

	if (record->type == RECORD_SAMPLE && info->events.items[record->event].time) {
		clipped = *record;
		record = &clipped;
		if (!sample_filter_clip(&window->filter, &clipped))
			return NULL;
	}
	if (record->type != RECORD_SAMPLE || sample_filter_accepts(&window->filter, record, ""))
		profile_add(window->analysis->profile, record);
	return NULL;
}

static bool wants_wall(const struct analysis_settings *settings)
{
	return settings->event ? !strcasecmp(settings->event, WALL_NAME) : settings->wall_first;
}

/* Samples with stacks need their addresses, to be unwound and to show inlined functions. */
static bool needs_addresses(const struct analysis_settings *settings,
			    const struct perfdata_info *info)
{
	VEC_EACH(event, &info->events)
		if (!perfdata_event_is_complete(event))
			return true;
	return settings->is_browsed || sort_keys_split_functions(&settings->table.keys);
}

struct error *analysis_read(struct analysis *analysis, const struct analysis_settings *settings,
			    const char *path)
{
	struct window window = { { .put = put_in_window },
				 { .cpus = settings->filter.cpus,
				   .cpu_set = settings->filter.cpu_set,
				   .spans = settings->filter.spans },
				 analysis };
	struct profile_options options = settings->profile;
	struct playback *playback = &analysis->playback;

	TRY(analysis_open(playback, settings, path));
	options.counts_calls =
		settings->event && analysis_names_event(CALLS_EVENT_NAME, settings->event);
	options.symbols.recording = playback->path;
	options.symbols.only_functions =
		!needs_addresses(settings, perfdata_info(playback->reader));
	struct wall wall = wall_begin(playback->reader, wants_wall(settings), &window.sink);
	if (settings->event ? !core_type_event(settings->event)
			    : settings->one_event || settings->wall_first)
		options.sum_into = analysis->sum_into = core_types_join(playback->reader);
	analysis->profile = profile_create(perfdata_info(playback->reader), &options);
	for (const struct record *record; (record = playback_next(playback));) {
		struct sample_run run;

		wall_put(&wall, record);
		if (perfdata_rest_of_run(playback->reader, &run) &&
		    sample_filter_accepts(&window.filter, &run.shared, ""))
			profile_add_run(analysis->profile, &run);
	}
	wall_end(&wall);
	profile_name_processes(analysis->profile);
	analysis->report = (struct report){ playback->path, playback->reader, analysis->profile,
					    .style = settings->style };
	return NULL;
}

static void show_progress(void *context, size_t done, size_t total)
{
	progress_update(context, "finding names", done, total);
}

static void add_table(struct analysis *analysis, const struct analysis_settings *settings,
		      size_t event)
{
	struct table_options options = settings->table;

	if (settings->by_state &&
	    perfdata_info(analysis->playback.reader)->events.items[event].time)
		sort_keys_prepend(&options.keys, KEY_STATE);
	options.inlined &= profile_event(analysis->profile, event)->has_callers;
	options.progress = show_progress;
	options.progress_context = &analysis->playback.progress;
	table_build(VEC_PUSH(&analysis->report.tables, (struct table){ 0 }), analysis->profile,
		    event, &options);
	progress_clear(&analysis->playback.progress);
}

/* "cycles" stands for "cycles:ppp" and "cpu_core/cycles/" too. */
bool analysis_names_event(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	if (strncasecmp(name, wanted, length) != 0)
		name = core_type_event(name) ?: name;
	return !strncasecmp(name, wanted, length) &&
	       (strchr(":/", name[length]) || (length && wanted[length - 1] == '/'));
}

static struct error *no_such_event(const struct perfdata_info *info, const char *wanted)
{
	AUTO_FREE char *names = NULL;

	VEC_EACH(event, &info->events) {
		AUTO_FREE char *before = names;

		names = must_format("%s%s%s", before ?: "", before ? ", " : "", event->name);
	}
	bool needs_waits = !strcasecmp(wanted, WALL_NAME) || !strcasecmp(wanted, "off-cpu");
	return error_create("--event: the recording has no '%s', only %s%s", wanted, names,
			    needs_waits ? "; record with --off-cpu" : "");
}

struct error *analysis_tabulate(struct analysis *analysis, const struct analysis_settings *settings)
{
	const struct perfdata_info *info = perfdata_info(analysis->playback.reader);
	bool has_wall = VEC_LAST(&info->events).time == TIME_WALL;
	size_t first = SIZE_MAX;

	for (size_t turn = 0; turn < info->events.count; turn++) {
		size_t i = (turn + info->events.count - has_wall) % info->events.count;
		const char *name = info->events.items[i].name;

		if (settings->event && !analysis_names_event(name, settings->event))
			continue;
		first = MIN(first, i);
		if (!profile_event(analysis->profile, i)->total.samples)
			continue;
		if (!settings->one_event || !analysis->report.tables.count)
			add_table(analysis, settings, i);
		else if (!has_wall || !event_is_clock(&info->events.items[i]))
			analysis->playback.note(
				"%s is left out, as the format holds one event; choose with --event",
				name);
	}
	if (first == SIZE_MAX)
		return no_such_event(info, settings->event);
	if (!analysis->report.tables.count)
		add_table(analysis, settings, first);
	return NULL;
}

/* Precision and the host or guest modifiers aside: "cpu-clock:pppH" is "cpu-clock". */
static bool counts_the_same(const struct perfdata_event *a, const struct perfdata_event *b)
{
	size_t length = strcspn(a->name, ":");
	bool same_name =
		a->source == SOURCE_TRACEPOINT
			? !strcmp(a->name, b->name)
			: length == strcspn(b->name, ":") && !strncmp(a->name, b->name, length);

	return same_name && a->attr.exclude_kernel == b->attr.exclude_kernel &&
	       a->attr.exclude_user == b->attr.exclude_user;
}

struct error *analysis_match_events(struct analysis *baseline, const struct analysis *candidate,
				    const struct analysis_settings *settings)
{
	const struct perfdata_info *info = perfdata_info(baseline->playback.reader);

	VEC_EACH(table, &candidate->report.tables) {
		const struct perfdata_event *wanted = report_event(&candidate->report, table);
		size_t index = 0;

		while (index < info->events.count &&
		       !counts_the_same(&info->events.items[index], wanted))
			index++;
		if (index == info->events.count)
			return error_create("%s has no %s to compare: it has %s%s",
					    baseline->playback.path, wanted->name,
					    info->events.items[0].name,
					    candidate->report.tables.count > 1
						    ? "; choose an event with --event"
						    : "; record both alike");
		add_table(baseline, settings, index);
	}
	return NULL;
}

struct error *analysis_check_filters(const struct analysis *analysis,
				     const struct analysis_settings *settings)
{
	const struct resolver *resolver = profile_resolver(analysis->profile);
	const struct sample_filter *filter = &settings->filter;
	const name_list *names =
		filter->symbol_names.count ? &filter->symbol_names : &filter->dso_names;
	uint64_t total = 0, shown = 0;

	VEC_EACH(table, &analysis->report.tables) {
		total += profile_event(analysis->profile, table->event)->total.samples;
		shown += table->shown.samples;
	}
	if (shown || !total)
		return NULL;
	if (names->count != 1)
		return error_create("no sample passes the filters");
	struct nearest nearest = { .wanted = names->items[0] };
	for (size_t i = 0; i < resolver_location_count(resolver); i++) {
		const struct function *function = resolver_location(resolver, i)->function;
		const char *name =
			filter->symbol_names.count ? function->name : function->dso->name;

		if (!strcmp(name, nearest.wanted))
			return error_create("no sample in '%s' itself passes the filters", name);
		nearest_offer(&nearest, name);
	}
	return error_create("no sample is in '%s'%s", nearest.wanted, nearest_hint(&nearest));
}

void analysis_remarks(struct analysis *analysis, bool of_stacks)
{
	AUTO(notes_free) note_list notes = { 0 };
	uint64_t samples = 0;

	VEC_EACH(table, &analysis->report.tables)
		analysis->playback.advises_on_runtime |=
			(of_stacks || analysis->notes_frames) && notes_advise_on_runtime(table);
	playback_remarks(&analysis->playback, profile_resolver(analysis->profile));
	VEC_EACH(table, &analysis->report.tables) {
		samples += profile_event(analysis->profile, table->event)->total.samples;
		if (profile_event(analysis->profile, table->event)->moments.count &&
		    perfdata_event_is_complete(report_event(&analysis->report, table)))
			note_add(&notes,
				 "a complete profile has no times, so the timeline has only "
				 "processes; record with -c for stacks");
		if (of_stacks)
			notes_on_frames(&notes, table);
	}
	if (!samples)
		analysis->playback.note("%s has no samples%s", analysis->playback.path,
					perfdata_totals(analysis->playback.reader)->samples
						? " that were asked for"
						: "");
	VEC_EACH(note, &notes)
		analysis->playback.note("%s", *note);
}

void analysis_close(struct analysis *analysis)
{
	VEC_EACH(table, &analysis->report.tables)
		table_free(table);
	VEC_FREE(&analysis->report.tables);
	profile_destroy(analysis->profile);
	free(analysis->sum_into);
	playback_close(&analysis->playback);
}

struct error *analysis_check_output(const char *output, const char *input, bool binary)
{
	struct stat written, read;

	if (!output || !strcmp(output, "-"))
		return binary && isatty(STDOUT_FILENO)
			       ? error_create(
					 "this format is not for a terminal; name a file with -o")
			       : NULL;
	if (input && !stat(output, &written) && !stat(input, &read) &&
	    written.st_dev == read.st_dev && written.st_ino == read.st_ino)
		return error_create("%s is the recording; name another file with -o", output);
	return NULL;
}
