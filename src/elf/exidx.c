/* ARM's tables for exceptions have, for each function,
 * a small program that takes its frame down. */
#include "elf/frame_table.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define IS_COMPACT 0x80000000u
#define FINISH 0xb0
#define SP 13
#define LR 14
#define PC 15

/* Its bytes are in words, the most significant first. */
struct program {
	struct cursor in;
	uint32_t word;
	unsigned left; /* how many bytes, those in `word` too */
};

/* The virtual stack pointer is a register plus an offset, which wraps as it does on ARM. */
struct progress {
	struct frame_layout *layout;
	uint32_t offset;
};

static uint64_t relative(uint64_t place, uint32_t word)
{
	return (uint32_t)(place + (uint64_t)sign_extend(word, 31));
}

static struct error *next_byte(struct program *program, uint8_t *byte)
{
	*byte = 0;
	if (!program->left)
		return error_create("an entry ends too soon");
	if (program->left-- % 4 == 0)
		TRY(cursor_u32(&program->in, &program->word));
	*byte = (uint8_t)(program->word >> program->left % 4 * 8);
	return NULL;
}

/* The generic form names a personality routine. Those of GCC and LLVM keep the program after it. */
static struct error *open_program(struct cursor in, struct program *program)
{
	uint32_t word;

	TRY(cursor_u32(&in, &word));
	if (!(word & IS_COMPACT)) {
		TRY(cursor_u32(&in, &word));
		*program = (struct program){ in, word, 3 + 4 * (word >> 24) };
	} else if (word >> 24 == 0x80) {
		*program = (struct program){ in, word, 3 };
	} else {
		*program = (struct program){ in, word, 2 + 4 * (word >> 16 & 0xff) };
	}
	return NULL;
}

static void pop(struct progress *progress, unsigned registers)
{
	for (unsigned number = 0; number <= PC; number++) {
		if (registers >> number & 1) {
			frame_layout_save(progress->layout, number == PC ? LR : number,
					  (int32_t)progress->offset);
			progress->offset += 4;
		}
	}
}

static struct error *skip_far(struct progress *progress, struct program *program)
{
	uint8_t byte = 0x80;

	progress->offset += 0x204;
	for (unsigned shift = 2; byte & 0x80 && shift < 32; shift += 7) {
		TRY(next_byte(program, &byte));
		progress->offset += (byte & 0x7fu) << shift;
	}
	return NULL;
}

static struct error *unknown(uint8_t operation)
{
	return error_create("an entry has the operation 0x%02x, which tally does not follow",
			    operation);
}

/* Those of two bytes. The registers of VFP only take up room. */
static struct error *step_long(struct progress *progress, struct program *program,
			       uint8_t operation)
{
	uint8_t operand;

	TRY(next_byte(program, &operand));
	unsigned registers = ((operation & 0xfu) << 8 | operand) << 4;
	if (operation >> 4 == 8 && !registers)
		progress->layout->found = false;
	else if (operation >> 4 == 8 && !(registers >> SP & 1))
		pop(progress, registers);
	else if (operation == 0xb1)
		pop(progress, operand & 0xf);
	else if (operation == 0xb3 || operation == 0xc8 || operation == 0xc9)
		progress->offset += 8 * ((operand & 0xf) + 1) + (operation == 0xb3 ? 4 : 0);
	else
		return unknown(operation);
	return NULL;
}

static struct error *step(struct progress *progress, struct program *program, uint8_t operation)
{
	struct frame_layout *layout = progress->layout;
	unsigned count = (operation & 7) + 1, words = (operation & 0x3f) + 1;

	if (operation < 0x80) {
		progress->offset += operation & 0x40 ? -4 * words : 4 * words;
	} else if (operation >> 4 == 9) {
		if (layout->saved)
			return unknown(operation);
		layout->base = operation & 0xf;
		progress->offset = 0;
	} else if (operation >> 4 == 0xa) {
		pop(progress, ((1u << count) - 1) << 4 | (operation & 8 ? 1 << LR : 0));
	} else if ((operation & 0xf8) == 0xb8 || (operation & 0xf8) == 0xd0) {
		progress->offset += 8 * count + (operation < 0xd0 ? 4 : 0);
	} else {
		return operation == 0xb2 ? skip_far(progress, program)
					 : step_long(progress, program, operation);
	}
	return NULL;
}

static struct error *run(struct cursor in, struct frame_layout *layout)
{
	struct progress progress = { layout, 0 };
	struct program program = { 0 };

	TRY(open_program(in, &program));
	*layout = (struct frame_layout){ .found = true, .base = SP };
	for (uint8_t operation; program.left && layout->found;) {
		TRY(next_byte(&program, &operation));
		if (operation == FINISH)
			break;
		TRY(step(&progress, &program, operation));
	}
	layout->size = (int32_t)progress.offset;
	for (unsigned number = 0; number <= PC; number++)
		layout->places[number] =
			(int32_t)((uint32_t)layout->places[number] - progress.offset);
	return NULL;
}

/* Gives the second word of the last entry that starts at or before the address, or nothing. */
static struct error *find_entry(const struct frame_table *table, uint64_t address,
				struct cursor *found)
{
	for (size_t low = 0, high = cursor_left(&table->contents) / ENTRY_SIZE; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct cursor in = table->contents;
		uint32_t start;

		TRY(cursor_skip(&in, middle * ENTRY_SIZE));
		TRY(cursor_u32(&in, &start));
		if (relative(table->address + middle * ENTRY_SIZE, start) > address) {
			high = middle;
		} else {
			TRY(cursor_take(&in, sizeof(uint32_t), found));
			low = middle + 1;
		}
	}
	return NULL;
}

struct error *exidx_read(const struct frame_table *table, uint64_t address,
			 struct frame_layout *layout)
{
	const struct elf_file *file = table->file;
	struct cursor entry = { 0 };
	uint64_t offset;
	uint32_t word;

	TRY(find_entry(table, address, &entry));
	if (!cursor_left(&entry) || file->machine != EM_ARM)
		return NULL;
	struct cursor in = entry;
	TRY(cursor_u32(&in, &word));
	if (word == CANNOT_UNWIND)
		return NULL;
	if (word & IS_COMPACT)
		return run(entry, layout);
	if (!elf_file_offset(file, relative(table->address + cursor_offset(&entry), word),
			     &offset) ||
	    offset >= file->size)
		return error_create("an entry points out of the file");
	return run(elf_file_cursor(file, file->bytes + offset, file->size - offset), layout);
}
