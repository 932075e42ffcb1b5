/* The samples of a complete profile, many at a time. See struct sample_run. */
#pragma once

#include "base/cursor.h"
#include "perfdata/bytes.h"
#include "perfdata/info.h"

/* What ends each sample. Before it are the header, and perhaps an identifier. */
struct run_fields {
	uint64_t ip, task, time, period;
};

/* The next two are only for such an event. */
static inline bool run_is_possible(const struct perfdata_event *event)
{
	return event->method == SAMPLING_EXACT_COMPLETE &&
	       (event->attr.sample_type & ~PERF_SAMPLE_IDENTIFIER) ==
		       (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD);
}

size_t run_sample_size(const struct perfdata_event *event);
void run_encode(const struct perfdata_event *event, const struct sample_run *run, byte_list *out);
/* Reads at most `most` samples that go on with `first`, which has such a size. Gives how many. */
size_t run_decode(const struct perf_event_header *first, const uint8_t *first_body,
		  struct cursor in, struct address_sum *sums, size_t most);
