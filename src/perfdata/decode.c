#include "perfdata/decode.h"

#include "perfdata/format.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* What ends every record but a sample, in this order, where the event has sample_id_all. */
#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static size_t bytes_of(uint64_t fields)
{
	return __builtin_popcountll(fields) * sizeof(uint64_t);
}

static struct error *read_range(struct cursor *in, struct record *record)
{
	TRY(decode_pair(in, &record->pid, &record->tid));
	TRY(cursor_u64(in, &record->mmap.start));
	TRY(cursor_u64(in, &record->mmap.size));
	return cursor_u64(in, &record->mmap.offset);
}

static struct error *read_mmap(uint16_t misc, struct cursor *in, struct record *record)
{
	TRY(read_range(in, record));
	record->mmap.protection = PROT_READ | (misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
	return cursor_string(in, &record->mmap.path);
}

static struct error *read_identity(uint16_t misc, struct cursor *in, struct record_mmap *mmap)
{
	union file_identity identity;

	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		TRY(cursor_copy(in, &identity, sizeof(identity)));
		mmap->build_id = build_id_from_bytes(identity.build_id, identity.build_id_size);
		return NULL;
	}
	TRY(cursor_u32(in, &identity.major));
	TRY(cursor_u32(in, &identity.minor));
	mmap->device = makedev(identity.major, identity.minor);
	TRY(cursor_u64(in, &mmap->inode));
	return cursor_u64(in, &mmap->generation);
}

static struct error *read_mmap2(uint16_t misc, struct cursor *in, struct record *record)
{
	struct record_mmap *mmap = &record->mmap;

	TRY(read_range(in, record));
	TRY(read_identity(misc, in, mmap));
	TRY(cursor_u32(in, &mmap->protection));
	TRY(cursor_u32(in, &mmap->flags));
	return cursor_string(in, &mmap->path);
}

/* Code that the kernel generated, such as a BPF program: a mapping named after its one symbol. */
static struct error *read_kernel_symbol(uint16_t misc, struct cursor *in, struct record *record)
{
	uint16_t kind, flags;
	uint32_t size;

	(void)misc;
	TRY(cursor_u64(in, &record->mmap.start));
	TRY(cursor_u32(in, &size));
	TRY(cursor_u16(in, &kind));
	TRY(cursor_u16(in, &flags));
	record->mode = MODE_KERNEL;
	record->mmap.size = flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? 0 : size;
	record->mmap.protection = PROT_READ | PROT_EXEC;
	return cursor_string(in, &record->mmap.path);
}

static struct error *read_comm(uint16_t misc, struct cursor *in, struct record *record)
{
	record->comm.exec = misc & PERF_RECORD_MISC_COMM_EXEC;
	TRY(decode_pair(in, &record->pid, &record->tid));
	return cursor_string(in, &record->comm.name);
}

static struct error *read_task(uint16_t misc, struct cursor *in, struct record *record)
{
	record->task.existed = misc & PERF_RECORD_MISC_FORK_EXEC;
	TRY(decode_pair(in, &record->pid, &record->task.parent_pid));
	return decode_pair(in, &record->tid, &record->task.parent_tid);
}

static struct error *read_switch(uint16_t misc, struct cursor *in, struct record *record)
{
	(void)in;
	record->context_switch = (struct record_switch){
		.out = misc & PERF_RECORD_MISC_SWITCH_OUT,
		.preempted = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
		.other_pid = RECORD_NO_ID,
		.other_tid = RECORD_NO_ID,
	};
	return NULL;
}

static struct error *read_cpu_switch(uint16_t misc, struct cursor *in, struct record *record)
{
	TRY(read_switch(misc, in, record));
	return decode_pair(in, &record->context_switch.other_pid,
			   &record->context_switch.other_tid);
}

static struct error *read_lost(uint16_t misc, struct cursor *in, struct record *record)
{
	(void)misc;
	TRY(cursor_skip(in, sizeof(uint64_t)));
	return cursor_u64(in, &record->lost);
}

static struct error *read_lost_samples(uint16_t misc, struct cursor *in, struct record *record)
{
	return misc & MISC_LOST_TO_FILTER ? NULL : cursor_u64(in, &record->lost);
}

