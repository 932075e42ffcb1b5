#include "perfdata/read/reader.h"

#include "perfdata/calls.h"
#include "perfdata/decode.h"
#include "perfdata/features.h"
#include "perfdata/kept.h"
#include "perfdata/notes.h"
#include "perfdata/read/header.h"
#include "perfdata/read/pool.h"
#include "perfdata/read/substreams.h"
#include "perfdata/run.h"

#include <inttypes.h>

#define LONGEST_RUN 256

/* A record that waits for its turn, with the bytes that it points into. */
struct held {
	struct decoded decoded;
	const struct address_sum *sums;	 /* of the samples that are still to follow it in a run */
	const struct record_call *calls; /* or the nodes that are */
	size_t sum_count, call_count;
	uint64_t body[];
};

struct perfdata_reader {
	char *path;
	struct substreams substreams;
	struct catalog catalog;
	struct order order;
	struct pool pool; /* of the held records */
	struct held *current;
	struct decoded_calls calls;
	struct map last_count; /* by event id, for samples that carry counts */
	struct perfdata_totals totals;
	uint64_t lost, lost_restated;
	struct error *damage;
	struct error *first_skipped; /* what was wrong with a record that could be stepped over */
	uint64_t skipped;
};

static struct error *read_attr_record(struct catalog *catalog, struct cursor *in)
{
	struct cursor peek = *in, attr;
	uint32_t size;

	TRY(cursor_skip(&peek, offsetof(struct perf_event_attr, size)));
	TRY(cursor_u32(&peek, &size));
	TRY(cursor_take(in, MAX(size, PERF_ATTR_SIZE_VER0), &attr));
	return catalog_add_event(catalog, &attr, in);
}

static struct error *read_tracing_record(struct perfdata_reader *reader, struct cursor *in)
{
	byte_list *data = &reader->catalog.info.tracing_data;
	uint32_t size;

	TRY(cursor_u32(in, &size));
	if (size > SECTION_SIZE_MAX)
		return error_at(in, "tracepoint formats of more than %d MiB",
				SECTION_SIZE_MAX >> 20);
	return input_skip(&reader->substreams.current->input, size, data->count ? NULL : data);
}

static struct error *skip_aux_data(struct perfdata_reader *reader, struct cursor *in)
{
	uint64_t size;

	TRY(cursor_u64(in, &size));
	TRY(input_skip(&reader->substreams.current->input, size, NULL));
	reader->totals.aux_bytes += size;
	return NULL;
}

static struct error *read_feature_record(struct catalog *catalog, struct cursor *in)
{
	uint64_t feature;

	TRY(cursor_u64(in, &feature));
	return feature_read(catalog, feature, in);
}

static struct error *read_user_record(struct perfdata_reader *reader, struct raw_record *raw)
{
	uint32_t type = raw->header.type;

	if (reader->substreams.current->stream.unpacked_last &&
	    (type == USER_RECORD_TRACING_DATA || type == USER_RECORD_AUXTRACE))
		return error_at(&raw->body, "a record of type %" PRIu32 " is compressed", type);
	switch (type) {
	case USER_RECORD_ATTR:
		return read_attr_record(&reader->catalog, &raw->body);
	case USER_RECORD_EVENT_TYPE:
		return catalog_add_event_type(&reader->catalog, &raw->body);
	case USER_RECORD_TRACING_DATA:
		return read_tracing_record(reader, &raw->body);
	case USER_RECORD_BUILD_ID:
		return catalog_add_build_id(&reader->catalog, raw->header.misc, &raw->body);
	case USER_RECORD_FINISHED_ROUND:
		if (!reader->catalog.has_substreams)
			order_end_round(&reader->order);
		return NULL;
	case USER_RECORD_AUXTRACE:
		return skip_aux_data(reader, &raw->body);
	case USER_RECORD_EVENT_UPDATE:
		return notes_read(&reader->catalog, &raw->body);
	case USER_RECORD_FEATURE:
		return read_feature_record(&reader->catalog, &raw->body);
	default:
		return NULL;
	}
}

static const struct perfdata_event *event_of(const struct perfdata_reader *reader,
					     const struct held *held)
{
	return &reader->catalog.info.events.items[held->decoded.record.event];
}

