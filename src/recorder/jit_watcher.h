/*
 * Follows the perf maps and jitdumps of the recorded processes while they are written. That dates
 * the lines of a map, and saves both from the end of a container and from the next user of a pid.
 */
#pragma once

#include "perfdata/info.h"

struct jit_watcher;

struct jit_watcher *jit_watcher_create(void);
void jit_watcher_destroy(struct jit_watcher *watcher);

/* Takes records in any order. Its thread starts with the first that shows generated code. */
void jit_watcher_put(struct jit_watcher *watcher, const struct record *record);
/* Whether the process has begun a perf map or a jitdump. For any thread. */
bool jit_watcher_has_list(struct jit_watcher *watcher, pid_t pid);
/* Stops, and appends the lists in the form of kept_code.h. */
void jit_watcher_finish(struct jit_watcher *watcher, byte_list *kept);
