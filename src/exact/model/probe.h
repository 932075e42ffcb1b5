/*
 * A probe is one look at a cache, in a word: the low 48 bits of an address, above 16 bits that say
 * what is done there.
 */
#pragma once

#include <stdint.h>

#define PROBE_ADDRESS_SHIFT 16
#define PROBE_ADDRESSES (1ull << (64 - PROBE_ADDRESS_SHIFT))
#define LONGEST_ACCESS 64 /* a longer one is several */

/* Its size less 1 is the low byte. The flags lie above the bits of an offset in any line. */
#define PROBE_KIND_SHIFT 13
#define PROBE_WRITES (1 << PROBE_KIND_SHIFT)
#define PROBE_CODE (2 << PROBE_KIND_SHIFT)
#define PROBE_WAS_CACHED 0x8000 /* it hit in the first level, but has to be looked at */

static inline uint64_t probe_for(uint64_t address, unsigned size, unsigned flags)
{
	return address << PROBE_ADDRESS_SHIFT | (size - 1) | flags;
}

/* The first and last byte of the access or the instruction. */
struct extent {
	uint64_t first, last;
};

static inline struct extent probe_extent(uint64_t probe)
{
	uint64_t address = probe >> PROBE_ADDRESS_SHIFT;

	return (struct extent){ address, address + (uint8_t)probe };
}
