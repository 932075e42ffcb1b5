#include "perfdata/encode.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

/* After the header, the task and the range. */
#define IDENTITY_OFFSET (sizeof(struct perf_event_header) + 4 * sizeof(uint64_t))

static void put_pair(byte_list *out, int32_t first, int32_t second)
{
	put_u32(out, first);
	put_u32(out, second);
}

static void put_callchain(const struct record_sample *sample, byte_list *out)
{
	if (!sample->callchain_size && sample->user_registers.mask) {
		put_u64(out, 0); /* the frames come from unwinding */
		return;
	}
	const uint64_t *chain = sample->callchain_size ? sample->callchain : &sample->ip;
	size_t size = MIN(MAX(sample->callchain_size, 1), ENCODED_FRAMES_MAX);
	bool unmarked = chain[0] < PERF_CONTEXT_MAX;

	put_u64(out, size + unmarked);
	if (unmarked)
		put_u64(out, PERF_CONTEXT_USER);
	put_bytes(out, chain, size * sizeof(*chain));
}

/* The fields that a sample shares with the trailer of every other record. */
static void put_origin(uint64_t type, const struct record *record, byte_list *out)
{
	if (type & PERF_SAMPLE_TID)
		put_pair(out, record_doer(record).pid, record_doer(record).tid);
	if (type & PERF_SAMPLE_TIME)
		put_u64(out, record->time);
	if (type & PERF_SAMPLE_CPU)
		put_pair(out, MAX(record->cpu, 0), 0);
}

/* Its size takes in the zeros that end it on a whole word. */
static void put_raw(const struct record_sample *sample, byte_list *out)
{
	size_t start = out->count;

	put_u32(out,
		ALIGN_UP(sizeof(uint32_t) + sample->raw_size, sizeof(uint64_t)) - sizeof(uint32_t));
	put_bytes(out, sample->raw, sample->raw_size);
	put_padding(out, start, sizeof(uint64_t));
}

static void put_user_state(uint64_t type, const struct record_sample *sample, byte_list *out)
{
	const struct sample_registers *registers = &sample->user_registers;

	if (type & PERF_SAMPLE_REGS_USER) {
		put_u64(out, registers->abi);
		put_bytes(out, registers->values,
			  __builtin_popcountll(registers->mask) * sizeof(uint64_t));
	}
	if (!(type & PERF_SAMPLE_STACK_USER))
		return;
	size_t size = ALIGN_DOWN(sample->stack_size, sizeof(uint64_t));
	put_u64(out, size);
	put_bytes(out, sample->stack, size);
	if (size)
		put_u64(out, size);
}

static void put_sample(const struct perfdata_event *event, const struct record *record,
		       byte_list *out)
{
	uint64_t type = event->attr.sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		put_u64(out, event->ids.items[0]);
	put_u64(out, record->sample.ip);
	put_origin(type, record, out);
	if (type & PERF_SAMPLE_PERIOD)
		put_u64(out, record->sample.period);
	if (type & PERF_SAMPLE_CALLCHAIN)
		put_callchain(&record->sample, out);
	if (type & PERF_SAMPLE_RAW)
		put_raw(&record->sample, out);
	put_user_state(type, &record->sample, out);
}

static void put_mmap(const struct record *record, byte_list *out)
{
	const struct record_mmap *mmap = &record->mmap;
	union file_identity identity = { .major = major(mmap->device),
					 .minor = minor(mmap->device),
					 .inode = mmap->inode };

	put_pair(out, record->pid, record->tid);
	put_u64(out, mmap->start);
	put_u64(out, mmap->size);
	put_u64(out, mmap->offset);
	put_bytes(out, &identity, sizeof(identity));
	put_u32(out, mmap->protection);
	put_u32(out, mmap->flags);
	put_text(out, mmap->path, sizeof(uint64_t));
}

static void put_comm(const struct record *record, byte_list *out)
{
	put_pair(out, record->pid, record->tid);
	put_text(out, record->comm.name, sizeof(uint64_t));
}

static void put_task(const struct record *record, byte_list *out)
{
	put_pair(out, record->pid, record->task.parent_pid);
	put_pair(out, record->tid, record->task.parent_tid);
	put_u64(out, record->time);
}

static void put_lost(const struct record *record, byte_list *out)
{
	put_u64(out, 0);
	put_u64(out, record->lost);
}

static const struct {
	uint32_t type;
	void (*put)(const struct record *record, byte_list *out);
} kinds[] = {
	[RECORD_SAMPLE] = { PERF_RECORD_SAMPLE, NULL },
	[RECORD_MMAP] = { PERF_RECORD_MMAP2, put_mmap },
	[RECORD_COMM] = { PERF_RECORD_COMM, put_comm },
	[RECORD_FORK] = { PERF_RECORD_FORK, put_task },
	[RECORD_EXIT] = { PERF_RECORD_EXIT, put_task },
	[RECORD_SWITCH] = { PERF_RECORD_SWITCH, NULL },
	[RECORD_LOST] = { PERF_RECORD_LOST, put_lost },
};

static uint16_t misc_of(const struct record *record)
{
	uint16_t misc = record->mode == MODE_UNKNOWN ? MODE_USER : record->mode;

	if (record->type == RECORD_SAMPLE && record->sample.exact_ip)
		misc |= PERF_RECORD_MISC_EXACT_IP;
	if (record->type == RECORD_COMM && record->comm.exec)
		misc |= PERF_RECORD_MISC_COMM_EXEC;
	if (record->type == RECORD_FORK && record->task.existed)
		misc |= PERF_RECORD_MISC_FORK_EXEC;
	if (record->type == RECORD_SWITCH && record->context_switch.out)
		misc |= PERF_RECORD_MISC_SWITCH_OUT |
			(record->context_switch.preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
							  : 0);
	if (record->type == RECORD_MMAP && !(record->mmap.protection & PROT_EXEC))
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	return misc;
}

void encode_record(const struct perfdata_event *event, const struct record *record, byte_list *out)
{
	if (record->type >= ARRAY_SIZE(kinds) || !kinds[record->type].type)
		return;
	size_t start = begin_record(out, kinds[record->type].type, misc_of(record));
	if (kinds[record->type].type == PERF_RECORD_SAMPLE) {
		put_sample(event, record, out);
	} else {
		if (kinds[record->type].put)
			kinds[record->type].put(record, out);
		put_origin(event->attr.sample_type, record, out);
		if (event->attr.sample_type & PERF_SAMPLE_IDENTIFIER)
			put_u64(out, event->ids.items[0]);
	}
	if (end_record(out, start) && record->type == RECORD_MMAP && record->mmap.build_id.size)
		encode_build_id_in_place(out->items + start, &record->mmap.build_id);
}

void encode_build_id_in_place(void *mmap_record, const struct build_id *id)
{
	struct perf_event_header *header = mmap_record;
	union file_identity identity = { .build_id_size = id->size };

	memcpy(identity.build_id, id->bytes, sizeof(identity.build_id));
	memcpy((char *)mmap_record + IDENTITY_OFFSET, &identity, sizeof(identity));
	header->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
}
