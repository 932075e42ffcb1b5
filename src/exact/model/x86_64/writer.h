/* What the compiler's files share: its state, and the registers of its code. */
#pragma once

#include "exact/model/compiler.h"
#include "exact/model/x86_64/emit.h"

#define SLEEPER_LISTS 32768
#define TABLE_SIZE 32768
#define PREFETCH_DISTANCE 1024

/* rax, rcx and rdx are scratch. Calls of C keep these: */
#define RECORD RBX /* as its distance from END, so that a carry tells of that */
#define SIMULATOR RBP
#define NOW R12	    /* between steps, later than any use of a line */
#define ORIGINS R13 /* plus twice NEXT_SITE is the place of that site's pc */
#define NEXT_SITE R14
#define END R15
/* These are set again after each: */
#define DATA_USED RSI
#define DATA_HINTS RDI
#define LINE_BITS R8 /* of an address of data, as bextr wants them */
#define CODE_USED R10
#define NEXT_PROBE R11
#define WAY_NUMBERS 4 /* the vector registers from this on */
#define SPARE R9      /* is scratch for routines */

/*
 * A routine for a miss takes an address in rax. edx has the probe as if that address were 0, plus
 * this, since an instruction can start before it.
 */
#define PROBE_BIAS (LONGEST_ACCESS << PROBE_ADDRESS_SHIFT)

#define FIELD(name) in_memory(SIMULATOR, offsetof(struct simulator, name))
#define OF_NEXT_PROBE(name)                                                                        \
	in_memory(NEXT_PROBE, offsetof(struct simulator, origins[0].name) -                        \
				      offsetof(struct simulator, misses.batches))
#define IN_COMPILER(name)                                                                          \
	(offsetof(struct simulator, compiler_room) + offsetof(struct compiler, name))

/* A branch that has gone one way has a no-op in the place of the code that lists it. */
struct sleeper {
	uint32_t code, site;
	uint32_t next; /* 1 + the index of the next in its list; or 0 */
};

/* At a key's bits above its words. */
struct table_entry {
	uint32_t key, pc;
	const uint8_t *entry;
};

_Static_assert(sizeof(struct table_entry) == LOG_PLAN_ALIGNMENT, "a mask makes a key an offset");

struct compiler {
	struct simulator *simulator;
	const struct step *step; /* whose ops are being written */
	bool has_used_data;	 /* at the time in NOW */
	struct out code, stubs;
	uint32_t run, leave, interpret, count_run, move, routines_end; /* offsets in the code */
	/* So are these. The last takes rax and rcx as a probe of data leaves them. */
	uint32_t miss, code_miss, data_miss, probe_miss;
	VEC(struct sleeper) sleepers;
	uint32_t first_sleepers[SLEEPER_LISTS];
	struct table_entry table[TABLE_SIZE];
	_Alignas(16) uint64_t way_numbers[USUAL_WAYS];
};

_Static_assert(sizeof(struct compiler) <= COMPILER_SIZE, "it fits its room");

static inline struct operand in_record(int offset)
{
	return in_array(END, RECORD, 0, offset);
}

static inline struct operand in_ways(const struct compiler *compiler,
				     const struct first_level *cache, unsigned way)
{
	return in_array(cache == &compiler->simulator->code ? CODE_USED : DATA_USED, way, 3, 0);
}

static inline struct operand in_tags(const struct compiler *compiler,
				     const struct first_level *cache, unsigned way)
{
	struct operand operand = in_ways(compiler, cache, way);

	operand.displacement = (int32_t)((char *)cache->tags - (char *)cache->used);
	return operand;
}

static inline struct operand in_hints(const struct compiler *compiler,
				      const struct first_level *cache, unsigned index)
{
	if (cache == &compiler->simulator->data)
		return in_array(DATA_HINTS, index, 1, 0);
	return in_array(SIMULATOR, index, 1, offsetof(struct simulator, code.hints));
}

static inline bool has_first_fetch(const struct step *step)
{
	return step->op_count && step->ops->kind == OP_FETCH;
}

/* routines.c */
void write_routines(struct compiler *compiler);

/* body.c. Of `compiler->step`, as is the op of the second. */
void write_body(struct compiler *compiler, struct step *step);
/* A fetch, or an access to a fixed address. Its first line may be known to have been used last. */
void write_fixed(struct compiler *compiler, const struct op *op, bool has_first_line);
/* As simulator_move(), to the record's context. */
void write_move(struct compiler *compiler);
uint64_t line_of(const struct first_level *cache, uint64_t address);

/* compiler.c. Lists a conditional branch, which has gone this way before. */
void write_conditional(struct compiler *compiler, uint64_t pc, uint32_t site);
