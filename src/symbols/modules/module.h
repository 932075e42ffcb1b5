/* What stands behind the dsos, functions and locations of location.h. Only symbols/ sees it. */
#pragma once

#include "base/intern.h"
#include "symbols/modules/inlines.h"
#include "symbols/modules/kallsyms.h"
#include "symbols/modules/rule.h"

/* What the modules of one recording share. */
struct module_set {
	struct provenance provenance;
	const struct perfdata_info *info; /* NULL for records that are being made */
	struct tasks *tasks;
	bool runtime_names; /* show the functions of a runtime, and not how it runs them */
	struct kallsyms kallsyms;
	struct interner strings;
	struct map by_identity; /* by the number of a string that describes it */
	struct map by_pid;	/* those of generated code */
	VEC(struct dso *) dsos;
	VEC(struct site *) sites; /* by id */
	size_t next_site;	  /* the id after the one that was looked up last */
};

struct module {
	struct dso dso;
	struct module_set *set;
	struct image *image; /* NULL unless the recorded file is at hand */
	bool has_file;	     /* else offsets are addresses at run time */
	bool keeps_frames;   /* its code that has no unwind table has frame pointers */
	struct symtab own_symbols;
	const struct symtab *symbols;
	uint64_t shift; /* from a location's address to that in `symbols` */
	struct function unknown;
	VEC(struct function *) functions;
	struct map sites;   /* by offset */
	struct map inlined; /* functions, by their name's address */
	struct inlines inlines;
	struct jit *jit; /* NULL unless it is the generated code of a process */
};

/* Of what is found out once, when it is first asked for. */
enum fact {
	FACT_UNKNOWN,
	FACT_NO,
	FACT_YES
};

struct site {
	struct location location;
	struct source_frame *source; /* NULL until it is asked for */
	struct rule *rule;	     /* NULL until it is asked for, or if there is none */
	uint32_t source_count;
	uint8_t tables_searched;		  /* an enum unwind_tables */
	uint8_t ends_call, hides_caller, is_root; /* each an enum fact, for stacks/ */
};

/* `mapping` is NULL for an address that nothing maps, and is not one of generated code. */
struct module *module_of_mapping(struct module_set *set, const struct mapping *mapping,
				 bool kernel);
struct site *module_site(struct module *module, uint64_t offset);
/* Offsets around this one, in its page, that all belong to one function. */
struct range module_stretch(const struct module *module, uint64_t offset);
void module_set_free(struct module_set *set);

/* For jit.c. The set owns what they give, and a function borrows its symbol. */
struct module *module_create(struct module_set *set, const char *path, bool kernel);
struct function *module_add_function(struct module *module, const char *symbol);
struct site *module_add_site(struct module *module, uint64_t offset, uint64_t address,
			     const struct function *function);

/* NULL if the tables have none. */
const struct rule *location_rule(const struct location *location, enum unwind_tables tables);

static inline struct module *module_of(const struct location *location)
{
	return (struct module *)location->function->dso;
}
