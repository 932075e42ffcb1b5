/* Small macros and scope guards that every layer uses. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* The alignment is a power of two. */
#define ALIGN_DOWN(value, alignment) ((value) & ~((uint64_t)(alignment)-1))
#define ALIGN_UP(value, alignment) ALIGN_DOWN((value) + (alignment)-1, alignment)

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Calls guard(&variable) when the variable leaves its scope. */
#define AUTO(guard) __attribute__((cleanup(guard)))
#define AUTO_FREE AUTO(free_guard)
#define AUTO_CLOSE AUTO(close_guard)

static inline void free_guard(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_guard(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Moves a pointer out of a guarded variable, leaving NULL. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
