/*
 * An event's name, and tally's notes on it: where its numbers came from, and why. They are records
 * at the head of the data, so that they survive whatever happens to the end of the file.
 */
#pragma once

#include "perfdata/bytes.h"
#include "perfdata/catalog.h"

/* The body of a USER_RECORD_EVENT_UPDATE. */
struct error *notes_read(struct catalog *catalog, struct cursor *in);
/* Appends the records for all events. */
void notes_write(const struct catalog *catalog, byte_list *out);
/* Only once in a file. */
void notes_write_omissions(const struct catalog *catalog, byte_list *out);
