/*
 * A call graph is stored as samples of an event of its own. Some have its nodes, packed in their
 * raw data. The others are for perf, and tell how often each site has called each function.
 * docs/format.md has the layout.
 */
#pragma once

#include "base/cursor.h"
#include "base/map.h"
#include "perfdata/bytes.h"

#define CALLS_EVENT_NAME "calls"

/* The attributes of that event, from those of the one whose costs come first. */
struct perf_event_attr calls_attr(struct perf_event_attr attr);

struct call_sum {
	uint64_t callee, site, calls;
};

/* All zeros is a new one. */
struct calls_encoder {
	VEC(struct call_sum) sums;
	struct map numbers; /* of the sums, from 1, by a hash */
	byte_list raw;
};

void calls_encoder_free(struct calls_encoder *encoder);
/*
 * Appends one sample, of nodes that it takes off the start of the run and adds to the sums. If the
 * run is empty, the sample is one of the sums, which it takes off instead.
 */
void calls_encode(struct calls_encoder *encoder, const struct perfdata_event *event,
		  struct call_run *run, byte_list *out);

/* Room to decode in. The nodes are whole only in a copy. */
struct decoded_calls {
	VEC(struct record_call) nodes;
	VEC(uint64_t) costs;
};

void decoded_calls_free(struct decoded_calls *calls);
/* Replaces `calls` with a sample's nodes, which may be none. `body` is what it was read from. */
struct error *calls_decode(const struct cursor *body, const struct record *record,
			   struct decoded_calls *calls);
/* The bytes that a copy takes. */
size_t decoded_calls_size(const struct decoded_calls *calls);
/* The nodes' costs follow them. */
void decoded_calls_copy(const struct decoded_calls *calls, struct record_call *nodes);
