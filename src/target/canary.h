/* Tries in a child what might be fatal to tally itself. */
#pragma once

#include <stdbool.h>

/* False if the call kills the process that makes it. Call it before any thread is started. */
bool canary_survives(void (*call)(void));
