/* One view of the browser: a title and a list of lines, with a cursor. */
#pragma once

#include "view/report/report.h"
#include "view/tui/screen.h"

struct line {
	char *numbers; /* they stay in sight when the text is scrolled sideways */
	char *text;
	enum tone tone;
	double share; /* of what is its own, in percent, to find the hottest */
	/* Where it leads. Either may be NULL. */
	const struct row *row;
	const struct function *function;
	size_t item; /* what it shows; the page's own number for that */
};

struct page;

struct page_kind {
	/* Makes the title, the heading and the lines, for the screen's present width. */
	void (*fill)(struct page *page);
	/* False if the key is not its own. It may set `*next` to a page to go on to.
	 * May be NULL. */
	bool (*press)(struct page *page, int key, struct page **next);
	void (*release)(struct page *page); /* may be NULL */
	const char *hints;
};

/* Embed it as the first member. */
struct page {
	const struct page_kind *kind;
	const struct table *table;
	char *title;
	struct line heading;
	VEC(struct line) lines;
	size_t cursor, top;
	int shift; /* columns that are scrolled out at the left */
};

void page_refill(struct page *page);
/* Accepts NULL. */
void page_destroy(struct page *page);
/* Takes `numbers` and `text`. The line is valid until the next one is added. */
struct line *page_add(struct page *page, char *numbers, char *text);
/* The one under the cursor, or NULL if there are none. */
struct line *page_line(const struct page *page);
void page_move_to_item(struct page *page, size_t item);
/* Puts the cursor's line in the middle. */
void page_centre(struct page *page);

/* False unless it is a key that moves the cursor or scrolls. */
bool page_move(struct page *page, int key);
/* Moves to the first line with the text, from `start` on in steps of 1 or -1, and round the end. */
bool page_find(struct page *page, const char *text, size_t start, int step);
/* All but the last row of the screen. */
void page_draw(struct page *page);

enum tone tone_of_share(double share);
/* With "[k] " or "[.] " before it, as in the text report. The caller frees it. */
char *function_text(const struct function *function);

/* The pages. What they are given must outlive them. */
struct page *rows_page_create(const struct report_style *style);
/* It needs this before it is drawn. Below the first row, the cursor stays with its row. */
void rows_page_show(struct page *page, const struct table *table, const char *title);
struct page *calls_page_create(const struct table *table, const struct row *row);
struct page *code_page_create(const struct table *table, const struct function *function,
			      bool source_only);
struct page *text_page_create(const char *title, const char *const *paragraphs);