/* Takes `held`, whose body has that size. */
static void put_in_order(struct perfdata_reader *reader, struct held *held, size_t size)
{
	uint64_t time = held->decoded.timed ? held->decoded.record.time : reader->order.newest;

	reader->substreams.current->time = time = time == UINT64_MAX ? 0 : time;
	order_add(&reader->order, time, held, sizeof(*held) + size);
}

/* Holds a copy of the sample with the rest of its run. False if it begins none. */
static bool hold_run(struct perfdata_reader *reader, const struct held *sample,
		     const struct perf_event_header *header)
{
	struct stream *stream = &reader->substreams.current->stream;
	struct address_sum sums[LONGEST_RUN];

	if (header->size != run_sample_size(event_of(reader, sample)))
		return false;
	size_t count = run_decode(header, (const uint8_t *)sample->body, stream_buffered(stream),
				  sums, LONGEST_RUN);
	if (!count)
		return false;
	struct held *held = pool_take(&reader->pool, sizeof(*held) + count * sizeof(*sums));

	*held = (struct held){ sample->decoded, .sums = (void *)held->body, .sum_count = count };
	memcpy(held->body, sums, count * sizeof(*sums));
	stream_skip_buffered(stream, count * header->size);
	put_in_order(reader, held, count * sizeof(*sums));
	return true;
}

/* Holds the nodes that the sample has, if any. */
static struct error *hold_calls(struct perfdata_reader *reader, const struct decoded *sample,
				const struct cursor *body)
{
	TRY(calls_decode(body, &sample->record, &reader->calls));
	if (!reader->calls.nodes.count)
		return NULL;
	size_t size = decoded_calls_size(&reader->calls);
	struct held *held = pool_take(&reader->pool, sizeof(*held) + size);
	struct record_call *nodes = (void *)held->body;

	*held = (struct held){ { sample->record, .timed = sample->timed },
			       .calls = nodes + 1,
			       .call_count = reader->calls.nodes.count - 1 };
	decoded_calls_copy(&reader->calls, nodes);
	held->decoded.record.type = RECORD_CALL;
	held->decoded.record.call = *nodes;
	put_in_order(reader, held, size);
	return NULL;
}

/* Takes `*held`, unless a larger record is held in its place. */
static struct error *hold_decoded(struct perfdata_reader *reader, struct held **held,
				  const struct perf_event_header *header, const struct cursor *body,
				  size_t size)
{
	if (header->type == PERF_RECORD_SAMPLE) {
		const struct perfdata_event *event = event_of(reader, *held);

		if (event->method == SAMPLING_EXACT_CALLS)
			return hold_calls(reader, &(*held)->decoded, body);
		if (run_is_possible(event) && hold_run(reader, *held, header))
			return NULL;
	}
	put_in_order(reader, TAKE(*held), size);
	return NULL;
}

static struct error *hold(struct perfdata_reader *reader, const struct raw_record *raw)
{
	size_t size = cursor_left(&raw->body);
	struct held *held = pool_take(&reader->pool, sizeof(*held) + size);
	struct cursor body = cursor_over(held->body, size, cursor_offset(&raw->body));

	body.swapped = raw->body.swapped;
	memcpy(held->body, raw->body.at, size);
	held->sum_count = held->call_count = 0;
	struct error *error = decode_record(&reader->catalog, &raw->header, &body, &held->decoded)
				      ?: hold_decoded(reader, &held, &raw->header, &body, size);

	pool_give_back(&reader->pool, held);
	return error;
}

/* A record with a sound header does not cost the ones after it. */
static void hold_or_skip(struct perfdata_reader *reader, const struct raw_record *raw)
{
	struct error *error = hold(reader, raw);

	if (error && !reader->skipped++)
		reader->first_skipped = error;
	else
		error_destroy(error);
}

static struct error *read_record(struct perfdata_reader *reader, struct substream *substream)
{
	struct raw_record raw;

