#include "symbols/modules/jit.h"

#include "base/parse.h"
#include "symbols/generated/kept_code.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define ANCESTORS_MAX 16
#define LIVE_LOOK_NS 10000000

struct answer {
	struct site *site; /* NULL if no list has the address */
	struct time_span holds;
	size_t listed; /* how many entries there were */
};

struct jit {
	pid_t pid;
	struct code_list lists[LIST_FORMATS];
	struct error *missing;	    /* why there is no perf map */
	struct map answer_index;    /* by address; from 1 */
	VEC(struct answer) answers; /* the last for each address */
	struct map functions;	    /* by format and entry */
	struct map merged;	    /* functions, by their name's address */
	struct interner site_keys;  /* of a function and an address */
	VEC(struct site *) sites;
};

bool is_generated(const struct mapping *mapping)
{
	return !mapping->file->kernel && mapping->protection & PROT_EXEC &&
	       mapping->file->is_private;
}

static const struct thread *leader_of(const struct module *module)
{
	return tasks_thread(module->set->tasks, module->jit->pid, module->jit->pid);
}

/* As the process sees the path, while it runs. */
static int open_of_process(const struct module *module, const char *inside, const char *outside)
{
	const char *symfs = module->set->provenance.options->symfs;
	AUTO_FREE char *own = must_format("/proc/%d/root%s", module->jit->pid, inside);
	AUTO_FREE char *path = must_format("%s%s", symfs ?: "", outside);
	int fd = symfs ? -1 : open_regular_file(own);

	return fd >= 0 ? fd : open_regular_file(path);
}

static int open_jitdump(const struct module *module)
{
	const struct address_space *space = leader_of(module)->space;

	for (const struct mapping *each = address_space_next(space, 0); each;
	     each = address_space_next(space, each->end))
		if (each->file->pid == module->jit->pid && is_jitdump_path(each->file->path))
			return open_of_process(module, each->file->path, each->file->path);
	return -1;
}

/* Only tally's recordings, and records that are being made, say when they began. */
static bool is_stale(const struct module *module, int fd)
{
	const struct perfdata_info *info = module->set->info;
	struct stat status;

	if (!leader_of(module)->is_new || (info && !info->kept[KEPT_GENERATED_CODE].count))
		return false;
	return !fstat(fd, &status) &&
	       status.st_mtime + 1 < (info ? info->captured : module->set->provenance.began.tv_sec);
}

static struct error *open_map(const struct module *module, int *fd)
{
	AUTO_FREE char *name = perf_map_name(module->jit->pid);
	AUTO_FREE char *inside = must_format("/tmp/%s", name);

	*fd = open_of_process(module, inside, module->dso.path);
	if (*fd < 0 && errno == ENOENT)
		return error_create(NO_CODE_LIST);
	if (*fd < 0)
		return error_from_errno(errno, "no names: cannot open it");
	if (!is_stale(module, *fd))
		return NULL;
	close(*fd);
	*fd = -1;
	return error_create("no names: an earlier process with that pid wrote this file");
}

/* With nobody watching it, all that is known of a map is whether it was whole at the start. */
static void date_unwatched_map(const struct module *module, struct code_list *map)
{
	struct stat status;
	bool was_whole = !fstat(map->fd, &status) && !leader_of(module)->is_new &&
			 is_later(module->set->provenance.began, status.st_mtim);

	VEC_EACH(code, &map->table.entries)
		code->made = (struct time_span){ 0, was_whole ? 0 : UINT64_MAX };
}

static void read_list(struct module *module, struct code_list *list)
{
	const struct provenance *provenance = &module->set->provenance;
	struct jit *jit = module->jit;

	if (list->fd < 0 && list->format == LIST_JITDUMP) {
		list->fd = open_jitdump(module);
	} else if (list->fd < 0) {
		error_destroy(jit->missing);
		jit->missing = open_map(module, &list->fd);
	}
	if (list->fd < 0)
		list->looked_at = monotonic_ns();
	code_list_read(list, !provenance->live);
	if (provenance->live)
		return;
	if (list->format == LIST_PERF_MAP)
		date_unwatched_map(module, list);
	close_guard(&list->fd);
	list->fd = -1;
}

