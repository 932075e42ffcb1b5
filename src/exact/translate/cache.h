/* The code cache and all that is known about the code in it. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "exact/runtime/layout.h"
#include "exact/translate/marks.h"
#include "exact/translate/translator.h"

#ifdef EXACT_ARM64
#include "exact/isa/arm64/backend.h"
#else
#include "exact/isa/x86_64/backend.h"
#endif

#include <string.h>

/* What code expects at its start, or a branch delivers. Linking needs the two to be equal. */
struct convention {
	struct debt debt;
	bool holds_stolen; /* the registers have the program's values, and their slots do not */
	bool lends_sum;	   /* the same for the sum's register; see EXITS_LEND_SUM */
	bool holds_temp;   /* and for TEMP_REGISTERS, if the mode takes them */
};

/* Whether they are stolen too. A log only borrows them, but very often. */
static inline bool mode_takes_temp(const struct translation_mode *mode)
{
	return TEMP_REGISTERS && !mode->log;
}

/* The kinds of entry beyond enum arrival: the translation of a call instruction. */
#define ENTRY_CALL_SITE (ARRIVE_DIRECT_CALL + 1)

struct entry {
	uint32_t code;
	uint32_t next;	 /* in its chain; 0 ends it */
	uint16_t offset; /* in its page */
	uint8_t kind;
	bool holds_stolen : 1;
	bool lends_sum : 1;
	bool holds_temp : 1;
	bool dead_flags : 1; /* the code overwrites the flags before it reads them, or memory */
	struct debt debt;
};

/* For each 64 bytes of a page: the addresses that have entries, and the latest of those entries. */
struct page_index {
	uint64_t number;
	uint64_t has_entry[CODE_PAGE_SIZE / 64];
	uint32_t chain[CODE_PAGE_SIZE / 64];
};

struct link {
	uint32_t exit, code;
};

typedef VEC(struct link) link_list;

struct page {
	uint32_t mapping;
	bool is_trusted;     /* some of its code does not check its bytes */
	link_list links;     /* exits that lead here from code that can outlive this page's */
	struct shelf *shelf; /* see translator_shelve(); or NULL */
	struct page_index index;
};

enum exit_kind {
	EXIT_JUMP,
	EXIT_CALL,
	EXIT_STALE,
	EXIT_TRACE_FULL
};

/* A direct branch that goes, or may again go, to a stub. Exits and stubs are numbered alike. */
struct exit {
	uint64_t pc;
	uint32_t site;	       /* of the branch's distance; EXIT_TRACE_FULL: where to try again */
	uint32_t next_waiting; /* for the same address; 0 ends the list */
	struct debt debt;
	bool holds_stolen : 1; /* bits, so that any byte of a kept image is a valid value */
	bool lends_sum : 1;
	bool holds_temp : 1;
	bool owed : 1; /* see STATE_OWED */
	uint8_t kind;
	uint8_t open_size; /* EXIT_TRACE_FULL: of the log's last record, if that is open */
	uint8_t revision;  /* EXIT_STALE: its unit's */
};

struct unit_record {
	uint64_t pc;
	uint32_t code, first_mark;
};

struct watch {
	uint64_t pc;
	bool stop;
	uint8_t allocator; /* enum allocator_form */
};

/* A number in the code that depends on where the translator is placed. */
enum relocation_kind {
	RELOCATE_BASE, /* see backend_base_number() */
	RELOCATE_BLOCK_SLOT,
	RELOCATE_PLAN,	    /* an offset in the zone */
	RELOCATE_PLAN_BASE, /* see cache_point_to_base() */
	RELOCATION_KINDS,
};

struct relocation {
	uint32_t site : 30, kind : 2;
};

