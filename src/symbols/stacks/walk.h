/* The resolver's state, shared by the ways to get a stack from a sample. */
#pragma once

#include "base/hash.h"
#include "symbols/modules/jit.h"
#include "symbols/stacks/resolver.h"

#define CACHE_BITS 15

/* `version` is cache_version(), plus 1 for the frame of a return address in a chain. */
struct cached_address {
	uint64_t version, address;
	const struct location *location; /* NULL for generated code, which changes with time */
	uint8_t past;
	uint32_t id;
};

static inline uint64_t cache_version(const struct address_space *space)
{
	return (space ? address_space_version(space) : UINT64_MAX) * 2;
}

/* Neighbours stay so, since a complete profile goes through its addresses in order. */
static inline struct cached_address *cache_slot(struct cached_address *cache, uint64_t version,
						uint64_t address)
{
	uint64_t start = hash_index(address / 4096 + (version << 40), CACHE_BITS);

	return &cache[(start + address) % (1 << CACHE_BITS)];
}

/* With `only_functions`, the addresses that the location found last stands for. */
struct stretch {
	uint64_t version;
	struct range range;
	const struct location *location;
};

struct resolver {
	struct tasks *tasks;
	struct symbol_options options;
	struct module_set modules;
	struct cached_address *cache;
	struct stretch last;
	const struct record *record; /* the one in hand */
	struct map leaf_callers;     /* by the ids of a leaf and of the frame that follows it */
	VEC(struct frame) frames;
};

/* The stack of one sample, as it grows outwards in the resolver's frames. */
struct walk {
	struct resolver *resolver;
	const struct record_sample *sample;
	const struct address_space *user;
	size_t first_user; /* the index of the innermost frame in user mode */
};

/* `space` is NULL for the modes whose memory is not recorded. */
struct frame resolver_frame(struct resolver *resolver, const struct address_space *space,
			    uint64_t address, uint8_t past);

/* Appends the frames in user mode, from the sample's registers and its copy of the stack. */
enum stack_gap unwind(struct walk *walk, size_t wanted_size);
/* Checks and mends the frames in user mode, which came from a chain of frame pointers. */
enum stack_gap frame_chain_repair(struct walk *walk);

/* A register by its bit in the sample's mask. */
bool sampled_register(const struct record_sample *sample, unsigned bit, uint64_t *value);
/* Whether a stack that reaches this frame has all of the program's own callers. */
bool is_stack_root(const struct frame *frame);
