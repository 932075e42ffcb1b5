#include "perfdata/preamble.h"

#include "perfdata/features.h"

static size_t size_of_ids(const struct perfdata_event *event)
{
	return event->ids.count * sizeof(*event->ids.items);
}

void preamble_of_file(const struct perfdata_info *info, struct file_header *header, byte_list *out)
{
	struct file_section ids = { .offset = sizeof(*header) };

	*header = (struct file_header){ .magic = PERFDATA_MAGIC,
					.size = sizeof(*header),
					.attr_size = WRITTEN_ATTR_SIZE + sizeof(ids) };
	put_bytes(out, header, sizeof(*header));
	VEC_EACH(event, &info->events)
		put_bytes(out, event->ids.items, size_of_ids(event));
	header->attrs = (struct file_section){ out->count, info->events.count * header->attr_size };
	VEC_EACH(event, &info->events) {
		ids = (struct file_section){ ids.offset + ids.size, size_of_ids(event) };
		put_attr(out, &event->attr);
		put_bytes(out, &ids, sizeof(ids));
	}
	header->data.offset = out->count;
	memcpy(out->items, header, sizeof(*header));
}

void postamble_of_file(const struct perfdata_info *info, struct file_header *header, byte_list *out)
{
	AUTO(vec_guard) VEC(struct file_section) table = { 0 };
	AUTO(vec_guard) byte_list sections = { 0 };

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		size_t start = sections.count;

		if (!feature_write(info, feature, &sections))
			continue;
		VEC_PUSH(&table, (struct file_section){ start, sections.count - start });
		header->features[feature / 64] |= 1ULL << feature % 64;
	}
	size_t table_size = table.count * sizeof(*table.items);
	VEC_EACH(section, &table)
		section->offset += header->data.offset + header->data.size + table_size;
	put_bytes(out, table.items, table_size);
	put_bytes(out, sections.items, sections.count);
}

static struct error *put_attr_record(const struct perfdata_event *event, byte_list *out)
{
	size_t start = begin_record(out, USER_RECORD_ATTR, 0);

	put_attr(out, &event->attr);
	put_bytes(out, event->ids.items, size_of_ids(event));
	if (!end_record(out, start))
		return error_create("%s has %zu counters, too many for a pipe: record to a file",
				    event->name, event->ids.count);
	return NULL;
}

/* One that is too large for a record, such as a very long command line, is left out. */
static void put_feature_record(const struct perfdata_info *info, unsigned feature, byte_list *out)
{
	size_t start = begin_record(out, USER_RECORD_FEATURE, 0);

	put_u64(out, feature);
	if (!feature_write(info, feature, out)) {
		out->count = start;
		return;
	}
	put_padding(out, start, sizeof(uint64_t));
	end_record(out, start);
}

static void put_tracing_record(const byte_list *data, byte_list *out)
{
	size_t start = begin_record(out, USER_RECORD_TRACING_DATA, 0);

	put_u32(out, ALIGN_UP(data->count, sizeof(uint64_t)));
	put_u32(out, 0);
	end_record(out, start);
	put_bytes(out, data->items, data->count);
	put_padding(out, start, sizeof(uint64_t));
}

struct error *preamble_of_pipe(const struct perfdata_info *info, byte_list *out)
{
	put_u64(out, PERFDATA_MAGIC);
	put_u64(out, PIPE_HEADER_SIZE);
	VEC_EACH(event, &info->events)
		TRY(put_attr_record(event, out));
	for (unsigned feature = FEATURE_HOSTNAME; feature < FEATURE_COUNT; feature++)
		if (feature != FEATURE_BRANCH_STACK) /* pprof refuses it in a pipe */
			put_feature_record(info, feature, out);
	if (info->tracing_data.count)
		put_tracing_record(&info->tracing_data, out);
	return NULL;
}
