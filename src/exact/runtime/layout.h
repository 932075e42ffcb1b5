/*
 * What translated code, the runtime and the supervisor agree on. The assembler includes this too.
 *
 * The engine's memory in a process is a *zone* of five parts at fixed distances, and the tables:
 *
 *   doorbell   shared by all processes of an arena; wakes a server
 *   arena      shared likewise, and read-only: the runtime, then the images of files
 *   code       this process's own translations, read-only
 *   header     this process's state, followed by an area for each of its threads
 *   tables     private memory in the first 2 GiB, which only the runtime writes
 */
#pragma once

/* The translator alone can be built for arm64 anywhere, to be fuzzed. */
#if defined(__aarch64__) && !defined(EXACT_ARM64)
#define EXACT_ARM64
#endif
#ifdef EXACT_ARM64
#include "exact/runtime/arm64.h"
#else
#include "exact/runtime/x86_64.h"
#endif
#include "exact/runtime/hooks.h"

#define ZONE_ARENA 0x200000
#define ZONE_CODE 0x40000000
#define ZONE_HEADER 0x60000000
#define DOORBELL_SIZE 0x10000 /* sizes are whole pages of any size */
#define HEADER_SIZE 0x10000
#define RUNTIME_SIZE 0x10000 /* the start of the arena; its last page has the rules */
#define ARENA_RULES 0xf000

/* A thread's area. The slots for registers come first, and are the architecture's. */
#define SLOT_WHERE SLOT_BANK	/* and SLOT_CONTEXT, as one word */
#define SLOT_TARGET 256		/* in the runtime: the program address to go on at */
#define SLOT_RESUME 264		/* where the runtime leaves to */
#define SLOT_RESUME_SCRATCH 272 /* and the scratch register there */
#define SLOT_EXIT 280		/* the address of the stub that the thread left through */
#define SLOT_REQUEST 288	/* 32 bits each, from here to SLOT_SELF */
#define SLOT_ASKING 292		/* a futex: 1 until the request is answered */
#define SLOT_WAITING 296
#define SLOT_PARKED 300 /* in a system call, where the thread holds no cache address */
#define SLOT_INDEX 304
#define SLOT_CPU 308 /* that it asked from */
#define SLOT_SELF 312
#define SLOT_REMAP_START 320 /* the range of a system call that may be under way */
#define SLOT_REMAP_END 328
#define SLOT_PROTECT 336     /* an answer: call mprotect on this page, and ask again */
#define SLOT_PROTECTION 344  /* its argument, and then its result */
#define SLOT_NEXT_PARKED 484 /* 32 bits, set for each call; see space_forget_returns() too */
#define SLOT_FILE_DEVICE 488 /* of what RULE_OPENS has found */
#define SLOT_FILE_INODE 496
#define SLOT_CALL_TICKS 504 /* when its last call with a RULE_STAMP began */
/* SLOT_SUM is a struct weight: see enum sums. With a scope, these have the part that is not
 * growing. */
#define SLOT_SUM_INSIDE 576
#define SLOT_SUM_OUTSIDE 584
#define SLOT_MASK 592	      /* the signals that the thread blocks: see control/forced.h */
#define SLOT_READS_MASK 600   /* 32 bits: 1 while the runtime reads a new one from the program */
#define SLOT_HEAT 604	      /* 32 bits: see `counts_heat` in struct code_page */
#define SLOT_SIGNALFDS 608    /* the signals of those that it has made: see control/awaited.h */
#define SLOT_RESUME_LENDS 616 /* 32 bits: 1 if the code at SLOT_RESUME lends the sum's register */
#define AREA_STACK_TOP 2544   /* the runtime's stack ends here, and has about 2 kB */
#define SLOT_COUNTERS (AREA_STACK_TOP + MACHINE_SLOTS_SIZE)

/*
 * Where returns have no table: the code that those of the last calls lead to, by the address's low
 * bits. The spare ones had to be looked up, and have their addresses beside them.
 */
#define LANDINGS 1024
#define SPARE_LANDING_BITS 7
#define SPARE_LANDINGS (1 << SPARE_LANDING_BITS)
#define SPARE_LANDING_FACTOR 0x61c88647
#define SLOT_LANDINGS AREA_STACK_TOP
#define SLOT_SPARE_LANDINGS (SLOT_LANDINGS + 8 * LANDINGS)
#define SLOT_SPARE_RETURNS (SLOT_SPARE_LANDINGS + 8 * SPARE_LANDINGS)

/* In SLOT_PARKED. */
#define PARKED 1
#define PARKED_IN_DOUBT 2 /* a wake-up may cut the call short, so its result is looked at */

#define DEVICE_OF_MEMORY 0 /* in SLOT_FILE_DEVICE: the file is some /proc/PID/mem */

/* Requests 0 to 2 are the three indirect arrivals. */
#define REQUEST_JUMP 0
#define REQUEST_CALL 1
#define REQUEST_RETURN 2
#define REQUEST_LINK 3
#define REQUEST_SYSCALL 4
#define REQUEST_HOOK 5
#define REQUEST_NODE 6
#define REQUEST_FAULTED 7 /* the system call numbered in SLOT_RETURN may have been disturbed */
#define REQUEST_NONE 8	  /* the thread has not run since the tracer sent it into the cache */

