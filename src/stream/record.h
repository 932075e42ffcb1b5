/*
 * What a profile is made of, decoded: the same from the kernel, the exact engine and a file.
 * Every pointer in a record is borrowed, and valid only until the next record.
 */
#pragma once

#include "base/error.h"
#include "stream/build_id.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The pid of the kernel's mappings, and the pid, tid or cpu of a record that has none. */
#define RECORD_NO_ID (-1)

enum record_type {
	RECORD_SAMPLE,
	RECORD_MMAP,
	RECORD_COMM,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_SWITCH,
	RECORD_LOST,
	RECORD_THROTTLE,
	RECORD_CALL,
};

/* The values are those of PERF_RECORD_MISC_CPUMODE_MASK. */
enum cpu_mode {
	MODE_UNKNOWN,
	MODE_KERNEL,
	MODE_USER,
	MODE_HYPERVISOR,
	MODE_GUEST_KERNEL,
	MODE_GUEST_USER,
};

/* Bit N of `mask` is register N of <asm/perf_regs.h>; `values` has one item for each bit set. */
struct sample_registers {
	uint64_t abi, mask; /* both 0 if there are none */
	const uint64_t *values;
};

/* What a thread did in the time that a sample of off-cpu or wall stands for. */
enum thread_state {
	THREAD_RUNNING,
	THREAD_BLOCKED,
	THREAD_PREEMPTED, /* it could have run, and had no CPU */
	THREAD_STATE_COUNT,
};

/* What the event's sample_type leaves out is 0, but `period` is always the sample's weight. */
struct record_sample {
	uint64_t ip, period;
	bool exact_ip;		 /* no skid */
	enum thread_state state; /* see profile/wall.h */
	/*
	 * Innermost first, starting with `ip`; the rest are return addresses. An entry of
	 * PERF_CONTEXT_MAX or more is no address: it gives the mode of those that follow. A source
	 * that has only user frames may leave such entries out.
	 */
	const uint64_t *callchain;
	size_t callchain_size;
	const struct perf_branch_entry *branches; /* newest first */
	size_t branch_count;
	struct sample_registers user_registers;
	const uint8_t *stack; /* the user stack, from its pointer upwards */
	size_t stack_size;
	const uint8_t *raw;
	size_t raw_size;
	uint64_t address, physical_address, weight, data_source;
	uint16_t instruction_latency;
};

/* The exact engine ends a call chain with one of these where it lacks the outer callers. */
#define CHAIN_END_NOT_SEEN 1
#define CHAIN_END_TOO_DEEP 2

/*
 * A node of a thread's calling-context tree, and what it has gained since its last record. Its
 * parent has come before. Recursion leads back to an earlier node where that loses no function.
 */
struct record_call {
	uint64_t id, parent; /* unique in a recording; a root's parent is 0 */
	uint64_t callee;
	uint64_t site; /* the return address; for a tail call, just past the caller's entry */
	uint64_t calls;
	const uint64_t *costs; /* in the callee itself, for each event */
	size_t cost_count;
	bool tail;
	bool cut; /* a root that has callers, whose calls were not seen */
};

struct record_mmap {
	uint64_t start, size, offset; /* `offset` is in the file, in bytes */
	const char *path;	      /* or a name such as "[vdso]" or "//anon" */
	uint32_t protection, flags;   /* PROT_* and MAP_* */
	dev_t device;		      /* this and the inode are 0 when unknown */
	uint64_t inode;
	uint64_t generation; /* tells apart files that had one inode in turn; 0 when unknown */
	struct build_id build_id;
};

struct record_comm {
	const char *name;
	bool exec;
};

/* The parent of a RECORD_FORK or RECORD_EXIT. A new thread has its parent's pid. */
struct record_task {
	pid_t parent_pid, parent_tid;
	bool existed; /* it ran before the recording did, and brings mappings of its own */
};

struct record_switch {
	bool out, preempted;
	pid_t other_pid, other_tid; /* RECORD_NO_ID unless whole CPUs were recorded */
};

struct record {
	enum record_type type;
	enum cpu_mode mode;
	uint32_t event; /* an index into the recording's events */
	pid_t pid, tid;
	int32_t cpu;
	uint64_t time; /* in nanoseconds; 0 if it has none */
	union {
		struct record_sample sample;
		struct record_call call;
		struct record_mmap mmap;
		struct record_comm comm;
		struct record_task task;
		struct record_switch context_switch;
		uint64_t lost; /* how many records or samples */
	};
};

struct task_ids {
	pid_t pid, tid;
};

/* The thread that was running: a RECORD_FORK is about the child, and happens in the parent. */
static inline struct task_ids record_doer(const struct record *record)
{
	if (record->type == RECORD_FORK)
		return (struct task_ids){ record->task.parent_pid, record->task.parent_tid };
	return (struct task_ids){ record->pid, record->tid };
}

struct address_sum {
	uint64_t ip, period;
};

/* Samples of a complete profile, which come in millions. They differ only in these two. */
struct sample_run {
	struct record shared;
	const struct address_sum *sums;
	size_t count;
};

/* The same for the nodes of a call graph, which differ only in their `call`. */
struct call_run {
	struct record shared;
	const struct record_call *calls;
	size_t count;
	bool is_last; /* else the next that the sink gets is a run of the same thread */
};

/* Whatever takes records. Embed it as the first member. After an error, send nothing more. */
struct record_sink {
	struct error *(*put)(struct record_sink *sink, const struct record *record);
	/* These may be NULL. A sink that has the second gets no RECORD_CALL by put(). */
	struct error *(*put_run)(struct record_sink *sink, const struct sample_run *run);
	struct error *(*put_calls)(struct record_sink *sink, const struct call_run *run);
};

static inline struct error *sink_put_run(struct record_sink *sink, const struct sample_run *run)
{
	if (sink->put_run)
		return sink->put_run(sink, run);
	struct record sample = run->shared;

	for (size_t i = 0; i < run->count; i++) {
		sample.sample.ip = run->sums[i].ip;
		sample.sample.period = run->sums[i].period;
		TRY(sink->put(sink, &sample));
	}
	return NULL;
}

static inline struct error *sink_put_calls(struct record_sink *sink, const struct call_run *run)
{
	if (sink->put_calls)
		return sink->put_calls(sink, run);
	struct record node = run->shared;

	for (size_t i = 0; i < run->count; i++) {
		node.call = run->calls[i];
		TRY(sink->put(sink, &node));
	}
	return NULL;
}
