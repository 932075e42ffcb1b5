/* Packs records into USER_RECORD_COMPRESSED records, which together form one zstd stream. */
#pragma once

#include "perfdata/bytes.h"

struct compressor;

/* For `matches_runs`, see run_matcher.h. */
struct compressor *compressor_create(int level, bool matches_runs) __attribute__((returns_nonnull));
/* Accepts NULL. */
void compressor_destroy(struct compressor *compressor);
/* What is appended can be unpacked in full, without anything that comes later. */
struct error *compress_records(struct compressor *compressor, const byte_list *records,
			       byte_list *out);
