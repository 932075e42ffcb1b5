/* Pieces of the text and JSON reports that diff and annotate use too. */
#pragma once

#include "base/json.h"
#include "profile/call_tree.h"
#include "view/report/report.h"
#include "view/text/grid.h"

#include <math.h>

/* To be freed. */
char *key_cell_text(enum sort_key key, const struct row_key *row, bool full_paths);
void grid_key_columns(struct grid *grid, const struct sort_keys *keys);
void grid_key_cells(struct grid *grid, const struct sort_keys *keys, const struct row_key *row,
		    bool full_paths);

/* The heading of the columns and the rows, with the trees that the style asks for.
 * Gives how many. */
size_t table_print_rows(FILE *out, const struct table *table, const struct report_style *style);

/* Each writes members of an open object. */
void json_key_members(struct json *json, const struct sort_keys *keys, const struct row_key *row);
/* The event, where its numbers came from, and its totals. */
void json_event_members(struct json *json, const struct report *report, const struct table *table);
/* The path, what was lost or damaged, and the files that are not at hand. */
void json_recording_members(struct json *json, const struct report *report);
/* A whole document, in which `write_body` adds to the object of each event. */
void json_write_report(FILE *out, const struct report *report,
		       void (*write_body)(struct json *json, const struct report *report,
					  const struct table *table));
/* "events" is the last member of a document, and its end is the document's. */
void json_begin_events(struct json *json);
void json_end_events(struct json *json);

static inline struct call_index call_index_for(const struct table *table,
					       const struct report_style *style)
{
	double least = ceil((double)table->total.period * style->tree_limit / 100);

	return (struct call_index){ .table = table, .least = (uint64_t)MIN(least, 0x1p63) };
}

/* How many rows reach the limit. */
static inline size_t rows_shown(const struct table *table, const struct report_style *style)
{
	size_t count = 0;

	while (count < table->rows.count &&
	       table_percent(table, table->rows.items[count].children) >= style->row_limit)
		count++;
	return count;
}
