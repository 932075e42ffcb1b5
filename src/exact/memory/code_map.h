/*
 * Which of a process's memory is code, which translator it goes to, and how a change to it is
 * noticed. A mapping is looked up when it is first executed, and dropped when a system call touches
 * it.
 */
#pragma once

#include "exact/memory/mappings.h"

void code_map_init(struct code_map *map);
/* A child starts with its parent's images, where it is sure to have the same mappings. */
void code_map_fork(struct space *child, const struct space *parent);
/* Tells the runtime of a space that has just been installed what it starts with. */
void code_map_publish(struct space *space);
void code_map_free(struct space *space);

/* The cache for an address: the space's own, unless an image has it. Valid until the next call. */
const struct cache *code_map_cache_for(struct space *space, uint64_t pc);

/* Tracer only, with the space held. Drops a file's fixed code.
 * False if it has to be tried again. */
bool code_map_drop_file(struct space *space, uint64_t key);

/* The space is paused for the rest. */
/* Drops a range's mappings, with their translations. */
void code_map_drop(struct space *space, struct range range);
/* The mapping there goes to the space's own translator from now on. */
void code_map_leave_image(struct space *space, uint64_t address);
/* Drops the mappings whose images lie beyond this much of the arena. */
void code_map_drop_beyond(struct space *space, uint64_t reach);
/* Once --start-at has been reached: the files that waited for it can have images. */
void code_map_drop_starts(struct space *space);
/* Empties the space's own translator. */
void code_map_flush(struct space *space);
