#include "view/report/annotate.h"

#include "elf/search.h"
#include "profile/listing.h"
#include "view/report/notes.h"
#include "view/report/parts.h"
#include "view/report/source_listing.h"
#include "view/text/colour.h"
#include "view/text/cut.h"
#include "view/text/terminal.h"

#include <inttypes.h>
#include <string.h>

#define HOT_PERCENT 5.0
#define LINES_IN_SUMMARY 10
/* An excerpt has the instructions with this part of the hottest one's count,
 * and their neighbours. */
#define EXCERPT_DIVISOR 10
#define NEIGHBOURS 2

struct page {
	FILE *out;
	const struct report *report;
	const struct annotate_style *style;
	const struct table *table;
	const struct listing *listing;
	struct source_cache sources;
	size_t sources_noted;
	int room;
	const char *hot, *dim, *reset;
	struct json *json;
};

static double share(const struct page *page, struct weight weight)
{
	return percent_of(weight.period, page->style->global ? page->table->total.period
							     : page->listing->weight.period);
}

static const char *text_of_line(struct page *page, const struct instruction *at)
{
	if (!page->style->source || !at->file)
		return NULL;
	return source_line(source_file(&page->sources, at->file, page->listing->built), at->line);
}

static bool shows_count(const struct page *page)
{
	const struct report_style *style = &page->report->style;

	return style->show_period || style->show_samples ||
	       perfdata_event_is_complete(report_event(page->report, page->table));
}

/* Gives the columns that are left. */
static int print_weight(const struct page *page, struct weight weight)
{
	int width = shows_count(page) ? 14 : 0, room = page->room - width - 11;

	if (!weight.samples) {
		fprintf(page->out, "%*s : ", 8 + width, "");
		return room;
	}
	fprintf(page->out, "%s%8.2f", share(page, weight) >= HOT_PERCENT ? page->hot : "",
		share(page, weight));
	if (width)
		fprintf(page->out, " %*" PRIu64, width - 1,
			page->report->style.show_samples ? weight.samples : weight.period);
	fprintf(page->out, "%s : ", page->reset);
	return room;
}

static const char *file_name(const struct page *page, const char *path)
{
	return page->report->style.full_paths ? path : basename(path);
}

static void print_source(struct page *page, const struct instruction *at, struct weight weight)
{
	const char *text = text_of_line(page, at), *file = file_name(page, at->file);
	AUTO_FREE char *place =
		at->inlined ? must_format("%s:%u (%s)", file, at->line, at->inlined->name)
			    : must_format("%s:%u", file, at->line);
	int room = print_weight(page, weight);
	int place_room = text ? room - CUT_WIDTH_MIN - 2 : room;

	fputs(page->dim, page->out);
	write_cut_end(page->out, place_room, place);
	fprintf(page->out, "%s%s", page->reset, text ? "  " : "");
	write_cut_end(page->out, room - (int)count_characters(place) - 2, text ?: "");
	putc('\n', page->out);
}

static bool same_line(const struct instruction *a, const struct instruction *b)
{
	return a->file == b->file && a->line == b->line;
}

static int compare_weights(const void *left, const void *right)
{
	const struct instruction *a = left, *b = right;

	return ORDER(b->weight.period, a->weight.period) ?: ORDER(a->line, b->line);
}

/* An optimiser scatters a line's instructions, so their sum is not to be seen in the listing. */
static void print_hot_lines(struct page *page)
{
	AUTO(vec_guard) VEC(struct instruction) lines = { 0 };

	VEC_EACH(instruction, &page->listing->instructions) {
		size_t i = 0;

		if (!instruction->file || !instruction->weight.samples)
			continue;
		while (i < lines.count && !same_line(&lines.items[i], instruction))
			i++;
		if (i < lines.count)
			weight_add(&lines.items[i].weight, instruction->weight);
		else
			VEC_PUSH(&lines, *instruction);
	}
	VEC_SORT(&lines, compare_weights);
	lines.count = MIN(lines.count, LINES_IN_SUMMARY);
	fputs(lines.count ? "#\n# Hottest lines\n" : "", page->out);
	VEC_EACH(line, &lines)
		print_source(page, line, line->weight);
}

