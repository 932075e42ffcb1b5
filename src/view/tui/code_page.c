/* A function's instructions among their source lines, or its source alone. */
#include "view/report/source_listing.h"
#include "view/tui/page.h"

#include <inttypes.h>
#include <string.h>

struct code_page {
	struct page page;
	listing_list listings; /* the one */
	struct source_cache sources;
	source_rows rows;
	bool source_only, counts;
};

static struct line *add_line(struct code_page *code, struct weight weight, char *text)
{
	double share = percent_of(weight.period, code->listings.items->weight.period);
	char *numbers;

	if (!weight.samples)
		numbers = must_format("%*s  ", code->counts ? 14 : 8, "");
	else if (code->counts)
		numbers = must_format("%14" PRIu64 "  ", weight.period);
	else
		numbers = must_format("%7.2f%%  ", share);
	struct line *line = page_add(&code->page, numbers, text);
	line->share = share;
	line->tone = tone_of_share(share);
	return line;
}

static void add_remark(struct code_page *code, char *text)
{
	add_line(code, (struct weight){ 0 }, text)->tone = TONE_FAINT;
}

static void add_source(struct code_page *code)
{
	VEC_EACH(row, &code->rows) {
		if (row->starts_part && row->file)
			add_remark(code, must_strdup(row->file));
		add_line(code, row->weight,
			 row->file ? must_format("%5u  %*s%s", row->line, (int)row->indent, "",
						 row->text ?: "")
				   : must_strdup(NO_SOURCE_LINE))
			->item = row - code->rows.items;
	}
}

static void add_instructions(struct code_page *code)
{
	const struct listing *listing = code->listings.items;

	VEC_EACH(at, &listing->instructions) {
		bool is_first = at == listing->instructions.items;

		if (at->file && (is_first || at[-1].file != at->file || at[-1].line != at->line))
			add_remark(code,
				   must_format("%s:%u  %s", basename(at->file), at->line,
					       source_line(source_file(&code->sources, at->file,
								       listing->built),
							   at->line)
						       ?: ""));
		add_line(code, at->weight,
			 must_format("%8" PRIx64 ":  %s", at->location->address, at->text ?: ""))
			->item = at - listing->instructions.items;
	}
}

/* What keeps the code or the source from being shown, if anything does. */
static char *problem_text(const struct code_page *code)
{
	if (code->listings.items->problem)
		return must_format("Only sampled addresses: %s", code->listings.items->problem);
	VEC_EACH(file, &code->sources.files)
		if (file->problem)
			return must_format("%s: %s", basename(file->path), file->problem);
	return NULL;
}

static void fill(struct page *page)
{
	struct code_page *code = (struct code_page *)page;
	const struct listing *listing = code->listings.items;

	page->title =
		must_format("Self %.2f%%: %s in %s", table_percent(page->table, listing->weight),
			    function_label(listing->function), listing->function->dso->name);
	page->heading.numbers =
		must_format("%*s  ", code->counts ? 14 : 8, code->counts ? "Count" : "Share");
	page->heading.text =
		problem_text(code) ?: must_strdup(code->source_only ? "Source" : "Instructions");
	(code->source_only ? add_source : add_instructions)(code);
}

/* By share, and from the top among equals. */
static bool is_hotter(const struct line *a, const struct line *b)
{
	return a->share > b->share || (a->share == b->share && a < b);
}

/* To the hottest line that is cooler than `after`, or else to the hottest of all. */
static void move_to_hot(struct page *page, const struct line *after)
{
	const struct line *hottest = NULL, *next = NULL;

	VEC_EACH(line, &page->lines) {
		if (line->share <= 0)
			continue;
		if (!hottest || is_hotter(line, hottest))
			hottest = line;
		if (after && is_hotter(after, line) && (!next || is_hotter(line, next)))
			next = line;
	}
	if (hottest)
		page->cursor = (next ?: hottest) - page->lines.items;
	page_centre(page);
}