/* The ways into the runtime. Gates come first, and seven have the numbers of their requests. */
#define LABEL_NO_LANDING GATE_COUNT
#define LABEL_SYSCALL_ALLOWED (GATE_COUNT + 1)
#define LABEL_SYSCALL_DONE (GATE_COUNT + 2)
#define LABEL_ROUTINE (GATE_COUNT + 3) /* makes a list of system calls: see struct order */
#define LABEL_ROUTINE_END (GATE_COUNT + 4)
#define LABEL_ASSEMBLY_END (GATE_COUNT + 5) /* the rest is C, where all registers are saved */
#define LABEL_STATES (GATE_COUNT + 6)
#define LABEL_STATES_END (GATE_COUNT + 7)
#define LABEL_COUNT (GATE_COUNT + 8)

#define ORDER_SIZE 64
#define ORDER_ARGUMENTS 8
#define ORDER_DESCRIPTOR 56

/* Of struct header. */
#define HEADER_HAS_RESUMED 24
#define HEADER_TABLES 32
#define HEADER_WATCHED_COUNT 48

#define CALL_NUMBERS 512
#define JUMP_TABLE 0x100000 /* these are from the tables' address */
/* Not where a page has the registers' slots: Intel's loads wait for stores with equal low bits. */
#define TABLE_STATE (-2560)
#define TABLE_ORDERS (-2048)

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* For each indirect arrival, a table from some bits of an address to code that checks the rest. */
#define TABLES_SIZE 0x200000
#define TABLE_STATE_SIZE 0x10000 /* comes before the tables */

#define SIGNAL_BIT(signal) (1ull << ((signal)-1))

static inline uint32_t table_offset(unsigned arrival)
{
	return arrival == REQUEST_RETURN ? 0 : JUMP_TABLE + arrival * 0x80000;
}

static inline unsigned spare_landing(uint64_t pc)
{
	return (uint32_t)pc * SPARE_LANDING_FACTOR >> (32 - SPARE_LANDING_BITS);
}

/* A table starts small, since each page that a short process touches costs it more than a miss. */
struct table_state {
	uint64_t masks[REQUEST_RETURN + 1]; /* the bits of an address that index each; or 0 */
	uint64_t landing_mask;		    /* the same for SLOT_LANDINGS */
	uint32_t misses[REQUEST_RETURN + 1];
	uint32_t retries[REQUEST_RETURN + 1]; /* how often each has tried other bits */
};

/* The start of a translator's window: a hash table with a node for each checked entry. */
#define WINDOW_BUCKETS 128
struct node {
	uint64_t pc;
	uint32_t code, next; /* offsets in the window */
};

/* One address's arrivals fall in different buckets, so a node need not say which it is for. */
static inline uint32_t bucket_of(uint64_t pc, unsigned arrival, uint32_t bucket_mask)
{
	return ((uint32_t)(pc / 4) + arrival) & bucket_mask;
}

/* The program's addresses from `start` to `end`, less `base`, are those of the code in `window`. */
struct module {
	uint64_t start, end, base, window;
	uint32_t bucket_mask;
};

/* Says which of many things want attention. Those with the same number modulo 4,096 share a bit. */
#define CALL_BOARD_BITS 4096
struct call_board {
	uint64_t summary, words[CALL_BOARD_BITS / 64];
};

static inline void call_board_mark(struct call_board *board, uint32_t number)
{
	uint32_t word = number % CALL_BOARD_BITS / 64;

	__atomic_fetch_or(&board->words[word], 1ull << number % 64, __ATOMIC_SEQ_CST);
	__atomic_fetch_or(&board->summary, 1ull << word, __ATOMIC_SEQ_CST);
}

struct doorbell {
	uint32_t rings;	    /* a futex */
	uint32_t listeners; /* servers that are awake and free */
	uint32_t server_cpu;
	uint32_t client_spins;
	uint64_t zone; /* shows that the program has not overwritten it */
	struct call_board spaces;
};

#define MOST_IMAGES 512
#define PRIVATE_BUCKETS 65536

#define MOST_WATCHED 8

struct span {
	uint64_t start, end;
};

