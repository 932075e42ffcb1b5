/* The page holds every stack and makes its own sums, so none of them depends on what is drawn. */
#include "view/report/flamegraph.h"

#include "base/json.h"
#include "profile/difference.h"
#include "profile/name_tree.h"
#include "view/report/flamegraph_page.h"
#include "view/report/notes.h"
#include "view/text/escape.h"

#include <string.h>

/* As a terminal would show it. */
static void put_shown(struct json *json, const char *key, const char *text)
{
	AUTO_FREE char *shown = escaped(escape_terminal, text);

	json_put_text(json, key, shown);
}

/* Each is [pid, tid, command]. */
static void write_tasks(struct json *json, const struct table *table)
{
	json_begin_array(json, "tasks");
	for (size_t i = 0; i < table->tasks.entries.count; i++) {
		const struct profile_task *task = table_task(table, i);

		json_begin_array(json, NULL);
		json_put_int(json, NULL, task->pid);
		json_put_int(json, NULL, task->tid);
		put_shown(json, NULL, task->comm ?: "");
		json_end_array(json);
	}
	json_end_array(json);
}

/* A stack is four numbers: its last node, its task, its period and its samples. */
static void write_side(struct json *json, struct name_tree *tree, const struct table *table)
{
	AUTO_FREE uint32_t *ends = name_tree_add(tree, table);

	json_begin_object(json, NULL);
	json_put_uint(json, "whole", table->total.period);
	write_tasks(json, table);
	json_begin_array(json, "stacks");
	for (size_t i = 0; i < table->stacks.count; i++) {
		struct table_stack stack = table->stacks.items[i];

		json_put_uint(json, NULL, ends[i]);
		json_put_uint(json, NULL, stack.task);
		json_put_uint(json, NULL, stack.weight.period);
		json_put_uint(json, NULL, stack.weight.samples);
	}
	json_end_array(json);
	json_end_object(json);
}

static void write_event(struct json *json, struct name_tree *tree,
			const struct flamegraph_event *event)
{
	json_begin_object(json, NULL);
	put_shown(json, "unit", event->unit);
	json_put_bool(json, "sampled", event->sampled);
	json_put_bool(json, "children", event->table->options.children);
	json_put_bool(json, "relative", event->table->options.relative);
	json_begin_array(json, "notes");
	for (const char *const *note = event->notes; note && *note; note++)
		put_shown(json, NULL, *note);
	json_end_array(json);
	json_begin_array(json, "sides");
	write_side(json, tree, event->table);
	if (event->baseline)
		write_side(json, tree, event->baseline);
	json_end_array(json);
	json_end_object(json);
}

/* Each is [text, kind, file, whether the filters let it have a row]. */
static void write_names(struct json *json, const struct name_tree *tree)
{
	json_begin_array(json, "names");
	VEC_EACH(name, &tree->names) {
		json_break(json, 0);
		json_begin_array(json, NULL);
		put_shown(json, NULL, name->text);
		json_put_uint(json, NULL, name->kind);
		put_shown(json, NULL,
			  name->function && tree->by_function ? name->function->dso->name : "");
		json_put_uint(json, NULL, name->accepted);
		json_end_array(json);
	}
	json_end_array(json);
}

/* After the root, a node is two numbers: how far back its parent is, and its name. */
static void write_nodes(struct json *json, const struct name_tree *tree)
{
	json_begin_array(json, "nodes");
	for (size_t i = 1; i < tree->paths.nodes.count; i++) {
		json_put_uint(json, NULL, i - tree->paths.nodes.items[i].parent);
		json_put_uint(json, NULL, tree->paths.nodes.items[i].item);
	}
	json_end_array(json);
}

static void write_data(FILE *out, const struct flamegraph_event *events, size_t count)
{
	bool differential = count && events->baseline;
	AUTO(name_tree_free) struct name_tree tree = { .by_function = !differential };
	struct json json = { .out = out, .style = JSON_STYLE_COMPACT };

	if (differential)
		tree.renaming = events->renaming;
	json_begin_object(&json, NULL);
	json_put_bool(&json, "differential", differential);
	json_put_uint(&json, "deviations", NOISE_DEVIATIONS);
	json_begin_array(&json, "events");
	for (size_t i = 0; i < count; i++)
		write_event(&json, &tree, &events[i]);
	json_end_array(&json);
	write_names(&json, &tree);
	write_nodes(&json, &tree);
	json_end_object(&json);
}

void flamegraph_write(FILE *out, const char *title, const struct flamegraph_event *events,
		      size_t count)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
	      out);
	escape_html(out, title);
	fputs("</title>\n<style>\n" FLAMEGRAPH_CSS "</style>\n<h1>", out);
	escape_html(out, title);
	fputs("</h1>\n<ul id=\"notes\"></ul>\n" FLAMEGRAPH_HTML
	      "<script id=\"data\" type=\"application/json\">",
	      out);
	write_data(out, events, count);
	fputs("</script>\n<script>\n" FLAMEGRAPH_JS "</script>\n</html>\n", out);
}

void flamegraph_write_difference(FILE *out, const struct flamegraph_text *text,
				 const struct profile *baseline, const struct profile *candidate)
{
	static const struct table_options options = { .keys = { { KEY_SYMBOL }, 1 },
						      .children = true,
						      .without_rows = true };
	AUTO(table_free) struct table before, after;

	table_build(&before, baseline, 0, &options);
	table_build(&after, candidate, 0, &options);
	flamegraph_write(out, text->title,
			 &(struct flamegraph_event){ text->unit, text->notes, &after, &before,
						     text->sampled, text->renaming },
			 1);
}

/* What was recorded: the words after "--", or else the recording's own name. */
static char *title_of(const struct report *report)
{
	char *title = NULL;

	VEC_EACH(word, &perfdata_info(report->reader)->command_line) {
		AUTO_FREE char *before = title;

		if (before)
			title = must_format("%s%s%s", before, *before ? " " : "", *word);
		else if (!strcmp(*word, "--"))
			title = must_strdup("");
	}
	return title ?: must_strdup(report->path);
}

void report_flamegraph(FILE *out, const struct report *report)
{
	AUTO(flamegraph_events_free) flamegraph_events events = { 0 };
	AUTO_FREE char *title = title_of(report);

	VEC_EACH(table, &report->tables) {
		note_list notes = { 0 };

		notes_on_everything(&notes, report, table);
		VEC_PUSH(&events, (struct flamegraph_event){
					  event_with_unit(report_event(report, table)),
					  (const char *const *)notes.items, .table = table });
	}
	flamegraph_write(out, title, events.items, events.count);
}

void flamegraph_events_free(flamegraph_events *events)
{
	VEC_EACH(event, events) {
		for (const char *const *note = event->notes; *note; note++)
			free((char *)*note);
		free((void *)event->notes);
		free((char *)event->unit);
	}
	VEC_FREE(events);
}
