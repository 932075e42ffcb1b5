/* The input is an ELF file. Its names are read as `report` and `--only-in` read them. */
#include "elf/demangle.h"
#include "elf/frame_index.h"
#include "elf/symbols.h"
#include "fuzz.h"
#include "scope/markers.h"
#include "symbols/modules/kept_sums.h"
#include "symbols/modules/rule.h"

#define FIRST_DIE 11 /* in DWARF 4 */

/* The file serves as its own package, for a seed that has both kinds of sections. */
static void read_frames_and_units(struct image *image, const struct symtab *table)
{
	AUTO(debug_package_close) struct debug_package package = { 0 };
	Dwarf_Die die, split;

	VEC_EACH(symbol, &table->symbols)
		free(rule_create(image, symbol->start + symbol->size / 2, TABLES_ALL));
	if (!image_dwarf(image) || !dwarf_offdie(image_dwarf(image), FIRST_DIE, &die) ||
	    !elf_file_open(&package.file, image->file.path))
		return;
	error_destroy(debug_sections_read(&package.sections, &package.file, true)
			      ?: debug_package_find(&package, &image->info.sections, &die, &split));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_close) struct elf_file file = { 0 };
	AUTO(symtab_free) struct symtab table = { 0 };
	AUTO(vec_guard) scope_places markers = { 0 };

	if (!elf_file_open(&file, fuzz_path(data, size)))
		return 0;
	markers_read(&file, &markers);
	elf_file_needs_libraries(&file);
	file_sum(&file);
	struct frame_index frames = frame_index_of(&file);
	for (size_t i = 0; i < frames.count; i++)
		frame_index_is_function(&frames, i);
	struct image *image = image_create(&file, NULL);
	elf_symbols_load(image, &table);
	VEC_EACH(symbol, &table.symbols) {
		fuzz_touch_string(symbol->name);
		fuzz_touch(symbol->name, symbol_stem_length(symbol->name));
		REQUIRE(symbol == table.symbols.items || symbol[-1].start < symbol->start);
	}
	read_frames_and_units(image, &table);
	image_close(image);
	return 0;
}
