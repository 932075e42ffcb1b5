/* A window that moves forward through a file or a pipe. */
#pragma once

#include "base/cursor.h"
#include "perfdata/info.h"

struct input {
	int fd;
	uint64_t size;	 /* of a regular file; 0 for anything else */
	uint64_t offset; /* of the first unread byte */
	bool swapped;	 /* for the cursors that it gives */
	uint8_t *buffer;
	size_t start, end; /* the unread part of the buffer */
};

/* "-" is standard input. `modified` gets the time of a regular file's last change. */
struct error *input_open(struct input *input, const char *path, int64_t *modified);
void input_close(struct input *input);

/*
 * The next `size` bytes, at most a record's, or fewer at the end. They stay unread, and are valid
 * until the next peek or skip.
 */
struct error *input_peek(struct input *input, size_t size, struct cursor *bytes);
/* Steps over bytes, and appends them to `kept` unless that is NULL. It fails at the end. */
struct error *input_skip(struct input *input, uint64_t size, byte_list *kept);

/* These two need a regular file. A section is read into `storage`, and the window stays. */
struct error *input_seek(struct input *input, uint64_t offset);
struct error *input_section(const struct input *input, uint64_t offset, uint64_t size,
			    byte_list *storage, struct cursor *bytes);
