/* The meters of one run, working as one. For measure.c, which decides when. */
#pragma once

#include "measure/measure.h"

struct session;

/* `target` is what is counted: a held command, attached tasks, or NULL for CPUs. */
struct error *session_open(const struct measure_request *request, struct target *target,
			   struct measurement *result, struct session **opened);
/* Accepts NULL. */
void session_close(struct session *session);

static inline void session_guard(struct session **session)
{
	session_close(*session);
}

/* Whether every event is already known to be unavailable. */
bool session_is_hopeless(const struct session *session);

/* Just before the command is released. */
void session_begin(struct session *session);
void session_enable(struct session *session, bool enabled);
void session_tend(struct session *session);
/* Stops counting, and lets go of whatever still runs. */
void session_finish(struct session *session);

/* Fills an empty measurement with the rows since the last interval. */
void session_read_interval(struct session *session, struct measurement *interval);
/* Completes the result that session_open() was given. */
void session_read_total(struct session *session);
