/* The structures of a file from a machine of the other byte order, whose cursors are `swapped`. */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

struct error *read_record_header(struct cursor *in, struct perf_event_header *header);

void swap_words(uint64_t *words, size_t count);
void swap_attr(struct perf_event_attr *attr);
/* After swap_words(). */
void swap_branch_flags(struct perf_branch_entry *branch);
