/* Turns `struct record` into the kernel's form: the inverse of decode_record(). */
#pragma once

#include "perfdata/bytes.h"

/* A deeper call chain loses its outer end, since a record's size has 16 bits. */
#define ENCODED_FRAMES_MAX 8000

/*
 * Appends the record as one of this event's. A sample may have no more than an identifier, an
 * address, a task, a time, a CPU, a period, a call chain, raw data, and the user's registers and
 * stack.
 */
void encode_record(const struct perfdata_event *event, const struct record *record, byte_list *out);

/* Puts a build id in place of the device and inode of an encoded PERF_RECORD_MMAP2. */
void encode_build_id_in_place(void *mmap_record, const struct build_id *id);
