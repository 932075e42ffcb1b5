/*
 * Watches a recording being made, and keeps the names of the sampled functions of those files that
 * are likely to be rebuilt or to vanish: all but the system's own. It keeps the names of generated
 * code too.
 */
#pragma once

#include "perfdata/info.h"

struct name_saver;

struct name_saver *name_saver_create(bool runtime_names);
/* Accepts NULL. */
void name_saver_destroy(struct name_saver *name_saver);

/* Takes records in any order. A mapping must come soon, while its file can still be opened. */
struct record_sink *name_saver_sink(struct name_saver *name_saver);
/* See jit_watcher_has_list(). */
bool name_saver_has_code_list(struct name_saver *name_saver, pid_t pid);
/* Fills in the kinds that are about names. */
void name_saver_write(const struct name_saver *name_saver, byte_list kept[KEPT_KIND_COUNT]);
