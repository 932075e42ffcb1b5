#include "analysis/live.h"

#include "base/output.h"
#include "perfdata/read/order.h"
#include "stream/record_copy.h"
#include "target/run_loop.h"
#include "view/report/parts.h"
#include "view/tui/browser.h"
#include "view/tui/screen.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>

#define ROUND_NS 100000000
#define FIRST_TURN_NS 500000000 /* so that the screen is not empty for long */

struct live {
	struct run_loop loop;
	struct record_sink sink;
	struct live_settings *settings;
	struct recording recording;
	struct order order;
	struct profile *profile;
	VEC(struct table) tables;
	sheet_list sheets;
	struct browser *browser; /* or else there is `output` */
	struct output output;
	int epoll;
	uint64_t turn_start, turn_end;
	struct written_totals before; /* at the start of the turn */
	unsigned turns;
};

static struct error *hold(struct record_sink *sink, const struct record *record)
{
	struct live *live = (void *)((char *)sink - offsetof(struct live, sink));

	/* No record may be ready while the rings are emptied, as it would be with no times yet. */
	live->order.newest = MAX(live->order.newest, 1);
	order_add(&live->order, record->time, record_copy(record), 0);
	return NULL;
}

static void sum_ready(struct live *live)
{
	for (struct record *record; (record = order_take(&live->order)); free(record))
		profile_add(live->profile, record);
}

static void drop_tables(struct live *live)
{
	VEC_EACH(table, &live->tables)
		table_free(table);
	VEC_FREE(&live->tables);
}

static void add_notes(note_list *notes, const struct live *live, const struct table *table,
		      const struct perfdata_event *event)
{
	const struct written_totals *totals = perfdata_written(live->recording.writer);

	if (totals->lost != live->before.lost || totals->throttles != live->before.throttles)
		note_add(notes, "Lost records: %" PRIu64 "; times throttled: %" PRIu64,
			 totals->lost - live->before.lost,
			 totals->throttles - live->before.throttles);
	if (live->browser && event->cause.id)
		note_add(notes, "Requested: %s (%s): %s", event->requested ?: event->name,
			 cause_name(event->cause.id), event->cause.detail);
	notes_on_frames(notes, table);
	notes_on_files(notes, profile_resolver(live->profile), notes_advise_on_runtime(table));
}

static struct sheet sheet_for(const struct live *live, const struct table *table, double seconds,
			      const char *ending)
{
	const struct perfdata_event *event =
		&perfdata_writer_info(live->recording.writer)->events.items[table->event];
	struct sheet sheet = { table,
			       must_format("%s: %" PRIu64 " samples in the last %.2f s%s",
					   event->name, table->total.samples, seconds, ending),
			       .notes = { 0 } };

	note_add(&sheet.notes, "Event count (approx.): %" PRIu64, table->total.period);
	note_add(&sheet.notes, "Source: %s", perfdata_event_origin(event));
	notes_on_filters(&sheet.notes, table);
	size_t plain = sheet.notes.count;
	add_notes(&sheet.notes, live, table, event);
	sheet.has_warnings = sheet.notes.count > plain;
	return sheet;
}

/* An event that only tracks tasks has no table. */
static void tabulate(struct live *live)
{
	const struct perfdata_info *info = perfdata_writer_info(live->recording.writer);

	drop_tables(live);
	profile_end_turn(live->profile);
	for (size_t i = 0; i < info->events.count; i++)
		if (!i || info->events.items[i].requested)
			table_build(VEC_PUSH(&live->tables, (struct table){ 0 }), live->profile, i,
				    &live->settings->table);
}

static struct error *print_sheets(struct live *live)
{
	FILE *out = live->output.stream;

	VEC_EACH(sheet, &live->sheets) {
		AUTO(notes_free) note_list title = { 0 };

		note_add(&title, "%s", sheet->title);
		if (!live->settings->style.quiet) {
			notes_print(out, &title);
			notes_print(out, &sheet->notes);
		}
		table_print_rows(out, sheet->table, &live->settings->style);
		putc('\n', out);
	}
	return output_flush(&live->output);
}

static struct error *end_turn(struct live *live, const char *ending)
{
	uint64_t now = monotonic_ns();

	order_end(&live->order);
	sum_ready(live);
	tabulate(live);
	sheets_free(&live->sheets);
	VEC_EACH(table, &live->tables)
		VEC_PUSH(&live->sheets,
			 sheet_for(live, table, (double)(now - live->turn_start) / 1e9, ending));
	live->before = *perfdata_written(live->recording.writer);
	live->turn_start = now;
	live->turn_end = now + (uint64_t)(live->settings->seconds * 1e9);
	if (!live->browser)
		return print_sheets(live);
	browser_show(live->browser, &live->sheets);
	return NULL;
}