struct translator {
	struct translator_config config;
	/* Offsets in the code window, which holds gates, buckets, nodes, stubs and units. */
	uint32_t nodes_end, stubs, stubs_end, code, code_end;
	struct map pages; /* number to struct page */
	struct page *recent_pages[2048];
	struct map waiting; /* a function's address to the first call that waits for it */
	struct map bridges; /* a function elsewhere, by its address, to the code that calls it */
	VEC(struct entry) entries;
	VEC(struct exit) exits;
	VEC(struct unit_record) units;
	packed_marks marks;
	VEC(struct watch) watches;
	place_list places;
	unsigned counter_turn;
	bool is_hurried; /* see translator_hurry() */
	struct unit *unregistered;
	VEC(struct counted_block) blocks;
	VEC(struct facts) facts;
	VEC(struct relocation) relocations; /* if it is permanent */
	/* The two maps as lists, while it is saved or restored. */
	VEC(struct page_index) saved_pages;
	VEC(struct map_entry) saved_waiting;
};

static inline bool debt_equal(struct debt a, struct debt b)
{
	return a.instructions == b.instructions && a.branches == b.branches;
}

static inline bool convention_equal(struct convention a, struct convention b)
{
	return debt_equal(a.debt, b.debt) && a.holds_stolen == b.holds_stolen &&
	       a.lends_sum == b.lends_sum && a.holds_temp == b.holds_temp;
}

static inline uint32_t registers_lent(struct convention convention)
{
	return (convention.holds_stolen ? STOLEN_REGISTERS : 0) |
	       (convention.lends_sum ? SUM_REGISTERS : 0) |
	       (convention.holds_temp ? TEMP_REGISTERS : 0);
}

static inline struct convention entry_convention(const struct entry *entry)
{
	return (struct convention){ entry->debt, entry->holds_stolen, entry->lends_sum,
				    entry->holds_temp };
}

static inline struct convention exit_convention(const struct exit *exit)
{
	return (struct convention){ exit->debt, exit->holds_stolen, exit->lends_sum,
				    exit->holds_temp };
}

/* Of a jump or a call. */
static inline enum arrival exit_arrival(const struct exit *exit)
{
	return exit->kind == EXIT_CALL ? ARRIVE_DIRECT_CALL : ARRIVE_DIRECT;
}

static inline bool exit_has_temp_in_slot(const struct translator *cache, const struct exit *exit)
{
	return mode_takes_temp(&cache->config.mode) && !exit->holds_temp;
}

static inline struct debt debt_plus(struct debt a, struct debt b)
{
	return (struct debt){ a.instructions + b.instructions, a.branches + b.branches };
}

static inline struct debt debt_minus(struct debt a, struct debt b)
{
	return (struct debt){ a.instructions - b.instructions, a.branches - b.branches };
}

static inline uint64_t page_of(uint64_t address)
{
	return ALIGN_DOWN(address, CODE_PAGE_SIZE);
}

_Static_assert(WINDOW_BUCKETS >= GATE_COUNT * GATE_SIZE, "the gates fit");

static inline uint32_t gate_of(unsigned request)
{
	return request * GATE_SIZE;
}

static inline uint32_t first_node(const struct translator *cache)
{
	return WINDOW_BUCKETS + cache->config.buckets * sizeof(uint32_t);
}

static inline uint32_t stub_of(const struct translator *cache, uint32_t exit)
{
	return cache->stubs + exit * STUB_SIZE;
}

/* The exit whose stub holds this address, or 0. */
static inline uint32_t exit_at(const struct translator *cache, uint64_t address)
{
	uint64_t id = (address - cache->config.code.address - cache->stubs) / STUB_SIZE;

	return id < cache->exits.count ? (uint32_t)id : 0;
}

/*
 * After code is written, and before anything leads to it. x86 needs nothing. arm64's instruction
 * caches are not coherent: each line is cleaned to the point of unification and then invalidated,
 * with a barrier after either step that waits for all CPUs. That works on tally's own mapping,
 * because it agrees with the program's in all the bits that can index a cache.
 */
static inline void cache_publish_code(const struct translator *cache, uint32_t start, uint32_t end)
{
	char *window = (char *)cache->config.code.local;

	__builtin___clear_cache(window + start, window + end);
}

/* The window's offset in the zone. The gates are in the runtime, which starts the arena. */
static inline uint32_t cache_place(const struct translator *cache)
{
	return (uint32_t)(cache->config.code.address -
			  ALIGN_DOWN(cache->config.gates[0], RUNTIME_SIZE) + ZONE_ARENA);
}

