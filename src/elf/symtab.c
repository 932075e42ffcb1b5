#include "elf/symtab.h"

#include "base/pile.h"
#include "base/sort.h"
#include "elf/demangle.h"
#include "elf/search.h"

#include <elf.h>
#include <string.h>

/* How far back a symbol that encloses others is looked for. */
#define NESTED_MAX 64

const char *symtab_keep(struct symtab *table, const char *name)
{
	return pile_copy(&table->names, name, strlen(name), 1);
}

void symtab_add(struct symtab *table, struct symbol symbol)
{
	symbol.order = table->symbols.count;
	VEC_PUSH(&table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return ORDER(a->start, b->start) ?: ORDER(a->order, b->order);
}

static bool is_better(const struct symbol *later, const struct symbol *earlier)
{
	if (!later->size || !earlier->size)
		return !earlier->size;
	int order = ORDER(later->binding != STB_WEAK, earlier->binding != STB_WEAK);

	order = order ?: ORDER(later->binding == STB_GLOBAL, earlier->binding == STB_GLOBAL);
	order = order ?: ORDER(strspn(earlier->name, "_"), strspn(later->name, "_"));
	return (order ?: ORDER(strlen(later->name), strlen(earlier->name))) > 0;
}

/* Whether they were folded is left for later, since to tell means demangling both. */
static void merge(struct symtab *table, struct symbol *kept, const struct symbol *other)
{
	struct symbol loser = *other;

	if (is_better(other, kept)) {
		loser = *kept;
		*kept = *other;
	}
	if (loser.size && loser.size == kept->size && strcmp(loser.name, kept->name) != 0)
		VEC_PUSH(&table->aliases, loser);
}

static void drop_aliases(struct symtab *table)
{
	struct symbol *symbols = table->symbols.items;
	size_t kept = 0;

	VEC_EACH(symbol, &table->symbols) {
		if (!kept || symbols[kept - 1].start != symbol->start)
			symbols[kept++] = *symbol;
		else
			merge(table, &symbols[kept - 1], symbol);
	}
	table->symbols.count = kept;
}

/* The kernel's table is in order but for its modules,
 * and so is any table but for late additions. */
static void sort_by_start(struct symtab *table)
{
	struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, sorted = count > 0;

	while (sorted < count && compare_symbols(&symbols[sorted - 1], &symbols[sorted]) < 0)
		sorted++;
	if (sorted == count)
		return;
	size_t rest = count - sorted;
	AUTO_FREE struct symbol *late = must_realloc(NULL, rest, sizeof(*late));
	memcpy(late, symbols + sorted, rest * sizeof(*late));
	sort_by_leading_key(late, rest, sizeof(*late), compare_symbols);
	while (rest) {
		bool is_late =
			!sorted || compare_symbols(&symbols[sorted - 1], &late[rest - 1]) < 0;

		symbols[--count] = is_late ? late[--rest] : symbols[--sorted];
	}
}

void symtab_sort(struct symtab *table)
{
	sort_by_start(table);
	drop_aliases(table);
	VEC_SORT(&table->aliases, compare_symbols);
	VEC_EACH(symbol, &table->symbols) {
		uint64_t next = symbol == &VEC_LAST(&table->symbols) ? UINT64_MAX : symbol[1].start;

		if (!symbol->size && symbol->limit > symbol->start)
			symbol->size = MIN(next, symbol->limit) - symbol->start;
	}
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t end = COUNT_STARTED(&table->symbols, address);

	for (size_t i = end; i > 0 && end - i < NESTED_MAX; i--) {
		struct symbol *symbol = &table->symbols.items[i - 1];

		if (address - symbol->start < symbol->size)
			return symbol;
	}
	return NULL;
}

struct range symtab_stretch(const struct symtab *table, uint64_t address)
{
	size_t end = COUNT_STARTED(&table->symbols, address);
	const struct symbol *symbols = table->symbols.items;
	struct range stretch = { end ? symbols[end - 1].start : 0,
				 end < table->symbols.count ? symbols[end].start : UINT64_MAX };

	for (size_t i = end; i > 0 && end - i < NESTED_MAX; i--) {
		const struct symbol *symbol = &symbols[i - 1];

		if (address - symbol->start < symbol->size) {
			stretch.end =
				symbol->start + MIN(symbol->size, stretch.end - symbol->start);
			break;
		}
		stretch.start = MAX(stretch.start, symbol->start + symbol->size);
	}
	return stretch;
}

const char *symtab_twin(const struct symtab *table, const struct symbol *symbol)
{
	for (size_t i = COUNT_STARTED(&table->aliases, symbol->start); i--;) {
		const struct symbol *alias = &table->aliases.items[i];

		if (alias->start != symbol->start)
			break;
		if (symbols_seem_folded(symbol->name, alias->name,
					symbol->binding == STB_WEAK || alias->binding == STB_WEAK))
			return alias->name;
	}
	return NULL;
}

void symtab_free(struct symtab *table)
{
	pile_free(&table->names);
	VEC_FREE(&table->symbols);
	VEC_FREE(&table->aliases);
}
