/*
 * The supervisor's state. A tracer thread handles ptrace stops, and server threads answer the
 * mailboxes. Locks are taken in this order: the tracer's, a space's, an arena's or an image's, the
 * results'. Only the last is shared by all servers, and nothing is waited for under it but the
 * sink.
 */
#pragma once

#include "base/map.h"
#include "base/range.h"
#include "base/vec.h"
#include "exact/exact.h"
#include "exact/images/arena.h"
#include "exact/state/totals.h"
#include "exact/translate/translator.h"
#include "target/trace.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/user.h>
#include <unistd.h>

struct closing;
struct fault_action;
struct space;

/* What a server leaves to the tracer, because it needs threads to be stopped. */
enum errand {
	ERRAND_NONE,
	ERRAND_RESTART,	     /* a wait was ended by a signal that another thread took */
	ERRAND_FORGET,	     /* the page's bytes have changed */
	ERRAND_FLUSH,	     /* the cache is full */
	ERRAND_PRIVATE,	     /* an image cannot serve the mapping */
	ERRAND_SHRINK,	     /* the arena may reach no further than the range starts */
	ERRAND_START,	     /* --start-at has been reached */
	ERRAND_SWITCH,	     /* it has hits */
	ERRAND_STEP,	     /* let the CPU run the instruction where it is */
	ERRAND_REMAP,	     /* the system call changes memory that holds translated code */
	ERRAND_MOVE,	     /* the system call wants addresses that the engine has */
	ERRAND_OWN_CALL,     /* the system call needs the program's own registers */
	ERRAND_FAULT_ACTION, /* it needs SIGSEGV's action, which other threads may have reset */
	ERRAND_CLOSE,	     /* it closes that range of descriptors, and a socket there lingers */
	ERRAND_ALARM,	     /* it could see a timer that an ignored signal halts */
	ERRAND_LOCK_ALL,     /* mlockall, which must leave the engine's memory out */
	ERRAND_EXPOSE,	     /* the kernel may write to the pages */
	ERRAND_EXIT,	     /* it will write to words that the thread has told it of */
	ERRAND_REWATCH,	     /* the runtime asks about memory that has no guards any more */
	ERRAND_UNGUARD,	     /* the mappings there can have no guards */
	/* These concern other spaces too. The range starts at a number that says which. */
	ERRAND_WRITE_FILE,   /* a file whose code has run is being opened for writing */
	ERRAND_WRITE_MEMORY, /* so is /proc/PID/mem, through which any code can change */
	ERRAND_WRITE_OTHERS, /* the system call writes to another process */
};

/* A private mapping's range, and the protection that it has lost to guards. */
struct protection {
	struct range range;
	int prot;
};

typedef VEC(struct protection) protection_list;

#define NEVER UINT64_MAX

/* Of the wait that a task was last woken in. See control/timeouts.h. */
struct timeout {
	uint64_t due_ns;
	uint64_t renewal_ns; /* 0, or how long it may last again after each bit of progress */
	int64_t result;
	bool is_armed;
};

/* arm64: how far a stopped task has got with a system call. Its registers do not say. */
struct stopped_call {
	enum call_phase {
		CALL_NONE,
		/* It stands at `site`, where the kernel may have rewound it:
		 * see arm64/restart.c. */
		CALL_IN_RUNTIME,
		CALL_IN_PROGRAM,
		CALL_SPOILED, /* tracing ended it with EINTR, and it is to be made again */
		CALL_DONE,
	} phase;
	uint64_t site;
	int64_t number;
	uint64_t first_argument;
};

struct task {
	struct exact *exact;
	pid_t pid, tid;
	char comm[16];
	struct space *space;	   /* NULL until the task can be given one */
	struct space *expected_in; /* the one that it was born into, until it has stopped */
	uint32_t area;		   /* its index there */

