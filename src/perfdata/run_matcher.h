/*
 * Tells zstd where the samples of a complete profile repeat earlier bytes. Its own search takes
 * several times as long, and misses most of what they share with those of an earlier process.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <zstd.h>

struct run_matcher;

/* Has the stream ask it first. Each piece has to be flushed before the next is taken. */
struct run_matcher *run_matcher_create(ZSTD_CStream *zstd) __attribute__((returns_nonnull));
void run_matcher_destroy(struct run_matcher *matcher);
/* Gives the size of the stream's next piece: the first of these records that are runs, or none. */
size_t run_matcher_take(struct run_matcher *matcher, const uint8_t *records, size_t size);
