/*
 * The emitters of translate/log.h. The cursor is in r10 where that is the engine's. Elsewhere it is
 * in its slot, and r11 has a copy.
 */
#include "exact/translate/log.h"

#include "exact/translate/x86_64/writer.h"

#define GROUP3_TEST 0
#define OP_STORE_VECTOR 0x7f /* movdqu */
#define OP_STORE_MASK 0x91   /* kmovw */
#define EVEX 0x62
#define PREFETCH_DISTANCE 2048

/* A place in the log: gs:[cursor + offset]. Either register needs the B bit. */
struct place_in_log {
	enum reg cursor;
	int offset;
};

static struct place_in_log in_log(const struct writer *writer, int offset)
{
	return (struct place_in_log){ writer->is_summing ? R10 : R11, offset };
}

/* EVEX would scale a short displacement. */
static void emit_log_operand(struct out *out, unsigned reg, struct place_in_log place, bool is_long)
{
	unsigned mod = is_long || !fits_8(place.offset) ? 2 : place.offset != 0;

	emit_modrm(out, mod, reg, place.cursor);
	emit_bytes(out, &place.offset, mod == 2 ? 4 : mod);
}

static void write_to_log(struct writer *writer, enum reg reg, int offset)
{
	emit_byte(&writer->out, PREFIX_GS);
	emit_on_memory(&writer->out, OP_STORE, reg, in_log(writer, offset).cursor, offset);
}

/* vmovdqu, or vmovq for 8 bytes. The gather itself shows that the CPU has the encoding. */
static void emit_vector_to_log(struct out *out, unsigned reg, unsigned size,
			       struct place_in_log place)
{
	unsigned not_r = reg & 8 ? 0 : 0x80, length = size / 32, prefix = size == 8 ? 1 : 2;

	emit_byte(out, PREFIX_GS);
	if (size == 64 || reg & 16)
		emit_bytes(out,
			   (const uint8_t[]){ EVEX, not_r | (reg & 16 ? 0x41 : 0x51), 0xfc | prefix,
					      length << 5 | 8 },
			   4);
	else
		emit_bytes(out,
			   (const uint8_t[]){ VEX3, not_r | 0x41, 0x78 | length << 2 | prefix }, 3);
	emit_byte(out, size == 8 ? 0xd6 : OP_STORE_VECTOR);
	emit_log_operand(out, reg, place, true);
}

static void emit_mask_to_log(struct out *out, unsigned reg, struct place_in_log place)
{
	emit_bytes(out, (const uint8_t[]){ PREFIX_GS, VEX3, 0xc1, 0x78, OP_STORE_MASK }, 5);
	emit_log_operand(out, reg, place, false);
}

/* lea reg, [base + index * scale + displacement] */
static void emit_address(struct out *out, enum reg reg, struct address_form form,
			 int32_t displacement)
{
	bool has_base = form.base != NO_REGISTER;
	enum reg index = form.index == NO_REGISTER ? NO_INDEX : form.index;
	unsigned shift = (unsigned)__builtin_ctz(form.scale);

	if (form.address32)
		emit_byte(out, PREFIX_ADDRESS32);
	emit_indexed_rex_w(out, reg, has_base ? form.base : NO_BASE, index);
	emit_byte(out, OP_LEA);
	if (has_base)
		emit_memory_operand(out, reg, form.base, index, shift, displacement);
	else
		emit_baseless_operand(out, reg, index, shift, (uint32_t)displacement);
}

/* Where the kernel does not allow rdfsbase, the ABI has the same value in fs:[0]. */
static void emit_fs_base_to_r11(struct out *out, bool has_instruction)
{
	if (has_instruction) {
		emit_bytes(out, (const uint8_t[]){ 0xf3, REX | REX_W | REX_B, 0x0f, 0xae }, 4);
		emit_modrm(out, 3, 0, R11);
		return;
	}
	emit_bytes(out, (const uint8_t[]){ PREFIX_FS, REX | REX_W | REX_R, OP_LOAD }, 3);
	emit_absolute(out, R11, 0);
}

/* prefetchw. The simulator's core has the line from the ring's last round. */
static void emit_prefetch(struct out *out, struct place_in_log place)
{
	emit_bytes(out, (const uint8_t[]){ PREFIX_GS, REX | REX_B, 0x0f, 0x0d }, 4);
	emit_log_operand(out, 1, place, false);
}