static void print_heading(struct page *page)
{
	const struct listing *listing = page->listing;
	AUTO(notes_free) note_list notes = { 0 };
	int room = page->room - (int)strlen("#   :");
	AUTO_FREE char *name = cut_middle(room, function_label(listing->function));
	AUTO_FREE char *path = cut_middle(room, listing->function->dso->path);

	note_add(&notes, "%s in %s: %.2f%%, a count of %" PRIu64, name, path,
		 table_percent(page->table, listing->weight), listing->weight.period);
	if (listing->problem)
		note_add(&notes, "Only addresses with samples are listed: %s", listing->problem);
	VEC_EACH(instruction, &listing->instructions)
		text_of_line(page, instruction);
	for (; page->sources_noted < page->sources.files.count; page->sources_noted++) {
		const struct source_file *file = &page->sources.files.items[page->sources_noted];

		if (file->problem)
			note_add(&notes, "%s: %s", file->path, file->problem);
	}
	putc('\n', page->out);
	notes_print(page->out, &notes);
}

static void print_source_rows(struct page *page)
{
	AUTO(vec_guard) source_rows rows = { 0 };

	source_rows_build(page->listing, &page->sources, &rows);
	fprintf(page->out, "#\n# Source, in percent of the %s\n",
		page->style->global ? "event" : "function");
	VEC_EACH(row, &rows) {
		if (row->starts_part && row->file) {
			int room = print_weight(page, (struct weight){ 0 });

			fputs(page->dim, page->out);
			write_cut_middle(page->out, room, file_name(page, row->file));
			fprintf(page->out, "%s\n", page->reset);
		}
		int room = print_weight(page, row->weight);
		if (row->file)
			room -= fprintf(page->out, "%5u%*s", row->line,
					row->text && *row->text ? (int)row->indent + 2 : 0, "");
		write_cut_end(page->out, room, row->file ? row->text ?: "" : NO_SOURCE_LINE);
		putc('\n', page->out);
	}
}

/* The count that brings an instruction into the excerpt; 0 where all are shown. */
static uint64_t least_in_excerpt(const struct page *page)
{
	size_t most = page->report->style.most_rows;
	uint64_t hottest = 0;

	if (!most || page->listing->instructions.count <= most)
		return 0;
	VEC_EACH(at, &page->listing->instructions)
		hottest = MAX(hottest, at->weight.period);
	return hottest / EXCERPT_DIVISOR + 1;
}

static bool is_in_excerpt(const struct listing *listing, size_t index, uint64_t least)
{
	size_t end = MIN(index + NEIGHBOURS + 1, listing->instructions.count);

	for (size_t i = index - MIN(index, NEIGHBOURS); i < end; i++)
		if (listing->instructions.items[i].weight.period >= least)
			return true;
	return false;
}

static void print_instruction(struct page *page, const struct instruction *at,
			      const struct instruction *previous)
{
	if (page->style->source && at->file && !(previous && same_line(previous, at)))
		print_source(page, at, (struct weight){ 0 });
	int room = print_weight(page, at->weight);
	room -= fprintf(page->out, "%10" PRIx64 ":%s", at->location->address, at->text ? "  " : "");
	write_cut_end(page->out, room, at->text ?: "");
	putc('\n', page->out);
}

static void print_instructions(struct page *page)
{
	const struct listing *listing = page->listing;
	const struct instruction *previous = NULL;
	uint64_t least = least_in_excerpt(page);
	size_t left_out = 0;

	fprintf(page->out, "#\n# Instructions, in percent of the %s\n",
		page->style->global ? "event" : "function");
	VEC_EACH(at, &listing->instructions) {
		if (!is_in_excerpt(listing, at - listing->instructions.items, least)) {
			left_out++;
			continue;
		}
		if (previous && previous + 1 != at) {
			print_weight(page, (struct weight){ 0 });
			fprintf(page->out, "%10s\n", "...");
		}
		print_instruction(page, at, previous);
		previous = at;
	}
	if (left_out)
		fprintf(page->out,
			"# %zu colder instructions are left out; --stdio prints them all\n",
			left_out);
}

