/* The table of --group and --hierarchy: rows merged across events, and summed key by key. */
#pragma once

#include "view/report/report.h"

/* The tables have the same keys, and no children. Each has a column,
 * and the first gives the order. */
void merged_print(FILE *out, const struct table *tables, size_t count, const struct report *report);
