#include "perfdata/writer.h"

#include "perfdata/backlog.h"
#include "perfdata/calls.h"
#include "perfdata/commands.h"
#include "perfdata/compress.h"
#include "perfdata/decode.h"
#include "perfdata/destination.h"
#include "perfdata/encode.h"
#include "perfdata/kept.h"
#include "perfdata/machine.h"
#include "perfdata/notes.h"
#include "perfdata/preamble.h"
#include "perfdata/run.h"

#include <sys/mman.h>

/*
 * With one record more, this still fits the buffer that perf unpacks a compressed record into. With
 * one run more, it fits two of zstd's blocks.
 */
#define FLUSH_SIZE (240 << 10)
#define LARGE_SIZE (4 << 20)
#define FASTEST_LEVEL 1

struct perfdata_writer {
	struct record_sink sink;
	struct record_sink *observer;
	struct catalog catalog;
	struct backlog *backlog; /* while there is one, its thread writes with the next four */
	struct destination to;
	struct file_header header;
	struct compressor *compressor;
	byte_list packed, encoded, waiting; /* whole records */
	struct calls_encoder calls;
	uint64_t bytes_taken; /* before compression */
	bool round_is_open, compress_if_large;
	struct written_event *events;
	struct written_totals totals;
};

/* How many of the first `size` bytes are whole records. */
static size_t whole_records(const byte_list *records, size_t size)
{
	struct perf_event_header header;
	size_t whole = 0;

	while (size - whole >= sizeof(header)) {
		memcpy(&header, records->items + whole, sizeof(header));
		if (header.size > size - whole)
			break;
		whole += header.size;
	}
	return whole;
}

static struct error *append(struct perfdata_writer *writer, const byte_list *bytes)
{
	struct error *error = destination_append(&writer->to, bytes->items, bytes->count);

	writer->totals.bytes = writer->to.size;
	return error;
}

static struct error *write_header(struct perfdata_writer *writer)
{
	return destination_rewrite_start(&writer->to, &writer->header, sizeof(writer->header));
}

/* Empties `records`. The header never claims a record that is not in the file. */
static struct error *write_data(struct perfdata_writer *writer, byte_list *records)
{
	uint64_t before = writer->to.size;
	struct error *error = append(writer, records);
	size_t written = writer->to.size - before;

	writer->header.data.size += error ? whole_records(records, written) : written;
	records->count = 0;
	if (writer->to.stream)
		return error;
	if (!error)
		return write_header(writer);
	error_destroy(write_header(writer));
	return error;
}

void perfdata_compress_if_large(struct perfdata_writer *writer)
{
	writer->compress_if_large = !writer->to.stream;
}

static struct error *write_chunk(void *context, byte_list *records, bool ends_round)
{
	struct perfdata_writer *writer = context;
	byte_list *out = writer->compressor ? &writer->packed : records;

	if (writer->compressor) {
		TRY(compress_records(writer->compressor, records, out));
		records->count = 0;
	}
	if (ends_round)
		end_record(out, begin_record(out, USER_RECORD_FINISHED_ROUND, 0));
	return write_data(writer, out);
}

/* To match a call graph's runs would save a third of its size, and slow a build by an eighth. */
static void begin_compressing(struct perfdata_writer *writer)
{
	struct perfdata_info *info = &writer->catalog.info;
	bool has_calls = VEC_LAST(&info->events).method == SAMPLING_EXACT_CALLS;

	writer->compressor = compressor_create(FASTEST_LEVEL, !has_calls);
	info->compressed = true;
	info->compression_level = FASTEST_LEVEL;
	writer->backlog = backlog_create(write_chunk, writer);
}

static struct error *flush(struct perfdata_writer *writer, bool ends_round)
{
	if (writer->compress_if_large && !writer->compressor && writer->bytes_taken > LARGE_SIZE)
		begin_compressing(writer);
	writer->bytes_taken += writer->waiting.count;
	writer->round_is_open = !ends_round;
	if (!writer->backlog)
		return write_chunk(writer, &writer->waiting, ends_round);
	backlog_add(writer->backlog, &writer->waiting, ends_round);
	return backlog_take_error(writer->backlog);
}

static struct error *flush_if_full(struct perfdata_writer *writer, bool ends_round)
{
	return writer->waiting.count < FLUSH_SIZE ? NULL : flush(writer, ends_round);
}

struct error *perfdata_end_round(struct perfdata_writer *writer)
{
	if (writer->round_is_open)
		return flush(writer, true);
	return writer->backlog ? backlog_take_error(writer->backlog) : NULL;
}

/*
 * Each mapping gets its build id at once, while the file is still the one that was mapped. The
 * table repeats them for other readers, but for the vDSO's, which would keep perf from using its
 * own.
 */
static void identify(struct perfdata_writer *writer, struct record *mmap, void *encoded)
{
	struct build_id *id = &mmap->mmap.build_id;
	const char *path = mmap->mmap.path;

	if (!id->size && mmap->mmap.protection & PROT_EXEC) {
		*id = machine_build_id(mmap);
		if (id->size)
			encode_build_id_in_place(encoded, id);
	}
	if (id->size && strcmp(path, "[vdso]") != 0 && !catalog_build_id(&writer->catalog, path))
		catalog_list_build_id(&writer->catalog, path, *id, mmap->mode == MODE_KERNEL);
}

