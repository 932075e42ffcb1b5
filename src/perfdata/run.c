#include "perfdata/run.h"

#include "perfdata/encode.h"

size_t run_sample_size(const struct perfdata_event *event)
{
	return sizeof(struct perf_event_header) + sizeof(struct run_fields) +
	       (event->attr.sample_type & PERF_SAMPLE_IDENTIFIER ? sizeof(uint64_t) : 0);
}

void run_encode(const struct perfdata_event *event, const struct sample_run *run, byte_list *out)
{
	size_t start = out->count, size = run_sample_size(event);
	size_t head = size - sizeof(struct run_fields);

	encode_record(event, &run->shared, out);
	VEC_RESERVE(out, run->count * size);
	uint8_t *first = out->items + start;
	for (size_t done = size, all = run->count * size; done < all; done *= 2)
		memcpy(first + done, first, MIN(done, all - done));
	for (size_t i = 0; i < run->count; i++) {
		uint8_t *fields = first + i * size + head;

		memcpy(fields + offsetof(struct run_fields, ip), &run->sums[i].ip,
		       sizeof(uint64_t));
		memcpy(fields + offsetof(struct run_fields, period), &run->sums[i].period,
		       sizeof(uint64_t));
	}
	out->count = start + run->count * size;
}

size_t run_decode(const struct perf_event_header *first, const uint8_t *first_body,
		  struct cursor in, struct address_sum *sums, size_t most)
{
	size_t size = first->size, head = size - sizeof(struct run_fields), count = 0;
	struct run_fields shared, fields;

	if (in.swapped)
		return 0;
	memcpy(&shared, first_body + head - sizeof(*first), sizeof(shared));
	for (; count < most && cursor_left(&in) >= size; in.at += size) {
		memcpy(&fields, in.at + head, sizeof(fields));
		if (memcmp(in.at, first, sizeof(*first)) != 0 || fields.task != shared.task ||
		    fields.time != shared.time ||
		    (head > sizeof(*first) &&
		     memcmp(in.at + sizeof(*first), first_body, sizeof(uint64_t)) != 0))
			break;
		sums[count++] = (struct address_sum){ fields.ip, fields.period };
	}
	return count;
}
