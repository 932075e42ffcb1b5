/* The places of a scope in one file. */
#include "base/sort.h"
#include "elf/frame_index.h"
#include "elf/search.h"
#include "scope/allocators.h"
#include "scope/entries.h"
#include "scope/mapped_file.h"
#include "scope/markers.h"
#include "scope/state.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

struct known_file {
	struct stat identity;
	scope_places places;
};

static const scope_places no_places;

static const struct {
	const char *name;
	enum scope_role role;
} landmarks[] = {
	{ "_dl_debug_state", SCOPE_LOADER_HOOK },
	{ "_Unwind_RaiseException", SCOPE_UNWINDER },
	{ "longjmp", SCOPE_UNWINDER },
	{ "_longjmp", SCOPE_UNWINDER },
	{ "siglongjmp", SCOPE_UNWINDER },
	{ "__longjmp_chk", SCOPE_UNWINDER },
	{ "setcontext", SCOPE_UNWINDER },
	{ "swapcontext", SCOPE_UNWINDER },
	{ "runtime.gogo", SCOPE_SWITCH },
	{ "runtime.gogo.abi0", SCOPE_SWITCH },
	{ "runtime.mcall", SCOPE_SCHEDULER },
	{ "runtime.morestack", SCOPE_SCHEDULER },
	{ "runtime.morestack.abi0", SCOPE_SCHEDULER },
	{ "runtime.morestack_noctxt", SCOPE_SCHEDULER },
	{ "runtime.morestack_noctxt.abi0", SCOPE_SCHEDULER },
};

void known_files_free(struct scope *scope)
{
	VEC_EACH(file, scope->known) {
		VEC_FREE(&(*file)->places);
		free(*file);
	}
	VEC_FREE(scope->known);
	free(scope->known);
}

struct collection {
	const struct scope *scope;
	scope_places *places;
	bool in_library, arm;
};

static void add(const struct collection *to, const struct elf_function *function,
		enum scope_role role)
{
	VEC_PUSH(to->places, (struct scope_place){ function->offset, role, function->thumb, 0 });
}

static bool wants_landmark(const struct scope *scope, enum scope_role role)
{
	return role == SCOPE_LOADER_HOOK || scope->functions.count ||
	       (role == SCOPE_SCHEDULER && (scope->switches.count || scope->lists_all));
}

static void collect(const struct elf_function *function, void *context)
{
	const struct collection *to = context;
	const struct scope *scope = to->scope;

	if (scope->lists_all && !function->label && !elf_function_is_part(function))
		add(to, function, SCOPE_ANY_FUNCTION);
	/*
	 * The loader has a _start of its own, which shows only where it has all its symbols. On ARM
	 * a plain label does not tell its instruction set.
	 */
	if (function->indirect || (to->in_library && !strcmp(function->name, "_start")) ||
	    (function->label && to->arm))
		return;
	if (symbol_name_selects(&scope->start_symbol, function))
		add(to, function, SCOPE_START);
	VEC_EACH(name, &scope->functions)
		if (symbol_name_selects(name, function))
			add(to, function, SCOPE_FUNCTION);
	VEC_EACH(name, &scope->switches) {
		if (!symbol_name_selects(name, function))
			continue;
		add(to, function, SCOPE_WATCHED);
		VEC_LAST(to->places).name = (uint32_t)(name - scope->switches.items);
	}
	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++)
		if (wants_landmark(scope, landmarks[i].role) &&
		    *function->name == *landmarks[i].name &&
		    !strcmp(function->name, landmarks[i].name))
			add(to, function, landmarks[i].role);
}

/* So that a jump to a function with no name is a tail call too. */
static void add_nameless(const struct elf_file *file, scope_places *places)
{
	struct frame_index index = frame_index_of(file);
	struct scope_place place = { .role = SCOPE_ANY_FUNCTION };

	for (size_t i = 0; i < index.count; i++)
		if (frame_index_is_function(&index, i) &&
		    elf_file_offset(file, frame_index_start(&index, i), &place.offset))
			VEC_PUSH(places, place);
}

static int by_offset_and_role(const void *left, const void *right)
{
	const struct scope_place *a = left, *b = right;

	return ORDER(a->offset, b->offset) ?: ORDER(a->role, b->role) ?: ORDER(a->name, b->name);
}

static void drop_repeats(scope_places *places)
{
	size_t kept = 0;

	VEC_SORT_BY_LEADING_KEY(places, by_offset_and_role);
	VEC_EACH(place, places)
		if (!kept || by_offset_and_role(place, &places->items[kept - 1]))
			places->items[kept++] = *place;
	places->count = kept;
}

static struct error *read_places(const struct scope *scope, int fd, const char *path,
				 scope_places *places)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	char magic[SELFMAG] = "";

	if (pread(fd, magic, sizeof(magic), 0) < 0)
		return error_from_errno(errno, "cannot look for functions in %s", path);
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (!elf_file_read(&file, fd, path))
		return error_create("cannot look for functions in %s: %s", path, elf_errmsg(-1));
	markers_read(&file, places);
	if (scope->finds_allocators)
		allocators_read(&file, places);
	else if (!entries_visit(&file, scope->ask_servers, collect,
				&(struct collection){ scope, places, elf_file_is_library(&file),
						      file.machine == EM_ARM }) &&
		 scope->lists_all)
		add_nameless(&file, places);
	drop_repeats(places);
	return NULL;
}

/* Unlike the time of modification, that of the last change cannot be set back. */
static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

struct error *scope_places_in(const struct scope *scope, int fd, const char *path,
			      const scope_places **places)
{
	AUTO_FREE struct known_file *file = NEW(struct known_file);

	*places = &no_places;
	if (fstat(fd, &file->identity))
		return error_from_errno(errno, "cannot look for functions in %s", path);
	VEC_EACH(known, scope->known) {
		if (same_file(&(*known)->identity, &file->identity)) {
			*places = &(*known)->places;
			return NULL;
		}
	}
	TRY(read_places(scope, fd, path, &file->places));
	*places = &file->places;
	VEC_PUSH(scope->known, TAKE(file));
	return NULL;
}

struct error *scope_places_of_mapping(const struct scope *scope, pid_t tid,
				      const struct vma *mapping, const scope_places **places)
{
	AUTO_CLOSE int fd = -1;

	*places = &no_places;
	TRY(mapped_file_open(tid, mapping, &fd));
	return fd < 0 ? NULL : scope_places_in(scope, fd, mapping->path, places);
}
