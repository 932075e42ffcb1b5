/*
 * A large program's cache outgrows the TLB, and a fault for each small page costs as much as
 * translating the code in it. So once a cache has grown, it moves to huge pages where the kernel
 * has them. A short process never pays for clearing one.
 */
#pragma once

#include "exact/translate/translator.h"

/* A shared mapping that huge pages can back. NULL with errno on failure. */
void *huge_pages_map(int fd, uint64_t offset, size_t size);

/* `*covered` starts at 0, and is how much of the window has been dealt with. */
void huge_pages_follow(const struct translator *translator, uint64_t *covered);

/* Makes the one that begins next, unless it goes past `end`. */
void huge_pages_ahead(const volatile void *at, const void *end);

/* For memory that is about to be written whole: gets its pages at once. Small ones come sooner. */
void huge_pages_prepare(void *start, size_t size);

/* Zeroes a window, and gives its memory back. */
void huge_pages_zero(struct window window);
