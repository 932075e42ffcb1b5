/* The one reader of the names of an ELF file's code. */
#pragma once

#include "elf/file.h"

struct elf_function {
	const char *name;
	uint64_t address, offset; /* of its first instruction; the offset is in the file */
	uint64_t size;		  /* 0 if it is not given */
	uint64_t limit;		  /* the address at which its section or segment ends */
	uint8_t binding;	  /* STB_* */
	bool thumb;		  /* 32-bit ARM: the instruction set there */
	bool indirect;		  /* a resolver, which picks the real function at load time */
	bool label;		  /* a plain label of assembly, which may lie within a function */
	bool transient; /* the name ends with the visit, and not with the file that holds it */
};

/* Whether it was split off a function, which jumps to it. */
bool elf_function_is_part(const struct elf_function *function);

typedef void elf_function_visitor(const struct elf_function *function, void *context);

/*
 * Visits each name in the symbol tables of the file and of `debug`, which may be NULL or closed; in
 * the compressed table of .gnu_debugdata; and in the table of Go's runtime. One may come more than
 * once. False if the file is stripped, so that only its exports have names.
 */
bool elf_functions_visit(const struct elf_file *file, const struct elf_file *debug,
			 elf_function_visitor *visit, void *context);
