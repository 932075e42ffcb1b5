#include "exact/account/counter_scan.h"

#include <errno.h>

void counter_scan_begin(struct counter_scan *scan, struct task *task, const uint64_t *counters,
			size_t count)
{
	scan->task = task;
	scan->counters = counters;
	scan->count = count;
	scan->next = 0;
}

static bool copy_from(struct counter_scan *scan, size_t first)
{
	const struct space *space = scan->task->space;
	size_t size = MIN((scan->count - first) * sizeof(*scan->copy), sizeof(scan->copy));
	off_t offset = (const uint8_t *)(scan->counters + first) - space->data.local;
	ssize_t length = pread(space->file, scan->copy, size, (off_t)space->code.size + offset);

	if (length != (ssize_t)size)
		task_refuse_with(scan->task, "its counters cannot be read",
				 length < 0 ? errno : EIO);
	return length == (ssize_t)size;
}

uint64_t counter_scan_next(struct counter_scan *scan, size_t *index)
{
	for (size_t at = scan->next; at < scan->count; at++) {
		size_t place = at % ARRAY_SIZE(scan->copy);

		if (!place && !copy_from(scan, at))
			break;
		if (scan->copy[place]) {
			*index = at;
			scan->next = at + 1;
			return scan->copy[place];
		}
	}
	return 0;
}
