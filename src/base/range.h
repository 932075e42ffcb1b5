/* Addresses from `start` up to, and not including, `end`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct range {
	uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline bool ranges_meet(struct range a, struct range b)
{
	return a.start < b.end && b.start < a.end;
}
