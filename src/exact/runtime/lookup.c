/* Finds the code for an indirect branch that the tables did not lead to, and enters it there. */
#include "exact/runtime/inside.h"

#include <asm/unistd.h>

#define MADV_COLLAPSE 25
/* Beyond this the tables move to one huge page, or returns would wait for the TLB. */
#define ENTRIES_IN_SMALL_PAGES 32768
#define FIRST_ENTRIES 512
#define FIXED_ENTRIES 65536
/* A miss takes about as long as to get the memory for this many entries. */
#define ENTRIES_PER_MISS 16
#define MISSES_PER_RETRY 8192

static struct table_state *table_state(void)
{
	return (struct table_state *)(runtime_header()->tables + TABLE_STATE);
}

static uint64_t *table_of(unsigned arrival)
{
	return (uint64_t *)(runtime_header()->tables + table_offset(arrival));
}

/* Which bits of an address choose its entry. */
struct indexing {
	uint64_t entries;
	unsigned unused_bits;
};

static struct indexing indexing_of(unsigned arrival)
{
	uint64_t mask = LOAD(&table_state()->masks[arrival]);

	if (mask)
		return (struct indexing){ (mask >> __builtin_ctzll(mask)) + 1,
					  (unsigned)__builtin_ctzll(mask) };
	return runtime_header()->fixed_tables
		       ? (struct indexing){ FIXED_ENTRIES, 0 }
		       : (struct indexing){ FIRST_ENTRIES, TABLE_UNUSED_BITS(arrival) };
}

static void set_indexing(unsigned arrival, struct indexing indexing)
{
	STORE(&table_state()->masks[arrival], (indexing.entries - 1) << indexing.unused_bits);
	table_state()->misses[arrival] = 0;
}

/* Each entry checks its address, so any is safe in any place, and threads need no lock. */
static void put(uint64_t *entry, uint64_t code)
{
	__atomic_store_n(entry, code, __ATOMIC_RELAXED);
}

static void empty_table(unsigned arrival)
{
	uint64_t miss = (uintptr_t)runtime_labels + runtime_labels[arrival];
	struct indexing indexing = indexing_of(arrival);
	uint64_t *table = table_of(arrival);

	for (uint64_t i = 0; i < indexing.entries; i++)
		put(&table[i], miss);
	set_indexing(arrival, indexing);
}

void runtime_refresh_tables(void)
{
	if (!LOAD(&runtime_header()->stale_tables))
		return;
	for (unsigned arrival = 0; arrival <= LAST_TABLE; arrival++)
		empty_table(arrival);
	table_state()->landing_mask = LANDINGS - 1;
	STORE(&runtime_header()->stale_tables, 0);
}

/* One more bit of the address counts. Both halves start alike, so that what hit still does. */
static void widen(unsigned arrival, struct indexing indexing)
{
	uint64_t *table = table_of(arrival), entries = indexing.entries;

	if (arrival == REQUEST_RETURN && entries == ENTRIES_IN_SMALL_PAGES)
		runtime_syscall(__NR_madvise, runtime_header()->tables, TABLES_SIZE, MADV_COLLAPSE);
	for (uint64_t i = 0; i < entries; i++)
		put(&table[entries + i], __atomic_load_n(&table[i], __ATOMIC_RELAXED));
	set_indexing(arrival, (struct indexing){ 2 * entries, indexing.unused_bits });
}

/*
 * Two busy targets that share an entry miss for ever, so a table that is as wide as it can be
 * tries other bits. It stays longest with those that miss least. It has to fill again each time, so
 * it waits longer each time.
 */
static void count_miss(unsigned arrival, struct indexing indexing)
{
	uint64_t most = arrival == REQUEST_RETURN ? 2 * FIXED_ENTRIES : FIXED_ENTRIES;
	struct table_state *state = table_state();
	uint32_t misses = ++state->misses[arrival];

	if (indexing.entries < most && misses > indexing.entries / ENTRIES_PER_MISS) {
		widen(arrival, indexing);
	} else if (misses / MISSES_PER_RETRY > state->retries[arrival]) {
		state->retries[arrival]++;
		indexing.unused_bits = OTHER_UNUSED_BITS(indexing.unused_bits);
		set_indexing(arrival, indexing);
	}
}

static void enter_in_table(unsigned arrival, uint64_t pc, uint64_t code)
{
	struct indexing indexing = indexing_of(arrival);
	uint64_t *entry = &table_of(arrival)[pc >> indexing.unused_bits & (indexing.entries - 1)];

	/* A needless store would take the line from other threads. */
	if (__atomic_load_n(entry, __ATOMIC_RELAXED) == code)
		return;
	put(entry, code);
	if (!runtime_header()->fixed_tables)
		count_miss(arrival, indexing);
}

static const struct module *module_at(const struct header *header, uint64_t pc)
{
	const struct module *module = header->modules + LOAD(&header->module_count);

	while (module-- != header->modules)
		if (pc >= module->start && pc < module->end)
			return module;
	return pc < LOAD(&header->own.end) && pc >= LOAD(&header->own.start) ? &header->own : 0;
}

static uint64_t find_code(const struct module *module, unsigned arrival, uint64_t pc)
{
	const uint32_t *buckets = (const uint32_t *)(module->window + WINDOW_BUCKETS);

	pc -= module->base;
	for (uint32_t at = LOAD(&buckets[bucket_of(pc, arrival, module->bucket_mask)]); at;) {
		const struct node *node = (const struct node *)(module->window + at);

		if (node->pc == pc)
			return module->window + node->code;
		at = node->next;
	}
	return 0;
}

static void remember(char *area, unsigned arrival, uint64_t pc, uint64_t code)
{
	if (arrival <= LAST_TABLE) {
		enter_in_table(arrival, pc, code);
		return;
	}
	area64(area, SLOT_SPARE_LANDINGS)[spare_landing(pc)] = code;
	area64(area, SLOT_SPARE_RETURNS)[spare_landing(pc)] = pc;
}

bool runtime_look_up(char *area, unsigned arrival)
{
	const struct header *header = runtime_header();
	uint64_t pc = *area64(area, SLOT_TARGET);
	const struct module *module = LOAD(&header->closed) ? 0 : module_at(header, pc);
	uint64_t code = module ? find_code(module, arrival, pc) : 0;

	if (!code)
		return false;
	runtime_refresh_tables();
	remember(area, arrival, pc, code);
	*area64(area, SLOT_RESUME) = code;
	*area64(area, SLOT_RESUME_SCRATCH) = pc;
	return true;
}
