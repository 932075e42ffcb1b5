/*
 * Reads perf.data, in file or pipe form, compressed or not, in time order. Memory does not grow
 * with the number of samples. A damaged file gives all the records before the damage.
 */
#pragma once

#include "perfdata/info.h"

struct perfdata_reader;

/* Of the records that perfdata_next() has given so far. */
struct perfdata_totals {
	uint64_t samples, lost, throttles;
	uint64_t out_of_order; /* records that came too late to be put in their place */
	uint64_t aux_bytes;    /* hardware traces (Intel PT, ARM SPE), which are not decoded */
	uint64_t bytes_read, file_size; /* for progress; the size is 0 for a stream */
};

/* "-" is standard input. Fails only if not even the events can be read. Errors name the path. */
struct error *perfdata_open(const char *path, struct perfdata_reader **opened);
void perfdata_close(struct perfdata_reader *reader);

static inline void perfdata_guard(struct perfdata_reader **reader)
{
	perfdata_close(*reader);
}

/* The events are all there after perfdata_open(), and do not move. */
const struct perfdata_info *perfdata_info(const struct perfdata_reader *reader);
/* Takes `name`, which is from malloc. */
void perfdata_rename_event(struct perfdata_reader *reader, size_t event, char *name);
/* Adds an event that no record has, and takes its name. The others move. */
void perfdata_derive_event(struct perfdata_reader *reader, const struct perfdata_event *event);
const struct perfdata_totals *perfdata_totals(const struct perfdata_reader *reader);

/*
 * The next record, valid until the next call, or NULL at the end. An mmap record has the build id
 * of its path wherever the file holds one.
 */
const struct record *perfdata_next(struct perfdata_reader *reader);
/* Takes at once what perfdata_next() would give next, if that goes on with the last one's run. */
bool perfdata_rest_of_run(struct perfdata_reader *reader, struct sample_run *run);

/*
 * After the last record: NULL if the file was whole, else the offset, the cause and what is
 * missing. Commands show what was read, then this, and exit with status 2.
 */
const struct error *perfdata_damage(const struct perfdata_reader *reader);
