/* What the libFuzzer targets share. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that every input has to keep. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *condition);

/* Consumes the error, which has to have a message. True if there was none. */
bool fuzz_succeeded(struct error *error);
/* Reads all of the bytes, so that the sanitizer checks them. */
void fuzz_touch(const void *bytes, size_t size);
void fuzz_touch_string(const char *text);

/* A descriptor of a new file in memory. */
int fuzz_file(const void *data, size_t size);
/* The path of such a file, which lasts until the next call. */
const char *fuzz_path(const void *data, size_t size);

/*
 * The targets run on the machine that the folder "devices" describes, never on the real one. If
 * this is set and gives text for a path, that file holds the text instead.
 */
extern const char *(*fuzz_host_text)(const char *path);
