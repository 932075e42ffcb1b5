/*
 * From samples to frames. Files are opened when an address first falls in them, and give names only
 * if they are the ones that were recorded. Repeated addresses cost one cache lookup.
 */
#pragma once

#include "base/range.h"
#include "elf/location.h"
#include "perfdata/info.h"
#include "stream/tasks.h"
#include "symbols/modules/options.h"

/* More frames than this are cut from the outer end. */
#define STACK_DEPTH_MAX 8192

struct frame {
	const struct location *location;
	uint64_t address; /* at run time, as perf prints it */
	/* 1 where `address` is a return address and the location is the call before it, else 0. */
	uint8_t past;
	uint32_t id; /* the location's, which would cost a miss of the cache to read there */
};

/* Why a stack lacks callers. */
enum stack_gap {
	GAP_NONE,
	GAP_NO_FRAME_POINTER,
	GAP_LEAF_CALLER,
	GAP_COPY_TOO_SMALL,
	GAP_COPY_FAILED,
	GAP_NO_UNWIND_TABLE,
	GAP_TOO_DEEP,
	GAP_READ_FROM_OUTSIDE,
	GAP_CALLS_NOT_SEEN,
	GAP_COUNT,
};

struct stack {
	const struct frame *frames; /* innermost first */
	size_t depth;		    /* at least 1 */
	enum stack_gap gap;
	bool folded; /* an interpreter's frames are left out, so the sample's own may be */
};

struct resolver;

/* `info` is NULL for records that are being made on this machine now. Both are borrowed. */
struct resolver *resolver_create(struct tasks *tasks, const struct perfdata_info *info,
				 const struct symbol_options *options);
void resolver_destroy(struct resolver *resolver);

/* One address in the address space of a record's thread, or in the kernel's. */
struct frame resolver_address(struct resolver *resolver, const struct record *record,
			      enum cpu_mode mode, uint64_t address);
/* Addresses that are known to have the same location as the one resolved last. It can be empty. */
struct range resolver_stretch(const struct resolver *resolver);
/* From the call chain, the branch stack or by DWARF unwinding. Valid until the next call. */
struct stack resolver_stack(struct resolver *resolver, const struct record *sample);

/* Whether the runtimes were asked for their names, and the options show those. */
bool resolver_shows_runtime_names(const struct resolver *resolver);

size_t resolver_location_count(const struct resolver *resolver);
const struct location *resolver_location(const struct resolver *resolver, uint32_t id);
/* Those that an address has fallen in so far. */
size_t resolver_dsos(const struct resolver *resolver, const struct dso *const **dsos);

/* perf prints this in place of the address in a call chain. */
static inline uint64_t frame_file_offset(const struct frame *frame)
{
	return frame->location->offset + frame->past;
}

/* The 0x1c of "main+0x1c". Meaningless unless the function is named. */
static inline uint64_t frame_symbol_offset(const struct frame *frame)
{
	return frame->location->address + frame->past - frame->location->function->start;
}
