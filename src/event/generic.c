/* The events that have one name on every machine: hardware, cache, software and tool; and rNNN. */
#include "base/parse.h"
#include "event/kinds.h"
#include "host/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define TYPE_TOOL UINT32_MAX
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define NAME_SIZE 64
#define SPELLINGS 4

static const struct named {
	uint32_t type;
	uint64_t config;
	const char *name, *alias;
} named[] = {
	{ HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend" },
	{ SOFTWARE(TASK_CLOCK), "task-clock", NULL },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock", NULL },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations" },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL },
	{ SOFTWARE(DUMMY), "dummy", NULL },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output", NULL },
	{ TYPE_TOOL, EVENT_DURATION_TIME, "duration_time", NULL },
	{ TYPE_TOOL, EVENT_USER_TIME, "user_time", NULL },
	{ TYPE_TOOL, EVENT_SYSTEM_TIME, "system_time", NULL },
};

/* The three words of a cache event, by the kernel's numbers.
 * The first spelling is the usual one. */
static const char *const caches[][SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static const char *const operations[][SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const char *const results[][SPELLINGS] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Code is never written, and only caches and data TLBs prefetch. */
static bool cache_has(uint64_t cache, uint64_t operation)
{
	if (cache == PERF_COUNT_HW_CACHE_L1I)
		return operation != PERF_COUNT_HW_CACHE_OP_WRITE;
	return operation == PERF_COUNT_HW_CACHE_OP_READ ||
	       (cache != PERF_COUNT_HW_CACHE_ITLB && cache != PERF_COUNT_HW_CACHE_BPU);
}

static bool cache_name(uint64_t config, char name[static NAME_SIZE])
{
	uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;

	if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(operations) ||
	    result >= ARRAY_SIZE(results))
		return false;
	snprintf(name, NAME_SIZE, "%s-%s%s", caches[cache][0], operations[operation][!result],
		 result ? "-misses" : "");
	return true;
}

/* Moves `text` past a word of the table and its dash, and appends its spelling to `name`. */
static bool take_word(const char **text, const char *const (*words)[SPELLINGS], size_t count,
		      uint64_t *number, char *name)
{
	for (size_t i = 0; i < count * SPELLINGS; i++) {
		const char *word = words[i / SPELLINGS][i % SPELLINGS];
		size_t length = word ? strlen(word) : 0;

		if (!word || strncasecmp(*text, word, length) != 0)
			continue;
		bool more = (*text)[length] == '-' && (*text)[length + 1];
		if ((*text)[length] && !more)
			continue;
		stpcpy(stpcpy(name + strlen(name), word), more ? "-" : "");
		*text += length + more;
		*number = i / SPELLINGS;
		return true;
	}
	return false;
}

static bool parse_cache(const char *text, uint64_t *config, char name[static NAME_SIZE])
{
	uint64_t cache, operation = 0, result = 0;

	name[0] = '\0';
	if (!take_word(&text, caches, ARRAY_SIZE(caches), &cache, name))
		return false;
	bool has_operation = take_word(&text, operations, ARRAY_SIZE(operations), &operation, name);
	take_word(&text, results, ARRAY_SIZE(results), &result, name);
	if (!has_operation)
		take_word(&text, operations, ARRAY_SIZE(operations), &operation, name);
	*config = cache | operation << 8 | result << 16;
	return !*text && cache_has(cache, operation);
}

static bool parse_raw(const char *text, uint64_t *config)
{
	if (*text++ != 'r')
		return false;
	text += starts_with(text, "0x") ? 2 : 0;
	size_t digits = strspn(text, "0123456789abcdef");
	*config = strtoull(text, NULL, 16);
	return digits && digits <= 16 && !text[digits];
}

#define LOADS(cache, result)                                                                       \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* The architecture's numbers. A core has an optional event only if it lists that name. */
static const struct arm_event {
	uint32_t type;
	uint64_t config, number;
	const char *optional;
} arm_events[] = {
	{ HARDWARE(CPU_CYCLES), 0x11, NULL },
	{ HARDWARE(INSTRUCTIONS), 0x08, NULL },
	{ HARDWARE(BRANCH_MISSES), 0x10, NULL },
	{ HARDWARE(CACHE_REFERENCES), 0x04, NULL },
	{ HARDWARE(CACHE_MISSES), 0x03, NULL },
	{ HARDWARE(BUS_CYCLES), 0x1d, NULL },
	{ HARDWARE(BRANCH_INSTRUCTIONS), 0x21, "br_retired" },
	{ HARDWARE(BRANCH_INSTRUCTIONS), 0x0c, "pc_write_retired" },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), 0x23, "stall_frontend" },
	{ HARDWARE(STALLED_CYCLES_BACKEND), 0x24, "stall_backend" },
	{ LOADS(L1D, ACCESS), 0x04, "l1d_cache" },
	{ LOADS(L1D, MISS), 0x03, "l1d_cache_refill" },
	{ LOADS(L1I, ACCESS), 0x14, "l1i_cache" },
	{ LOADS(L1I, MISS), 0x01, "l1i_cache_refill" },
	{ LOADS(LL, ACCESS), 0x36, "ll_cache_rd" },
	{ LOADS(LL, MISS), 0x37, "ll_cache_miss_rd" },
	{ LOADS(DTLB, ACCESS), 0x25, "l1d_tlb" },
	{ LOADS(DTLB, MISS), 0x05, "l1d_tlb_refill" },
	{ LOADS(ITLB, ACCESS), 0x26, "l1i_tlb" },
	{ LOADS(ITLB, MISS), 0x02, "l1i_tlb_refill" },
	{ LOADS(BPU, ACCESS), 0x12, "br_pred" },
	{ LOADS(BPU, MISS), 0x10, "br_mis_pred" },
};