static const struct record_kind {
	bool known;
	enum record_type type;
	struct error *(*read)(uint16_t misc, struct cursor *in, struct record *record);
} kinds[] = {
	[PERF_RECORD_SAMPLE] = { true, RECORD_SAMPLE, NULL },
	[PERF_RECORD_MMAP] = { true, RECORD_MMAP, read_mmap },
	[PERF_RECORD_MMAP2] = { true, RECORD_MMAP, read_mmap2 },
	[PERF_RECORD_KSYMBOL] = { true, RECORD_MMAP, read_kernel_symbol },
	[PERF_RECORD_COMM] = { true, RECORD_COMM, read_comm },
	[PERF_RECORD_FORK] = { true, RECORD_FORK, read_task },
	[PERF_RECORD_EXIT] = { true, RECORD_EXIT, read_task },
	[PERF_RECORD_SWITCH] = { true, RECORD_SWITCH, read_switch },
	[PERF_RECORD_SWITCH_CPU_WIDE] = { true, RECORD_SWITCH, read_cpu_switch },
	[PERF_RECORD_LOST] = { true, RECORD_LOST, read_lost },
	[PERF_RECORD_LOST_SAMPLES] = { true, RECORD_LOST, read_lost_samples },
	[PERF_RECORD_THROTTLE] = { true, RECORD_THROTTLE, NULL },
};

bool decode_wants(const struct perf_event_header *header)
{
	return header->type < ARRAY_SIZE(kinds) && kinds[header->type].known;
}

/* All events of a file keep their id at one place in a record, so the first tells where. */
static struct error *read_id(const struct perf_event_attr *first, bool sample, struct cursor in,
			     uint64_t *id)
{
	uint64_t type = first->sample_type;
	size_t before = 0, after = 0;

	if (!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    (!sample && !first->sample_id_all))
		return NULL;
	if (!(type & PERF_SAMPLE_IDENTIFIER)) {
		before = bytes_of(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					  PERF_SAMPLE_ADDR));
		after = bytes_of(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	}
	if (!sample)
		before = cursor_left(&in) - MIN(cursor_left(&in), after + sizeof(*id));
	TRY(cursor_skip(&in, before));
	return cursor_u64(&in, id);
}

static struct error *find_event(const struct catalog *catalog, bool sample, const struct cursor *in,
				uint32_t *index)
{
	const struct perfdata_event *first = catalog->info.events.items;
	uint64_t id = 0;

	if (catalog->info.events.count == 1)
		return NULL;
	TRY(read_id(&first->attr, sample, *in, &id));
	const struct perfdata_event *event = catalog_event(catalog, id);
	if (!event && id && sample)
		return error_at(in, "a sample is of event id %" PRIu64 ", which is not declared",
				id);
	*index = event ? event - first : 0;
	return NULL;
}

/* Takes the trailer off the end of the cursor. */
static struct error *read_trailer(uint64_t type, struct cursor *in, struct decoded *out)
{
	size_t size = bytes_of(type & TRAILER_FIELDS);
	struct cursor trailer = *in;

	if (size > cursor_left(in))
		return cursor_overrun(in, size);
	trailer.at = in->end -= size;
	if (type & PERF_SAMPLE_TID)
		TRY(decode_pair(&trailer, &out->record.pid, &out->record.tid));
	if (type & PERF_SAMPLE_TIME)
		TRY(cursor_u64(&trailer, &out->record.time));
	out->timed = type & PERF_SAMPLE_TIME;
	TRY(cursor_skip(&trailer, bytes_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID))));
	if (type & PERF_SAMPLE_CPU)
		return cursor_u32(&trailer, (uint32_t *)&out->record.cpu);
	return NULL;
}

struct error *decode_record(const struct catalog *catalog, const struct perf_event_header *header,
			    struct cursor *body, struct decoded *out)
{
	static const struct decoded blank = {
		.record = { .pid = RECORD_NO_ID, .tid = RECORD_NO_ID, .cpu = RECORD_NO_ID }
	};
	const struct record_kind *kind = &kinds[header->type];
	struct record *record = &out->record;

	memcpy(out, &blank, sizeof(*out));
	record->type = kind->type;
	record->mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (record->mode > MODE_GUEST_USER)
		record->mode = MODE_UNKNOWN;
	TRY(find_event(catalog, kind->type == RECORD_SAMPLE, body, &record->event));
	const struct perfdata_event *event = &catalog->info.events.items[record->event];
	const struct perf_event_attr *attr = &event->attr;
	if (kind->type == RECORD_SAMPLE) {
		record->sample.exact_ip = header->misc & PERF_RECORD_MISC_EXACT_IP;
		return decode_sample(event, body, out);
	}
	if (attr->sample_id_all)
		TRY(read_trailer(attr->sample_type, body, out));
	out->restated = header->type == PERF_RECORD_LOST_SAMPLES && out->timed && !record->time;
	return kind->read ? kind->read(header->misc, body, record) : NULL;
}
