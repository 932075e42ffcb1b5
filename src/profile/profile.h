/* Samples, summed by task and call stack. Memory grows only with the distinct stacks. */
#pragma once

#include "profile/contexts.h"
#include "profile/processes.h"
#include "profile/stack_set.h"
#include "symbols/stacks/resolver.h"

struct profile;

/* Whose samples a stack holds. */
struct profile_task {
	pid_t pid, tid; /* 0 unless the options keep threads apart */
	int32_t cpu;	/* RECORD_NO_ID unless the options keep CPUs apart */
	enum thread_state state;
	const char *comm;
	const struct process *process; /* NULL unless the options keep processes apart */
};

/* One sample. */
struct moment {
	uint64_t time, period;
	uint32_t stack; /* an index into its event's stacks */
};

typedef VEC(struct moment) moment_list;

struct context_cost {
	uint32_t owner;	  /* an index for profile_task() */
	uint32_t context; /* a node of profile_contexts() */
	struct weight weight;
};

struct profile_event {
	/* Each is an index for profile_task(), then the ids of locations, innermost first. */
	struct stack_set stacks;
	/* With an exact call graph, those have no callers. A task can have a context twice. */
	VEC(struct context_cost) contexts;
	VEC(uint32_t) latest;	  /* by context: its last entry in those, plus one */
	struct weight total;	  /* of all samples, also those that `accept` refused */
	uint64_t exact_samples;	  /* those whose address has no skid */
	uint64_t gaps[GAP_COUNT]; /* samples, by what their stack lacks */
	bool has_callers;
	/* For off-cpu and wall: the periods that `accept` kept, and those of them with no stack. */
	uint64_t states[THREAD_STATE_COUNT], stackless[THREAD_STATE_COUNT];
	moment_list moments; /* if the options keep them; all but running time with no stack */
};

/* All zeros is the default. */
struct profile_options {
	struct symbol_options symbols;
	bool leaves_only;   /* ignore call stacks */
	unsigned max_stack; /* the innermost frames that are kept; 0 is all */
	bool counts_calls;  /* the event of an exact call graph's calls gets them as its samples */
	bool by_thread, by_cpu, by_process;
	bool in_turns;		  /* samples are not seen until profile_end_turn() */
	bool keep_moments;	  /* then memory grows with the samples */
	size_t event_count;	  /* where there is no `info`; 0 stands for 1 */
	const uint32_t *sum_into; /* NULL, or for each event the one that gets its samples */
	/* It does not go by a sample's address or period. */
	bool (*accept)(const void *context, const struct record *sample, const char *comm);
	const void *context;
};

/* `info` is borrowed. It is NULL for records that are being made on this machine. */
struct profile *profile_create(const struct perfdata_info *info,
			       const struct profile_options *options);
void profile_destroy(struct profile *profile);

static inline void profile_guard(struct profile **profile)
{
	profile_destroy(*profile);
}

/* Takes every kind of record, in time order. Several runs may follow each other. */
void profile_add(struct profile *profile, const struct record *record);
void profile_add_run(struct profile *profile, const struct sample_run *run);
/* The same as a sink, which never fails. */
struct record_sink *profile_sink(struct profile *profile);

/* After the last record, if the options keep processes apart. */
void profile_name_processes(struct profile *profile);
/* The samples since the last turn take the place of the events'. No table of those may be left. */
void profile_end_turn(struct profile *profile);

const struct processes *profile_processes(const struct profile *profile);
size_t profile_event_count(const struct profile *profile);
const struct profile_event *profile_event(const struct profile *profile, size_t index);
/* Of an exact call graph: a task, the callee's entry and the site or NO_CALLER. Else empty. */
const struct stack_set *profile_calls(const struct profile *profile);
const struct contexts *profile_contexts(const struct profile *profile);
/* How many of a context's frames are to be shown. */
size_t profile_most_frames(const struct profile *profile);
size_t profile_task_count(const struct profile *profile);
const struct profile_task *profile_task(const struct profile *profile, uint32_t index);
const struct resolver *profile_resolver(const struct profile *profile);

/* A function that is shown by another name, as one build's unnamed code is by the other's. */
struct renaming {
	const char *from, *to; /* NULL for none */
};

struct function_total {
	const char *name; /* code with no name is summed by dso, as "[libz.so.1]" */
	struct weight self;
	uint64_t calls;
};

/* One for each name, the largest first. The caller frees the array; the profile owns the names. */
size_t profile_function_totals(struct profile *profile, size_t event,
			       struct function_total **totals);
