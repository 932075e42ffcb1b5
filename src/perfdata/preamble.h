/* Writes what surrounds the records: the inverse of header.h. */
#pragma once

#include "perfdata/bytes.h"

/* Everything before the data of a file. `header` gets the copy that is kept up to date. */
void preamble_of_file(const struct perfdata_info *info, struct file_header *header, byte_list *out);
/* Everything after it: the features, whose bits are set in `header`. */
void postamble_of_file(const struct perfdata_info *info, struct file_header *header,
		       byte_list *out);

/* The start of a pipe, which holds the events and the features too. */
struct error *preamble_of_pipe(const struct perfdata_info *info, byte_list *out);
