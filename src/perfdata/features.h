/* The optional sections of a file, which a pipe carries as records: both directions. */
#pragma once

#include "perfdata/bytes.h"
#include "perfdata/catalog.h"

bool feature_is_read(uint64_t feature);
/* A feature that tally has no use for is stepped over. */
struct error *feature_read(struct catalog *catalog, uint64_t feature, struct cursor *in);
/* Appends the section. False if the info has nothing for it. */
bool feature_write(const struct perfdata_info *info, uint64_t feature, byte_list *out);
