/* Which machine a result comes from, as far as that changes counts. */
#pragma once

#include "compare/result.h"

/* As in a baseline: "cpu", "libc" and "tally". */
extern const char *const fingerprint_names[FINGERPRINT_PARTS];

void fingerprint_take(struct result *result);
