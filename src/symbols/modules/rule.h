/* What the unwind tables say of one address, in a form that is quick to apply many times. */
#pragma once

#include "elf/image.h"
#include "elf/isa.h"

enum unwind_tables {
	TABLES_LOADED = 1, /* .eh_frame and .sframe */
	/* Also .ARM.exidx, and .debug_frame, which costs reading the debug information. */
	TABLES_ALL,
};

/* A DWARF expression, or its usual form: a register plus an offset. */
struct formula {
	const Dwarf_Op *operations; /* NULL in the usual form */
	uint32_t count;
	int32_t offset;
	uint8_t base; /* a register, or BASE_FRAME */
};

/* The canonical frame address: the caller's stack pointer. */
#define BASE_FRAME ISA_REGISTERS

struct saved_register {
	struct formula formula;
	uint8_t number;
	bool in_memory; /* the formula gives where the caller's value is, and not the value */
};

struct rule {
	const struct isa *isa;
	struct formula frame;
	bool outermost; /* there is no caller */
	bool signal;	/* the caller was interrupted, and made no call */
	uint8_t count;
	struct saved_register saved[]; /* the others keep their values */
};

/* NULL if the tables have none. The caller frees it, and it must not outlive the image. */
struct rule *rule_create(struct image *image, uint64_t address, enum unwind_tables tables);
/* NULL if the register keeps its value. */
const struct saved_register *rule_saved(const struct rule *rule, unsigned number);
