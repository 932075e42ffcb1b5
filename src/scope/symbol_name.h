/* Matches a function's name as a user writes it against the names in symbol tables. */
#pragma once

#include "base/nearest.h"
#include "elf/functions.h"

#include <stdbool.h>

struct symbol_name {
	char *typed;	 /* NULL matches nothing */
	char *stem;	 /* a piece of it that every mangled spelling contains */
	char *pattern;	 /* for fnmatch(); NULL unless it has a wildcard */
	bool is_pattern; /* set it where no function bears `typed` as its name */
};

/* Accepts NULL. */
struct symbol_name symbol_name_create(const char *typed);
void symbol_name_free(struct symbol_name *name);

/*
 * True for the symbol itself, its versions and the compiler's clones of it. A C++ or Rust name is
 * qualified in full; without parameters or template arguments it matches all of them. Anonymous
 * namespaces may be left out. A pattern is held against the demangled name.
 */
bool symbol_name_matches(const struct symbol_name *name, const char *symbol);
/* The same, but a pattern takes no labels, since they may lie within a function, and a
 * part of one needs its very symbol. */
bool symbol_name_selects(const struct symbol_name *name, const struct elf_function *function);

/* Demangled, and without a clone's ending. The caller frees it. */
char *symbol_name_as_written(const char *symbol, bool parameters) __attribute__((returns_nonnull));
/* Offers the symbol as the user would have to write it. */
void symbol_name_offer(const char *symbol, struct nearest *nearest);
