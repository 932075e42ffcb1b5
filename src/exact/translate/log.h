/* Writes the code that appends to the model's log. See isa/log.h. */
#pragma once

#include "exact/translate/record.h"
#include "exact/translate/writer.h"

/* One unit's. */
struct log_writer {
	const struct block *block, *last_block;
	unsigned allocator; /* of the block's first instruction */
	unsigned unchecked_bytes;
	bool is_after_call; /* and no check has been made since */
	bool is_drafted;    /* the block's first stretch, which is not written yet */
	bool may_extend;    /* the last record, by the block's first stretch */
	const struct instruction *check_before; /* or NULL */
	const struct instruction *first, *end;	/* of the stretch being written */
	struct record_draft draft;
	unsigned stored;
	int size;		  /* of the last record, as far as the cursor has moved */
	uint32_t last_plan;	  /* its offset in `plans` */
	const uint8_t *cursor_at; /* scratch holds the cursor, if no code has been written since */
	VEC(uint8_t) plans;
	VEC(uint32_t) keys; /* their sites */
};

/* Before any of its instructions, and before its counter. */
void log_begin_block(struct writer *writer, const struct block *block);
/* Before each instruction that is copied. */
void log_before(struct writer *writer, const struct instruction *instruction);
/* Before the branch that ends the block, if it has one. */
void log_ending(struct writer *writer, const struct block *block);
/* For a full log. The thread will try again from the code that is written next. */
uint32_t log_add_exit(struct writer *writer);
/* Puts the plans after the unit's code, and frees the writer's `log`. */
void log_end_unit(struct writer *writer);

/* An architecture provides the rest. After the first, the next four count bytes from the cursor. */
void take_cursor(struct writer *writer);
/* Gives the site, for backend_relocate(). */
uint32_t write_key(struct writer *writer, uint32_t key, int offset);
void write_word(struct writer *writer, const struct word_store *store, int offset);
void write_slot_to_word(struct writer *writer, uint32_t slot, int offset);
void write_cursor_advance(struct writer *writer, int size);
/* The first of these instructions that a check is cheapest before,
 * or NULL for the block's start. */
const struct instruction *place_for_check(const struct writer *writer,
					  const struct instruction *first,
					  const struct instruction *end);
/* Before that instruction, or with NULL at the start. It calls log_add_exit(). */
void write_exit_if_log_is_full(struct writer *writer, const struct instruction *instruction);
