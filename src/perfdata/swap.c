#include "perfdata/swap.h"

#include <byteswap.h>

#define PRECISE_IP_BIT 15

struct error *read_record_header(struct cursor *in, struct perf_event_header *header)
{
	TRY(cursor_u32(in, &header->type));
	TRY(cursor_u16(in, &header->misc));
	return cursor_u16(in, &header->size);
}

void swap_words(uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = bswap_64(words[i]);
}

/*
 * Big-endian compilers deal out bit fields from the top of the word, and the others from the
 * bottom. This moves the field that comes after `before` bits from the other end to ours.
 */
static uint64_t mirror_field(uint64_t word, unsigned before, unsigned width)
{
	unsigned from_top = 64 - before - width;
	uint64_t mask = (1ULL << width) - 1;

	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		return (word >> before & mask) << from_top;
	return (word >> from_top & mask) << before;
}

static void swap_attr_flags(void *place)
{
	uint64_t word, flags = 0;

	memcpy(&word, place, sizeof(word));
	for (unsigned bit = 0, width; bit < 64; bit += width) {
		width = bit == PRECISE_IP_BIT ? 2 : 1;
		flags |= mirror_field(bswap_64(word), bit, width);
	}
	memcpy(place, &flags, sizeof(flags));
}

/* Only the fields that bear on reading. */
void swap_attr(struct perf_event_attr *attr)
{
	__u64 *words[] = { &attr->config,	    &attr->sample_period,
			   &attr->sample_type,	    &attr->read_format,
			   &attr->config1,	    &attr->config2,
			   &attr->sample_regs_user, &attr->branch_sample_type,
			   &attr->sample_regs_intr };
	__u32 *halves[] = { &attr->type, &attr->size, &attr->bp_type, &attr->sample_stack_user };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		*words[i] = bswap_64(*words[i]);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		*halves[i] = bswap_32(*halves[i]);
	attr->sample_max_stack = bswap_16(attr->sample_max_stack);
	swap_attr_flags((char *)&attr->read_format + sizeof(attr->read_format));
}

void swap_branch_flags(struct perf_branch_entry *branch)
{
	/* mispred, predicted, in_tx, abort, cycles and type */
	static const unsigned widths[] = { 1, 1, 1, 1, 16, 4 };
	char *place = (char *)&branch->to + sizeof(branch->to);
	uint64_t word, flags = 0;

	memcpy(&word, place, sizeof(word));
	for (unsigned i = 0, bit = 0; i < ARRAY_SIZE(widths); bit += widths[i++])
		flags |= mirror_field(word, bit, widths[i]);
	memcpy(place, &flags, sizeof(flags));
}
