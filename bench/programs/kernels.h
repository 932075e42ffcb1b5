/* What the programs of the model's benchmarks share. `PROGRAM` lists;
 * `PROGRAM NAME [b]` runs one. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KB ((size_t)1024)
#define MB (KB * KB)
#define REPEAT(i, times) for (size_t i = 0; i < (size_t)(times); i++)
/* Keeps the compiler from removing a value's computation, or from turning a branch into a move. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
/* For the body of an `if`. With no instruction there, its branch would lead one way only. */
#define ACT() __asm__ volatile("nop")
#define APART __attribute__((noinline))

struct kernel {
	const char *name;
	void (*run)(size_t setting);
	size_t settings[2]; /* the second is for variant b */
};

static inline uint64_t next_random(void)
{
	static uint64_t state = 88172645463325252;

	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

/* One cycle through all the cells, in order or at random.
 * A cell's first word is the next's index. */
static inline size_t *make_cycle(size_t cells, size_t words, bool shuffled)
{
	size_t *next = calloc((cells + 1) * words, sizeof(*next));

	REPEAT(i, cells)
	next[i * words] = (shuffled ? i : (i + 1) % cells) * words;
	for (size_t i = cells - 1; shuffled && i; i--) {
		size_t other = next_random() % i * words, kept = next[i * words];

		next[i * words] = next[other];
		next[other] = kept;
	}
	return next;
}

static inline int run_kernel(const struct kernel *kernels, char **argv)
{
	for (const struct kernel *kernel = kernels; kernel->name; kernel++) {
		if (!argv[1]) {
			puts(kernel->name);
		} else if (!strcmp(argv[1], kernel->name)) {
			kernel->run(kernel->settings[argv[2] != NULL]);
			return 0;
		}
	}
	return argv[1] != NULL;
}
