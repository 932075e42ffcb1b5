/*
 * The translation core: program bytes in, cache bytes out. It does no I/O and knows no process.
 * A translator serves either one file's code in any number of processes, or the rest of one address
 * space. Calls on one translator must not overlap.
 */
#pragma once

#include "exact/isa/facts.h"
#include "exact/runtime/layout.h"
#include "exact/translate/counters.h"
#include "exact/translate/hooks.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CODE_PAGE_SIZE 4096
#define HUGE_PAGE_SIZE (2u << 20)

enum counting {
	COUNT_TOTALS, /* as few counters as the control flow allows */
	COUNT_BLOCKS, /* a counter for each block */
	COUNT_DOWN,   /* to the next sample: see struct countdown */
};

/* What COUNT_TOTALS adds up in SUM_REGISTERS, rather than in memory. */
enum sums {
	SUMS_NOTHING,
	SUMS_INSTRUCTIONS, /* branches are not counted */
	SUMS_BOTH,
};

/* How the translator learns that a page's bytes have changed. */
enum trust {
	TRUST_FIXED,   /* through translator_forget() on its whole mapping, which is rare */
	TRUST_WATCHED, /* through translator_forget() on the page */
	TRUST_CHECKED, /* it does not: translated code compares the bytes before it runs */
};

enum verdict {
	VERDICT_READY,
	VERDICT_NOT_CODE,    /* the address is not executable */
	VERDICT_ELSEWHERE,   /* it is for another translator */
	VERDICT_NEEDS_GUARD, /* the page has to be write-protected first */
	VERDICT_FULL,	     /* translator_reset() has to make room */
	VERDICT_STALE,	     /* checked bytes have changed: revise, or forget the page */
	VERDICT_TRACE_FULL,
	VERDICT_STOP,	     /* an address given to translator_watch() */
	VERDICT_UNDECODABLE, /* it may be invalid, or newer than the decoder */
	VERDICT_UNUSUAL,     /* it faults in most programs, and is not handled where it does not */
	VERDICT_FORBIDDEN,   /* it uses what the engine has taken for itself */
	/* These are for the supervisor to carry out in the program's stead. */
	VERDICT_CPU_QUERY,
	VERDICT_REGION_BEGIN,
	VERDICT_REGION_END,
	VERDICT_CLIENT_REQUEST,
};

struct code_page {
	const uint8_t *bytes; /* valid until the next page is asked for */
	enum trust trust;
	uint32_t mapping; /* equal for the pages that are forgotten together */
	/* With TRUST_CHECKED: blocks count SLOT_HEAT down, and then leave as if stale. */
	bool counts_heat;
};

struct code_source {
	/* READY, NOT_CODE, ELSEWHERE or NEEDS_GUARD. Gives the bytes too, wherever it has them. */
	enum verdict (*page)(struct code_source *source, uint64_t address, struct code_page *page);
};

/* Memory that the program has mapped at `address`, and the supervisor at `local`. */
struct window {
	uint8_t *local;
	uint64_t address, size;
};

/* All that decides what code is made of given bytes. Translations are shared by its value. */
struct translation_mode {
	uint32_t tables;      /* their address, below 2 GiB */
	uint8_t counting;     /* enum counting */
	bool count_not_taken; /* unless COUNT_TOTALS: see counted_block */
	uint8_t sums;	      /* enum sums */
	bool stop_at_cpu_queries, stop_at_client_requests;
	uint8_t hooks; /* enum hook_flag */
	uint8_t log;   /* enum log_flag */
	/* From translation_mode_fit_cpu(). */
	bool cursor_in_sum;   /* x86 */
	bool fixed_tables;    /* see struct header */
	bool fast_loop;	      /* x86: the CPU runs `loop` as fast as other branches */
	bool reads_fs_base;   /* x86: the kernel allows rdfsbase */
	uint16_t vector_size; /* arm64, for LOG_EVERYTHING: the bytes of an SVE register, or 0 */
};

/* Whether SUM_REGISTERS are the engine's: for the sum, or else for the log's cursor. */
static inline bool mode_takes_sum(const struct translation_mode *mode)
{
	return mode->sums || mode->cursor_in_sum;
}

/* Whether counters are stepped through write_hooked_steps(). */
static inline bool mode_hooks_steps(const struct translation_mode *mode)
{
	return mode->counting == COUNT_DOWN || mode->hooks & (HOOKS_SCOPED | HOOKS_CONTEXTS);
}

/* Takes back the sums that the architecture does not offer, too. */
void translation_mode_fit_cpu(struct translation_mode *mode);

