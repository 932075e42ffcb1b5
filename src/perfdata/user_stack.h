/*
 * How the copy of the user stack in a sample is stored.
 *
 * The kernel always writes the full size, however little of it is in use; the rest is cut out.
 *
 * pprof's converter refuses any file with PERF_SAMPLE_STACK_USER. So the few bytes that come with a
 * chain of frame pointers are declared as PERF_SAMPLE_RAW, which takes the same place in a sample,
 * and which other readers step over. Only the first word differs: it is the raw size, then the
 * stack's.
 */
#pragma once

#include "perfdata/decode.h"

bool user_stack_goes_as_raw(const struct perf_event_attr *attr);
/* From the kernel's attribute to the file's, and back. */
void user_stack_swap_with_raw(struct perf_event_attr *attr);

/* Appends a record of the kernel's, which `decoded` points into. */
void user_stack_store(const struct perf_event_header *record, const struct decoded *decoded,
		      bool as_raw, byte_list *out);
