/*
 * Writable code. A page is write-protected before it is translated, and forgotten at the first
 * write. More writes are likely, and each would stop all threads. So the page is then left "open",
 * and its translation checks its own bytes, until that has cost about as much as a guard would.
 */
#pragma once

#include "exact/memory/mappings.h"

/* To check so many blocks takes about as long as to place a guard, lift it and translate again. */
#define BLOCKS_PER_HEAT 131072

/* For a page of a writable TRUST_WATCHED mapping: READY with its trust, or NEEDS_GUARD. */
enum verdict guard_judge(const struct code_map *map, uint64_t address, struct code_page *page);
/* The last of that many was there. True if the page is to be forgotten, and so get a guard. */
bool guard_takes_heat(struct code_map *map, uint64_t address);
void guards_free(struct code_map *map);

/*
 * Answers a request: the task is to protect the page itself, which takes no ptrace stop, and to
 * ask again. A pause cancels the order, and leaves it unknown whether the page is protected.
 */
bool guard_order(struct task *task, uint64_t address);
void guard_confirm(struct task *task);

/* Whether any page there is watched and not exposed. */
bool guards_may_be_in(const struct space *space, struct range range);
/* Exposes the pages of a range that are in the mapping, and have no guard. */
void guards_forbid(struct space *space, struct code_mapping *mapping, struct range range);
/* No page gets a guard from now on. Those that have one lose it at the space's next stop. */
void guards_give_up(struct space *space);

/* The rest is for the tracer, with a stopped task that has its own registers. */
/* Whether a guard caused a write fault. If so, the write can now be tried again. */
bool guard_explains_fault(struct task *task, uint64_t address);
/*
 * Gives the pages their protection back. The space is paused. False if the task is killed
 * meanwhile: another process may share its memory, so each guard then stays as one that may be in
 * place.
 */
bool guards_remove(struct task *task, struct range range);
/* The same, and the mappings there never get another. */
void guards_renounce(struct task *task, struct range range);
/* The same for those pages alone. */
void guards_expose(struct task *task, struct range range);

/* A forked child has its parent's guards and none of its own translations. */
void guards_bequeath(const struct space *space, struct task *child);
void guards_disown(struct task *child, uint64_t syscall_pc);