struct translator_config {
	struct translation_mode mode;
	struct window code; /* zeroed; executable, and never writable by the program */
	struct code_source *source;
	uint64_t gates[GATE_COUNT]; /* the runtime's, within 2 GiB of the code */
	uint32_t buckets;	    /* a power of two */
	/*
	 * 0, or the address of a pair in `header.bases`, within 2 GiB of the code. Then every pc is
	 * below 1 GiB, and the code adds the base to it as it runs.
	 */
	uint64_t base_slot;
	bool permanent;			   /* nothing is ever forgotten; it can be saved */
	uint32_t first_block, most_blocks; /* the numbers that its counted blocks may have */
};

/* How control reaches a program address. Each has a convention of its own in the cache. */
enum arrival {
	ARRIVE_BY_JUMP,
	ARRIVE_BY_CALL,
	ARRIVE_BY_RETURN,
	ARRIVE_DIRECT,
	ARRIVE_DIRECT_CALL,
};

struct translation {
	enum verdict verdict;
	uint64_t pc;
	uint64_t code;	       /* where to go on in the cache: READY and TRACE_FULL */
	struct weight pending; /* what the thread has done and not yet counted */
	bool lends_sum;	       /* READY: the code expects the program to have the sum's register */
	bool is_new;	       /* READY: it has just been made */
	uint8_t open_size;     /* TRACE_FULL: see struct exit */
	struct facts facts;    /* of the instruction, where the verdict is about one */
	uint8_t bytes[15], byte_count;
};

#define LONGEST_BLOCK 360 /* in instructions */

/* Unless COUNT_TOTALS: what a counter or a step of the countdown stands for. */
struct counted_block {
	uint64_t pc;
	uint32_t code, first_fact;
	uint16_t length; /* in instructions; 0 stands for a conditional branch not being taken */
};

struct translator;

struct translator *translator_create(const struct translator_config *config);
void translator_destroy(struct translator *cache);

/* A thread that has translated calls this before it ends. */
void translator_free_workspace(void);

const struct translator_config *translator_config(const struct translator *cache);
/* The least size of the code window. */
size_t translator_least_size(uint32_t buckets);

/* The part of the code window that translated code goes to, and how much of that is `used`. */
struct window translator_code(const struct translator *cache, uint64_t *used);

/* Finds or makes the code for an indirect jump, call or return to `pc`. */
void translator_enter(struct translator *cache, uint64_t pc, enum arrival arrival,
		      struct translation *result);
/* Finds or makes the code behind a direct branch, and links it. False if there is no such stub. */
bool translator_link(struct translator *cache, uint64_t stub, struct translation *result);

/*
 * For a stub that gave VERDICT_STALE: links it to a translation of the new bytes. The old block
 * stays, since it still checks itself. Leaves `result` alone where the page has to be forgotten
 * instead.
 */
void translator_revise(struct translator *cache, uint64_t stub, struct translation *result);

/*
 * Around one request of those above. Its code is ready to run sooner, and the translator can be
 * used for nothing else until the same thread has caught up.
 */
void translator_hurry(struct translator *cache);
void translator_catch_up(struct translator *cache);

#define WATCH_FORM_SHIFT 56

/* In the place of a pc for translator_watch(): an allocator's entry,
 * with its enum allocator_form. */
static inline uint64_t watch_for_allocator(uint64_t pc, unsigned form)
{
	return pc + ((uint64_t)form << WATCH_FORM_SHIFT);
}

/* Begins a block at `pc`, or with `stop` never translates it. Call before its page is used. */
void translator_watch(struct translator *cache, uint64_t pc, bool stop);
/* The same for places that get hooks. */
void translator_add_places(struct translator *cache, const struct place *places, size_t count);
/* Of both kinds. */
void translator_unwatch(struct translator *cache, uint64_t start, uint64_t end);
void translator_clear_stops(struct translator *cache);

/*
 * Only with CLOSES_LIVE_CODE. Sets a page's checked code aside, so that the page is translated
 * anew. Threads may go on in that code. It leaves a page with any other code alone.
 */
void translator_shelve(struct translator *cache, uint64_t address);

/*
 * No thread may be in the cache during the next three. After a reset, block numbers have new
 * meanings, and the tables have to be emptied.
 */
void translator_forget(struct translator *cache, uint64_t start, uint64_t end);
/* Forgets a page's code, and takes up what was set aside. False, with no change, if it cannot. */
bool translator_unshelve(struct translator *cache, uint64_t address);
void translator_reset(struct translator *cache);

/* The first has the number `first_block`. */
size_t translator_blocks(const struct translator *cache, const struct counted_block **blocks);
const struct facts *translator_facts(const struct translator *cache,
				     const struct counted_block *block);