static bool is_held(const struct live *live)
{
	return live->browser && browser_is_held(live->browser);
}

static struct error *before_wait(struct run_loop *loop, uint64_t *due_ns)
{
	const struct live *live = (const struct live *)loop;

	*due_ns = monotonic_ns() + ROUND_NS;
	if (!is_held(live) && loop->attached == live->recording.attached)
		*due_ns = MIN(*due_ns, live->turn_end);
	return NULL;
}

static struct error *take_keys(struct run_loop *loop)
{
	const struct live *live = (const struct live *)loop;

	loop->stopped |= live->browser && !browser_take_keys(live->browser, false);
	return NULL;
}

static struct error *after_wait(struct run_loop *loop)
{
	struct live *live = (struct live *)loop;

	TRY(take_keys(loop));
	TRY(live->recording.source->drain(live->recording.source));
	order_end_round(&live->order);
	sum_ready(live);
	if (loop->stopped || is_held(live) || monotonic_ns() < live->turn_end)
		return NULL;
	loop->stopped = ++live->turns == live->settings->turns;
	return end_turn(live, "");
}

static struct error *watch(const struct live *live, int fd)
{
	struct epoll_event readable = { .events = EPOLLIN };

	return epoll_ctl(live->epoll, EPOLL_CTL_ADD, fd, &readable)
		       ? error_from_errno(errno, "cannot wait for samples and keys")
		       : NULL;
}

/* The browser starts with an empty turn, so that it has a table from the first key on. */
static struct error *open_view(struct live *live)
{
	live->turn_start = monotonic_ns();
	live->turn_end = live->turn_start + (uint64_t)(live->settings->seconds * 1e9);
	if (live->settings->plain_text)
		return output_open(&live->output, NULL, OUTPUT_TRUNCATE);
	TRY(browser_open(&live->settings->style, &live->browser));
	TRY(watch(live, screen_fd()));
	TRY(end_turn(live, ""));
	live->turn_end = MIN(live->turn_end, live->turn_start + FIRST_TURN_NS);
	return NULL;
}

/* What the targets did last stays on the screen, with the page that the user was reading. */
static struct error *outlast_targets(struct live *live)
{
	if (!is_held(live))
		TRY(end_turn(live, "; the target has ended"));
	if (!live->browser || live->settings->turns)
		return NULL;
	int keys = screen_fd();
	live->loop = (struct run_loop){ .fd = &keys,
					.before_wait = before_wait,
					.after_wait = take_keys };
	TRY(run_loop_follow(&live->loop));
	live->loop.fd = NULL;
	return NULL;
}

static bool accepts_function(const void *context, const struct function *function)
{
	const struct live_settings *settings = context;

	return !(function->dso->kernel ? settings->hide_kernel : settings->hide_user) &&
	       sample_filter_accepts_function(&settings->filter, function);
}

static struct error *prepare(struct live_settings *settings)
{
	const struct sort_keys *keys = &settings->table.keys;
	struct profile_options *profile = &settings->profile;

	profile->symbols.live = profile->symbols.repair_stacks = profile->in_turns = true;
	profile->by_thread = sort_keys_have(keys, KEY_PID) || sort_keys_have(keys, KEY_TID);
	profile->by_cpu = sort_keys_have(keys, KEY_CPU);
	profile->accept = sample_filter_accepts;
	profile->context = &settings->filter;
	settings->table.accept = accepts_function;
	settings->table.context = settings;
	settings->record.output = "/dev/null";
	settings->record.engine = RECORD_ENGINE_KERNEL;
	return sample_filter_complete(&settings->filter);
}

static struct error *follow(struct live *live)
{
	int status;

	TRY(record_open(&live->recording, &status));
	live->profile = profile_create(perfdata_writer_info(live->recording.writer),
				       &live->settings->profile);
	TRY(watch(live, live->recording.source->fd));
	TRY(open_view(live));
	live->loop = (struct run_loop){ .attached = live->recording.attached,
					.fd = &live->epoll,
					.before_wait = before_wait,
					.after_wait = after_wait };
	TRY(run_loop_follow(&live->loop));
	return live->loop.stopped ? NULL : outlast_targets(live);
}

struct error *live_run(struct live_settings *settings, void (*note)(const char *text))
{
	struct live live = { .sink = { .put = hold },
			     .settings = settings,
			     .recording = { &settings->record, .note = note, .viewer = &live.sink },
			     .epoll = epoll_create1(EPOLL_CLOEXEC) };

	struct error *error = prepare(settings) ?: follow(&live);
	browser_close(&live.browser);
	output_abandon(&live.output);
	sheets_free(&live.sheets);
	drop_tables(&live);
	profile_destroy(live.profile);
	sample_filter_free(&settings->filter);
	order_free(&live.order);
	record_close(&live.recording);
	close_guard(&live.epoll);
	return error;
}