/*
 * Before Linux 6.6, ARM's driver does not take a PMU's type in the high half of `config`. It does
 * take the generic events by their architectural numbers.
 */
static bool aim_at_arm(struct perf_event_attr *attr, const struct pmu *pmu)
{
	if (!starts_with(pmu->name, "armv"))
		return false;
	for (const struct arm_event *row = arm_events; row < arm_events + ARRAY_SIZE(arm_events);
	     row++) {
		if (row->type != attr->type || row->config != attr->config ||
		    (row->optional &&
		     host_reach(PMU_FOLDER "/%s/events/%s", pmu->name, row->optional)))
			continue;
		attr->type = pmu->type;
		attr->config = row->number;
		return true;
	}
	return false;
}

static void aim_at(struct perf_event_attr *attr, const struct pmu *pmu)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else if (!aim_at_arm(attr, pmu))
		attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
}

static bool is_x86_core_type(const struct pmu *pmu)
{
	return starts_with(pmu->name, "cpu_");
}

static struct error *add_hardware(struct event *event, uint32_t type, uint64_t config,
				  const struct pmu *only)
{
	const struct pmu *cores;
	size_t count = host_core_pmus(&cores);
	struct perf_event_attr plain = { .type = type, .config = config };

	event->kind = EVENT_HARDWARE;
	/* A plain event goes to x86's large cores, also where none is online. */
	if (!count || (count == 1 && (cores->type == PERF_TYPE_RAW || !is_x86_core_type(cores))))
		return event_add_counter(event, count ? cores : NULL, &plain);
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = plain;

		aim_at(&attr, &cores[i]);
		if (!only || only == &cores[i])
			TRY(event_add_counter(event, &cores[i], &attr));
	}
	return NULL;
}