static void load(struct module *module)
{
	const struct provenance *provenance = &module->set->provenance;
	const struct perfdata_info *info = module->set->info;
	struct jit *jit = module->jit;

	for (enum list_format format = 0; format < LIST_FORMATS; format++) {
		struct code_list *list = &jit->lists[format];

		*list = (struct code_list){ .format = format, .fd = -1 };
		if (info && kept_code_load(&info->kept[KEPT_GENERATED_CODE], jit->pid, list))
			continue;
		if (!provenance->other_host || provenance->options->symfs)
			read_list(module, list);
		else if (format == LIST_PERF_MAP)
			jit->missing = error_create("no names: it was recorded on another machine; "
						    "name that machine's root with --symfs");
	}
}

static struct module *module_of_process(struct module_set *set, pid_t pid)
{
	struct module *module = map_get_pointer(&set->by_pid, (uint32_t)pid);

	if (module)
		return module;
	AUTO_FREE char *path = must_format("/tmp/perf-%d.map", pid);
	module = module_create(set, path, false);
	map_set_pointer(&set->by_pid, (uint32_t)pid, module);
	if (set->provenance.options->merge_clones)
		module->dso.name = module->dso.label = "[generated code]";
	module->dso.generated = true;
	module->jit = NEW(struct jit);
	module->jit->pid = pid;
	load(module);
	return module;
}

/* V8 lists "JS:*parse a.js:3:14" for each tier. Another build has the function on another line. */
static char *javascript_name(const char *listed, bool with_line)
{
	const char *kind_end = listed + strcspn(listed, ": ");

	if (*kind_end != ':' || !kind_end[1] || !strchr("~^+*", kind_end[1]))
		return NULL;
	char *name = must_strdup(kind_end + 2);
	for (int i = 0; i < 2 && !with_line && *name != ' '; i++) {
		char *colon = strrchr(name, ':');

		if (colon && isdigit((unsigned char)colon[1]))
			*colon = '\0';
	}
	AUTO_FREE char *anonymous = *name == ' ' ? name : NULL;
	return anonymous ? must_format("(anonymous)%s", anonymous) : name;
}

static struct function *merged_function(struct module *module, const char *listed)
{
	struct module_set *set = module->set;
	AUTO_FREE char *plain = javascript_name(listed, !set->provenance.options->merge_clones);
	const char *name = intern_copy(&set->strings, plain ?: listed);
	uint64_t *slot = map_slot(&module->jit->merged, (uintptr_t)name);
	if (!*slot)
		*slot = (uintptr_t)module_add_function(module, name);
	return (struct function *)(uintptr_t)*slot;
}

static const struct function *function_of(struct module *module, const struct code_list *list,
					  const struct generated_code *code)
{
	uint64_t key = (uint64_t)(code - list->table.entries.items) * LIST_FORMATS + list->format;
	struct function *function = map_get_pointer(&module->jit->functions, key);
	bool interpreted = starts_with(code->name, PYTHON_PREFIX);

	if (function)
		return function;
	if (module->set->runtime_names && !interpreted) {
		function = merged_function(module, code->name);
	} else {
		function = module_add_function(module, code->name);
		function->start = code->start;
		function->size = code->size;
		function->interpreted = interpreted;
	}
	map_set_pointer(&module->jit->functions, key, function);
	return function;
}

static struct site *site_in(struct module *module, const struct function *function,
			    uint64_t address)
{
	struct jit *jit = module->jit;
	const uint64_t key[] = { (uintptr_t)function, address };
	uint32_t index = intern(&jit->site_keys, key, sizeof(key));

	if (index == jit->sites.count)
		VEC_PUSH(&jit->sites, module_add_site(module, address, address, function));
	return jit->sites.items[index];
}

static size_t count_listed(const struct jit *jit)
{
	return jit->lists[LIST_JITDUMP].table.entries.count +
	       jit->lists[LIST_PERF_MAP].table.entries.count;
}

