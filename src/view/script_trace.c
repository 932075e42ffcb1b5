#include "view/script_trace.h"

#include "base/cursor.h"
#include "perfdata/format.h"
#include "view/escape.h"

#include <event-parse.h>

/* A field is found by an offset and a length of 16 bits each, which a damaged sample may misstate. */
#define DATA_REACH (1 << 17)

struct trace_formats {
	struct tep_handle *tep;
	struct trace_seq text;
	uint8_t *data; /* DATA_REACH bytes and a NUL */
};

static struct error *take_file(struct cursor *in, struct cursor *file)
{
	uint64_t size;

	TRY(cursor_u64(in, &size));
	return cursor_take(in, size, file);
}

static struct error *read_system(struct tep_handle *tep, const char *system, struct cursor *in)
{
	struct cursor file;
	uint32_t count;

	TRY(cursor_u32(in, &count));
	while (count--) {
		TRY(take_file(in, &file));
		tep_parse_event(tep, (const char *)file.at, cursor_left(&file), system);
	}
	return NULL;
}

static struct error *read_head(struct tep_handle *tep, struct cursor *in)
{
	struct cursor file;
	const char *text;
	uint8_t machine[2]; /* the byte order, and the size of a long */

	TRY(cursor_string(in, &text));
	if (strncmp(text, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
		return error_at(in, "they are not in the layout of trace.dat");
	TRY(cursor_copy(in, machine, sizeof(machine)));
	tep_set_file_bigendian(tep, machine[0] ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	in->swapped = (machine[0] != 0) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	tep_set_long_size(tep, machine[1] == 4 ? 4 : 8);
	TRY(cursor_skip(in, sizeof(uint32_t)));
	for (int header = 0; header < 2; header++) {
		TRY(cursor_string(in, &text));
		TRY(take_file(in, &file));
	}
	return NULL;
}

static struct error *read_all(struct tep_handle *tep, struct cursor *in)
{
	const char *system;
	uint32_t count;

	TRY(read_head(tep, in));
	TRY(read_system(tep, "ftrace", in));
	TRY(cursor_u32(in, &count));
	while (count--) {
		TRY(cursor_string(in, &system));
		TRY(read_system(tep, system, in));
	}
	return NULL;
}

struct error *trace_formats_read(const byte_list *tracing_data, struct trace_formats **formats)
{
	*formats = NEW(struct trace_formats);
	(*formats)->data = must_calloc(1, DATA_REACH + 1);
	(*formats)->tep = tep_alloc();
	if (!(*formats)->tep)
		out_of_memory();
	tep_set_loglevel(TEP_LOG_NONE);
	trace_seq_init(&(*formats)->text);
	if (!tracing_data->count)
		return error_create("the formats of the tracepoints are missing");
	struct cursor in = cursor_over(tracing_data->items, tracing_data->count, 0);
	return error_prefix(read_all((*formats)->tep, &in), "the formats of the tracepoints");
}

void trace_formats_destroy(struct trace_formats *formats)
{
	if (!formats)
		return;
	trace_seq_destroy(&formats->text);
	tep_free(formats->tep);
	free(formats->data);
	free(formats);
}

void trace_formats_print(struct trace_formats *formats, uint64_t id, const struct record *sample,
			 FILE *out)
{
	size_t size = sample->sample.raw_size;
	struct tep_record record = { .data = formats->data, .size = size, .cpu = sample->cpu };

	if (!size || !tep_find_event(formats->tep, id))
		return;
	memcpy(formats->data, sample->sample.raw, size);
	trace_seq_reset(&formats->text);
	tep_print_event(formats->tep, &formats->text, &record, "%s", TEP_PRINT_INFO);
	trace_seq_terminate(&formats->text);
	escape_terminal(out, formats->text.buffer);
	memset(formats->data, 0, size);
}
