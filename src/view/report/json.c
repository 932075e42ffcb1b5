/* A report as JSON. */
#include "diagnose/cause_json.h"
#include "view/report/notes.h"
#include "view/report/parts.h"

static void function_members(struct json *json, const struct function *function)
{
	json_put_text(json, "symbol", function_label(function));
	if (function->inlined)
		json_put_bool(json, "inlined", true);
}

void json_key_members(struct json *json, const struct sort_keys *keys, const struct row_key *row)
{
	for (size_t i = 0; i < keys->count; i++) {
		enum sort_key key = keys->items[i];
		AUTO_FREE char *text = row_key_text(row, key, true);

		if (key == KEY_PID || key == KEY_TID || key == KEY_CPU)
			json_put_raw(json, sort_key_name(key), "%s", text);
		else if (key == KEY_SYMBOL)
			function_members(json, row->function);
		else
			json_put_text(json, sort_key_name(key), text);
	}
}

static void write_gaps(struct json *json, const uint64_t *counts)
{
	json_begin_array(json, "incomplete_stacks");
	for (enum stack_gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++) {
		if (!counts[gap])
			continue;
		json_begin_object(json, NULL);
		json_put_uint(json, "samples", counts[gap]);
		json_put_text(json, "cause", gap_text(gap)->id);
		json_put_text(json, "fix", gap_text(gap)->fix);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_event_members(struct json *json, const struct report *report, const struct table *table)
{
	const struct perfdata_event *event = report_event(report, table);
	const struct profile_event *sums = profile_event(table->profile, table->event);

	json_put_text(json, "event", event->name);
	json_put_text(json, "requested", event->requested ?: event->name);
	json_put_text(json, "source", reading_source_name(event->source));
	json_put_cause(json, &event->cause);
	json_put_bool(json, "complete", perfdata_event_is_complete(event));
	json_put_uint(json, "count", sums->total.period);
	json_put_uint(json, "samples", sums->total.samples);
	json_put_uint(json, "exact_samples", sums->exact_samples);
	write_gaps(json, sums->gaps);
}

void json_recording_members(struct json *json, const struct report *report)
{
	const struct perfdata_totals *totals = perfdata_totals(report->reader);
	const struct error *damage = perfdata_damage(report->reader);
	const struct dso *const *dsos;
	size_t count = resolver_dsos(profile_resolver(report->profile), &dsos);

	json_put_text(json, "file", report->path);
	json_put_uint(json, "lost", totals->lost);
	json_put_uint(json, "throttled", totals->throttles);
	json_put_text(json, "damage", damage ? damage->message : NULL);
	json_begin_array(json, "missing_files");
	for (size_t i = 0; i < count; i++) {
		if (!dsos[i]->problem)
			continue;
		json_begin_object(json, NULL);
		json_put_text(json, "path", dsos[i]->path);
		json_put_text(json, "detail", dsos[i]->problem);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_begin_events(struct json *json)
{
	json_break(json, 0);
	json_begin_array(json, "events");
}

void json_end_events(struct json *json)
{
	json_end_array(json);
	json_end_object(json);
	putc('\n', json->out);
}

static void write_header(struct json *json, const struct perfdata_info *info)
{
	json_break(json, 0);
	json_begin_object(json, "header");
	json_put_int(json, "captured", info->captured);
	json_put_text(json, "hostname", info->hostname);
	json_put_text(json, "os_release", info->os_release);
	json_put_text(json, "version", info->version);
	json_put_text(json, "arch", info->arch);
	json_put_text(json, "cpu", info->cpu_description);
	json_begin_array(json, "command_line");
	VEC_EACH(word, &info->command_line)
		json_put_text(json, NULL, *word);
	json_end_array(json);
	json_end_object(json);
}

static void write_tree(struct json *json, struct call_index *index, const struct row *row,
		       enum call_direction direction)
{
	const char *key = direction == CALLERS ? "callers" : "callees";
	AUTO(vec_guard) call_tree tree = { 0 };

	call_tree_build(index, row, direction, &tree);
	json_begin_array(json, key);
	VEC_EACH(branch, &tree) {
		uint32_t next_depth = branch == &VEC_LAST(&tree) ? 0 : branch[1].depth;

		json_begin_object(json, NULL);
		function_members(json, branch->step->function);
		json_put_uint(json, "count", branch->weight.period);
		json_put_uint(json, "samples", branch->weight.samples);
		json_begin_array(json, key);
		for (uint32_t depth = next_depth; depth <= branch->depth; depth++) {
			json_end_array(json);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

static void write_weight(struct json *json, const struct table *table, bool children,
			 struct weight weight)
{
	json_put_uint(json, children ? "children" : "self", weight.period);
	json_put_uint(json, children ? "children_samples" : "self_samples", weight.samples);
	json_put_fixed(json, children ? "children_percent" : "self_percent",
		       table_percent(table, weight), 4);
}

static void write_rows(struct json *json, const struct report *report, const struct table *table)
{
	const struct report_style *style = &report->style;
	AUTO(call_index_free) struct call_index index = call_index_for(table, style);

	json_begin_array(json, "rows");
	for (size_t i = 0, count = rows_shown(table, style); i < count; i++) {
		const struct row *row = &table->rows.items[i];

		json_break(json, 2);
		json_begin_object(json, NULL);
		json_key_members(json, &table->options.keys, &row->key);
		write_weight(json, table, false, row->self);
		if (table->options.children)
			write_weight(json, table, true, row->children);
		if (table_has_calls(table))
			json_put_uint(json, "calls", row->calls);
		if (style->callers)
			write_tree(json, &index, row, CALLERS);
		if (style->callees)
			write_tree(json, &index, row, CALLEES);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_write_report(FILE *out, const struct report *report,
		       void (*write_body)(struct json *json, const struct report *report,
					  const struct table *table))
{
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_recording_members(&json, report);
	if (report->style.header)
		write_header(&json, perfdata_info(report->reader));
	json_begin_events(&json);
	VEC_EACH(table, &report->tables) {
		json_break(&json, 1);
		json_begin_object(&json, NULL);
		json_event_members(&json, report, table);
		write_body(&json, report, table);
		json_end_object(&json);
	}
	json_end_events(&json);
}

void report_json(FILE *out, const struct report *report)
{
	json_write_report(out, report, write_rows);
}
