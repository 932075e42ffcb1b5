/* Cuts the data into records, in file order, and unpacks the compressed ones. */
#pragma once

#include "perfdata/input.h"

#include <zstd.h>

struct raw_record {
	struct perf_event_header header; /* its size is 0 at the end of the data */
	struct cursor body;		 /* valid until the next record */
};

/* Set `input` and `end`, and leave the rest 0. */
struct stream {
	struct input *input;
	uint64_t end;
	/* All compressed records form one zstd stream, and a record may span two of them. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	uint64_t packed_offset, unpacked_total;
	bool draining;	    /* zstd may hold more output */
	bool unpacked_last; /* the latest record came out of a compressed one */
	uint8_t *unpacked;
	size_t unpacked_start, unpacked_end;
};

void stream_free(struct stream *stream);
struct error *stream_next(struct stream *stream, struct raw_record *record);
/* What follows the last record, as far as it is at hand. Skipping it leaves that record valid. */
struct cursor stream_buffered(const struct stream *stream);
void stream_skip_buffered(struct stream *stream, size_t size);
