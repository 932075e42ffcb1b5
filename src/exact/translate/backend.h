/* What an architecture does to a cache, besides what writer.h lists. */
#pragma once

#include "exact/translate/cache.h"

/* A jump at each gate's place in the window, to the runtime's. */
void backend_write_gates(const struct translator *cache);
void backend_write_stub(const struct translator *cache, uint32_t id);
/* Makes a patchable branch lead to `code`. Threads may be running it. */
void backend_patch_branch(const struct translator *cache, uint32_t site, uint32_t code);
/*
 * Makes a checked entry miss from now on, since tables may still hold it. It changes CLOSING_SIZE
 * bytes at most. With CLOSES_LIVE_CODE, threads may be running it.
 */
void backend_close_entry(const struct translator *cache, const struct entry *entry);
/* Where a thread that left through an exit goes on, once that is linked to `code`. */
uint32_t backend_way_back(const struct translator *cache, uint32_t exit, uint32_t code);
/* The number by which code finds the base's slot. */
int64_t backend_base_number(const struct translator *cache);
/* Adds `change` to the number at a relocation's site. */
void backend_relocate(const struct translator *cache, uint32_t site, int64_t change);

/* Whether backend_patch_branch() could be given this exit's site. */
bool backend_is_patchable(const struct exit *exit);