struct header {
	uint32_t closed;       /* while 1, the runtime lets no thread into the cache */
	uint32_t stale_tables; /* the next thread to enter has to empty them */
	uint32_t discovering;  /* while 1, every change of a mapping has to ask */
	uint32_t fixed_tables; /* they are indexed by the low 16 bits, whatever the masks are */
	uint32_t number;       /* of the space, at the doorbell */
	uint32_t module_count;
	/* A thread that has been resumed lately may take a signal that woke another, which never
	 * stops. */
	uint16_t has_resumed;
	uint16_t awaits_signals; /* by rt_sigtimedwait. The assembler tests the two as one */
	uint32_t unguardable;	 /* no page is write-protected, or will be */
	uint64_t tables, zone_end;
	uint32_t watched_count;
	uint32_t no_ticks;		   /* the process has forbidden itself to read the clock */
	uint64_t first_area;		   /* 0, or that of the process's first thread */
	uint64_t highest_break;		   /* see RULE_BREAK */
	uint64_t has_overdue_alarm;	   /* see control/alarms.h */
	uint64_t samples_can_wait;	   /* though it has generated code: see names_by_time */
	struct span watched[MOST_WATCHED]; /* every write-protected page is in one of these */
	struct module own;		   /* the range holds all code that has no image */
	struct call_board askers;
	/* By an image's slot: what to add to its addresses, and the same negated. */
	uint64_t bases[MOST_IMAGES][2];
	struct module modules[MOST_IMAGES];
};

/* When the runtime asks before a system call. A call can have several rules. */
enum rule_test {
	RULE_END,
	RULE_STAMP,  /* never, but it notes the time */
	RULE_MASK,   /* never, but it notes the mask that rt_sigprocmask is to set */
	RULE_AWAITS, /* never, but it sets the header's `awaits_signals` */
	RULE_ALWAYS,
	RULE_BITS,   /* the argument has any of the value's bits */
	RULE_EQUALS, /* its low half is the value */
	/*
	 * The first two arguments are a range that meets code or the engine. With a value, only if
	 * RULE_BITS holds too.
	 */
	RULE_RANGE,
	RULE_BREAK,	/* the argument is not 0, and under the header's `highest_break` */
	RULE_ALARM,	/* the header has an overdue one */
	RULE_GUARDABLE, /* the argument is not 0, and the process may yet have guards */
	/*
	 * The argument is the path of a file that exists, after a folder if it is not the first.
	 * With a value, only if the next argument has any of its bits. The runtime looks the file
	 * up, since that may have to wait for another thread or process.
	 */
	RULE_OPENS,
	/* These leave a call `untested` until the run has such a descriptor. */
	RULE_SIGNALFD, /* SLOT_SIGNALFDS has a signal that is not blocked */
	RULE_LINGER,   /* always, from then on */
};

struct rule {
	uint16_t number;
	uint8_t test, argument;
	uint32_t value;
};

/* Where a system call may write. */
struct output {
	uint8_t pointers;      /* a bit for each argument that may point to SMALL_OUTPUT bytes */
	uint8_t buffer, count; /* arguments */
	uint8_t item_size;     /* 0 if there is no buffer; or OUTPUT_INDIRECT */
};

#define SMALL_OUTPUT 512
#define OUTPUT_INDIRECT 0xff /* only the supervisor can tell */
#define ANY_POINTER 0x3f
#define OUTPUT_SPANS 7

/* Gives how many. Like the kernel's, a count has 31 bits. */
static inline unsigned output_spans(struct output output, const volatile uint64_t *arguments,
				    struct span spans[OUTPUT_SPANS])
{
	unsigned count = 0;

	for (unsigned i = 0; i < 6; i++)
		if (output.pointers >> i & 1)
			spans[count++] = (struct span){ arguments[i], arguments[i] + SMALL_OUTPUT };
	if (output.item_size && output.item_size != OUTPUT_INDIRECT) {
		uint64_t start = arguments[output.buffer], items = arguments[output.count];

		spans[count++] =
			(struct span){ start, start + (items < INT32_MAX ? items : INT32_MAX) *
							      output.item_size };
	}
	return count;
}

struct rules {
	/* By number: the value of SLOT_PARKED for a call that no rule tests; or 0. */
	uint8_t untested[CALL_NUMBERS];
	struct output outputs[CALL_NUMBERS]; /* the last is for all later calls too */
	/* By the low byte of a call's number: 0,
	 * or 1 + the index of the first rule with that byte. */
	uint8_t filter[256];
	struct rule list[128]; /* in the order of that byte */
};

/* One of the system calls that put the engine into a process. A negative number ends the list. */
struct order {
	int64_t number;
	uint64_t arguments[6];
	uint64_t descriptor; /* 0, or one of these */
};

#define ORDER_GIVES_DESCRIPTOR 1
#define ORDER_TAKES_DESCRIPTOR(argument) (2 + (argument)) /* the latest; as argument 0 or 4 */

_Static_assert(sizeof(struct rules) <= RUNTIME_SIZE - ARENA_RULES, "the rules fit");
_Static_assert(SLOT_STACK + sizeof(struct known_stack) <= SLOT_NEXT_PARKED, "it fits its slots");
_Static_assert(sizeof(struct header) <= HEADER_SIZE, "the header fits");
_Static_assert(sizeof(struct order) == ORDER_SIZE, "the assembler knows its size");
_Static_assert(offsetof(struct header, has_resumed) == HEADER_HAS_RESUMED &&
		       offsetof(struct header, tables) == HEADER_TABLES &&
		       offsetof(struct header, watched_count) == HEADER_WATCHED_COUNT &&
		       offsetof(struct header, no_ticks) == HEADER_WATCHED_COUNT + 4,
	       "the assembler knows their places");
#endif