/* Leaves the cursor's LOG_ROOM_BITS in rcx, and the flags alone. */
static void emit_room_to_rcx(struct out *out, enum reg cursor)
{
	struct address_form form = { NO_REGISTER, cursor, .scale = 8 };

	_Static_assert(LOG_ROOM_BITS << 4 == 0xff0000, "two additions make them the third byte");
	emit_address(out, RCX, form, 0);
	emit_sum(out, RCX, RCX, RCX, 0);
	emit_bytes(out, (const uint8_t[]){ 0x0f, 0xc8 + RCX }, 2); /* bswap ecx */
	emit_bytes(out, (const uint8_t[]){ 0x0f, 0xb6, 0xcd }, 3); /* movzx ecx, ch */
}

static bool names(struct address_form form, enum reg reg)
{
	return form.base == reg || form.index == reg;
}

/* With the cursor in r11, which leaves the program all other registers but rcx. */
static void write_address_by_rcx(struct writer *writer, const struct word_store *store, int offset)
{
	struct address_form form = store->form;
	struct out *out = &writer->out;

	borrow(writer, RCX);
	if (names(form, R11))
		emit_fill(out, R11, SLOT_STOLEN);
	emit_address(out, RCX, form, store->displacement);
	if (form.in_fs)
		emit_fs_base_to_r11(out, writer->cache->config.mode.reads_fs_base);
	if (form.in_gs)
		emit_fill(out, R11, SLOT_PROGRAM_GS);
	if (form.in_fs || form.in_gs)
		emit_add_r11_to_rcx(out, 0);
	if (names(form, R11) || form.in_fs || form.in_gs)
		emit_fill(out, R11, SLOT_LOG_CURSOR);
	write_to_log(writer, RCX, offset);
	give_back(writer, RCX);
	mark(writer, 0);
}

static void take_r11(struct writer *writer)
{
	steal_r11(writer);
	mark(writer, 0);
}

/* r11 can stand in for one of r10, r11 and a segment's base. */
static bool fits_r11(const struct word_store *store)
{
	struct address_form form = store->form;

	if (form.in_fs)
		return form.base == NO_REGISTER && form.index == NO_REGISTER && !form.address32 &&
		       !store->displacement;
	return !form.in_gs && !(names(form, R10) && names(form, R11));
}

static void write_address_by_r11(struct writer *writer, const struct word_store *store, int offset)
{
	struct address_form form = store->form;
	struct out *out = &writer->out;
	bool had_r11 = writer->holds_stolen;

	take_r11(writer);
	if (names(form, R10) || (names(form, R11) && !had_r11))
		emit_fill(out, R11, names(form, R10) ? SLOT_R10 : SLOT_STOLEN);
	form.base = form.base == R10 ? R11 : form.base;
	form.index = form.index == R10 ? R11 : form.index;
	if (form.in_fs)
		emit_fs_base_to_r11(out, writer->cache->config.mode.reads_fs_base);
	else
		emit_address(out, R11, form, store->displacement);
	write_to_log(writer, R11, offset);
}

static void write_address_store(struct writer *writer, const struct word_store *store, int offset)
{
	if (!writer->is_summing) {
		write_address_by_rcx(writer, store, offset);
	} else if (fits_r11(store)) {
		write_address_by_r11(writer, store, offset);
	} else {
		lend_sum(writer);
		take_r11(writer);
		emit_fill(&writer->out, R11, SLOT_LOG_CURSOR);
		write_address_by_rcx(writer, store, offset);
		take_cursor(writer);
	}
}

void write_slot_to_word(struct writer *writer, uint32_t slot, int offset)
{
	enum reg spare = writer->is_summing ? R11 : RCX;

	if (spare == RCX)
		borrow(writer, RCX);
	else
		take_r11(writer);
	emit_fill(&writer->out, spare, slot);
	write_to_log(writer, spare, offset);
	if (spare == RCX)
		give_back(writer, RCX);
	mark(writer, 0);
}

void write_word(struct writer *writer, const struct word_store *store, int offset)
{
	unsigned reg = store->form.base;

	if (store->source == WORD_ADDRESS)
		write_address_store(writer, store, offset);
	else if (store->source == WORD_VECTOR)
		emit_vector_to_log(&writer->out, reg, store->size, in_log(writer, offset));
	else if (store->source == WORD_MASK)
		emit_mask_to_log(&writer->out, reg, in_log(writer, offset));
	else if (reg == R11 && !writer->holds_stolen)
		write_slot_to_word(writer, SLOT_STOLEN, offset);
	else if (reg == R10 && writer->is_summing)
		write_slot_to_word(writer, SLOT_R10, offset);
	else
		write_to_log(writer, reg, offset);
}