/* Sets the `base` of a struct log_plan_head, which is at `site`. */
static inline void cache_point_to_base(const struct translator *cache, uint32_t site)
{
	const struct translator_config *config = &cache->config;
	int32_t distance =
		(int32_t)(config->base_slot - config->code.address - site - sizeof(distance));

	memcpy(config->code.local + site, &distance, sizeof(distance));
}

static inline unsigned allocator_at(const struct translator *cache, uint64_t pc)
{
	VEC_EACH(watch, &cache->watches)
		if (watch->pc == pc && watch->allocator)
			return watch->allocator;
	return 0;
}

static inline void cache_note_relocation(struct translator *cache, uint32_t site,
					 enum relocation_kind kind)
{
	if (cache->config.permanent)
		VEC_PUSH(&cache->relocations, (struct relocation){ site, kind });
}

static inline bool page_has_entry(const struct page *page, uint64_t pc)
{
	return page->index.has_entry[pc % CODE_PAGE_SIZE / 64] >> pc % 64 & 1;
}

static inline struct page *cache_page(struct translator *cache, uint64_t pc)
{
	uint64_t number = pc / CODE_PAGE_SIZE;
	struct page **recent = &cache->recent_pages[number % ARRAY_SIZE(cache->recent_pages)];

	if (!*recent || (*recent)->index.number != number)
		*recent = map_get_pointer(&cache->pages, number);
	return *recent;
}

/* A callee's page is in none of the CPU's caches. This starts to fetch what cache_entry() needs. */
static inline void cache_prefetch_page(const struct translator *cache, uint64_t pc)
{
	const struct page *page =
		cache->recent_pages[pc / CODE_PAGE_SIZE % ARRAY_SIZE(cache->recent_pages)];

	if (!page)
		return;
	__builtin_prefetch(&page->index.number);
	__builtin_prefetch(&page->index.has_entry[pc % CODE_PAGE_SIZE / 64]);
	__builtin_prefetch(&page->index.chain[pc % CODE_PAGE_SIZE / 64]);
}

/* And this, some time later, the rest. */
static inline void cache_prefetch_entry(struct translator *cache, uint64_t pc)
{
	const struct page *page = cache_page(cache, pc);

	if (page)
		__builtin_prefetch(
			&cache->entries.items[page->index.chain[pc % CODE_PAGE_SIZE / 64]]);
}

/* The latest of its kind, or NULL. Valid until another is added. */
static inline const struct entry *cache_entry(struct translator *cache, uint64_t pc, unsigned kind)
{
	const struct page *page = cache_page(cache, pc);

	if (!page || !page_has_entry(page, pc))
		return NULL;
	for (uint32_t at = page->index.chain[pc % CODE_PAGE_SIZE / 64]; at;) {
		const struct entry *entry = &cache->entries.items[at];

		if (entry->offset == pc % CODE_PAGE_SIZE && entry->kind == kind)
			return entry;
		at = entry->next;
	}
	return NULL;
}

/* The code of that entry, if it has that convention; else 0. */
static inline uint32_t cache_fitting_code(struct translator *cache, uint64_t pc,
					  enum arrival arrival, struct convention convention)
{
	const struct entry *entry = cache_entry(cache, pc, arrival);

	return entry && convention_equal(entry_convention(entry), convention) ? entry->code : 0;
}

struct page *cache_add_page(struct translator *cache, uint64_t pc, const struct code_page *source);
void cache_free_pages(struct translator *cache);

/* Makes finished code reachable: through the tables, or from the exits that wait for it. */
void cache_add_entry(struct translator *cache, uint64_t pc, struct entry entry);

/* Makes the exit and its stub. The caller fills in the site. */
uint32_t cache_add_exit(struct translator *cache, struct exit exit);
/* Calls of another translator's function can go to `code`. Those that wait are linked to it. */
void cache_add_bridge(struct translator *cache, uint64_t pc, uint32_t code);
void cache_await(struct translator *cache, uint32_t exit);
void cache_link(struct translator *cache, uint32_t exit, uint32_t code);
