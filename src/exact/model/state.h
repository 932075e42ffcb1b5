/*
 * The inside of a simulator, for the files of this folder.
 *
 *   records.c    finds each record's step, which steps.c makes of its plans
 *   interpret.c  takes a step through the first-level caches, and lists misses and branches
 *   compiler.h   does the same in machine code, for steps that run often
 *   stages.c     takes the lists through the last level and the predictor
 *
 * The last two lists share nothing with the rest, so other threads can work on them.
 */
#pragma once

#include "base/vec.h"
#include "exact/model/first_level.h"
#include "exact/model/last_level.h"
#include "exact/model/pages.h"
#include "exact/model/predictor.h"
#include "exact/model/simulator.h"
#include "exact/model/step.h"

#include <pthread.h>
#include <stdatomic.h>

#define STEP_BUCKETS 65536
#define COMPILER_SIZE (644 * 1024)
#define CALL_SITES 1024
#define HOST_LINE 128 /* what two threads write lies this far apart */

#define BATCH_COUNT 12
#define BATCH_SIZE 0x10000 /* bytes */
#define BATCH_PROBES (BATCH_SIZE / sizeof(uint64_t))
#define BATCH_SITES (BATCH_SIZE / sizeof(uint32_t))

/* What a cost is charged to. */
struct origin {
	uint64_t where, pc;
};

struct item {
	uint64_t pc, where;
	size_t next; /* with the same key; 0 ends the list */
	struct costs costs;
};

/* A ring of batches, which one thread fills and any works off. */
struct stage {
	_Alignas(HOST_LINE) pthread_mutex_t lock;
	atomic_size_t filled, done;
	struct costs totals;
	void (*settle)(struct simulator *simulator, const void *batch, size_t size);
	size_t sizes[BATCH_COUNT];
	_Alignas(HOST_LINE) union batch {
		uint64_t probes[BATCH_PROBES];
		uint32_t sites[BATCH_SITES];
	} batches[BATCH_COUNT];
};

struct simulator {
	uint64_t now, where;
	/* The stack pointer at the entry of the allocator that the thread is in, or UINT64_MAX. */
	uint64_t allocator_sp;
	uint64_t *next_probe, *probes_end; /* in the batch of `misses` that is being filled */
	uint32_t *next_site, *sites_end;   /* and in that of `branches` */
	bool itemises;
	struct simulator_config config;
	struct costs totals, harvested;
	VEC(struct item) items;
	struct map item_numbers;
	VEC(struct step *) counted; /* those with runs */
	VEC(char *) step_chunks;
	size_t chunk_left;
	uint64_t heap_end; /* as last asked of brk */
	/* The last branch, until it is known where it went. */
	struct open_branch {
		struct origin origin;
		uint64_t end;
		enum log_ending ending; /* as a step's */
	} open;
	struct compiler *compiler;
	bool lacks_compiler;
	size_t compiled_size, turned_away;
	struct call_site {
		uint64_t sp, pc;
	} call_sites[CALL_SITES];     /* the latest, by the callee's stack pointer */
	uint8_t ways[1 << WAYS_BITS]; /* that a branch has gone */
	struct first_level data, code;
	struct step *steps[STEP_BUCKETS];
	_Alignas(HOST_LINE) char compiler_room[COMPILER_SIZE]; /* where its code reaches it */
	/* Only if it itemises. Then each stage uses only its first batch, and these go with that.
	 */
	struct origin probe_origins[BATCH_PROBES], site_origins[BATCH_SITES];

	struct stage misses; /* and the accesses that lacked a hint */
	struct last_level last_level;
	struct pages pages;
	struct stage branches;
	struct predictor predictor;
	const uint32_t *mispredicted[BATCH_SITES];
};

static inline struct step **bucket_for(struct simulator *simulator, uint32_t key)
{
	return &simulator->steps[key / LOG_PLAN_ALIGNMENT % STEP_BUCKETS];
}

/* steps.c. NULL if the key leads to no plan. */
struct step *step_find(struct simulator *simulator, uint32_t key);
bool steps_are_many(const struct simulator *simulator);
void steps_free(struct simulator *simulator);

/* items.c */
void itemise(struct simulator *simulator, uint64_t where, uint64_t pc, enum cost cost,
	     uint64_t amount);
/* For `accesses_by_address`: the step has run whole, in the current context. */
void items_count_run(struct simulator *simulator, struct step *step);
void items_take_runs(struct simulator *simulator);

static inline void charge_at(struct simulator *simulator, struct origin origin, enum cost cost,
			     uint64_t amount)
{
	simulator->totals.of[cost] += amount;
	if (simulator->itemises)
		itemise(simulator, origin.where, origin.pc, cost, amount);
}

static inline void charge(struct simulator *simulator, uint64_t pc, enum cost cost, uint64_t amount)
{
	charge_at(simulator, (struct origin){ simulator->where, pc }, cost, amount);
}

/* stages.c */
void stages_init(struct simulator *simulator);
void stages_free(struct simulator *simulator);
/* Each hands on the batch that is being filled, and begins another. */
void stages_pass_probes(struct simulator *simulator);
void stages_pass_sites(struct simulator *simulator);
/* Each leaves no work in its stage, and all its costs in `totals`. */
void stages_finish_probes(struct simulator *simulator);
void stages_finish_sites(struct simulator *simulator);

/* interpret.c. These give false for a record that makes no sense. */
bool interpret(struct simulator *simulator, struct step *step, const uint8_t *record,
	       const struct log_cut *cut);
/* Some of a step's ops, but for OP_FALL. */
struct op_range {
	uint16_t first, count;
};
bool interpret_ops(struct simulator *simulator, const struct step *step, struct op_range range,
		   const uint8_t *record);
/* An access or a fetch. */
void follow_probe(struct simulator *simulator, uint64_t probe, uint64_t pc);
/* The same, where first_level_hits() is false. */
void follow_miss(struct simulator *simulator, uint64_t probe, uint64_t pc);
/* `target` is for an indirect one. */
void follow_branch(struct simulator *simulator, struct origin origin, uint32_t site,
		   uint64_t target);

static inline void open_branch(struct simulator *simulator, const struct step *step)
{
	simulator->open = (struct open_branch){ { simulator->where, step->pc + step->last_offset },
						step->pc + step->length,
						step->ending };
}

/* Of a branch that ends a step, and has led to `pc`. */
static inline unsigned way_gone(enum log_ending ending, uint64_t end, uint64_t pc)
{
	return ending == ENDING_INDIRECT ? BRANCH_BOTH : pc == end ? BRANCH_FALLS : BRANCH_TAKEN;
}
