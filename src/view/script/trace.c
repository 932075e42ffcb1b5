#include "view/script/trace.h"

#include "perfdata/tracing.h"
#include "view/text/escape.h"

#include <event-parse.h>

/* A field is found by an offset and a length of 16 bits each,
 * which a damaged sample may misstate. */
#define DATA_REACH (1 << 17)

struct trace_formats {
	struct tep_handle *tep;
	struct trace_seq text;
	uint8_t *data; /* DATA_REACH bytes and a NUL */
};

static struct error *parse_formats(struct tep_handle *tep, const byte_list *tracing_data)
{
	AUTO(tracing_free) struct tracing tracing = { 0 };
	struct error *error = tracing_read(tracing_data, &tracing);

	tep_set_file_bigendian(tep, tracing.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)tracing.long_size);
	VEC_EACH(format, &tracing.formats)
		tep_parse_event(tep, (const char *)format->text.at, cursor_left(&format->text),
				format->system);
	return error_prefix(error, "the formats of the tracepoints");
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
	return parse_formats((*formats)->tep, tracing_data);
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
