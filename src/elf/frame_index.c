#include "elf/frame_index.h"

#include "base/word.h"

#include <dwarf.h>

#define HEADER_SIZE 12
/* A record has its length, its common part, the start, the size, and the size of its extra data. */
#define RECORD_HEADER_SIZE (4 * sizeof(int32_t) + 1)
#define OPERAND_BITS 0x3f

static int64_t signed_word(const uint8_t *bytes, size_t index)
{
	return (int32_t)word_at(bytes + index * sizeof(int32_t));
}

struct frame_index frame_index_of(const struct elf_file *file)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };

	VEC_EACH(segment, &file->segments) {
		uint64_t address = segment->p_vaddr;
		const uint8_t *header = elf_file_bytes(file, address, HEADER_SIZE);

		if (segment->p_type != PT_GNU_EH_FRAME || !header ||
		    memcmp(header, usual, sizeof(usual)) != 0)
			continue;
		uint32_t count = (uint32_t)signed_word(header, 2);
		if (elf_file_bytes(file, address, HEADER_SIZE + 8ull * count))
			return (struct frame_index){ file, header + HEADER_SIZE, address, count };
	}
	return (struct frame_index){ 0 };
}

uint64_t frame_index_start(const struct frame_index *index, size_t entry)
{
	return index->address + signed_word(index->entries, 2 * entry);
}

/* NULL unless it has the usual form, and all of it is in the file. */
static const uint8_t *record_of(const struct frame_index *index, size_t entry, size_t *size)
{
	uint64_t address = index->address + signed_word(index->entries, 2 * entry + 1);
	const uint8_t *record = elf_file_bytes(index->file, address, RECORD_HEADER_SIZE);

	if (!record || address + 2 * sizeof(int32_t) + signed_word(record, 2) !=
			       frame_index_start(index, entry))
		return NULL;
	*size = sizeof(uint32_t) + word_at(record);
	return *size < RECORD_HEADER_SIZE ? NULL : elf_file_bytes(index->file, address, *size);
}

uint64_t frame_index_end(const struct frame_index *index, size_t entry)
{
	size_t size;
	const uint8_t *record = record_of(index, entry, &size);

	return record ? frame_index_start(index, entry) + signed_word(record, 3) : 0;
}

static bool leaves_rules_alone(uint8_t operation)
{
	if ((operation & ~OPERAND_BITS) == DW_CFA_advance_loc)
		return operation & OPERAND_BITS;
	return operation == DW_CFA_nop ||
	       (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4);
}

/* At its first instruction, a function has the rules of the common part: those after a call. */
bool frame_index_is_function(const struct frame_index *index, size_t entry)
{
	size_t size;
	const uint8_t *record = record_of(index, entry, &size);

	if (!record)
		return false;
	size_t first = RECORD_HEADER_SIZE + record[RECORD_HEADER_SIZE - 1];
	return first >= size || leaves_rules_alone(record[first]);
}
