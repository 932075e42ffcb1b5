/*
 * Messages that follow each other merge into one, so each sample and location is packed by itself
 * and the profile is never whole in memory.
 */
#include "view/report/notes.h"
#include "view/report/pprof.pb-c.h"
#include "view/text/escape.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_SIZE 16384

struct encoder {
	FILE *out;
	z_stream gzip;
	VEC(uint8_t) packed;
	VEC(uint64_t) locations;
	const struct table *table;
	struct interner strings, functions, mappings;
};

static void compress_bytes(struct encoder *encoder, const uint8_t *bytes, size_t size, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	encoder->gzip.next_in = bytes;
	encoder->gzip.avail_in = size;
	do {
		encoder->gzip.next_out = chunk;
		encoder->gzip.avail_out = sizeof(chunk);
		deflate(&encoder->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - encoder->gzip.avail_out, encoder->out);
	} while (!encoder->gzip.avail_out);
}

static void emit(struct encoder *encoder, const Pprof__Profile *part)
{
	VEC_RESERVE(&encoder->packed, pprof__profile__get_packed_size(part));
	compress_bytes(encoder, encoder->packed.items,
		       pprof__profile__pack(part, encoder->packed.items), Z_NO_FLUSH);
}

#define EMIT_ONE(encoder, field, item)                                                             \
	do {                                                                                       \
		Pprof__Profile part_ = PPROF__PROFILE__INIT;                                       \
		__typeof__(item) item_ = (item);                                                   \
		part_.n_##field = 1;                                                               \
		part_.field = &item_;                                                              \
		emit(encoder, &part_);                                                             \
	} while (0)

static int64_t string(struct encoder *encoder, const char *text)
{
	size_t known = encoder->strings.entries.count;
	uint32_t index = intern_string(&encoder->strings, text ?: "");

	if (index == known) {
		AUTO_FREE char *shown = escaped(escape_terminal, text ?: "");

		EMIT_ONE(encoder, strings, (char *)shown);
	}
	return index;
}

static uint64_t mapping_id(struct encoder *encoder, const struct dso *dso)
{
	size_t known = encoder->mappings.entries.count;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char id[BUILD_ID_TEXT_SIZE];

	mapping.id = intern(&encoder->mappings, &dso, sizeof(dso)) + 1;
	if (mapping.id <= known)
		return mapping.id;
	mapping.limit = UINT64_MAX;
	mapping.path = string(encoder, dso->path);
	mapping.build_id = string(encoder, build_id_text(&dso->build_id, id));
	mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined = true;
	EMIT_ONE(encoder, mappings, &mapping);
	return mapping.id;
}

static uint64_t function_id(struct encoder *encoder, const struct source_frame *frame)
{
	const void *key[] = { frame->function, frame->file };
	size_t known = encoder->functions.entries.count;
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.id = intern(&encoder->functions, key, sizeof(key)) + 1;
	if (function.id <= known)
		return function.id;
	function.name = string(encoder, function_label(frame->function));
	/* pprof takes a name that equals the linkage name for mangled,
	 * and cuts brackets out of it. */
	if (frame->function->name != frame->function->linkage_name)
		function.linkage_name = string(encoder, frame->function->linkage_name);
	function.file = string(encoder, frame->file);
	EMIT_ONE(encoder, functions, &function);
	return function.id;
}

static void write_location(struct encoder *encoder, uint64_t id, const struct location *place)
{
	const struct source_frame *frames;
	size_t count = location_source(place, &frames);
	AUTO_FREE Pprof__Line *lines = must_calloc(count, sizeof(*lines));
	AUTO_FREE Pprof__Line **pointers = must_calloc(count, sizeof(*pointers));
	Pprof__Location location = PPROF__LOCATION__INIT;

	for (size_t i = 0; i < count; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function = function_id(encoder, &frames[i]);
		lines[i].line = frames[i].line;
	}
	location.id = id;
	location.mapping = mapping_id(encoder, place->function->dso);
	location.address = place->offset;
	location.n_lines = count;
	location.lines = pointers;
	EMIT_ONE(encoder, locations, &location);
}

static Pprof__Label label(struct encoder *encoder, const char *key, const char *text,
			  int64_t number)
{
	Pprof__Label made = PPROF__LABEL__INIT;

	made.key = string(encoder, key);
	made.text = string(encoder, text);
	made.number = number;
	return made;
}