	bool adopted;	      /* it is known where it came from; until then it is not resumed */
	bool wants_space;     /* false only for a command before its execve */
	bool fresh_image;     /* it has not run since execve */
	bool attached;	      /* its program was running before the engine came */
	bool confined;	      /* by a seccomp filter that tally does not have */
	bool lingers_in_exec; /* its last execve was to close a socket that lingers */
	bool in_exec;	      /* stopped in its execve, which has yet to return */
	bool stopped;	      /* in a stop that has been waited for */
	bool listening;	      /* in a job-control stop */
	bool in_vfork;	      /* it cannot be stopped until its child lets go */
	bool detached;
	bool is_replaced;   /* another thread's execve has taken its id, and the event is queued */
	bool released_last; /* it is about to trace the others */
	bool held;	    /* until the others are released */
	/*
	 * The registers are the translated code's. Otherwise they are the program's own, and the
	 * task is sure to stop again before it runs an instruction, or in the case of `stepping` a
	 * second.
	 */
	bool translated;
	bool has_registers; /* `registers` is the program's state at this stop */
	struct user_regs_struct registers;
	struct stopped_call call;
	int first_stop;	   /* its status, if that came before the parent's report */
	uint64_t birth_pc; /* of a new task that is still in its parent's runtime */
	pid_t last_child;
	protection_list inherited_guards;
	pid_t unreported_child; /* one that it was making as it was killed */
	uint64_t unreported_flags;
	int last_stop;	/* its wait status */
	bool disturbed; /* an injected call ran through a job-control stop */

	enum errand errand;
	bool interrupted; /* for the errand */
	struct range errand_range;
	struct range second_range;   /* of a system call: where mremap moves to */
	struct translation obstacle; /* ERRAND_STEP */
	bool stepping;
	bool postponed; /* its stop waits for others to be stopped */
	bool cleared;	/* an errand has prepared for its system call, which need not ask again */
	int withheld_signal; /* the next injected call puts it back in the queue */
	struct range signal_stack;
	struct fault_action *fault_action; /* see control/forced.h */
	bool needs_fault_action;	   /* for `delivering`, and the others are not paused */
	bool may_lack_fault_action;	   /* it may have been forked while that was reset */
	uint64_t thread_base; /* the program's value of the register that points to its area */
	struct saved_trap {
		uint64_t action[4];
		bool is_saved, was_blocked;
	} trap;		   /* what a step can reset */
	bool met_clock;	   /* a fault of its has been put down to the runtime's clock */
	bool was_landing;  /* it stopped after an indirect branch, before its target */
	bool continuing;   /* a short transfer; `registers` stays the state after its first part */
	bool delivering;   /* a signal; `registers` is the state that it interrupted */
	bool has_new_code; /* made for the request that is being answered */
	uint64_t guarding; /* the page that it was told to write-protect before it asks again */
	uint64_t random_state;
	struct last_fault {
		uint64_t kind[2], address;			      /* the program's own */
		bool has_false_kind, has_false_address, has_new_kind; /* the kernel */
	} last_fault;						      /* see control/last_fault.h */
	uint64_t inherited_signalfds;				      /* for its SLOT_SIGNALFDS */
	struct closing *closing;				      /* see supervise/closing.h */
	struct timeout timeout;
	struct storm {
		uint64_t since_ns;
		uint32_t signals, gaps;
	} storm; /* see supervise/storm.h */

	struct account account;
	struct task_log log;
	struct costs reading; /* its count at the last exact_read() */
};

#define RECENT_TASKS 8

struct exact {
	struct exact_options options;
	enum counting counting;
	struct target *target;
	pid_t command; /* 0 when attached, and once the target waits for it again */

	/* Fixed once it has started. */
	struct arena_config arena_config;
	uint64_t code_size;		/* of a space's own translations */
	uint64_t first_ticks, first_ns; /* one moment on the runtime's clock and on tally's */

	pthread_t tracer;
	bool has_tracer;
	sem_t wake;  /* for the tracer */
	sem_t reply; /* from it */
	sem_t ended; /* likewise, once the results are complete */
	atomic_bool releasing;
	atomic_bool is_finishing; /* the caller waits for that */
	atomic_bool has_had_guards;
	atomic_bool servers_are_busy; /* all of some pool */
	uint64_t servers_due_ns;      /* when the tracer sees whether they are stuck */
	bool started;	      /* --start-at has been reached; changed only with all spaces held */
	bool is_off;	      /* by a switch; likewise */
	bool is_idle;	      /* the model, by a switch; likewise */
	struct scope *hooked; /* the places of hooks, beside those of options.scope; or NULL */
	struct scope *allocators;   /* NULL unless allocations are wanted */
	pthread_mutex_t scope_lock; /* over the lookups of options.scope */

