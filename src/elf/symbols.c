#include "elf/symbols.h"

#include "elf/frame_index.h"
#include "elf/functions.h"
#include "elf/isa.h"
#include "elf/stubs.h"

#include <string.h>

struct loading {
	const struct elf_file *file;
	struct frame_index frames;
	struct symtab *table;
	bool complete; /* every function has a name */
};

/* Unwind tables survive `strip`, and tell where a function ends and a nameless one begins. */
static uint64_t limit_by_frames(const struct loading *loading, const struct symbol *symbol,
				bool *known)
{
	const struct frame_index *frames = &loading->frames;
	size_t low = 0, high = frames->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (frame_index_start(frames, middle) <= symbol->start)
			low = middle + 1;
		else
			high = middle;
	}
	uint64_t end = low ? frame_index_end(frames, low - 1) : 0;
	*known = end > symbol->start;
	return *known ? end : low < frames->count ? frame_index_start(frames, low) : UINT64_MAX;
}

static void bound(const struct loading *loading, struct symbol *symbol)
{
	const struct isa *isa = isa_of(loading->file->machine);
	bool known;
	uint64_t limit = limit_by_frames(loading, symbol, &known);

	symbol->limit = MIN(symbol->limit, limit);
	if (known || loading->complete || !isa || !isa->reach || symbol->limit <= symbol->start)
		return;
	uint64_t size = symbol->limit - symbol->start;
	const uint8_t *code = elf_file_bytes(loading->file, symbol->start, size);
	if (code)
		symbol->limit = symbol->start + isa->reach(code, size);
}

static void add_function(const struct elf_function *function, void *table)
{
	symtab_add(table, (struct symbol){
				  .start = function->address,
				  .size = function->size,
				  .limit = function->limit,
				  .name = function->transient ? symtab_keep(table, function->name)
							      : function->name,
				  .binding = function->binding,
			  });
}

/* mold names its stubs "NAME$plt", with no size. */
static void drop_linkers_stub_names(struct symtab *table)
{
	size_t kept = 0;

	VEC_EACH(symbol, &table->symbols)
		if (symbol->size || !strstr(symbol->name, "$plt"))
			table->symbols.items[kept++] = *symbol;
	table->symbols.count = kept;
}

void elf_symbols_load(const struct image *image, struct symtab *table)
{
	struct loading loading = { &image->file, frame_index_of(&image->file), .table = table };

	loading.complete = elf_functions_visit(&image->file, &image->debug, add_function, table);
	drop_linkers_stub_names(table);
	VEC_EACH(symbol, &table->symbols)
		if (!symbol->size)
			bound(&loading, symbol);
	symtab_sort(table);
	stubs_add(&image->file, table);
	symtab_sort(table);
}
