/*
 * Has chunks of records written in order on a thread of its own. A complete profile comes in bursts
 * of tens of megabytes, and the measured program would wait while they are compressed.
 */
#pragma once

#include "perfdata/info.h"

struct backlog;

/* Empties `records`. After an error it is not called again. */
typedef struct error *chunk_writer(void *context, byte_list *records, bool ends_round);

/* NULL if no thread can be spared. */
struct backlog *backlog_create(chunk_writer *write, void *context);
/* Takes the records, and leaves an empty list. Waits while the backlog is at its bound. */
void backlog_add(struct backlog *backlog, byte_list *records, bool ends_round);
/* Gives the error of a write, once. */
struct error *backlog_take_error(struct backlog *backlog);
/* Waits until all is written, and destroys it. Accepts NULL. */
struct error *backlog_finish(struct backlog *backlog);