	pthread_mutex_t lock; /* the tracer's, while it is at work; no server takes it */
	bool wants_reading, done;
	uint64_t harvest_by_ns; /* in the place of that reading: see exact_flush(). Or 0 */
	struct {
		uint64_t waited_ns, looked_ns;
		bool has_begun;
	} leaving;
	bool lingers, is_abandoned;	/* see supervise/leaving.h; by the caller */
	bool has_entry_point;		/* of the first program */
	struct map tasks;		/* by tid */
	VEC(struct trace_event) events; /* waited for, and not handled yet */
	size_t next_event;		/* those before it are being handled, or have been */
	bool has_more_work;		/* whatever `wake` says */
	uint64_t orphans_due_ns; /* 0, or when to look for a child that its parent never reported */
	pid_t recent[RECENT_TASKS]; /* a ring; see tasks_poll() */
	unsigned next_recent;
	uint64_t sweep_due_ns;
	VEC(pid_t) postponed;
	uint64_t round;	    /* counts the tracer's passes over the events */
	uint64_t steps;	    /* instructions that have run where they are */
	VEC(pid_t) timed;   /* the tasks whose timeout is armed */
	VEC(pid_t) closing; /* those that may have one */
	VEC(struct space *) spaces, held_spaces;
	VEC(struct space *) dead_spaces; /* a server may still be at work on one */
	VEC(struct arena *) arenas;
	struct arena *shared_arena; /* the one that a new program gets, if it can */

	pthread_mutex_t results_lock; /* recursive; over the next five, and the sink */
	struct cause cause, allocator_cause;
	struct results results;
	VEC(pid_t) errands; /* the tasks that have been given one */
	struct map files;   /* see memory/writers.h */
	struct map alarms;  /* by pid; see control/alarms.h */

	bool stack_is_unfixed; /* --reproducible could not move it */
	char variation[512];
};

#define EACH_TASK(task, exact)                                                                     \
	for (struct map_entry *entry_ = map_next(&(exact)->tasks, NULL); entry_;                   \
	     entry_ = map_next(&(exact)->tasks, entry_))                                           \
		for (struct task *task = (struct task *)entry_->value; task; task = NULL)

static inline bool engine_starts_muted(const struct exact *exact)
{
	return exact->options.switches && exact->options.switches->threads_start_muted;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / 1000000000), (long)(ns % 1000000000) };
}

/* What the kernel maps and protects. It is a whole number of the translator's pages. */
static inline uint64_t page_size(void)
{
	return (uint64_t)getpagesize();
}

static inline struct range page_around(uint64_t address)
{
	uint64_t start = ALIGN_DOWN(address, page_size());

	return (struct range){ start, start + page_size() };
}

#define ALL_ADDRESSES ((struct range){ 0, UINT64_MAX })

static inline struct exact *results_lock(struct exact *exact)
{
	pthread_mutex_lock(&exact->results_lock);
	return exact;
}

/* For AUTO(). */
static inline void results_unlock(struct exact **exact)
{
	pthread_mutex_unlock(&(*exact)->results_lock);
}

/* For a server: leaves a task that is asking to the tracer. Gives false, as its answer does. */
static inline bool request_errand(struct task *task, enum errand errand, struct range range)
{
	AUTO(results_unlock) struct exact *exact = results_lock(task->exact);

	task->errand = errand;
	task->errand_range = range;
	VEC_PUSH(&exact->errands, task->tid);
	sem_post(&exact->wake);
	return false;
}

/* Gives up on the count, and lets every task go on natively. The first cause stands. */
void engine_refuse(struct exact *exact, const char *detail, ...) PRINTF(2, 3);
/* For the tracer: names the task, and errno `number`. A task that was killed meanwhile is none. */
void task_refuse_with(struct task *task, const char *what, int number);
/* What is in the shared memory cannot have come from the engine. */
void task_refuse_damage(const struct task *task);
