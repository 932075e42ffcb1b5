/* Named ranges of addresses. Add them all, sort, then look up. All zeros is an empty table. */
#pragma once

#include "base/range.h"
#include "base/vec.h"
#include "elf/location.h"

struct symbol {
	uint64_t start, size;
	uint64_t limit; /* with no size, it ends at the next symbol, or here at the latest */
	const char *name;
	struct function *function; /* made when an address first falls in it */
	uint32_t order;		   /* of arrival */
	uint8_t binding;	   /* STB_* */
};

struct symtab {
	VEC(struct symbol) symbols;
	VEC(struct symbol) aliases; /* the names that sorting passed over */
	struct obstack *names;
};

/* The name is borrowed. symtab_keep() makes a copy that lasts as long as the table. */
void symtab_add(struct symtab *table, struct symbol symbol);
const char *symtab_keep(struct symtab *table, const char *name);
/* Of several names for one address, keeps the one that perf shows. */
void symtab_sort(struct symtab *table);
struct symbol *symtab_find(const struct symtab *table, uint64_t address);
/* Addresses around this one for which symtab_find() gives the same. */
struct range symtab_stretch(const struct symtab *table, uint64_t address);
/* The symbol of another function that was folded into this one, or NULL. */
const char *symtab_twin(const struct symtab *table, const struct symbol *symbol);
void symtab_free(struct symtab *table);