	TRY(stream_next(&substream->stream, &raw));
	substream->ended = !raw.header.size;
	if (substream->ended)
		return NULL;
	if (raw.header.type >= USER_RECORD_FIRST)
		return read_user_record(reader, &raw);
	if (!decode_wants(&raw.header))
		return NULL;
	if (!reader->catalog.sealed)
		TRY(catalog_seal(&reader->catalog));
	hold_or_skip(reader, &raw);
	return NULL;
}

static struct error *damage_in_notes(const struct perfdata_reader *reader)
{
	const struct perfdata_event *first = reader->catalog.info.events.items;

	if (reader->catalog.state == STATE_INCOMPLETE)
		return error_create("the profile is incomplete (%s): %s",
				    cause_name(first->cause.id ?: CAUSE_UNKNOWN),
				    first->cause.detail);
	if (reader->catalog.state != STATE_RECORDING)
		return NULL;
	return error_create(
		"at offset %" PRIu64
		": the recording was cut off (killed, or out of space); later samples are missing",
		reader->substreams.all.items[0]->input.offset);
}

static void end_reading(struct perfdata_reader *reader)
{
	order_end(&reader->order);
	reader->damage = reader->damage ?: damage_in_notes(reader);
	if (reader->skipped) {
		AUTO(error_guard) struct error *later = reader->damage;

		reader->damage = error_create("%s; damaged records left out: %" PRIu64 "%s%s",
					      reader->first_skipped->message, reader->skipped,
					      later ? "; " : "", later ? later->message : "");
	}
	reader->damage = error_prefix(reader->damage, "%s", reader->path);
}

/* A fault in the records says more than one found in the header, and takes its place. */
static void advance(struct perfdata_reader *reader)
{
	struct substream *substream = reader->substreams.current;
	uint64_t offset = substream->input.offset;
	struct error *error = read_record(reader, substream);

	reader->totals.bytes_read += substream->input.offset - offset;
	if (error) {
		substream->ended = true;
		error = substream->name ? error_prefix(error, "%s", substream->name) : error;
		error_destroy(reader->damage);
		reader->damage =
			error_create("%s; all records from there on are missing", error->message);
		error_destroy(error);
	}
	substreams_turn(&reader->substreams, &reader->order);
	if (!reader->substreams.current)
		end_reading(reader);
}

static struct error *open_substreams(struct perfdata_reader *reader, const char *path)
{
	struct substreams *substreams = &reader->substreams;

	TRY(substreams_open_first(substreams, path, &reader->catalog.info.captured));
	struct substream *first = substreams->current;
	TRY(header_read(&first->input, &reader->catalog, &first->stream.end, &reader->damage));
	if (reader->catalog.has_substreams)
		TRY(substreams_open_rest(substreams, path));
	reader->totals.file_size = substreams_size(substreams);
	return NULL;
}

/* A pipe declares its events in the records before the kernel's first. */
static struct error *start(struct perfdata_reader *reader, const char *path)
{
	struct catalog *catalog = &reader->catalog;

	TRY(error_prefix(open_substreams(reader, path), "%s", reader->path));
	const struct substream *first = reader->substreams.all.items[0];
	uint64_t data_start = first->input.offset;
	while (reader->substreams.current && !catalog->sealed)
		advance(reader);
	if (catalog->state != STATE_FOREIGN && !catalog->info.kept[KEPT_FILE_NAMES].count)
		kept_read(&first->input, data_start, first->stream.end, &catalog->info);
	if (!catalog->info.events.count && reader->damage)
		return TAKE(reader->damage);
	return error_prefix(catalog_seal(catalog), "%s", reader->path);
}

struct error *perfdata_open(const char *path, struct perfdata_reader **opened)
{
	AUTO(perfdata_guard) struct perfdata_reader *reader = NEW(struct perfdata_reader);

	reader->path = must_strdup(strcmp(path, "-") ? path : "standard input");
	TRY(start(reader, path));
	*opened = TAKE(reader);
	return NULL;
}

void perfdata_close(struct perfdata_reader *reader)
{
	if (!reader)
		return;
	order_end(&reader->order);
	do
		pool_give_back(&reader->pool, reader->current);
	while ((reader->current = order_take(&reader->order)));
	pool_free(&reader->pool);
	order_free(&reader->order);
	map_free(&reader->last_count);
	decoded_calls_free(&reader->calls);
	catalog_free(&reader->catalog);
	substreams_close_all(&reader->substreams);
	error_destroy(reader->first_skipped);
	error_destroy(reader->damage);
	free(reader->path);
	free(reader);
}

