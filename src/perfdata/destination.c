#include "perfdata/destination.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static struct error *failure(const struct destination *to)
{
	return error_from_errno(errno, "cannot write %s", to->name);
}

static int open_temporary(struct destination *to, const char *path)
{
	to->target = realpath(path, NULL) ?: must_strdup(path);
	AUTO_FREE char *temporary = must_format("%s.XXXXXX", to->target);
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0)
		to->temporary = TAKE(temporary);
	return fd;
}

struct error *destination_open(struct destination *to, const char *path)
{
	bool standard = !strcmp(path, "-");
	struct stat old;

	*to = (struct destination){ .fd = -1 };
	to->name = must_strdup(standard ? "standard output" : path);
	to->stream = standard || !*path || (!stat(path, &old) && !S_ISREG(old.st_mode));
	if (standard)
		to->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	else
		to->fd = to->stream ? open(path, O_WRONLY | O_CLOEXEC) : open_temporary(to, path);
	if (to->fd < 0)
		return failure(to);
	if (isatty(to->fd))
		return error_create("%s is a terminal, and a recording is not text", to->name);
	return NULL;
}

void destination_close(struct destination *to)
{
	close_guard(&to->fd);
	if (to->temporary)
		unlink(to->temporary);
	free(to->name);
	free(to->temporary);
	free(to->target);
}

struct error *destination_commit(struct destination *to)
{
	struct stat earlier;

	if (!to->temporary)
		return NULL;
	AUTO_FREE char *old = must_format("%s.old", to->target);
	if (!stat(to->target, &earlier) && earlier.st_size && rename(to->target, old))
		return error_from_errno(errno, "cannot keep the earlier %s as %s", to->name, old);
	if (rename(to->temporary, to->target))
		return failure(to);
	free(TAKE(to->temporary));
	return NULL;
}

struct error *destination_append(struct destination *to, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(to->fd, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return failure(to);
		done += MAX(written, 0);
		to->size += MAX(written, 0);
	}
	return NULL;
}

struct error *destination_rewrite_start(struct destination *to, const void *bytes, size_t size)
{
	return pwrite(to->fd, bytes, size, 0) == (ssize_t)size ? NULL : failure(to);
}
