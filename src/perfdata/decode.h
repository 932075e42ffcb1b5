/* Turns the kernel's records into `struct record`. Pure: bytes in, a record out. */
#pragma once

#include "base/cursor.h"
#include "perfdata/catalog.h"

/* The counts in a sample of an event that reads its group (:S). */
struct sample_counts {
	const uint64_t *words;
	size_t count;
	size_t stride, id_index; /* in words; each count is the first word of its stride */
};

struct decoded {
	struct record record;
	struct sample_counts counts;
	const uint8_t *stack_field, *after_stack; /* NULL without PERF_SAMPLE_STACK_USER */
	bool timed;
	bool restated; /* a RECORD_LOST that is perf's closing total of the earlier ones */
};

/* Whether decode_record() knows this kind of record. The others have no bearing on a profile. */
bool decode_wants(const struct perf_event_header *header);

/* The body is aligned to 8 bytes, and the result points into it.
 * Swapped lists are mended in place. */
struct error *decode_record(const struct catalog *catalog, const struct perf_event_header *header,
			    struct cursor *body, struct decoded *out);

/* The fields of a PERF_RECORD_SAMPLE of this event. */
struct error *decode_sample(const struct perfdata_event *event, struct cursor *in,
			    struct decoded *out);

/* Two numbers in the room of one word, such as a pid and a tid. */
static inline struct error *decode_pair(struct cursor *in, int32_t *first, int32_t *second)
{
	TRY(cursor_u32(in, (uint32_t *)first));
	return cursor_u32(in, (uint32_t *)second);
}