const struct perfdata_info *perfdata_info(const struct perfdata_reader *reader)
{
	return &reader->catalog.info;
}

void perfdata_rename_event(struct perfdata_reader *reader, size_t event, char *name)
{
	free(reader->catalog.info.events.items[event].name);
	reader->catalog.info.events.items[event].name = name;
}

void perfdata_derive_event(struct perfdata_reader *reader, const struct perfdata_event *event)
{
	VEC_PUSH(&reader->catalog.info.events, *event);
}

const struct perfdata_totals *perfdata_totals(const struct perfdata_reader *reader)
{
	return &reader->totals;
}

const struct error *perfdata_damage(const struct perfdata_reader *reader)
{
	return reader->damage;
}

/* A sample with counts stands for one of each event whose count grew, weighted by that growth. */
static bool next_member(struct perfdata_reader *reader, struct decoded *decoded)
{
	struct sample_counts *counts = &decoded->counts;

	while (counts->count) {
		uint64_t value = counts->words[0], id = counts->words[counts->id_index];
		const struct perfdata_event *event = catalog_event(&reader->catalog, id);

		counts->words += counts->stride;
		counts->count--;
		if (!event)
			continue;
		/* An inherited event counts for each thread apart. */
		uint64_t thread = event->attr.inherit ? (uint32_t)decoded->record.tid : 0;
		uint64_t *last = map_slot(&reader->last_count, id ^ thread << 40);
		decoded->record.event = event - reader->catalog.info.events.items;
		decoded->record.sample.period = value - MIN(value, *last);
		*last = value;
		if (decoded->record.sample.period)
			return true;
	}
	return false;
}

static void complete(struct perfdata_reader *reader, struct decoded *decoded)
{
	struct record *record = &decoded->record;
	struct perfdata_totals *totals = &reader->totals;

	totals->samples += record->type == RECORD_SAMPLE;
	totals->throttles += record->type == RECORD_THROTTLE;
	totals->out_of_order = reader->order.late;
	if (record->type == RECORD_LOST) {
		*(decoded->restated ? &reader->lost_restated : &reader->lost) += record->lost;
		record->lost = MAX(reader->lost, reader->lost_restated) - totals->lost;
		totals->lost += record->lost;
	}
	/* tally puts every build id in its record; its table would give a replaced file's. */
	if (record->type == RECORD_MMAP && !record->mmap.build_id.size &&
	    reader->catalog.state == STATE_FOREIGN) {
		const struct build_id *id = catalog_build_id(&reader->catalog, record->mmap.path);

		if (id)
			record->mmap.build_id = *id;
	}
}

static bool take_next(struct perfdata_reader *reader)
{
	pool_give_back(&reader->pool, reader->current);
	while (!(reader->current = order_take(&reader->order)) && reader->substreams.current)
		advance(reader);
	return reader->current;
}

static bool next_in_run(struct held *held)
{
	if (held->call_count) {
		held->decoded.record.call = *held->calls++;
		held->call_count--;
		return true;
	}
	if (!held->sum_count)
		return false;
	held->decoded.record.sample.ip = held->sums->ip;
	held->decoded.record.sample.period = held->sums++->period;
	held->sum_count--;
	return true;
}

bool perfdata_rest_of_run(struct perfdata_reader *reader, struct sample_run *run)
{
	struct held *held = reader->current;

	if (!held || !held->sum_count)
		return false;
	*run = (struct sample_run){ held->decoded.record, held->sums, held->sum_count };
	reader->totals.samples += held->sum_count;
	held->sum_count = 0;
	return true;
}

const struct record *perfdata_next(struct perfdata_reader *reader)
{
	while (!reader->current ||
	       !(next_in_run(reader->current) || next_member(reader, &reader->current->decoded))) {
		if (!take_next(reader))
			return NULL;
		if (!reader->current->decoded.counts.count)
			break;
	}
	complete(reader, &reader->current->decoded);
	return &reader->current->decoded.record;
}
