#include "symbols/stacks/data.h"

#include "symbols/stacks/walk.h"

#include <sys/mman.h>

static void add_objects(struct symtab *table, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	ELF_EACH_SECTION(section, &header, elf) {
		bool has_symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
		Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
			    GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
				symtab_add(table,
					   (struct symbol){
						   symbol.st_value, symbol.st_size, .name = name,
						   .binding = GELF_ST_BIND(symbol.st_info) });
		}
	}
}

static const struct symtab *table_of(struct variables *variables, const struct image *image)
{
	uint64_t *number = map_slot(&variables->by_image, (uintptr_t)image);

	if (!*number) {
		struct symtab *table = *VEC_PUSH(&variables->tables, NEW(struct symtab));

		add_objects(table, image->file.elf);
		add_objects(table, image->debug.elf);
		symtab_sort(table);
		*number = variables->tables.count;
	}
	return variables->tables.items[*number - 1];
}

/* A file's code tells where it was loaded, and its data is mapped beside that,
 * in part anonymously. */
static const struct mapping *code_beside(const struct address_space *space, uint64_t address,
					 const struct mapping *holder)
{
	const struct mapping *code = NULL;

	for (const struct mapping *next = address_space_next(space, 0); next;
	     next = address_space_next(space, next->end)) {
		if (next->start > address && (!holder || next->file != holder->file))
			break;
		if (next->protection & PROT_EXEC && !next->file->is_private)
			code = next;
	}
	return code;
}

static bool find_bias(const struct elf_file *file, const struct mapping *code, uint64_t *bias)
{
	VEC_EACH(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    segment->p_offset + segment->p_filesz <= code->offset)
			continue;
		*bias = code->start - code->offset + segment->p_offset - segment->p_vaddr;
		return true;
	}
	return false;
}

struct data_place variables_find(struct variables *variables, struct resolver *resolver,
				 const struct record *sample, uint64_t address)
{
	const struct address_space *space =
		tasks_thread(resolver->tasks, sample->pid, sample->tid)->space;
	const struct mapping *holder = address_space_find(space, address);
	const struct mapping *code = code_beside(space, address, holder);
	const struct image *image =
		code ? module_of_mapping(&resolver->modules, code, false)->image : NULL;
	const struct symbol *symbol = NULL;
	uint64_t bias;

	if (image && find_bias(&image->file, code, &bias))
		symbol = symtab_find(table_of(variables, image), address - bias);
	if (symbol)
		return (struct data_place){ symbol->name, address - bias - symbol->start,
					    code->file->path };
	return (struct data_place){ .object = holder	      ? holder->file->path
					      : address >> 63 ? "[kernel]"
							      : UNKNOWN_NAME };
}

void variables_free(struct variables *variables)
{
	VEC_EACH(table, &variables->tables) {
		symtab_free(*table);
		free(*table);
	}
	VEC_FREE(&variables->tables);
	map_free(&variables->by_image);
}
