#include "view/tui/browser.h"

#include "view/tui/page.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>

#define SEARCH_SIZE 256

struct browser {
	const sheet_list *sheets;
	size_t sheet;
	VEC(struct page *) pages; /* the rows first, and last the one in sight */
	char search[SEARCH_SIZE];
	size_t search_start; /* where the cursor was before */
	bool typing, paused, quits;
	const char *message; /* until the next key */
};

static const char *const help[] = {
	"Up Down PgUp PgDn Home End  move; so do k j Space g G",
	"< >        scroll sideways",
	"/ n N      search; the next match, and the one before",
	"Enter      the callers and callees of a function; in code, follow a call or jump",
	"Right Left open and close a branch; * opens all that is under it",
	"a          a function's instructions",
	"s          its source alone, or back to the instructions",
	"Tab H      in code, the next hottest line, and the hottest",
	"#          counts, or shares",
	"o          order the rows by Self, or by Children",
	"e          the next event",
	"i          where the numbers came from, and what they lack",
	"p          in top, hold the rows still",
	"Esc Left   back",
	"q          back, and from the rows quit; Q quits at once",
	NULL,
};

void sheets_free(sheet_list *sheets)
{
	VEC_EACH(sheet, sheets) {
		free(sheet->title);
		notes_free(&sheet->notes);
	}
	VEC_FREE(sheets);
}

struct error *browser_open(const struct report_style *style, struct browser **opened)
{
	*opened = NEW(struct browser);
	VEC_PUSH(&(*opened)->pages, rows_page_create(style));
	return screen_open();
}

static void go_back_to(struct browser *browser, size_t count)
{
	while (browser->pages.count > count)
		page_destroy(VEC_POP(&browser->pages));
}

void browser_close(struct browser **browser)
{
	if (!*browser)
		return;
	screen_close();
	go_back_to(*browser, 0);
	VEC_FREE(&(*browser)->pages);
	free(TAKE(*browser));
}

static const struct sheet *sheet_of(const struct browser *browser)
{
	return &browser->sheets->items[browser->sheet];
}

static char *status_text(const struct browser *browser)
{
	bool at_rows = browser->pages.count == 1;

	if (browser->typing)
		return must_format("/%s_%s%s", browser->search, browser->message ? "  " : "",
				   browser->message ?: "");
	if (browser->message)
		return must_strdup(browser->message);
	return must_format("%s%s%s%s", browser->paused ? "Held (p)  " : "",
			   at_rows && sheet_of(browser)->has_warnings ? "i WARNINGS  " : "",
			   VEC_LAST(&browser->pages)->kind->hints,
			   at_rows && browser->sheets->count > 1 ? "  e event" : "");
}

static void draw(const struct browser *browser)
{
	AUTO_FREE char *status = status_text(browser);
	int row = screen_rows() - 1;

	screen_clear();
	page_draw(VEC_LAST(&browser->pages));
	screen_fill(row, screen_put(row, 0, status, 0, TONE_BOLD), TONE_PLAIN);
	screen_show();
}

static void show_sheet(struct browser *browser, size_t index)
{
	browser->sheet = index % browser->sheets->count;
	go_back_to(browser, 1);
	rows_page_show(browser->pages.items[0], sheet_of(browser)->table, sheet_of(browser)->title);
}

void browser_show(struct browser *browser, const sheet_list *sheets)
{
	browser->sheets = sheets;
	show_sheet(browser, browser->sheet);
	draw(browser);
}

bool browser_is_held(const struct browser *browser)
{
	return browser->pages.count > 1 || browser->typing || browser->paused;
}

static void find(struct browser *browser, size_t start, int step)
{
	if (!page_find(VEC_LAST(&browser->pages), browser->search, start, step))
		browser->message = "No line has that text";
}

static void edit_search(char *search, int key)
{
	size_t length = strlen(search);

	if (key == PRESS_BACKSPACE) {
		while (length && (search[--length] & 0xc0) == 0x80)
			;
	} else if (key >= ' ' && key < PRESS_HANGUP && length + MB_LEN_MAX < SEARCH_SIZE) {
		size_t added = wcrtomb(search + length, key, &(mbstate_t){ 0 });

		length += added == (size_t)-1 ? 0 : added;
	}
	search[length] = '\0';
}

