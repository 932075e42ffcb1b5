/* Building JSON with jansson, for baselines and views. Running out of memory ends tally. */
#pragma once

#include "base/alloc.h"
#include "diagnose/cause.h"

#include <jansson.h>
#include <stdio.h>

json_t *json_must(json_t *value) __attribute__((returns_nonnull));
/* A string that may not be UTF-8 goes through json_text() or result_keep() first. */
#define JSON(...) json_must(json_pack(__VA_ARGS__))

/* Where the bytes are not UTF-8, those past ASCII are spelled \xNN. */
json_t *json_text(const char *bytes) __attribute__((returns_nonnull));
/* A whole number has no decimal point, and one that is not finite is null. */
json_t *json_amount(double value);
/* Adds the members cause, detail and fix if there is a cause, and returns `object`. */
json_t *json_with_cause(json_t *object, const struct cause *cause);

/* Consumes `root`. Only ASCII is written, so no name can act on a terminal. */
void json_write(FILE *out, json_t *root);
