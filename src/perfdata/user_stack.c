#include "perfdata/user_stack.h"

#include "perfdata/bytes.h"

bool user_stack_goes_as_raw(const struct perf_event_attr *attr)
{
	uint64_t neighbours = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER;

	return attr->sample_type & PERF_SAMPLE_STACK_USER && !(attr->sample_type & neighbours);
}

void user_stack_swap_with_raw(struct perf_event_attr *attr)
{
	attr->sample_type ^= PERF_SAMPLE_STACK_USER | PERF_SAMPLE_RAW;
}

/* The field is a size and, unless that is 0, so many bytes and the number of them in use. */
void user_stack_store(const struct perf_event_header *record, const struct decoded *decoded,
		      bool as_raw, byte_list *out)
{
	const struct record_sample *sample = &decoded->record.sample;
	const uint8_t *body = (const uint8_t *)(record + 1);
	const uint8_t *end = (const uint8_t *)record + record->size;
	uint32_t kept = ALIGN_UP(sample->stack_size, sizeof(uint64_t));
	size_t start = begin_record(out, record->type, record->misc);

	put_bytes(out, body, decoded->stack_field - body);
	if (as_raw) {
		put_u32(out, sizeof(kept) + kept + (kept ? sizeof(uint64_t) : 0));
		put_u32(out, kept);
	} else {
		put_u64(out, kept);
	}
	put_bytes(out, sample->stack, kept);
	if (kept)
		put_u64(out, sample->stack_size);
	put_bytes(out, decoded->after_stack, end - decoded->after_stack);
	end_record(out, start);
}