static struct answer find(struct module *module, uint64_t address, struct time_span when)
{
	struct answer answer = { .holds = ANY_TIME, .listed = count_listed(module->jit) };

	for (enum list_format format = 0; format < LIST_FORMATS && !answer.site; format++) {
		const struct code_list *list = &module->jit->lists[format];
		struct code_answer found = code_table_find(&list->table, address, when);

		answer.holds.earliest = MAX(answer.holds.earliest, found.holds.earliest);
		answer.holds.latest = MIN(answer.holds.latest, found.holds.latest);
		if (found.code)
			answer.site =
				site_in(module, function_of(module, list, found.code), address);
		if (!found.ambiguous)
			continue;
		answer.site = site_in(module, &module->unknown, address);
		module->dso.problem =
			"some samples have no name: several functions had their address in turn, and "
			"the times do not tell which of them ran";
	}
	return answer;
}

static struct site *listed_site(struct module *module, uint64_t address, struct time_span when)
{
	struct jit *jit = module->jit;
	uint64_t *index = map_slot(&jit->answer_index, address);

	if (!*index) {
		VEC_PUSH(&jit->answers, (struct answer){ .listed = SIZE_MAX });
		*index = jit->answers.count;
	}
	struct answer *answer = &jit->answers.items[*index - 1];
	if (answer->listed != count_listed(jit) || when.earliest < answer->holds.earliest ||
	    when.latest > answer->holds.latest)
		*answer = find(module, address, when);
	return answer->site;
}

static void look_again(struct module *module, uint64_t patience)
{
	struct code_list *lists = module->jit->lists;

	for (enum list_format format = 0; format < LIST_FORMATS; format++)
		if (monotonic_ns() - lists[format].looked_at >=
		    (lists[format].fd < 0 ? MAX(patience, LIVE_LOOK_NS) : patience))
			read_list(module, &lists[format]);
}

static struct site *own_site(struct module *module, uint64_t address, struct time_span when)
{
	if (!module->set->provenance.live)
		return listed_site(module, address, when);
	look_again(module, LIVE_LOOK_NS);
	struct site *site = listed_site(module, address, when);
	if (!site)
		look_again(module, 0);
	return site ?: listed_site(module, address, when);
}

static void explain_gap(struct module *module)
{
	const struct jit *jit = module->jit;

	for (enum list_format format = 0; format < LIST_FORMATS; format++) {
		if (module->dso.problem || !jit->lists[format].problem)
			continue;
		AUTO_FREE char *text = must_format("names are missing from its %s: %s",
						   format == LIST_JITDUMP ? "jitdump" : "map",
						   jit->lists[format].problem);
		module->dso.problem = intern_copy(&module->set->strings, text);
	}
	if (!module->dso.problem && jit->missing && !count_listed(jit))
		module->dso.problem = intern_copy(&module->set->strings, jit->missing->message);
}

/* A forked child has the code that its parent had then, and need not list it again. */
struct site *jit_site(struct module_set *set, pid_t pid, uint64_t address, struct time_span when)
{
	struct module *own = module_of_process(set, pid), *module = own;

	for (int i = 0; i < ANCESTORS_MAX; i++) {
		struct site *site = own_site(module, address, when);
		const struct thread *leader = leader_of(module);

		if (site)
			return site;
		if (!leader->forked_from)
			break;
		if (when.latest != UINT64_MAX)
			when = (struct time_span){ MIN(when.earliest, leader->forked_at),
						   leader->forked_at };
		module = module_of_process(set, leader->forked_from);
	}
	explain_gap(own);
	return site_in(own, &own->unknown, address);
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	for (enum list_format format = 0; format < LIST_FORMATS; format++)
		code_list_close(&jit->lists[format]);
	error_destroy(jit->missing);
	map_free(&jit->answer_index);
	VEC_FREE(&jit->answers);
	map_free(&jit->functions);
	map_free(&jit->merged);
	interner_free(&jit->site_keys);
	VEC_FREE(&jit->sites);
	free(jit);
}
