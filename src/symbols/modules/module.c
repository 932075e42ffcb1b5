#include "symbols/modules/module.h"

#include "base/parse.h"
#include "elf/demangle.h"
#include "elf/go_table.h"
#include "elf/symbols.h"
#include "symbols/modules/jit.h"
#include "symbols/modules/kept_names.h"
#include "target/runtimes.h"

#include <inttypes.h>
#include <string.h>

#define SMALLEST_PAGE 4096

static void set_problem(struct module *module, const struct error *error)
{
	if (error)
		module->dso.problem = intern_copy(&module->set->strings, error->message);
}

static const struct mapping *kernel_image(const struct tasks *tasks)
{
	const struct address_space *space = tasks_kernel_space(tasks);
	const struct mapping *mapping = address_space_next(space, 0);

	while (mapping && !starts_with(mapping->file->path, KERNEL_NAME))
		mapping = address_space_next(space, mapping->end);
	return mapping;
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" is "[snd_pcm]". */
static const char *kernel_module_name(struct module *module)
{
	const char *name = module->dso.name, *end = strstr(name, ".ko");

	if (!end)
		return name;
	AUTO_FREE char *bracketed = must_format("[%.*s]", (int)(end - name), name);
	for (char *dash = bracketed; (dash = strchr(dash, '-'));)
		*dash = '_';
	return intern_copy(&module->set->strings, bracketed);
}

static void load_kernel(struct module *module)
{
	struct kallsyms *kallsyms = &module->set->kallsyms;
	bool is_image = !strcmp(module->dso.path, KERNEL_NAME);

	module->dso.name = kernel_module_name(module);
	if (!kallsyms->loaded)
		kallsyms_load(kallsyms, &module->set->provenance, kernel_image(module->set->tasks));
	if (kallsyms->error) {
		set_problem(module, kallsyms->error);
	} else if (is_image || kallsyms->has_modules) {
		module->symbols = &kallsyms->table;
		module->shift = kallsyms->shift;
	} else {
		module->dso.problem =
			"no names: modules move when the kernel restarts; give a copy "
			"of /proc/kallsyms from that time with --kallsyms";
	}
}

/* Code that the kernel generated, such as a BPF program, is mapped under its own name. */
static void load_kernel_code(struct module *module, const struct mapping *mapping)
{
	symtab_add(&module->own_symbols, (struct symbol){ .start = mapping->start,
							  .size = mapping->end - mapping->start,
							  .name = module->dso.path });
}

static bool load_debug_file(struct module *module, const struct mapping *mapping)
{
	module->image = image_of_debug_file(
		&mapping->file->build_id,
		&(struct debug_search){ module->set->provenance.options->symfs, .servers = true },
		mapping->offset, mapping->end - mapping->start);
	return module->image;
}

static void load_file(struct module *module, const struct mapping *mapping)
{
	const struct perfdata_info *info = module->set->info;
	const struct mapped_file *file = mapping->file;
	AUTO(error_guard)
	struct error *error = recorded_file_open(&module->set->provenance, file, &module->image);

	module->has_file = true;
	if (module->image || load_debug_file(module, mapping)) {
		elf_symbols_load(module->image, &module->own_symbols);
		/* Those are Go's functions, and the built-in ones of V8. */
		module->keeps_frames = is_go_program(&module->image->file) ||
				       runtime_of_file(file->path) == RUNTIME_NODE;
		error = error_prefix(error, "names and lines from its debug file, and no code");
	} else if (info &&
		   kept_names_load(&info->kept[KEPT_FILE_NAMES], file, &module->own_symbols)) {
		error = error_prefix(error, "only the function names that the recording kept");
	} else {
		error = error_prefix(error, "no names");
	}
	set_problem(module, error);
}

static void load(struct module *module, const struct mapping *mapping)
{
	const struct mapped_file *file = mapping->file;

	module->dso.build_id = file->build_id;
	if (file->kernel && strchr("[/", file->path[0]))
		load_kernel(module);
	else if (file->kernel)
		load_kernel_code(module, mapping);
	else if (!strcmp(file->path, "[vdso]") || (file->path[0] == '/' && !file->is_private))
		load_file(module, mapping);
}

static void set_label(struct module *module)
{
	const char *name = module->dso.name;
	AUTO_FREE char *label = name[0] == '[' ? must_strdup(name) : must_format("[%s]", name);

	module->dso.label = intern_copy(&module->set->strings, label);
}

struct module *module_create(struct module_set *set, const char *path, bool kernel)
{
	struct module *module = NEW(struct module);

	path = intern_copy(&set->strings, path);
	module->dso = (struct dso){ .path = path, .name = basename(path), .kernel = kernel };
	module->set = set;
	module->symbols = &module->own_symbols;
	module->unknown = (struct function){ UNKNOWN_NAME, UNKNOWN_NAME, .dso = &module->dso };
	set_label(module);
	VEC_PUSH(&set->dsos, &module->dso);
	return module;
}

static char *shown_path(const struct mapping *mapping)
{
	if (!mapping)
		return must_strdup(UNKNOWN_NAME);
	return must_strdup(starts_with(mapping->file->path, KERNEL_NAME) ? KERNEL_NAME
									 : mapping->file->path);
}

/* Records of one file differ in what they know of it, so only what tells builds apart counts. */
static uint32_t identity(struct module_set *set, const struct mapping *mapping, const char *path,
			 bool kernel)
{
	static const struct mapped_file none;
	const struct mapped_file *file = mapping ? mapping->file : &none;
	char id[BUILD_ID_TEXT_SIZE];
	AUTO_FREE char *text = must_format("%d %s %" PRIu64 " %" PRIu64 " %s", kernel,
					   build_id_text(&file->build_id, id), file->inode,
					   file->generation, path);

	return intern_string(&set->strings, text);
}

struct module *module_of_mapping(struct module_set *set, const struct mapping *mapping, bool kernel)
{
	if (mapping && mapping->file->user)
		return mapping->file->user;
	AUTO_FREE char *path = shown_path(mapping);
	uint32_t key = identity(set, mapping, path, kernel);
	struct module *module = map_get_pointer(&set->by_identity, key);

	if (!module) {
		module = module_create(set, path, kernel);
		map_set_pointer(&set->by_identity, key, module);
		if (mapping)
			load(module, mapping);
		set_label(module);
	}
	if (mapping)
		mapping->file->user = module;
	return module;
}

/* Without parameters, as perf shows it. What follows an @ is a version, or "plt". */
static const char *readable_name(struct module_set *set, const char *symbol)
{
	const struct symbol_options *options = set->provenance.options;

	if (options->mangled || (symbol[0] != '_' && !options->merge_clones))
		return symbol;
	const char *version = symbol[0] == '_' ? strchrnul(symbol, '@') : "";
	AUTO_FREE char *stem = must_strndup(symbol, symbol_origin_length(symbol));
	stem[*version ? strcspn(stem, "@") : strlen(stem)] = '\0';
	AUTO_FREE char *plain = demangle(stem, false);
	if (!plain && !options->merge_clones)
		return symbol;
	AUTO_FREE char *name = must_format("%s%s", plain ?: stem, version);
	return intern_copy(&set->strings, name);
}

struct function *module_add_function(struct module *module, const char *symbol)
{
	struct function *function = *VEC_PUSH(&module->functions, NEW(struct function));

	*function = (struct function){ readable_name(module->set, symbol), symbol,
				       .dso = &module->dso, .named = true };
	return function;
}

static const struct function *function_at(struct module *module, uint64_t address)
{
	struct symbol *symbol = symtab_find(module->symbols, address + module->shift);

	if (!symbol)
		return &module->unknown;
	if (!symbol->function) {
		symbol->function = module_add_function(module, symbol->name);
		symbol->function->start = symbol->start - module->shift;
		symbol->function->size = symbol->size;
		const char *twin = module->image ? symtab_twin(module->symbols, symbol) : NULL;
		symbol->function->twin = twin ? readable_name(module->set, twin) : NULL;
	}
	/* The kernel's modules share a table,
	 * in which the last symbol of one runs on to the next. */
	return symbol->function->dso == &module->dso ? symbol->function : &module->unknown;
}

struct site *module_add_site(struct module *module, uint64_t offset, uint64_t address,
			     const struct function *function)
{
	struct site *site = NEW(struct site);

	site->location = (struct location){ module->set->sites.count, offset, address, function };
	return *VEC_PUSH(&module->set->sites, site);
}

static struct site *find_or_add_site(struct module *module, uint64_t offset)
{
	struct site *site = map_get_pointer(&module->sites, offset);
	uint64_t address = offset;

	if (site)
		return site;
	bool placed = !module->image || elf_file_address(&module->image->file, offset, &address);
	site = module_add_site(module, offset, address,
			       placed ? function_at(module, address) : &module->unknown);
	map_set_pointer(&module->sites, offset, site);
	return site;
}

/* A complete profile lists the addresses of each process in much the same order. */
struct site *module_site(struct module *module, uint64_t offset)
{
	struct module_set *set = module->set;
	struct site *site =
		set->next_site < set->sites.count ? set->sites.items[set->next_site] : NULL;

	if (!site || site->location.offset != offset || module_of(&site->location) != module)
		site = find_or_add_site(module, offset);
	set->next_site = site->location.id + 1;
	return site;
}

/* Another segment can have part of the same page of the file, at other addresses. */
struct range module_stretch(const struct module *module, uint64_t offset)
{
	const struct elf_file *file = module->image ? &module->image->file : NULL;
	uint64_t address = offset, before = offset % SMALLEST_PAGE, after = SMALLEST_PAGE - before;

	if (file) {
		const GElf_Phdr *segment = elf_file_address(file, offset, &address)
						   ? elf_file_code_at(file, address)
						   : NULL;

		if (!segment)
			return (struct range){ offset, offset + 1 };
		before = MIN(before, address - segment->p_vaddr);
		after = MIN(after, segment->p_vaddr + segment->p_filesz - address);
	}
	address += module->shift;
	struct range stretch = symtab_stretch(module->symbols, address);

	return (struct range){ offset - MIN(address - stretch.start, before),
			       offset + MIN(stretch.end - address, after) };
}

static const struct function *inlined_function(struct module *module, const char *symbol)
{
	const char *name = intern_copy(&module->set->strings, symbol);
	struct function *function = map_get_pointer(&module->inlined, (uintptr_t)name);

	if (!function) {
		function = module_add_function(module, name);
		function->inlined = true;
		map_set_pointer(&module->inlined, (uintptr_t)name, function);
	}
	return function;
}

static void read_source(struct site *site)
{
	struct module *module = module_of(&site->location);
	AUTO(vec_guard) source_lines lines = { 0 };

	if (module->image) {
		inlines_at(&module->inlines, module->image, site->location.address,
			   &module->set->strings, &lines);
		set_problem(module, module->image->problem);
	}
	if (!lines.count)
		VEC_PUSH(&lines, (struct source_line){ 0 });
	site->source = must_calloc(lines.count, sizeof(*site->source));
	VEC_EACH(line, &lines)
		site->source[site->source_count++] = (struct source_frame){
			line->inlined ? inlined_function(module, line->inlined)
				      : site->location.function,
			line->file,
			line->line,
		};
}

size_t location_source(const struct location *location, const struct source_frame **frames)
{
	struct site *site = (struct site *)location;

	if (!site->source)
		read_source(site);
	*frames = site->source;
	return site->source_count;
}

const struct rule *location_rule(const struct location *location, enum unwind_tables tables)
{
	struct site *site = (struct site *)location;

	if (!site->rule && site->tables_searched < tables && module_of(location)->image) {
		site->rule = rule_create(module_of(location)->image, location->address, tables);
		site->tables_searched = tables;
		set_problem(module_of(location), module_of(location)->image->problem);
	}
	return site->rule;
}

static void destroy(struct module *module)
{
	VEC_EACH(function, &module->functions)
		free(*function);
	VEC_FREE(&module->functions);
	map_free(&module->sites);
	map_free(&module->inlined);
	inlines_free(&module->inlines);
	symtab_free(&module->own_symbols);
	image_close(module->image);
	jit_destroy(module->jit);
	free(module);
}

void module_set_free(struct module_set *set)
{
	VEC_EACH(site, &set->sites) {
		free((*site)->source);
		free((*site)->rule);
		free(*site);
	}
	VEC_EACH(dso, &set->dsos)
		destroy((struct module *)*dso);
	VEC_FREE(&set->sites);
	VEC_FREE(&set->dsos);
	map_free(&set->by_identity);
	map_free(&set->by_pid);
	interner_free(&set->strings);
	kallsyms_free(&set->kallsyms);
}
