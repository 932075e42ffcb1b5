/* How generated code uses r11, r10 and rcx, and borrows another register. */
#pragma once

#include "exact/translate/writer.h"

/* The last four bytes written. */
static inline void note_relocation(struct writer *writer, enum relocation_kind kind)
{
	cache_note_relocation(writer->cache, out_offset(&writer->out) - 4, kind);
}

/* Only for a based translator. */
static inline void write_base_load(struct writer *writer, enum reg reg, bool negated)
{
	emit_near(&writer->out, OP_LOAD, reg, writer->cache->config.base_slot + 8 * negated);
	note_relocation(writer, RELOCATE_BASE);
}

static inline void learn_r11(struct writer *writer, uint64_t address)
{
	writer->scratch_address = address;
	writer->known_at = writer->out.at;
}

/* The code written from `start` on leaves r11 alone, and rcx too while that is stolen. */
static inline void keep_scratch(struct writer *writer, const uint8_t *start)
{
	if (writer->known_at == start)
		writer->known_at = writer->out.at;
	if (writer->intact_at == start)
		writer->intact_at = writer->out.at;
}

static inline bool is_intact(const struct writer *writer, uint32_t registers)
{
	return writer->intact_at == writer->out.at && writer->intact & registers;
}

/* It has just been stolen. */
static inline void note_intact(struct writer *writer, uint32_t registers)
{
	writer->intact = (is_intact(writer, ~0u) ? writer->intact : 0) | registers;
	writer->intact_at = writer->out.at;
}

static inline void fill_unless_intact(struct writer *writer, enum reg reg, uint32_t slot)
{
	if (is_intact(writer, 1u << reg)) {
		writer->in_run = false;
		return;
	}
	mark_single(writer);
	emit_fill(&writer->out, reg, slot);
}

static inline bool r11_reaches(const struct writer *writer, uint64_t address)
{
	return writer->known_at == writer->out.at &&
	       fits_32((int64_t)(address - writer->scratch_address));
}

static inline void need_r11(struct writer *writer)
{
	if (writer->holds_stolen)
		return;
	fill_unless_intact(writer, R11, SLOT_STOLEN);
	writer->holds_stolen = true;
}

static inline void steal_r11(struct writer *writer)
{
	const uint8_t *start = writer->out.at;

	if (!writer->holds_stolen)
		return;
	if (!writer->slot_is_current) {
		mark_single(writer);
		emit_spill(&writer->out, R11, SLOT_STOLEN);
	}
	writer->holds_stolen = writer->in_run = false;
	writer->slot_is_current = true;
	writer->known_at = NULL;
	keep_scratch(writer, start);
	note_intact(writer, STOLEN_REGISTERS);
}

static inline void need_rcx(struct writer *writer)
{
	const uint8_t *start = writer->out.at;

	if (!writer->temp_in_slot)
		return;
	fill_unless_intact(writer, RCX, SLOT_TEMP);
	writer->temp_in_slot = false;
	keep_scratch(writer, start);
}

static inline void steal_rcx(struct writer *writer)
{
	const uint8_t *start = writer->out.at;

	if (writer->temp_in_slot || !mode_takes_temp(&writer->cache->config.mode))
		return;
	mark_single(writer);
	emit_spill(&writer->out, RCX, SLOT_TEMP);
	writer->temp_in_slot = true;
	keep_scratch(writer, start);
	note_intact(writer, TEMP_REGISTERS);
}

/* Frees r10, if the sum has it. It counts as the sum until it is written. */
static inline void save_sum(struct writer *writer)
{
	const uint8_t *start = writer->out.at;

	if (!writer->is_summing)
		return;
	mark(writer, 0);
	emit_spill(&writer->out, R10, SLOT_SUM);
	keep_scratch(writer, start);
}

/* Gives r10 to the program, if the sum has it. */
static inline void lend_sum(struct writer *writer)
{
	if (!writer->is_summing)
		return;
	save_sum(writer);
	const uint8_t *start = writer->out.at;
	emit_fill(&writer->out, R10, SLOT_R10);
	writer->is_summing = false;
	keep_scratch(writer, start);
}

static inline void take_sum_back(struct writer *writer)
{
	const uint8_t *start = writer->out.at;

	if (writer->is_summing || !mode_takes_sum(&writer->cache->config.mode))
		return;
	mark(writer, 0);
	emit_spill(&writer->out, R10, SLOT_R10);
	emit_fill(&writer->out, R10, SLOT_SUM);
	writer->is_summing = true;
	keep_scratch(writer, start);
}

/* Frees a register until give_back(). While rcx is stolen, it can only be that one. */
static inline void borrow(struct writer *writer, enum reg reg)
{
	if (reg == RCX && writer->backend.borrowed_at == writer->out.at)
		return;
	if (!writer->temp_in_slot) {
		mark_single(writer);
		emit_spill(&writer->out, reg, SLOT_TEMP);
	}
	mark(writer, STATE_TEMP | (reg ^ RCX) << STATE_TEMP_SHIFT);
}

static inline void give_back(struct writer *writer, enum reg reg)
{
	if (!writer->temp_in_slot)
		emit_fill(&writer->out, reg, SLOT_TEMP);
}

/* guess.c. Sets each block's `guessed_code`, or gives false. */
bool guess_layout(struct unit *unit);

/* branch.c */
void write_known_branch(struct out *out, unsigned opcode, uint32_t target);
void write_fall_through(struct writer *writer, const struct block *block);

/* indirect.c */
void write_call(struct writer *writer, struct block *block, const struct instruction *call);
void write_indirect_jump(struct writer *writer, const struct instruction *jump);
void write_return(struct writer *writer, const struct instruction *instruction);

/* copy.c. Puts an address of the program in a register that is free for scratch. */
void write_address(struct writer *writer, enum reg reg, uint64_t address);
/* Leaves the log alone. */
void write_plain_copies(struct writer *writer, const struct instruction *first, unsigned count);
void write_copies(struct writer *writer, const struct instruction *first, unsigned count);
/* Loads an indirect branch's target into r11, which must have the program's value if it is used. */
void write_target_load(struct writer *writer, const struct instruction *instruction);

/* log.c. In the place of write_plain_copies(). */
void log_copies(struct writer *writer, const struct instruction *first, unsigned count);

/* hooks.c */
void write_hooked_steps(struct writer *writer, const struct block *block,
			const struct payment *payment, bool flags_are_dead);