/* The cursor follows the text as it is typed. */
static void type(struct browser *browser, int key)
{
	browser->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	VEC_LAST(&browser->pages)->cursor = browser->search_start;
	edit_search(browser->search, key);
	if (key != PRESS_ESCAPE)
		find(browser, browser->search_start, 1);
}

static bool search(struct browser *browser, int key)
{
	const struct page *page = VEC_LAST(&browser->pages);

	if (key == '/') {
		browser->typing = true;
		browser->search[0] = '\0';
		browser->search_start = page->cursor;
	} else if (key == 'n') {
		find(browser, page->cursor + 1, 1);
	} else if (key == 'N') {
		find(browser, page->cursor + page->lines.count - 1, -1);
	}
	return key == '/' || key == 'n' || key == 'N';
}

/* With no stacks there are no calls to show, and Enter goes to the code. */
static struct page *page_under(struct browser *browser, const struct page *page, int key)
{
	const struct line *line = page_line(page);
	const struct table *table = page->table;

	if (!line || !table)
		return NULL;
	if (key != 'a' && key != 's' && line->row &&
	    profile_event(table->profile, table->event)->has_callers)
		return calls_page_create(table, line->row);
	if (line->function)
		return code_page_create(table, line->function, key == 's');
	browser->message = "This is no function; sort by symbol to see code";
	return NULL;
}

/* Gives a page to go on to, or NULL. */
static struct page *navigate(struct browser *browser, int key)
{
	size_t count = browser->pages.count;

	if (key == PRESS_ENTER || key == PRESS_RIGHT || key == 'a' || key == 's')
		return page_under(browser, VEC_LAST(&browser->pages), key);
	if (key == '?' || key == 'h')
		return text_page_create("Keys", help);
	if (key == 'i')
		return text_page_create(sheet_of(browser)->title,
					(const char *const *)sheet_of(browser)->notes.items);
	if (key == 'q' || key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_BACKSPACE)
		go_back_to(browser, MAX(count - 1, 1));
	else if (key == 'e' || key == '\t')
		show_sheet(browser, browser->sheet + 1);
	browser->paused ^= key == 'p';
	browser->quits = key == 'Q' || (key == 'q' && count == 1);
	return NULL;
}

static void press(struct browser *browser, int key)
{
	struct page *page = VEC_LAST(&browser->pages), *next = NULL;

	browser->message = NULL;
	if (key == PRESS_HANGUP) {
		browser->quits = true;
	} else if (key == PRESS_RESIZE) {
		VEC_EACH(each, &browser->pages)
			page_refill(*each);
	} else if (browser->typing) {
		type(browser, key);
	} else if (!page_move(page, key) && !search(browser, key) &&
		   !(page->kind->press && page->kind->press(page, key, &next))) {
		next = navigate(browser, key);
	}
	if (next)
		VEC_PUSH(&browser->pages, next);
}

bool browser_take_keys(struct browser *browser, bool wait)
{
	while (!browser->quits) {
		int key = screen_key(wait);

		if (key == PRESS_NONE && !wait)
			return true;
		press(browser, key);
		draw(browser);
	}
	return false;
}

static struct sheet sheet_for(const struct report *report, const struct table *table)
{
	const struct weight *total = &profile_event(table->profile, table->event)->total;
	AUTO_FREE char *event = event_with_unit(report_event(report, table));
	AUTO(notes_free) note_list origin = { 0 };
	struct sheet sheet = { table, .notes = { 0 } };

	sheet.title = perfdata_event_is_complete(report_event(report, table))
			      ? must_format("%s: exactly %" PRIu64 "; %s", event, total->period,
					    report->path)
			      : must_format("%s: %" PRIu64 " in %" PRIu64 " samples; %s", event,
					    total->period, total->samples, report->path);
	notes_on_origin(&origin, report, table);
	notes_on_everything(&sheet.notes, report, table);
	sheet.has_warnings = sheet.notes.count > origin.count;
	return sheet;
}

struct error *report_browse(const struct report *report)
{
	AUTO(sheets_free) sheet_list sheets = { 0 };
	AUTO(browser_close) struct browser *browser = NULL;

	VEC_EACH(table, &report->tables)
		VEC_PUSH(&sheets, sheet_for(report, table));
	if (!sheets.count)
		return NULL;
	TRY(browser_open(&report->style, &browser));
	browser_show(browser, &sheets);
	browser_take_keys(browser, true);
	return NULL;
}
