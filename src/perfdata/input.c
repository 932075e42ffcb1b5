#include "perfdata/input.h"

#include "perfdata/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define BUFFER_SIZE (256 << 10)

struct error *input_open(struct input *input, const char *path, int64_t *modified)
{
	struct stat status;

	input->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
				      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (input->fd < 0 || fstat(input->fd, &status))
		return error_from_errno(errno, "cannot open it");
	if (S_ISDIR(status.st_mode))
		return error_create("it is a folder, not a recording");
	if (isatty(input->fd))
		return error_create("it is a terminal, not a recording");
	if (S_ISREG(status.st_mode)) {
		input->size = status.st_size;
		*modified = status.st_mtime;
	}
	input->buffer = must_calloc(1, BUFFER_SIZE);
	return NULL;
}

void input_close(struct input *input)
{
	close_guard(&input->fd);
	free(input->buffer);
}

static struct error *fill(struct input *input, size_t size)
{
	memmove(input->buffer, input->buffer + input->start, input->end - input->start);
	input->end -= input->start;
	input->start = 0;
	while (input->end < size) {
		ssize_t got = read(input->fd, input->buffer + input->end, BUFFER_SIZE - input->end);

		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return error_from_errno(errno, "at offset %" PRIu64, input->offset);
		input->end += MAX(got, 0);
	}
	return NULL;
}

struct error *input_peek(struct input *input, size_t size, struct cursor *bytes)
{
	struct error *error = input->end - input->start < size ? fill(input, size) : NULL;

	*bytes = cursor_over(input->buffer + input->start, MIN(size, input->end - input->start),
			     input->offset);
	bytes->swapped = input->swapped;
	return error;
}

struct error *input_skip(struct input *input, uint64_t size, byte_list *kept)
{
	while (size) {
		struct cursor part;

		TRY(input_peek(input, MIN(size, BUFFER_SIZE), &part));
		if (!cursor_left(&part))
			return error_at(&part, "it ends %" PRIu64 " bytes before a record does",
					size);
		if (kept)
			put_bytes(kept, part.at, cursor_left(&part));
		input->start += cursor_left(&part);
		input->offset += cursor_left(&part);
		size -= cursor_left(&part);
	}
	return NULL;
}

struct error *input_seek(struct input *input, uint64_t offset)
{
	if (offset > input->size || lseek(input->fd, (off_t)offset, SEEK_SET) < 0)
		return error_create("at offset %" PRIu64 ": it ends before its data at %" PRIu64,
				    input->size, offset);
	input->offset = offset;
	input->start = input->end = 0;
	return NULL;
}

struct error *input_section(const struct input *input, uint64_t offset, uint64_t size,
			    byte_list *storage, struct cursor *bytes)
{
	*bytes = cursor_over("", 0, offset);
	if (offset > input->size || size > input->size - offset)
		return error_at(bytes,
				"a section of %" PRIu64 " bytes runs past the end, at %" PRIu64,
				size, input->size);
	if (size > SECTION_SIZE_MAX)
		return error_at(bytes, "a section is larger than %d MiB", SECTION_SIZE_MAX >> 20);
	VEC_RESERVE(storage, size + 1);
	ssize_t got = pread(input->fd, storage->items, size, (off_t)offset);
	if (got < 0)
		return error_from_errno(errno, "at offset %" PRIu64, offset);
	*bytes = cursor_over(storage->items, got, offset);
	bytes->swapped = input->swapped;
	return NULL;
}
