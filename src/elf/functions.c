#include "elf/functions.h"

#include "base/word.h"
#include "elf/demangle.h"
#include "elf/go_table.h"

#include <string.h>

/* BOLT makes warm parts too. Those are local, unlike a function of Go's with that name. */
bool elf_function_is_part(const struct elf_function *function)
{
	const char *ending = strrchr(function->name, '.');

	return ending && (symbol_is_cold_part(function->name) ||
			  (function->binding == STB_LOCAL && !strcmp(ending, ".warm")));
}

struct visit {
	const struct elf_file *file;
	elf_function_visitor *visitor;
	void *context;
	bool transient;
};

/* Completes a function that has its name and address, and passes it on if it lies in code. */
static void offer(const struct visit *visit, struct elf_function *function)
{
	function->thumb = visit->file->machine == EM_ARM && (function->address & 1);
	function->address -= function->thumb;
	const GElf_Phdr *segment = elf_file_code_at(visit->file, function->address);
	if (!segment)
		return;
	function->offset = function->address - segment->p_vaddr + segment->p_offset;
	function->limit = function->limit ?: segment->p_vaddr + segment->p_memsz;
	function->transient = visit->transient;
	visit->visitor(function, visit->context);
}

struct table {
	Elf *elf; /* NULL if it has no sections */
	Elf_Data *symbols;
	const char *strings;
	size_t strings_size;
	/* That of the last symbol. Neighbours mostly share one. */
	size_t section_index;
	GElf_Shdr section;
};

static bool is_in_code(struct table *table, const GElf_Sym *symbol, uint64_t *limit)
{
	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
		return false;
	if (!table->elf || symbol->st_shndx == SHN_XINDEX)
		return true;
	if (symbol->st_shndx != table->section_index &&
	    !gelf_getshdr(elf_getscn(table->elf, symbol->st_shndx), &table->section))
		return false;
	table->section_index = symbol->st_shndx;
	*limit = table->section.sh_addr + table->section.sh_size;
	return table->section.sh_flags & SHF_EXECINSTR;
}

/* ARM marks where code and data alternate with "$x", "$d" and the like. */
static bool names_code(const char *name, int type)
{
	return *name &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && *name != '$'));
}

static void visit_table(const struct visit *visit, struct table *table)
{
	GElf_Sym symbol;

	if (!table->strings || !table->strings_size || table->strings[table->strings_size - 1])
		return;
	for (int i = 0; gelf_getsym(table->symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		struct elf_function function = {
			.name = table->strings + MIN(symbol.st_name, table->strings_size - 1),
			.address = symbol.st_value,
			.size = symbol.st_size,
			.binding = GELF_ST_BIND(symbol.st_info),
			.indirect = type == STT_GNU_IFUNC,
			.label = type == STT_NOTYPE,
		};

		if (is_in_code(table, &symbol, &function.limit) && names_code(function.name, type))
			offer(visit, &function);
	}
}

/* False if there is no table of that type. */
static bool visit_section(const struct visit *visit, Elf *elf, unsigned type)
{
	GElf_Shdr header;

	ELF_EACH_SECTION(section, &header, elf) {
		if (header.sh_type != type)
			continue;
		Elf_Data *strings = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
		if (strings)
			visit_table(visit, &(struct table){ .elf = elf,
							    .symbols = elf_getdata(section, NULL),
							    .strings = strings->d_buf,
							    .strings_size = strings->d_size });
		return true;
	}
	return false;
}

/* 0 past the end of the file. */
static uint32_t word_of(const struct elf_file *file, uint64_t address)
{
	const uint8_t *bytes = elf_file_bytes(file, address, sizeof(uint32_t));

	return bytes ? word_at(bytes) : 0;
}

/* Only the hash tables tell. In GNU's, the last symbol ends the chain of the highest bucket. */
static uint64_t count_exports(const struct elf_file *file)
{
	uint64_t plain = elf_file_dynamic(file, DT_HASH), gnu = elf_file_dynamic(file, DT_GNU_HASH);

	if (!gnu)
		return plain ? word_of(file, plain + 4) : 0;
	uint64_t count = word_of(file, gnu), first = word_of(file, gnu + 4), last = 0;
	uint64_t buckets =
		gnu + 16 +
		word_of(file, gnu + 8) * gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	if (!elf_file_bytes(file, buckets, count * 4))
		return 0;
	for (uint64_t i = 0; i < count; i++)
		last = MAX(last, word_of(file, buckets + 4 * i));
	for (uint32_t hash; last >= first; last++)
		if (!(hash = word_of(file, buckets + 4 * (count + last - first))) || hash & 1)
			return last + 1;
	return 0;
}

/* For a file that has lost its section headers, the table that the loader uses. */
static void visit_exports(const struct visit *visit)
{
	const struct elf_file *file = visit->file;
	GElf_Phdr symbols = { .p_filesz = count_exports(file) *
					  gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT) };
	struct table table = { .strings_size = elf_file_dynamic(file, DT_STRSZ) };

	if (!symbols.p_filesz ||
	    !elf_file_offset(file, elf_file_dynamic(file, DT_SYMTAB), &symbols.p_offset))
		return;
	table.symbols = elf_file_contents(file, &symbols, ELF_T_SYM);
	table.strings = (const char *)elf_file_bytes(file, elf_file_dynamic(file, DT_STRTAB),
						     table.strings_size);
	visit_table(visit, &table);
}

#if TALLY_ANALYSIS
#include <lzma.h>

#define MINI_DEBUG_MAX (256 << 20)

/* Fedora and Android keep the names that are not exported as a small ELF file, packed with xz. */
static bool visit_mini_debug(struct visit visit)
{
	Elf_Data *packed = elf_getdata(
		elf_file_section(visit.file, ".gnu_debugdata", &(GElf_Shdr){ 0 }), NULL);
	AUTO_FREE uint8_t *bytes = NULL;
	lzma_ret result = LZMA_BUF_ERROR;
	size_t size = 0;

	if (!packed || !packed->d_buf)
		return false;
	for (size_t room = 1 << 20; result == LZMA_BUF_ERROR && room <= MINI_DEBUG_MAX; room *= 4) {
		bytes = must_realloc(bytes, room, 1);
		size = 0;
		result = lzma_stream_buffer_decode(&(uint64_t){ MINI_DEBUG_MAX }, 0, NULL,
						   packed->d_buf, &(size_t){ 0 }, packed->d_size,
						   bytes, &size, room);
	}
	Elf *elf = result == LZMA_OK ? elf_memory((char *)bytes, size) : NULL;
	visit.transient = true;
	bool found = visit_section(&visit, elf, SHT_SYMTAB);
	elf_end(elf);
	return found;
}
#else
static bool visit_mini_debug(struct visit visit)
{
	(void)visit;
	return false;
}
#endif

static void offer_go_function(const char *name, uint64_t address, uint64_t size, void *visit)
{
	offer(visit,
	      &(struct elf_function){
		      .name = name, .address = address, .size = size, .binding = STB_GLOBAL });
}

bool elf_functions_visit(const struct elf_file *file, const struct elf_file *debug,
			 elf_function_visitor *visitor, void *context)
{
	struct visit visit = { file, visitor, context, false };
	bool complete = visit_section(&visit, file->elf, SHT_SYMTAB);

	complete |= debug && visit_section(&visit, debug->elf, SHT_SYMTAB);
	complete = complete || visit_mini_debug(visit) ||
		   go_table_visit(file, offer_go_function, &visit);
	if (!visit_section(&visit, file->elf, SHT_DYNSYM))
		visit_exports(&visit);
	return complete;
}