/* Of that many that are like the record, but for their periods. */
static void count_samples(struct perfdata_writer *writer, const struct record *record,
			  uint64_t samples, uint64_t period_sum)
{
	struct written_event *event = &writer->events[record->event];

	writer->totals.samples += samples;
	event->samples += samples;
	event->exact_samples += record->sample.exact_ip * samples;
	event->period_sum += period_sum;
}

static void count(struct perfdata_writer *writer, const struct record *record)
{
	if (record->type == RECORD_SAMPLE)
		count_samples(writer, record, 1, record->sample.period);
	writer->totals.lost += record->type == RECORD_LOST ? record->lost : 0;
	writer->totals.throttles += record->type == RECORD_THROTTLE;
}

static struct error *observe(struct perfdata_writer *writer, const struct record *record)
{
	writer->round_is_open = true;
	return writer->observer && record ? writer->observer->put(writer->observer, record) : NULL;
}

static struct error *store(struct perfdata_writer *writer, const struct perf_event_header *record)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record), 0);
	size_t start = writer->waiting.count;
	struct decoded decoded = { 0 };

	if (decode_wants(record)) {
		TRY(decode_record(&writer->catalog, record, &body, &decoded));
		count(writer, &decoded.record);
	}
	const struct perfdata_event *event =
		&writer->catalog.info.events.items[decoded.record.event];
	if (decoded.stack_field)
		user_stack_store(record, &decoded, user_stack_goes_as_raw(&event->attr),
				 &writer->waiting);
	else
		put_bytes(&writer->waiting, record, record->size);
	if (record->type == PERF_RECORD_MMAP2)
		identify(writer, &decoded.record, writer->waiting.items + start);
	return observe(writer, decode_wants(record) ? &decoded.record : NULL);
}

void perfdata_observe(struct perfdata_writer *writer, struct record_sink *observer)
{
	writer->observer = observer;
}

struct error *perfdata_put_raw(struct perfdata_writer *writer,
			       const struct perf_event_header *record)
{
	TRY(store(writer, record));
	return flush_if_full(writer, false);
}

bool perfdata_decode(const struct perfdata_writer *writer, const struct perf_event_header *raw,
		     struct record *record)
{
	struct cursor body = cursor_over(raw + 1, raw->size - sizeof(*raw), 0);
	struct decoded decoded;

	if (!decode_wants(raw))
		return false;
	AUTO(error_guard)
	struct error *error = decode_record(&writer->catalog, raw, &body, &decoded);
	*record = decoded.record;
	return !error;
}

/* A complete profile has millions of samples, and store() would only decode them again. */
static struct error *store_decoded(struct perfdata_writer *writer, const struct record *record)
{
	const struct perfdata_event *event = &writer->catalog.info.events.items[record->event];

	if (record->type == RECORD_SAMPLE && perfdata_event_is_complete(event)) {
		encode_record(event, record, &writer->waiting);
		count(writer, record);
		return observe(writer, record);
	}
	writer->encoded.count = 0;
	encode_record(event, record, &writer->encoded);
	return writer->encoded.count ? store(writer, (const void *)writer->encoded.items) : NULL;
}

static struct error *put_encoded(struct perfdata_writer *writer, const struct record *record,
				 bool may_end_round)
{
	TRY(store_decoded(writer, record));
	return flush_if_full(writer, may_end_round);
}

static struct error *put(struct record_sink *sink, const struct record *record)
{
	return put_encoded((struct perfdata_writer *)sink, record, true);
}

static struct error *put_run(struct record_sink *sink, const struct sample_run *run)
{
	struct perfdata_writer *writer = (struct perfdata_writer *)sink;
	uint64_t period_sum = 0;

	run_encode(&writer->catalog.info.events.items[run->shared.event], run, &writer->waiting);
	for (size_t i = 0; i < run->count; i++)
		period_sum += run->sums[i].period;
	count_samples(writer, &run->shared, run->count, period_sum);
	writer->round_is_open = true;
	if (writer->observer)
		TRY(sink_put_run(writer->observer, run));
	return flush_if_full(writer, true);
}

static struct error *put_calls(struct record_sink *sink, const struct call_run *run)
{
	struct perfdata_writer *writer = (struct perfdata_writer *)sink;
	const struct perfdata_event *event = &writer->catalog.info.events.items[run->shared.event];

	for (struct call_run rest = *run;
	     rest.count || (run->is_last && writer->calls.sums.count);) {
		calls_encode(&writer->calls, event, &rest, &writer->waiting);
		writer->round_is_open = true;
		TRY(flush_if_full(writer, true));
	}
	return writer->observer ? sink_put_calls(writer->observer, run) : NULL;
}

struct error *perfdata_put_decoded(struct perfdata_writer *writer, const struct record *record)
{
	return put_encoded(writer, record, false);
}

