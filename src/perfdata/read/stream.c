#include "perfdata/read/stream.h"

#include "perfdata/format.h"
#include "perfdata/swap.h"

#include <inttypes.h>

#define UNPACKED_SIZE (256 << 10)
#define STATUS_LINE_MAX 512

void stream_free(struct stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	free(stream->unpacked);
}

static struct error *read_header(struct cursor in, struct perf_event_header *header)
{
	struct cursor rest = in;

	TRY(read_record_header(&rest, header));
	if (header->size < sizeof(*header))
		return error_at(&in, "a record has the impossible size %u", header->size);
	if (!header->type || header->type >= USER_RECORD_LIMIT)
		return error_at(&in, "a record has the impossible type %" PRIu32, header->type);
	return NULL;
}

static struct error *cut_short(const struct stream *stream, const struct cursor *in)
{
	if (stream->end == UINT64_MAX)
		return error_at(in, "it ends within a record");
	return error_at(in, "it is cut short, by %" PRIu64 " bytes of records",
			stream->end - cursor_offset(in));
}

/* `perf record -o - >FILE 2>&1` puts its closing words among the records. */
static struct error *skip_status_lines(struct input *input)
{
	static const char start[] = "[ perf r";
	struct cursor in;

	for (;;) {
		TRY(input_peek(input, strlen(start), &in));
		if (cursor_left(&in) < strlen(start) || memcmp(in.at, start, strlen(start)) != 0)
			return NULL;
		TRY(input_peek(input, STATUS_LINE_MAX, &in));
		const uint8_t *end = memchr(in.at, '\n', cursor_left(&in));
		if (!end)
			return NULL;
		TRY(input_skip(input, end + 1 - in.at, NULL));
	}
}

static struct error *next_in_file(struct stream *stream, struct raw_record *record)
{
	struct input *input = stream->input;
	struct cursor *in = &record->body;

	record->header.size = 0;
	if (input->offset >= stream->end)
		return NULL;
	if (stream->end == UINT64_MAX)
		TRY(skip_status_lines(input));
	TRY(input_peek(input, sizeof(record->header), in));
	if (!cursor_left(in) && stream->end == UINT64_MAX)
		return NULL;
	if (cursor_left(in) < sizeof(record->header))
		return cut_short(stream, in);
	TRY(read_header(*in, &record->header));
	if (record->header.size > stream->end - input->offset)
		return error_at(in, "a record runs past the end of the data");
	TRY(input_peek(input, record->header.size, in));
	if (cursor_left(in) < record->header.size)
		return cut_short(stream, in);
	TRY(input_skip(input, record->header.size, NULL));
	return cursor_skip(in, sizeof(record->header));
}

/* Offsets within unpacked records count from the compressed record that completed them. */
static struct cursor unpacked_bytes(const struct stream *stream)
{
	struct cursor bytes =
		cursor_over(stream->unpacked + stream->unpacked_start,
			    stream->unpacked_end - stream->unpacked_start, stream->packed_offset);

	bytes.swapped = stream->input->swapped;
	return bytes;
}

static struct error *unpack_more(struct stream *stream)
{
	struct cursor left = unpacked_bytes(stream);
	ZSTD_outBuffer out = { stream->unpacked, UNPACKED_SIZE, cursor_left(&left) };

	memmove(stream->unpacked, left.at, cursor_left(&left));
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	if (ZSTD_isError(result))
		return error_at(&left, "a compressed record is damaged (%s)",
				ZSTD_getErrorName(result));
	stream->unpacked_total += out.pos - cursor_left(&left);
	if (stream->unpacked_total > DECOMPRESSED_MAX)
		return error_at(&left, "a compressed record holds more than %d MiB",
				DECOMPRESSED_MAX >> 20);
	stream->unpacked_start = 0;
	stream->unpacked_end = out.pos;
	stream->draining = out.pos == out.size || stream->packed.pos < stream->packed.size;
	return NULL;
}

static struct error *next_unpacked(struct stream *stream, struct raw_record *record)
{
	for (;;) {
		struct cursor in = unpacked_bytes(stream);

		if (cursor_left(&in) >= sizeof(record->header)) {
			TRY(read_header(in, &record->header));
			if (cursor_left(&in) >= record->header.size) {
				stream->unpacked_start += record->header.size;
				TRY(cursor_take(&in, record->header.size, &record->body));
				return cursor_skip(&record->body, sizeof(record->header));
			}
		}
		record->header.size = 0;
		if (!stream->draining)
			return NULL;
		TRY(unpack_more(stream));
	}
}

static struct error *begin_unpacking(struct stream *stream, struct raw_record *record)
{
	struct cursor packed = record->body;
	uint64_t size;

	if (record->header.type == USER_RECORD_COMPRESSED2) {
		TRY(cursor_u64(&record->body, &size));
		TRY(cursor_take(&record->body, size, &packed));
	}
	if (!stream->zstd) {
		stream->zstd = ZSTD_createDStream();
		stream->unpacked = must_calloc(1, UNPACKED_SIZE);
		if (!stream->zstd)
			return &error_no_memory;
	}
	stream->packed = (ZSTD_inBuffer){ packed.at, cursor_left(&packed), 0 };
	stream->packed_offset = record->body.origin;
	stream->unpacked_total = 0;
	stream->draining = true;
	return NULL;
}

static bool is_compressed(const struct raw_record *record)
{
	return record->header.type == USER_RECORD_COMPRESSED ||
	       record->header.type == USER_RECORD_COMPRESSED2;
}

inline struct cursor stream_buffered(const struct stream *stream)
{
	const struct input *input = stream->input;

	if (stream->zstd)
		return unpacked_bytes(stream);
	struct cursor bytes = cursor_over(
		input->buffer + input->start,
		MIN(input->end - input->start, stream->end - MIN(input->offset, stream->end)),
		input->offset);

	bytes.swapped = input->swapped;
	return bytes;
}

void stream_skip_buffered(struct stream *stream, size_t size)
{
	if (stream->zstd) {
		stream->unpacked_start += size;
		stream->unpacked_last = true;
		return;
	}
	stream->input->start += size;
	stream->input->offset += size;
}

/* Nearly every record is a sample that is whole in the buffer. */
static bool take_plain_sample(struct stream *stream, struct raw_record *record)
{
	struct perf_event_header *header = &record->header;
	struct cursor in = stream_buffered(stream);

	if (in.swapped || cursor_left(&in) < sizeof(*header))
		return false;
	memcpy(header, in.at, sizeof(*header));
	if (header->type != PERF_RECORD_SAMPLE || header->size < sizeof(*header) ||
	    header->size > cursor_left(&in))
		return false;
	record->body = cursor_over(in.at, header->size, in.origin);
	record->body.at += sizeof(*header);
	stream_skip_buffered(stream, header->size);
	return true;
}

struct error *stream_next(struct stream *stream, struct raw_record *record)
{
	if (take_plain_sample(stream, record))
		return NULL;
	for (;;) {
		if (stream->zstd) {
			TRY(next_unpacked(stream, record));
			stream->unpacked_last = record->header.size;
			if (stream->unpacked_last)
				return NULL;
		}
		TRY(next_in_file(stream, record));
		if (!record->header.size && stream->unpacked_start < stream->unpacked_end)
			return error_create("at offset %" PRIu64
					    ": the compressed data ends within a record",
					    stream->packed_offset);
		if (!record->header.size || !is_compressed(record))
			return NULL;
		TRY(begin_unpacking(stream, record));
	}
}
