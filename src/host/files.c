#include "host/files.h"

#include "host/system.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF(1, 0) static int open_path(const char *format, va_list arguments)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), format, arguments) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	return host_open(path);
}

/* Opens the path that the calling function's variable arguments spell. */
#define OPEN_PATH(format)                                                                          \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		int opened = open_path(format, arguments);                                         \
		va_end(arguments);                                                                 \
		opened;                                                                            \
	})

static int read_text(int fd, char *text, size_t size)
{
	size_t length = 0;
	ssize_t got = 0;

	text[0] = '\0';
	if (fd < 0)
		return -fd;
	while (length < size - 1 && (got = read(fd, text + length, size - 1 - length)) > 0)
		length += (size_t)got;
	if (got < 0)
		length = 0;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return got < 0 ? errno : 0;
}

int host_read(char *text, size_t size, const char *path, ...)
{
	AUTO_CLOSE int fd = OPEN_PATH(path);

	return read_text(fd, text, size);
}

bool host_read_number(int64_t *value, const char *path, ...)
{
	AUTO_CLOSE int fd = OPEN_PATH(path);
	char text[32], *end;

	read_text(fd, text, sizeof(text));
	long long number = strtoll(text, &end, 10);
	if (end == text || *end)
		return false;
	*value = number;
	return true;
}

int host_reach(const char *path, ...)
{
	AUTO_CLOSE int fd = OPEN_PATH(path);

	return fd < 0 ? -fd : 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int host_each(bool (*visit)(const char *name, void *context), void *context, const char *path, ...)
{
	AUTO_CLOSE int fd = OPEN_PATH(path);
	struct dirent **entries;
	bool more = true;

	if (fd < 0)
		return -fd;
	int count = scandirat(fd, ".", &entries, is_visible, versionsort);
	if (count < 0)
		return errno;
	for (int i = 0; i < count; i++) {
		more = more && visit(entries[i]->d_name, context);
		free(entries[i]);
	}
	free(entries);
	return 0;
}