static bool is_of_row(const struct instruction *at, const struct source_row *row)
{
	return row->file ? at->file == row->file && at->line == row->line : !at->file || !at->line;
}

/* From an instruction to its line, or from a line to its hottest instruction; or SIZE_MAX. */
static size_t counterpart(const struct code_page *code, size_t item)
{
	const struct listing *listing = code->listings.items;
	const struct instruction *best = NULL;

	if (item == SIZE_MAX)
		return item;
	if (!code->source_only) {
		VEC_EACH(row, &code->rows)
			if (is_of_row(&listing->instructions.items[item], row))
				return row - code->rows.items;
		return SIZE_MAX;
	}
	VEC_EACH(at, &listing->instructions)
		if (is_of_row(at, &code->rows.items[item]) &&
		    (!best || at->weight.period > best->weight.period))
			best = at;
	return best ? (size_t)(best - listing->instructions.items) : SIZE_MAX;
}

static void switch_view(struct code_page *code)
{
	const struct line *line = page_line(&code->page);
	size_t item = counterpart(code, line ? line->item : SIZE_MAX);

	code->source_only = !code->source_only;
	page_refill(&code->page);
	move_to_hot(&code->page, NULL);
	if (item != SIZE_MAX)
		page_move_to_item(&code->page, item);
	page_centre(&code->page);
}

static struct page *follow(struct code_page *code, const struct line *line)
{
	const struct listing *listing = code->listings.items;
	const struct location *target = line && line->item != SIZE_MAX
						? listing->instructions.items[line->item].target
						: NULL;

	if (target && target->function != listing->function)
		return code_page_create(code->page.table, target->function, false);
	VEC_EACH(at, &listing->instructions)
		if (at->location == target)
			page_move_to_item(&code->page, at - listing->instructions.items);
	return NULL;
}

static bool press(struct page *page, int key, struct page **next)
{
	struct code_page *code = (struct code_page *)page;
	bool enters = key == PRESS_ENTER || key == PRESS_RIGHT;

	if (key == 's' || (code->source_only && (enters || key == 'a'))) {
		switch_view(code);
	} else if (enters) {
		*next = follow(code, page_line(page));
	} else if (key == '\t' || key == 'H') {
		move_to_hot(page, key == 'H' ? NULL : page_line(page));
	} else if (key == '#') {
		code->counts = !code->counts;
		page_refill(page);
	} else {
		return key == 'a';
	}
	return true;
}

static void release(struct page *page)
{
	struct code_page *code = (struct code_page *)page;

	listings_free(&code->listings);
	source_cache_free(&code->sources);
	VEC_FREE(&code->rows);
}

/* An inlined function has no code of its own.
 * This is the one that holds it in its largest stack. */
static const struct function *holder_of(const struct table *table, const struct function *function)
{
	const struct function *holder = function;
	uint64_t most = 0;

	for (size_t i = 0; function->inlined && i < table->stacks.count; i++) {
		struct table_stack stack = table->stacks.items[i];
		bool is_inside = false;

		for (uint32_t at = stack.frame; at && stack.weight.period > most;
		     at = table_caller(table, at)) {
			const struct function *frame = table_function(table, at);

			is_inside |= frame == function;
			if (is_inside && !frame->inlined) {
				holder = frame;
				most = stack.weight.period;
			}
		}
	}
	return holder;
}

struct page *code_page_create(const struct table *table, const struct function *function,
			      bool source_only)
{
	static const struct page_kind kind = {
		fill, press, release,
		"s source/code  Tab next hottest  Enter follows  Esc back  ? help"
	};
	struct code_page *code = NEW(struct code_page);

	*code = (struct code_page){ { .kind = &kind, .table = table }, .source_only = source_only };
	listing_build(table, holder_of(table, function), &code->listings);
	listing_complete(code->listings.items, false);
	source_rows_build(code->listings.items, &code->sources, &code->rows);
	page_refill(&code->page);
	move_to_hot(&code->page, NULL);
	return &code->page;
}
