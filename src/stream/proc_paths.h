/* Ways through /proc to a file that a running process has mapped,
 * which its path may not lead to. */
#pragma once

#include "base/alloc.h"
#include "stream/record.h"

#include <inttypes.h>

enum proc_way {
	PROC_ROOT,	 /* its own mount namespace */
	PROC_EXECUTABLE, /* a program that was deleted */
	PROC_MAP_FILES,	 /* a library that was deleted; only for root */
	PROC_WAYS,
};

/* The caller frees it, and must check that the file there is the mapped one. */
static inline char *proc_path(const struct record *record, enum proc_way way)
{
	const struct record_mmap *mmap = &record->mmap;

	if (way == PROC_ROOT)
		return must_format("/proc/%d/root%s", record->pid, mmap->path);
	if (way == PROC_EXECUTABLE)
		return must_format("/proc/%d/exe", record->pid);
	return must_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, record->pid, mmap->start,
			   mmap->start + mmap->size);
}