struct error *perfdata_put_command(struct perfdata_writer *writer,
				   const struct command_line *command)
{
	commands_write(&writer->catalog.info, command, &writer->waiting);
	writer->round_is_open = true;
	return flush_if_full(writer, false);
}

struct record_sink *perfdata_sink(struct perfdata_writer *writer)
{
	return &writer->sink;
}

struct error *perfdata_create(const char *path, int zstd_level, struct perfdata_writer **created)
{
	struct perfdata_writer *writer = NEW(struct perfdata_writer);
	struct error *error = destination_open(&writer->to, path);

	if (error) {
		perfdata_destroy(writer);
		return error;
	}
	writer->sink = (struct record_sink){ put, put_run, put_calls };
	writer->compressor = zstd_level ? compressor_create(zstd_level, false) : NULL;
	writer->catalog.info.compressed = zstd_level;
	writer->catalog.info.compression_level = zstd_level;
	*created = writer;
	return NULL;
}

void perfdata_destroy(struct perfdata_writer *writer)
{
	if (!writer)
		return;
	error_destroy(backlog_finish(writer->backlog));
	destination_close(&writer->to);
	catalog_free(&writer->catalog);
	compressor_destroy(writer->compressor);
	calls_encoder_free(&writer->calls);
	VEC_FREE(&writer->encoded);
	VEC_FREE(&writer->waiting);
	VEC_FREE(&writer->packed);
	free(writer->events);
	free(writer);
}

struct error *perfdata_add_event(struct perfdata_writer *writer, const struct perfdata_event *event)
{
	struct cursor attr = cursor_over(&event->attr, sizeof(event->attr), 0);
	struct cursor ids = cursor_over(event->ids.items, event->ids.count * sizeof(uint64_t), 0);

	TRY(catalog_add_event(&writer->catalog, &attr, &ids));
	struct perfdata_event *copy = &VEC_LAST(&writer->catalog.info.events);
	copy->name = must_strdup(event->name);
	copy->requested = event->requested ? must_strdup(event->requested) : NULL;
	copy->method = event->method;
	copy->time = event->time;
	copy->cause = event->cause;
	memcpy(copy->model, event->model, sizeof(copy->model));
	return NULL;
}

void perfdata_add_omission(struct perfdata_writer *writer, const char *requested,
			   const struct cause *cause)
{
	VEC_PUSH(&writer->catalog.info.omissions,
		 must_format("%s (%s): %s", requested, cause_name(cause->id), cause->detail));
}

struct error *perfdata_begin(struct perfdata_writer *writer, char *const argv[])
{
	struct perfdata_info *info = &writer->catalog.info;
	AUTO(vec_guard) byte_list preamble = { 0 };

	writer->totals.events = writer->events =
		must_calloc(info->events.count, sizeof(*writer->events));
	machine_describe(info, argv);
	TRY(machine_describe_tracepoints(info));
	if (writer->to.stream)
		TRY(preamble_of_pipe(info, &preamble));
	else
		preamble_of_file(info, &writer->header, &preamble);
	TRY(append(writer, &preamble));
	writer->catalog.state = STATE_RECORDING;
	notes_write_omissions(&writer->catalog, &writer->packed);
	notes_write(&writer->catalog, &writer->packed);
	return write_data(writer, &writer->packed);
}

struct error *perfdata_commit(struct perfdata_writer *writer)
{
	return destination_commit(&writer->to);
}

void perfdata_set_cause(struct perfdata_writer *writer, size_t event, const struct cause *cause)
{
	writer->catalog.info.events.items[event].cause = *cause;
}

void perfdata_set_shortfall(struct perfdata_writer *writer, const struct cause *cause)
{
	perfdata_set_cause(writer, 0, cause);
	writer->catalog.state = STATE_INCOMPLETE;
}

byte_list *perfdata_kept(struct perfdata_writer *writer)
{
	return writer->to.stream ? NULL : writer->catalog.info.kept;
}

static struct error *write_closing_records(struct perfdata_writer *writer)
{
	kept_write(&writer->catalog.info, &writer->packed);
	notes_write(&writer->catalog, &writer->packed);
	kept_write_locator(&writer->catalog.info, writer->packed.count, &writer->packed);
	return write_data(writer, &writer->packed);
}

struct error *perfdata_finish(struct perfdata_writer *writer)
{
	AUTO(vec_guard) byte_list postamble = { 0 };

	TRY(perfdata_end_round(writer));
	TRY(backlog_finish(TAKE(writer->backlog)));
	if (writer->catalog.state == STATE_RECORDING)
		writer->catalog.state = STATE_FINISHED;
	TRY(write_closing_records(writer));
	if (writer->to.stream)
		return NULL;
	writer->catalog.info.compression_ratio = writer->bytes_taken / writer->header.data.size;
	postamble_of_file(&writer->catalog.info, &writer->header, &postamble);
	TRY(append(writer, &postamble));
	return write_header(writer);
}

const struct perfdata_info *perfdata_writer_info(const struct perfdata_writer *writer)
{
	return &writer->catalog.info;
}

const struct written_totals *perfdata_written(const struct perfdata_writer *writer)
{
	return &writer->totals;
}
