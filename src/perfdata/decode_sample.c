#include "perfdata/decode.h"

#include "perfdata/swap.h"

#include <inttypes.h>

/* Newer than the oldest kernel headers that tally is built with. */
#define SAMPLE_BRANCH_COUNTERS (1U << 19)
#define FORMAT_LOST (1U << 4)

static struct error *optional_u64(struct cursor *in, uint64_t present, uint64_t *value)
{
	return present ? cursor_u64(in, value) : NULL;
}

static struct error *take_words(struct cursor *in, uint64_t count, size_t words_each,
				const uint64_t **words)
{
	if (count > cursor_left(in) / (words_each * sizeof(uint64_t)))
		return error_at(in, "a list of %" PRIu64 " items does not fit its sample", count);
	if ((uintptr_t)in->at % sizeof(uint64_t))
		return error_at(in, "a list in a sample is not aligned");
	if (in->swapped)
		swap_words((void *)in->at, count * words_each);
	*words = (const void *)in->at;
	return cursor_skip(in, count * words_each * sizeof(uint64_t));
}

static struct error *read_head(uint64_t type, struct cursor *in, struct record *record)
{
	uint64_t unused;
	int32_t reserved;

	TRY(optional_u64(in, type & PERF_SAMPLE_IDENTIFIER, &unused));
	TRY(optional_u64(in, type & PERF_SAMPLE_IP, &record->sample.ip));
	if (type & PERF_SAMPLE_TID)
		TRY(decode_pair(in, &record->pid, &record->tid));
	TRY(optional_u64(in, type & PERF_SAMPLE_TIME, &record->time));
	TRY(optional_u64(in, type & PERF_SAMPLE_ADDR, &record->sample.address));
	TRY(optional_u64(in, type & PERF_SAMPLE_ID, &unused));
	TRY(optional_u64(in, type & PERF_SAMPLE_STREAM_ID, &unused));
	if (type & PERF_SAMPLE_CPU)
		TRY(decode_pair(in, &record->cpu, &reserved));
	return optional_u64(in, type & PERF_SAMPLE_PERIOD, &record->sample.period);
}

static struct error *read_counts(uint64_t format, struct cursor *in, struct sample_counts *counts)
{
	size_t times = __builtin_popcountll(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	uint64_t count = 1;

	if (format & PERF_FORMAT_GROUP) {
		TRY(cursor_u64(in, &count));
		TRY(cursor_skip(in, times * sizeof(uint64_t)));
		times = 0;
	}
	counts->id_index = 1 + times;
	counts->stride = 1 + times + __builtin_popcountll(format & (PERF_FORMAT_ID | FORMAT_LOST));
	counts->count = format & PERF_FORMAT_ID ? count : 0;
	return take_words(in, count, counts->stride, &counts->words);
}

static struct error *read_callchain(struct cursor *in, struct record_sample *sample)
{
	uint64_t count;

	TRY(cursor_u64(in, &count));
	sample->callchain_size = count;
	return take_words(in, count, 1, &sample->callchain);
}

static struct error *read_raw(struct cursor *in, struct record_sample *sample)
{
	uint32_t size;

	TRY(cursor_u32(in, &size));
	sample->raw = in->at;
	sample->raw_size = size;
	return cursor_skip(in, size);
}

static struct error *read_branches(uint64_t filter, struct cursor *in, struct record_sample *sample)
{
	const uint64_t *words = NULL;
	uint64_t count, unused;

	TRY(cursor_u64(in, &count));
	TRY(optional_u64(in, filter & PERF_SAMPLE_BRANCH_HW_INDEX, &unused));
	TRY(take_words(in, count, sizeof(*sample->branches) / sizeof(*words), &words));
	sample->branches = (const void *)words;
	sample->branch_count = count;
	for (size_t i = 0; in->swapped && i < count; i++)
		swap_branch_flags((struct perf_branch_entry *)&sample->branches[i]);
	return filter & SAMPLE_BRANCH_COUNTERS ? take_words(in, count, 1, &words) : NULL;
}

static struct error *read_registers(uint64_t mask, struct cursor *in,
				    struct sample_registers *registers)
{
	TRY(cursor_u64(in, &registers->abi));
	registers->mask = registers->abi ? mask : 0;
	return take_words(in, __builtin_popcountll(registers->mask), 1, &registers->values);
}

static struct error *read_stack_bytes(uint64_t size, struct cursor *in,
				      struct record_sample *sample)
{
	uint64_t used;

	sample->stack = in->at;
	TRY(cursor_skip(in, size));
	TRY(cursor_u64(in, &used));
	if (used > size)
		return error_at(in, "a stack of %" PRIu64 " bytes claims %" PRIu64, size, used);
	sample->stack_size = used;
	return NULL;
}

static struct error *read_stack(bool was_raw, struct cursor *in, struct decoded *out)
{
	int32_t raw_size, own_size = 0;
	uint64_t size = 0;

	out->stack_field = in->at;
	TRY(was_raw ? decode_pair(in, &raw_size, &own_size) : cursor_u64(in, &size));
	size += (uint32_t)own_size;
	if (size)
		TRY(read_stack_bytes(size, in, &out->record.sample));
	out->after_stack = in->at;
	return NULL;
}

/* What follows the physical address has no use here. */
static struct error *read_tail(const struct perf_event_attr *attr, struct cursor *in,
			       struct record_sample *sample)
{
	uint64_t type = attr->sample_type, unused;
	struct sample_registers at_interrupt;

	TRY(optional_u64(in, type & PERF_SAMPLE_WEIGHT_TYPE, &sample->weight));
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		sample->instruction_latency = sample->weight >> 32;
		sample->weight &= UINT32_MAX;
	}
	TRY(optional_u64(in, type & PERF_SAMPLE_DATA_SRC, &sample->data_source));
	TRY(optional_u64(in, type & PERF_SAMPLE_TRANSACTION, &unused));
	if (type & PERF_SAMPLE_REGS_INTR)
		TRY(read_registers(attr->sample_regs_intr, in, &at_interrupt));
	return optional_u64(in, type & PERF_SAMPLE_PHYS_ADDR, &sample->physical_address);
}

struct error *decode_sample(const struct perfdata_event *event, struct cursor *in,
			    struct decoded *out)
{
	const struct perf_event_attr *attr = &event->attr;
	struct record_sample *sample = &out->record.sample;
	uint64_t type = attr->sample_type;

	sample->period = attr->freq || !attr->sample_period ? 1 : attr->sample_period;
	out->timed = type & PERF_SAMPLE_TIME;
	TRY(read_head(type, in, &out->record));
	if (type & PERF_SAMPLE_READ)
		TRY(read_counts(attr->read_format, in, &out->counts));
	if (type & PERF_SAMPLE_CALLCHAIN)
		TRY(read_callchain(in, sample));
	if (type & PERF_SAMPLE_RAW)
		TRY(read_raw(in, sample));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		TRY(read_branches(attr->branch_sample_type, in, sample));
	if (type & PERF_SAMPLE_REGS_USER)
		TRY(read_registers(attr->sample_regs_user, in, &sample->user_registers));
	if (type & PERF_SAMPLE_STACK_USER)
		TRY(read_stack(event->stack_was_raw, in, out));
	return read_tail(attr, in, sample);
}
