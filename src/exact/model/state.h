/*
 * The inside of a simulator, for the files of this folder.
 *
 *   records.c    finds each record's step, which steps.c makes of its plans
 *   interpret.c  takes a step through the first-level caches, and lists misses and branches
 *   compiler.h   does the same in machine code, for steps that run often
 *   runs.c       counts whole steps, where a profile has every access
 *   stages.c     takes the lists through the predictor, and through misses.c and the last level
 *
 * The last two lists share nothing with the rest, so other threads can work on them.
 */
#pragma once

#include "base/vec.h"
#include "exact/model/first_level.h"
#include "exact/model/items.h"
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

#define RECENT_BITS 14
#define BATCH_COUNT 12
#define BATCH_SIZE 0x10000 /* bytes */
#define BATCH_PROBES (BATCH_SIZE / sizeof(uint64_t))
#define BATCH_SITES (BATCH_SIZE / sizeof(uint32_t))

/* A ring of batches, which one thread fills and any works off. */
struct stage {
	_Alignas(HOST_LINE) pthread_mutex_t lock;
	atomic_size_t filled, done;
	struct costs totals;
	struct item_tables items;
	atomic_size_t addresses, contexts; /* how many items it has, for other threads */
	void (*settle)(struct simulator *simulator, const void *batch, size_t size);
	size_t sizes[BATCH_COUNT];
	_Alignas(HOST_LINE) union batch {
		uint64_t probes[BATCH_PROBES];
		uint32_t sites[BATCH_SITES];
	} batches[BATCH_COUNT];
};

/* Of misses. See misses.c. */
struct tallies {
	uint64_t first_level, last_level;
};

/* Of each probe and site, in the order of the stage's batches. Only what is itemised is written. */
struct origins {
	uint64_t probe_pcs[BATCH_COUNT * BATCH_PROBES], probe_wheres[BATCH_COUNT * BATCH_PROBES];
	uint64_t site_pcs[BATCH_COUNT * BATCH_SITES], site_wheres[BATCH_COUNT * BATCH_SITES];
	/* Misses that are in no item yet, by a hash. */
	_Alignas(HOST_LINE) struct recent_miss {
		struct origin origin;
		struct tallies tallies;
	} recent[1 << RECENT_BITS];
};

struct simulator {
	uint64_t now, where;
	/* The stack pointer at the entry of the allocator that the thread is in, or UINT64_MAX. */
	uint64_t allocator_sp;
	uint64_t *next_probe, *probes_end; /* in the batch of `misses` that is being filled */
	uint32_t *next_site, *sites_end;   /* and in that of `branches` */
	struct costs totals, harvested;
	struct item_tables items;
	VEC(struct step *) counted; /* those with runs */
	uint64_t where_of_runs;
	struct costs in_context; /* of the runs since `where` last changed */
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
	size_t compiled_size;
	size_t turned_away; /* steps that compiled code has lacked since its room was full */
	struct call_site {
		uint64_t sp, pc;
	} call_sites[CALL_SITES];     /* the latest, by the callee's stack pointer */
	uint8_t ways[1 << WAYS_BITS]; /* that a branch has gone */
	struct first_level data, code;
	struct step *steps[STEP_BUCKETS];
	_Alignas(HOST_LINE) char compiler_room[COMPILER_SIZE]; /* where its code reaches it */

	_Alignas(HOST_LINE) struct simulator_config config;
	bool itemises;

	struct stage misses; /* and the accesses that lacked a hint */
	struct last_level last_level;
	struct pages pages;
	VEC(struct recent_miss *) recent_in_use;
	struct stage branches;
	struct predictor predictor;
	const uint32_t *mispredicted[BATCH_SITES];
	struct origins origins[]; /* one, if it itemises */
};

static inline struct step **bucket_for(struct simulator *simulator, uint32_t key)
{
	return &simulator->steps[key / LOG_PLAN_ALIGNMENT % STEP_BUCKETS];
}

/* steps.c. NULL if the key leads to no plan. */
struct step *step_find(struct simulator *simulator, uint32_t key);
bool steps_are_many(const struct simulator *simulator);
void steps_free(struct simulator *simulator);

/* runs.c */
#define RUN_COSTS 4
extern const enum cost run_costs[RUN_COSTS];
/* Of one run. They are among `run_costs`. */
void runs_add_costs(const struct step *step, struct costs *costs);
/* The step has run whole. */
void runs_count(struct simulator *simulator, struct step *step);
void runs_charge_addresses(struct simulator *simulator);
void runs_charge_context(struct simulator *simulator);

/* Whether it keeps `in_context`. */
static inline bool sums_runs(const struct simulator *simulator)
{
	return simulator->config.accesses_by_address && simulator->config.has_tree;
}

static inline bool has_contexts(const struct simulator *simulator)
{
	return simulator->config.log & LOG_CONTEXT;
}

static inline size_t probe_number(const struct simulator *simulator, const uint64_t *probe)
{
	return (size_t)((const char *)probe - (const char *)simulator->misses.batches) /
	       sizeof(*probe);
}

static inline size_t site_number(const struct simulator *simulator, const uint32_t *site)
{
	return (size_t)((const char *)site - (const char *)simulator->branches.batches) /
	       sizeof(*site);
}

static inline void charge_at(struct simulator *simulator, struct origin origin, enum cost cost,
			     uint64_t amount)
{
	simulator->totals.of[cost] += amount;
	if (simulator->itemises)
		item_tables_add(&simulator->items, &simulator->config, origin, cost, amount);
}

static inline void charge(struct simulator *simulator, uint64_t pc, enum cost cost, uint64_t amount)
{
	charge_at(simulator, (struct origin){ simulator->where, pc }, cost, amount);
}

static inline struct origin origin_among(const struct simulator *simulator, const uint64_t *wheres,
					 const uint64_t *pcs, size_t number)
{
	return (struct origin){ has_contexts(simulator) ? wheres[number] : 0,
				simulator->config.by_address ? pcs[number] : 0 };
}

/* misses.c. The second leaves none among the recent ones. */
void misses_settle(struct simulator *simulator, const void *batch, size_t size);
void misses_flush(struct simulator *simulator);

/* stages.c */
void stages_init(struct simulator *simulator);
void stages_free(struct simulator *simulator);
/* Each hands on the batch that is being filled, and begins another. */
void stages_pass_probes(struct simulator *simulator);
void stages_pass_sites(struct simulator *simulator);
/* Each leaves no work in its stage, and all its costs in `totals`. */
void stages_finish_probes(struct simulator *simulator);
void stages_finish_sites(struct simulator *simulator);
/* Does both of those first. */
void stages_harvest(struct simulator *simulator, enum harvest harvest, cost_visitor *visit,
		    void *context);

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
