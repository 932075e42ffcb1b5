/* perf's --control protocol: a line for each command, and "ack\n" once it has been carried out. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct control;

enum control_command {
	CONTROL_NONE, /* no whole line is waiting */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_UNKNOWN,
};

/* `spec` is "fd:CONTROL[,ACK]" or "fifo:CONTROL[,ACK]". */
struct error *control_open(const char *spec, struct control **result);
/* Accepts NULL. */
void control_close(struct control *control);

static inline void control_guard(struct control **control)
{
	control_close(*control);
}

/* What to poll; it is -1 for NULL, and once the other side has closed. */
int control_fd(const struct control *control);
/* Never blocks. Call it until it gives CONTROL_NONE. */
enum control_command control_next(struct control *control);
/* The text of the command that control_next() gave last. */
const char *control_line(const struct control *control);
void control_acknowledge(struct control *control);