static void print_listing(struct page *page)
{
	print_heading(page);
	if (page->style->source && !page->style->source_only)
		print_hot_lines(page);
	(page->style->source_only ? print_source_rows : print_instructions)(page);
}

static void write_source_rows(struct page *page)
{
	AUTO(vec_guard) source_rows rows = { 0 };
	struct json *json = page->json;

	source_rows_build(page->listing, &page->sources, &rows);
	VEC_EACH(row, &rows) {
		json_break(json, 3);
		json_begin_object(json, NULL);
		json_put_text(json, "file", row->file);
		json_put_uint(json, "line", row->line);
		json_put_uint(json, "self", row->weight.period);
		json_put_uint(json, "self_samples", row->weight.samples);
		json_put_text(json, "source", row->text);
		json_end_object(json);
	}
}

static void write_instruction(struct page *page, const struct instruction *at)
{
	struct json *json = page->json;

	json_break(json, 3);
	json_begin_object(json, NULL);
	json_put_textf(json, "address", "0x%" PRIx64, at->location->address);
	json_put_uint(json, "self", at->weight.period);
	json_put_uint(json, "self_samples", at->weight.samples);
	json_put_text(json, "text", at->text);
	json_put_text(json, "file", at->file);
	json_put_uint(json, "line", at->line);
	json_put_text(json, "source", text_of_line(page, at));
	json_end_object(json);
}

static void write_listing(struct page *page)
{
	const struct listing *listing = page->listing;
	struct json *json = page->json;

	json_break(json, 2);
	json_begin_object(json, NULL);
	json_put_text(json, "symbol", function_label(listing->function));
	json_put_text(json, "dso", listing->function->dso->name);
	json_put_uint(json, "self", listing->weight.period);
	json_begin_array(json, page->style->source_only ? "lines" : "instructions");
	if (page->style->source_only)
		write_source_rows(page);
	else
		VEC_EACH(instruction, &listing->instructions)
			write_instruction(page, instruction);
	json_end_array(json);
	json_end_object(json);
}

static void each_listing(struct page *page, void (*show)(struct page *page))
{
	AUTO(listings_free) listing_list listings = { 0 };

	listings_build(page->table, &listings);
	VEC_EACH(listing, &listings) {
		if (table_percent(page->table, listing->weight) < page->report->style.row_limit ||
		    ferror(page->out))
			break;
		listing_complete(listing, page->style->intel_syntax);
		page->listing = listing;
		show(page);
	}
	page->listing = NULL;
}

void annotate_text(FILE *out, const struct report *report, const struct annotate_style *style)
{
	struct page page = { out,
			     report,
			     style,
			     .room = terminal_room(out),
			     .hot = colour(out, COLOUR_RED),
			     .dim = colour(out, COLOUR_DIM),
			     .reset = colour(out, COLOUR_RESET) };

	VEC_EACH(table, &report->tables) {
		AUTO(notes_free) note_list notes = { 0 };

		fputs(table == report->tables.items ? "" : "\n", out);
		notes_on_origin(&notes, report, table);
		if (report->style.row_limit > 0)
			note_add(&notes, "Functions below %g%% are left out",
				 report->style.row_limit);
		if (!report->style.quiet)
			notes_print(out, &notes);
		page.table = table;
		each_listing(&page, print_listing);
	}
	source_cache_free(&page.sources);
}

void annotate_json(FILE *out, const struct report *report, const struct annotate_style *style)
{
	struct json json = { .out = out };
	struct page page = { .out = out, .report = report, .style = style, .json = &json };

	json_begin_object(&json, NULL);
	json_recording_members(&json, report);
	json_begin_events(&json);
	VEC_EACH(table, &report->tables) {
		json_break(&json, 1);
		json_begin_object(&json, NULL);
		json_event_members(&json, report, table);
		json_begin_array(&json, "functions");
		page.table = table;
		each_listing(&page, write_listing);
		json_end_array(&json);
		json_end_object(&json);
	}
	json_end_events(&json);
	source_cache_free(&page.sources);
}
