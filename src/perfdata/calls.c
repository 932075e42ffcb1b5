#include "perfdata/calls.h"

#include "perfdata/swap.h"

enum call_flag {
	CALL_IS_TAIL = 1,
	CALL_IS_CUT = 2,
};

struct perf_event_attr calls_attr(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 0;
	return attr;
}

void calls_encode(const struct record_call *call, byte_list *out)
{
	put_u64(out, call->calls);
	put_u64(out, call->site ? 3 : 2);
	put_u64(out, PERF_CONTEXT_USER);
	put_u64(out, call->callee);
	if (call->site)
		put_u64(out, call->site);
	put_u32(out, sizeof(uint32_t) + (2 + call->cost_count) * sizeof(uint64_t));
	put_u32(out, (call->tail ? CALL_IS_TAIL : 0) | (call->cut ? CALL_IS_CUT : 0));
	put_u64(out, call->id);
	put_u64(out, call->parent);
	for (size_t i = 0; i < call->cost_count; i++)
		put_u64(out, call->costs[i]);
}

struct error *calls_decode(const struct cursor *sample, struct record *record)
{
	const struct record_sample fields = record->sample;
	struct record_call call = { .callee = fields.ip, .calls = fields.period };
	uint32_t flags;

	if (!fields.raw)
		return error_at(sample, "a call has no place in the tree");
	struct cursor raw = cursor_over(fields.raw, fields.raw_size, cursor_offset(sample));
	raw.swapped = sample->swapped;
	TRY(cursor_u32(&raw, &flags));
	TRY(cursor_u64(&raw, &call.id));
	TRY(cursor_u64(&raw, &call.parent));
	call.site = fields.callchain_size > 2 ? fields.callchain[2] : 0;
	call.tail = flags & CALL_IS_TAIL;
	call.cut = flags & CALL_IS_CUT;
	call.costs = (const void *)raw.at;
	call.cost_count = cursor_left(&raw) / sizeof(*call.costs);
	if (raw.swapped)
		swap_words((void *)raw.at, call.cost_count);
	record->type = RECORD_CALL;
	record->call = call;
	return NULL;
}
