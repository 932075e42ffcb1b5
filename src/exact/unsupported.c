/* The engine for architectures that have no translator: it only says so. */
#include "exact/exact.h"

#include "base/alloc.h"

struct exact {
	struct cause cause;
};

const bool exact_is_built = false;

bool exact_probe(struct cause *cause)
{
	*cause = (struct cause){
		.id = CAUSE_EXACT_UNSUPPORTED,
		.detail = "this build has no translator: there is one for x86-64 and arm64 only",
		.fix = "use a hardware counter, with --engine=kernel",
	};
	return false;
}

struct exact *exact_create(const struct exact_options *options)
{
	struct exact *exact = NEW(struct exact);

	(void)options;
	exact_probe(&exact->cause);
	return exact;
}

void exact_destroy(struct exact *exact)
{
	free(exact);
}

bool exact_start(struct exact *exact, struct target *target)
{
	(void)exact, (void)target;
	return false;
}

void exact_finish(struct exact *exact)
{
	(void)exact;
}

const struct cause *exact_cause(struct exact *exact)
{
	return &exact->cause;
}

bool exact_has_counted(struct exact *exact, const struct costs *weights, struct cause *cause)
{
	(void)weights;
	*cause = *exact_cause(exact);
	return false;
}

struct costs exact_read(struct exact *exact)
{
	(void)exact;
	return (struct costs){ 0 };
}

void exact_flush(struct exact *exact, uint64_t begun_by_ns)
{
	(void)exact, (void)begun_by_ns;
}

size_t exact_read_threads(struct exact *exact, struct exact_thread **threads)
{
	(void)exact;
	*threads = NULL;
	return 0;
}

size_t exact_regions(struct exact *exact, const struct region **regions)
{
	(void)exact;
	*regions = NULL;
	return 0;
}

size_t exact_mix(struct exact *exact, const struct exact_total **totals)
{
	(void)exact;
	*totals = NULL;
	return 0;
}

const char *exact_variation(struct exact *exact)
{
	(void)exact;
	return NULL;
}

const char *exact_code_cache_trouble(void)
{
	return NULL;
}

void exact_use_code_cache(const char *setting)
{
	(void)setting;
}
