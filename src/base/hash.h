#pragma once

#include <stddef.h>
#include <stdint.h>

/* The key's place in a table of 2^bits, by Fibonacci hashing. `bits` is from 1 to 64. */
static inline size_t hash_index(uint64_t key, unsigned bits)
{
	return (size_t)(key * 0x9e3779b97f4a7c15 >> (64 - bits));
}
