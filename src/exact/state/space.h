/* One address space under translation: the memory shared with it, and the tasks in it. */
#pragma once

#include "exact/state/engine.h"
#include "target/maps.h"

#define AREAS_REACH (256ull << 30) /* the addresses kept for threads' areas */

/* A translator as one space uses it. Its pcs are the program's addresses less `base`. */
struct cache {
	struct translator *translator;
	struct code_image *image; /* NULL for the space's own */
	uint64_t base;
};

struct code_mapping {
	struct range range;
	int prot;
	enum trust trust; /* TRUST_WATCHED with PROT_WRITE: its pages get guards */
	uint32_t id;
	uint64_t inode; /* 0 for anonymous memory */
	uint64_t file;	/* 0, or the key of one that is taken not to change: see memory/writers.h */
	bool is_watched;    /* the runtime looks out for system calls that write to it */
	struct cache cache; /* all zeros unless it has an image */
	bool has_start;	    /* it holds the place of --start-at, which has not been reached */
};

struct cached_page;

typedef VEC(uint64_t) address_list;

/* See memory/code_map.h. */
struct code_map {
	struct code_source source;
	struct maps maps;
	void *mappings; /* a tsearch() tree of struct code_mapping */
	uint32_t last_id;
	uint64_t heap_code_end; /* 0, or above all code that brk can unmap */
	bool distrusted;	/* all code is TRUST_CHECKED */
	bool unguardable;	/* all writable code is */
	unsigned idle_asks;	/* about writes that met no watched mapping */
	bool unsettled;		/* the last lookup failed because the memory is being remapped */
	bool has_unforked_code; /* a child may lack some of it */
	bool has_stale_tables;	/* when the space is installed */
	place_list places;	/* but for those that are only PLACE_FUNCTION */
	address_list without_image; /* the starts of mappings that no image could serve */
	struct map guards;	    /* page number to struct guard */
	uint64_t lifted_guards;
	struct cached_page *pages;
};

enum serving {
	SERVING_NOT,
	SERVING_SOON,
	SERVING_NOW,
	SERVING_AGAIN, /* it has rung while it was being served */
};

struct space {
	struct code_map code_map;
	struct exact *exact;
	/* A server or the tracer holds it while at work on the space or any task in it. */
	pthread_mutex_t lock;
	bool held; /* by the tracer, which alone reads this */
	uint64_t begun_ns;
	uint64_t resumed_ns; /* when one of its tasks last was, if it has several */
	uint64_t busy_round; /* the tracer's last in which a server would not let go of it */
	bool installed, dead;
	bool serves_own_code; /* see memory/self_served.h */
	pid_t pid;
	pid_t asker;	     /* a live thread of it, for lookups in /proc */
	int memory;	     /* /proc/PID/mem */
	uint64_t syscall_pc; /* for injected calls: the program's at first, then the runtime's */
	struct arena *arena;
	uint64_t arena_reach; /* how much of it is mapped here */
	struct window code;
	struct window data; /* the header, then the areas */
	size_t area_size;
	struct area_parts parts;
	struct map strands;	  /* the suspended ones; see account/strands.c */
	uint64_t file_size;	  /* of the one file that holds those two windows */
	int file;		  /* -1 unless blocks are counted: see counter_scan.h */
	struct translator *own;	  /* for code that has no image; NULL until there is any */
	uint64_t in_huge_pages;	  /* of its code */
	struct cache unconcluded; /* all zeros, or see request_conclude() */
	VEC(struct cache) caches; /* that one, and the images' */
	VEC(struct task *) tasks; /* by area; NULL where one is free */
	VEC(uint32_t) free_areas;
	size_t task_count;
	size_t expected;      /* new tasks that share it, and have yet to stop */
	uint64_t entry_point; /* where --start-at=entry starts, or 0 */
	/* Under its servers' lock. */
	bool is_served;
	uint32_t number;
	enum serving serving;
};

/* Tracer only. It keeps the lock until spaces_let_go(), and may take it any number of times. */
void space_hold(struct space *space);
/* False if a server is waiting for something, which may be another traced process. */
bool space_try_hold(struct space *space);
void spaces_let_go(struct exact *exact);

/* Whether the engine has memory there. */
bool space_owns(const struct space *space, struct range range);
bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
/* Gives how many it has, which is fewer where the memory ends. */
size_t space_read_some(const struct space *space, uint64_t address, void *bytes, size_t size);
struct shape;
/* `bytes` has room for the longest instruction. */
bool space_decode(const struct space *space, uint64_t pc, uint8_t *bytes, struct shape *shape);
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);
/* Cut to fit; empty if it is unreadable. */
bool space_read_string(const struct space *space, uint64_t address, char *text, size_t size);

/* The cache whose window holds this address, or NULL. */
const struct cache *space_cache_at(const struct space *space, uint64_t address);

/* Other processes use an image at the same time. Its lock comes after the space's. */
static inline const struct cache *cache_lock(const struct cache *cache)
{
	if (cache && cache->image)
		pthread_mutex_lock(&cache->image->lock);
	return cache;
}

/* For AUTO(). */
static inline void cache_unlock(const struct cache *const *cache)
{
	if (*cache && (*cache)->image)
		pthread_mutex_unlock(&(*cache)->image->lock);
}

#define EACH_TASK_IN(task, space)                                                                  \
	VEC_EACH(slot_, &(space)->tasks)                                                           \
		for (struct task *task = *slot_; task; task = NULL)

/* The program can write to the header and the slots at any time: read each once, and trust none. */
static inline struct header *space_header(const struct space *space)
{
	return (struct header *)space->data.local;
}

static inline uint64_t area_offset(const struct task *task)
{
	return HEADER_SIZE + task->area * task->space->area_size;
}

static inline uint64_t *slot64(const struct task *task, unsigned slot)
{
	return (uint64_t *)(task->space->data.local + area_offset(task) + slot);
}

static inline uint32_t *slot32(const struct task *task, unsigned slot)
{
	return (uint32_t *)slot64(task, slot);
}

static inline uint64_t area_address(const struct task *task)
{
	return task->space->data.address + area_offset(task);
}

/* Refuses if words of the shared memory that never change have been overwritten. */
void task_check_intact(const struct task *task);

/* Of a gate or a LABEL_. */
uint64_t space_runtime_address(const struct space *space, unsigned label);
/* Empties SLOT_LANDINGS and the spare ones, of a task that is out of the cache. */
void task_forget_returns(const struct task *task);
/* For all of a paused space, once code has gone that they may lead to. */
void space_forget_returns(const struct space *space);
