/* The sorted index of .eh_frame. It survives `strip`, and tells where each function lies. */
#pragma once

#include "elf/file.h"

struct frame_index {
	const struct elf_file *file;
	const uint8_t *entries; /* pairs of a function's start and its record, from `address` */
	uint64_t address;
	uint32_t count;
};

/* It is empty unless the file has one in the encoding that linkers give it. */
struct frame_index frame_index_of(const struct elf_file *file);
uint64_t frame_index_start(const struct frame_index *index, size_t entry);
/* 0 for a record of an unusual form. */
uint64_t frame_index_end(const struct frame_index *index, size_t entry);
/* Whether a call can lead there. A function's cold part has an entry too. */
bool frame_index_is_function(const struct frame_index *index, size_t entry);