static void write_sample(struct encoder *encoder, struct table_stack stack)
{
	const struct profile_task *task = table_task(encoder->table, stack.task);
	Pprof__Label comm = label(encoder, "comm", task->comm, 0);
	Pprof__Label pid = label(encoder, "pid", NULL, task->pid);
	Pprof__Label tid = label(encoder, "tid", NULL, task->tid);
	Pprof__Label state = label(encoder, "state", thread_state_name(task->state), 0);
	Pprof__Label *labels[] = { &comm, &pid, &tid, &state };
	int64_t values[] = { (int64_t)stack.weight.samples, (int64_t)stack.weight.period };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	encoder->locations.count = 0;
	for (uint32_t frame = stack.frame; frame; frame = table_caller(encoder->table, frame))
		VEC_PUSH(&encoder->locations, table_item(encoder->table, frame) + 1);
	sample.n_locations = encoder->locations.count;
	sample.locations = encoder->locations.items;
	sample.n_values = ARRAY_SIZE(values);
	sample.values = values;
	sample.n_labels =
		ARRAY_SIZE(labels) - !sort_keys_have(&encoder->table->options.keys, KEY_STATE);
	sample.labels = labels;
	EMIT_ONE(encoder, samples, &sample);
}

static void write_description(struct encoder *encoder, const struct report *report)
{
	const struct perfdata_event *event = report_event(report, encoder->table);
	const struct weight *total = &encoder->table->total;
	Pprof__Unit samples = PPROF__UNIT__INIT, events = PPROF__UNIT__INIT;
	Pprof__Unit *types[] = { &samples, &events };
	Pprof__Profile part = PPROF__PROFILE__INIT;
	AUTO(notes_free) note_list notes = { 0 };

	samples.type = string(encoder, "samples");
	samples.unit = string(encoder, "count");
	events.type = string(encoder, event->name);
	events.unit = string(encoder, event_is_clock(event) ? "nanoseconds" : "count");
	part.n_sample_types = ARRAY_SIZE(types);
	part.sample_types = types;
	part.period_type = &events;
	part.period = (int64_t)(total->period / MAX(total->samples, 1));
	part.time_ns = (int64_t)((uint64_t)perfdata_info(report->reader)->captured * 1000000000);
	emit(encoder, &part);
	notes_on_everything(&notes, report, encoder->table);
	VEC_EACH(note, &notes)
		EMIT_ONE(encoder, comments, string(encoder, *note));
}

static bool is_program(const struct dso *dso)
{
	return !dso->kernel && dso->path[0] == '/' && !strstr(dso->name, ".so");
}

/* pprof takes the first mapping for the program. */
static void write_program(struct encoder *encoder)
{
	const struct table *table = encoder->table;
	const struct dso *program = NULL;
	uint64_t most = 0;

	for (struct table_walk walk = { 0 }; table_walk_on(table, &walk);) {
		const struct dso *dso = table_step(table, walk.step)->function->dso;
		uint64_t period = table->sums.items[walk.at.node].total.period;

		if ((!program || period > most) && is_program(dso)) {
			program = dso;
			most = period;
		}
	}
	if (program)
		mapping_id(encoder, program);
}

static void write_locations(struct encoder *encoder)
{
	const struct table *table = encoder->table;
	AUTO_FREE bool *is_used = must_calloc(table->steps.entries.count, sizeof(*is_used));

	for (struct table_walk walk = { 0 }; table_walk_on(table, &walk);)
		is_used[walk.step] = true;
	for (uint32_t i = 0; i < table->steps.entries.count; i++)
		if (is_used[i])
			write_location(encoder, i + 1, table_step(table, i)->location);
}

void report_pprof(FILE *out, const struct report *report)
{
	const struct table *table = report->tables.items;
	struct encoder encoder = { .out = out, .table = table };

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
	string(&encoder, "");
	write_description(&encoder, report);
	write_program(&encoder);
	write_locations(&encoder);
	VEC_EACH(stack, &table->stacks)
		write_sample(&encoder, *stack);
	compress_bytes(&encoder, NULL, 0, Z_FINISH);
	deflateEnd(&encoder.gzip);
	VEC_FREE(&encoder.packed);
	VEC_FREE(&encoder.locations);
	interner_free(&encoder.strings);
	interner_free(&encoder.functions);
	interner_free(&encoder.mappings);
}
