/* The small text files in which the kernel describes the machine. Paths are printf formats. */
#pragma once

#include "base/util.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As much of a file as fits, less trailing white space. Gives 0, or the errno and empty text. */
int host_read(char *text, size_t size, const char *path, ...) PRINTF(3, 4);
/* A file that holds one integer. On false, `value` is untouched. */
bool host_read_number(int64_t *value, const char *path, ...) PRINTF(2, 3);
/* 0 if this user can open it, else the errno. */
int host_reach(const char *path, ...) PRINTF(1, 2);

/* Visits a folder's entries in order of name, until `visit` gives false. Gives 0 or the errno. */
int host_each(bool (*visit)(const char *name, void *context), void *context, const char *path, ...)
	PRINTF(3, 4);
