#include "target/control.h"

#include "base/alloc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

struct control {
	int commands, acknowledgements;
	bool owns_descriptors, at_end;
	char line[128]; /* the rest of a longer one is dropped */
	size_t length;
};

static const char *const command_names[] = {
	[CONTROL_ENABLE] = "enable",
	[CONTROL_DISABLE] = "disable",
	[CONTROL_STOP] = "stop",
	[CONTROL_PING] = "ping",
};

static struct error *adopt_descriptor(const char *text, int *fd)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < 0 || number > INT_MAX)
		return error_create("--control: '%s' is not a descriptor number", text);
	if (fcntl((int)number, F_GETFD) < 0)
		return error_from_errno(errno, "--control: descriptor %ld", number);
	*fd = (int)number;
	return NULL;
}

/* Open for both directions, a FIFO neither waits for the other side nor ends when that leaves. */
static struct error *open_fifo(const char *path, int *fd)
{
	struct stat status;

	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (*fd < 0 || fstat(*fd, &status) < 0)
		return error_from_errno(errno, "--control: cannot open %s", path);
	return S_ISFIFO(status.st_mode) ? NULL : error_create("--control: %s is not a FIFO", path);
}

struct error *control_open(const char *spec, struct control **result)
{
	AUTO(control_guard) struct control *control = NEW(struct control);
	AUTO_FREE char *copy = must_strdup(spec);
	char *rest = copy;
	const char *kind = strsep(&rest, ":"), *first = strsep(&rest, ",");

	control->commands = control->acknowledgements = -1;
	control->owns_descriptors = strcmp(kind, "fifo") == 0;
	if (!first || (!control->owns_descriptors && strcmp(kind, "fd") != 0))
		return error_create(
			"--control takes fd:CONTROL[,ACK] or fifo:CONTROL[,ACK], not '%s'", spec);
	struct error *(*open_end)(const char *, int *) =
		control->owns_descriptors ? open_fifo : adopt_descriptor;
	TRY(open_end(first, &control->commands));
	if (rest && *rest)
		TRY(open_end(rest, &control->acknowledgements));
	*result = TAKE(control);
	return NULL;
}

void control_close(struct control *control)
{
	if (control && control->owns_descriptors) {
		close_guard(&control->commands);
		close_guard(&control->acknowledgements);
	}
	free(control);
}

int control_fd(const struct control *control)
{
	return control && !control->at_end ? control->commands : -1;
}

/* Byte by byte after a poll: the descriptor's flags are shared with others,
 * and stay as they are. */
static bool read_byte(struct control *control, char *byte)
{
	if (poll(&(struct pollfd){ .fd = control_fd(control), .events = POLLIN }, 1, 0) <= 0)
		return false;
	ssize_t length = read(control->commands, byte, 1);
	control->at_end = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
	return length == 1;
}

static enum control_command identify(struct control *control)
{
	size_t length = control->length;

	while (length && isspace((unsigned char)control->line[length - 1]))
		length--;
	control->line[length] = '\0';
	for (size_t id = CONTROL_ENABLE; id < ARRAY_SIZE(command_names); id++)
		if (strcasecmp(control->line, command_names[id]) == 0)
			return (enum control_command)id;
	return CONTROL_UNKNOWN;
}

enum control_command control_next(struct control *control)
{
	bool whole = false;
	char byte;

	while (!whole && read_byte(control, &byte)) {
		if (byte == '\n' || byte == '\0')
			whole = control->length;
		else if (control->length < sizeof(control->line) - 1 &&
			 (control->length || !isspace((unsigned char)byte)))
			control->line[control->length++] = byte;
	}
	if (!control->length)
		return CONTROL_NONE;
	/* perf also takes a known word with no newline, and some callers send that. */
	enum control_command command = identify(control);
	if (!whole && command == CONTROL_UNKNOWN)
		return CONTROL_NONE;
	control->length = 0;
	return command;
}

const char *control_line(const struct control *control)
{
	return control->line;
}

void control_acknowledge(struct control *control)
{
	static const char ack[] = "ack\n"; /* with its NUL, as perf sends it */

	if (control->acknowledgements >= 0 &&
	    write(control->acknowledgements, ack, sizeof(ack)) < 0 && errno == EPIPE)
		control->acknowledgements = -1;
}
