/* Builds binary output in memory: the counterpart of a cursor. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/info.h"
#include "perfdata/user_stack.h"

#include <string.h>

static inline void put_bytes(byte_list *out, const void *bytes, size_t size)
{
	if (!size)
		return;
	VEC_RESERVE(out, size);
	size_t count = out->count; /* or each store would wait for the count to be read again */

	memcpy(out->items + count, bytes, size);
	out->count = count + size;
}

static inline void put_u32(byte_list *out, uint32_t value)
{
	put_bytes(out, &value, sizeof(value));
}

static inline void put_u64(byte_list *out, uint64_t value)
{
	put_bytes(out, &value, sizeof(value));
}

/* Zeros, until what was put since `start` is a multiple of `alignment`. */
static inline void put_padding(byte_list *out, size_t start, size_t alignment)
{
	while ((out->count - start) % alignment)
		VEC_PUSH(out, 0);
}

/* With its NUL, and padded. */
static inline void put_text(byte_list *out, const char *text, size_t alignment)
{
	size_t start = out->count;

	put_bytes(out, text, strlen(text) + 1);
	put_padding(out, start, alignment);
}

/* Gives the position that end_record() needs. */
static inline size_t begin_record(byte_list *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };

	put_bytes(out, &header, sizeof(header));
	return out->count - sizeof(header);
}

/* Sets the size. A record that is too large for the format is taken back, giving false. */
static inline bool end_record(byte_list *out, size_t start)
{
	uint16_t size = out->count - start;

	if (out->count - start > RECORD_SIZE_MAX) {
		out->count = start;
		return false;
	}
	memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	return true;
}

/* In the version of Linux 5.13, whatever tally was built with:
 * perf refuses one newer than itself. */
static inline void put_attr(byte_list *out, const struct perf_event_attr *attr)
{
	struct perf_event_attr sized = *attr;

	if (user_stack_goes_as_raw(attr))
		user_stack_swap_with_raw(&sized);
	sized.size = WRITTEN_ATTR_SIZE;
	put_bytes(out, &sized, WRITTEN_ATTR_SIZE);
}
