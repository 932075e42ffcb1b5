/*
 * What to count: --start-at, --only-in, and where in a file those places and the region markers
 * are. Both engines give them the same meaning:
 *
 * - Counting starts once, for the whole tree, when any thread first arrives at the start. The
 *   instruction there is counted. The entry point is that of the first program executed.
 * - A thread is inside from the first instruction of any of the functions to the return of the
 *   outermost call, inclusive. A forked child is inside if its parent was; a new thread or program
 * is not.
 * - Regions belong to one thread, and are counted whatever the start and the function are.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "diagnose/cause.h"
#include "target/maps.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct scope;

enum scope_start {
	SCOPE_START_EXEC,
	SCOPE_START_ENTRY,
	SCOPE_START_SYMBOL,
};

enum scope_role {
	SCOPE_START,	    /* the symbol of --start-at */
	SCOPE_FUNCTION,	    /* a function of --only-in */
	SCOPE_REGION_BEGIN, /* the markers of tally.h */
	SCOPE_REGION_END,
	SCOPE_LOADER_HOOK, /* an empty function that the loader calls when libraries come or go */
	SCOPE_UNWINDER,	   /* starts a throw or a longjmp; listed only with --only-in */
	SCOPE_SWITCH,	   /* resumes a goroutine; likewise */
	SCOPE_SCHEDULER,   /* Go leaves a goroutine; listed only with functions or switches */
	/* These come from scope_create_for_hooks(). */
	SCOPE_WATCHED,
	SCOPE_ANY_FUNCTION,
	/* And these from scope_create_for_allocators(). The last two are about the whole file. */
	SCOPE_ALLOCATOR,
	SCOPE_HIDDEN_ALLOCATOR,
	SCOPE_GO_ALLOCATOR,
};

struct scope_place {
	uint64_t offset; /* in the file, of the first byte of an instruction */
	enum scope_role role;
	bool thumb;    /* 32-bit ARM: the instruction set there */
	uint32_t name; /* SCOPE_WATCHED: the index of the one that it bears. SCOPE_ALLOCATOR: its
			  form */
};

/* Ordered by offset. A name can have several: overloads, static functions, clones. */
typedef VEC(struct scope_place) scope_places;

/* The arguments are the options' values, or NULL where an option was not given. `only_in` has a
 * name or a pattern on each line. */
struct scope *scope_create(const char *start_at, const char *only_in);
/* For the exact engine: finds the named functions, which need not exist,
 * and with `all` every one. */
struct scope *scope_create_for_hooks(const char *const names[], size_t count, bool all);
struct scope *scope_create_for_allocators(void);
void scope_destroy(struct scope *scope);

/*
 * Call one of these before the run. They look through the programs that the command line names
 * and the libraries those need, or through the files that the processes have mapped, and refuse
 * a symbol that none defines, with the nearest names. A command that cannot be found passes, so
 * that starting it gives the usual message.
 */
struct error *scope_check_command(struct scope *scope, char *const argv[]);
struct error *scope_check_processes(struct scope *scope, const pid_t *pids, size_t count);

enum scope_start scope_start(const struct scope *scope);
/* NULL unless the start is SCOPE_START_SYMBOL. */
const char *scope_start_symbol(const struct scope *scope);
/* For messages: "parse", or "parse or lex_*". NULL without --only-in. */
const char *scope_function(const struct scope *scope);
/* Whether --start-at or --only-in leaves anything out. */
bool scope_narrows(const struct scope *scope);
/* Why all counts are 0 if no thread was ever within the scope; none unless it narrows. */
struct cause scope_unreached(const struct scope *scope);
/* Whether those files have region markers. The first call may search them, so `argv` must last. */
bool scope_has_regions(const struct scope *scope);
/* What the check has to tell the user, such as that functions share their code; then NULL. */
const char *scope_remark(const struct scope *scope, size_t index);

/*
 * The places in a file that the caller has shown to be the mapped one; none if it is not ELF. An
 * error means that it could not be looked at, so that no count can be trusted. `path` is for
 * messages and for finding its debug file.
 *
 * `*places` is never NULL. It is cached by the file's identity and lives as long as the scope. For
 * one thread at a time.
 */
struct error *scope_places_in(const struct scope *scope, int fd, const char *path,
			      const scope_places **places);
/* The same for whatever file mapped_file_open() finds. */
struct error *scope_places_of_mapping(const struct scope *scope, pid_t tid,
				      const struct vma *mapping, const scope_places **places);