void take_cursor(struct writer *writer)
{
	bool has_it = writer->log->cursor_at == writer->out.at && !writer->holds_stolen;

	take_sum_back(writer);
	if (!writer->is_summing)
		steal_r11(writer);
	mark(writer, 0);
	if (!writer->is_summing && !has_it)
		emit_fill(&writer->out, R11, SLOT_LOG_CURSOR);
}

uint32_t write_key(struct writer *writer, uint32_t key, int offset)
{
	struct out *out = &writer->out;

	if (!offset && !writer->log->is_after_call)
		emit_prefetch(out, in_log(writer, PREFETCH_DISTANCE));
	emit_bytes(out, (const uint8_t[]){ PREFIX_GS, REX | REX_B, OP_STORE_IMMEDIATE }, 3);
	emit_log_operand(out, 0, in_log(writer, offset), false);
	emit_32(out, key);
	return out_offset(out) - sizeof(key);
}

void write_cursor_advance(struct writer *writer, int size)
{
	enum reg cursor = in_log(writer, 0).cursor;

	emit_lea(&writer->out, cursor, cursor, size);
	if (cursor == R11)
		emit_spill(&writer->out, R11, SLOT_LOG_CURSOR);
}

void log_copies(struct writer *writer, const struct instruction *first, unsigned count)
{
	struct log_writer *log = writer->log;

	for (const struct instruction *at = first; at < first + count; at++) {
		log_before(writer, at);
		bool keeps_cursor = log->cursor_at == writer->out.at && !at->shape.rip_relative &&
				    !at->shape.in_gs && !(at->shape.registers & 1 << R11);
		write_plain_copies(writer, at, 1);
		if (keeps_cursor)
			log->cursor_at = writer->out.at;
		if (at == log->first && log->draft.is_string) {
			take_cursor(writer);
			write_to_log(writer, RDI, -LOG_WORD_SIZE);
		}
	}
}

const struct instruction *place_for_check(const struct writer *writer,
					  const struct instruction *first,
					  const struct instruction *end)
{
	(void)writer;
	while (first < end && !first->shape.sets_flags)
		first++;
	return first < end ? first : NULL;
}

/* test, and jz to the exit */
static void write_check_by_flags(struct writer *writer)
{
	struct out *out = &writer->out;

	take_sum_back(writer);
	mark(writer, 0);
	uint32_t exit = log_add_exit(writer);
	if (writer->is_summing) {
		emit_bytes(out, (const uint8_t[]){ REX | REX_B, OP_GROUP3 }, 2);
		emit_modrm(out, 3, GROUP3_TEST, R10);
	} else {
		emit_in_area(out, 4, OP_GROUP3, GROUP3_TEST, NO_BASE, SLOT_LOG_CURSOR);
	}
	emit_32(out, LOG_ROOM_BITS);
	emit_branch(out, IF_EQUAL, stub_of(writer->cache, exit));
}

static bool starts_with_dead_flags(const struct block *block)
{
	const struct instruction *at = block->instructions;

	while (at < block_last(block) && at->shape.ignores_flags)
		at++;
	return block->dead_flags && at->shape.sets_flags;
}

void write_exit_if_log_is_full(struct writer *writer, const struct instruction *instruction)
{
	if (instruction || starts_with_dead_flags(writer->log->block)) {
		write_check_by_flags(writer);
		return;
	}
	uint32_t exit = log_add_exit(writer);
	struct out *out = &writer->out;

	borrow(writer, RCX);
	if (!writer->is_summing)
		emit_fill(out, RCX, SLOT_LOG_CURSOR);
	emit_room_to_rcx(out, writer->is_summing ? R10 : RCX);
	emit_short_branch(out, SHORT_JRCXZ, SHORT_BRANCH_SIZE);
	emit_short_branch(out, SHORT_JUMP, 0);
	uint8_t *skipped = out->at;
	give_back(writer, RCX);
	emit_patchable_branch(out, OP_JUMP, stub_of(writer->cache, exit));
	skipped[-1] = (uint8_t)(out->at - skipped);
	give_back(writer, RCX);
}