static struct error *add_generic(struct event *event, uint32_t type, uint64_t config,
				 const struct pmu *only)
{
	if (type == TYPE_TOOL) {
		event->kind = (enum event_kind)config;
		snprintf(event->unit, sizeof(event->unit), "ns");
		return NULL;
	}
	event->generic = type != PERF_TYPE_RAW;
	event->generic_type = type;
	event->generic_config = config;
	if (type != PERF_TYPE_SOFTWARE)
		return add_hardware(event, type, config, only);
	event->kind = EVENT_SOFTWARE;
	if (config == PERF_COUNT_SW_TASK_CLOCK || config == PERF_COUNT_SW_CPU_CLOCK) {
		event->scale = 1e-6;
		snprintf(event->unit, sizeof(event->unit), "msec");
	}
	return event_add_counter(event, NULL,
				 &(struct perf_event_attr){ .type = type, .config = config });
}

static const struct named *find_named(const char *name)
{
	for (const struct named *row = named; row < named + ARRAY_SIZE(named); row++)
		if (!strcmp(name, row->name) || (row->alias && !strcmp(name, row->alias)))
			return row;
	return NULL;
}

struct error *generic_resolve(struct event *event, const char *name, const struct pmu *only)
{
	const struct named *row = find_named(name);
	char spelled[NAME_SIZE];
	uint64_t config;

	if (row && (!only || row->type == PERF_TYPE_HARDWARE)) {
		TRY(add_generic(event, row->type, row->config, only));
	} else if (parse_cache(name, &config, spelled)) {
		TRY(add_generic(event, PERF_TYPE_HW_CACHE, config, only));
		name = spelled;
	} else if (parse_raw(name, &config)) {
		TRY(add_generic(event, PERF_TYPE_RAW, config, only));
	} else {
		return NULL;
	}
	return event_set_name(event, "%s", name);
}

static void each_named(const struct catalog_visitor *visitor, uint32_t type,
		       enum catalog_family family)
{
	for (const struct named *row = named; row < named + ARRAY_SIZE(named); row++)
		if (row->type == type)
			catalog_offer(visitor, (struct catalog_entry){ family, row->name,
								       row->alias, NULL });
}

void generic_each(const struct catalog_visitor *visitor)
{
	char name[NAME_SIZE];

	each_named(visitor, PERF_TYPE_HARDWARE, FAMILY_HARDWARE);
	for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (uint64_t i = 0; i < 2 * ARRAY_SIZE(operations); i++)
			if (cache_has(cache, i / 2) &&
			    cache_name(cache | i / 2 << 8 | i % 2 << 16, name))
				catalog_offer(visitor, (struct catalog_entry){ FAMILY_CACHE, name,
									       NULL, NULL });
	each_named(visitor, PERF_TYPE_SOFTWARE, FAMILY_SOFTWARE);
	each_named(visitor, TYPE_TOOL, FAMILY_TOOL);
}

static void base_name(const struct perf_event_attr *attr, char name[static NAME_SIZE])
{
	uint64_t config = attr->config, id = config & PERF_HW_EVENT_MASK;

	if (attr->type == PERF_TYPE_HW_CACHE && cache_name(id, name))
		return;
	if (attr->type == PERF_TYPE_RAW)
		snprintf(name, NAME_SIZE, "r%" PRIx64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(name, NAME_SIZE, "mem:0x%" PRIx64, (uint64_t)attr->bp_addr);
	else
		snprintf(name, NAME_SIZE, "type%" PRIu32 "/config=0x%" PRIx64 "/", attr->type,
			 config);
	for (const struct named *row = named; row < named + ARRAY_SIZE(named); row++)
		if (row->type == attr->type && row->config == id)
			snprintf(name, NAME_SIZE, "%s", row->name);
}

const char *event_attr_name(const struct perf_event_attr *attr, char *name, size_t size)
{
	char base[NAME_SIZE];
	bool modes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;

	base_name(attr, base);
	snprintf(name, size, "%s%s%s%s%s%.*s", base, modes || attr->precise_ip ? ":" : "",
		 modes && !attr->exclude_kernel ? "k" : "", modes && !attr->exclude_user ? "u" : "",
		 modes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp");
	return name;
}
