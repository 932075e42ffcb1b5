/* Any program with the markers of tally.h. Each region is a benchmark,
 * and each entry an iteration. */
#include "suite/framework.h"

#include "base/utf8.h"
#include "scope/regions.h"
#include "suite/laps.h"

#include <string.h>

struct watch {
	struct laps laps;
	const char *name;
	struct interner names; /* of a listing */
	struct map depths;     /* by thread */
	uint64_t entries, inside;
};

static bool recognises(struct program *program)
{
	return program_holds(program, ".note.tally");
}

static struct error *translate(struct pass *pass, struct watch *watch,
			       unsigned (*decide)(void *, const struct switch_hit *),
			       struct ending *ending)
{
	return pass_translate(pass, (const char *[]){ NULL },
			      (struct exact_switches){ .regions = true,
						       .process_ends = true,
						       .threads_start_muted = true,
						       .decide = decide,
						       .context = watch },
			      ending);
}

static unsigned note_name(void *context, const struct switch_hit *hit)
{
	struct watch *watch = context;

	if (hit->place == SWITCH_REGION_BEGIN && hit->name &&
	    watch->names.entries.count <= REGIONS_MAX)
		intern_string(&watch->names, hit->name);
	return 0;
}

static struct error *list(struct pass *pass)
{
	AUTO(laps_free) struct watch watch = { .laps = laps_begin(pass) };
	AUTO(ending_free) struct ending ending = { 0 };

	TRY(translate(pass, &watch, note_name, &ending));
	VEC_EACH(name, &watch.names.entries)
		result_add_benchmark(&pass->answer, name->bytes);
	interner_free(&watch.names);
	if (pass->answer.benchmarks.count > REGIONS_MAX)
		return error_create("it has more than %d regions", REGIONS_MAX);
	return ending.failure ? error_create("%s", ending.failure) : NULL;
}

/* The first lap lasts until no thread is inside, and the second is all the rest. */
static unsigned leave(struct watch *watch)
{
	if (--watch->inside || watch->laps.count)
		return SWITCH_MUTE;
	uint64_t entries = watch->entries;

	watch->entries = 0;
	return SWITCH_MUTE | (laps_end(&watch->laps, entries) & ~SWITCH_OFF);
}

static unsigned decide(void *context, const struct switch_hit *hit)
{
	struct watch *watch = context;

	if (hit->place == SWITCH_PROCESS_END)
		return SWITCH_DUMP;
	AUTO_FREE char *name = utf8_repaired(hit->name ?: "");
	if (!hit->name || strcmp(name, watch->name) != 0)
		return 0;
	uint64_t *depth = map_slot(&watch->depths, (uint64_t)hit->tid);
	if (hit->place == SWITCH_REGION_END)
		return !*depth ? SWITCH_MUTE : --*depth ? 0 : leave(watch);
	watch->entries += !*depth;
	watch->inside += !(*depth)++;
	return SWITCH_UNMUTE;
}

static struct error *count(struct pass *pass)
{
	struct benchmark *benchmark = pass->answer.benchmarks.items;
	AUTO(laps_free)
	struct watch watch = { laps_begin(pass), .name = benchmark->result.command };
	AUTO(ending_free) struct ending ending = { 0 };

	TRY(translate(pass, &watch, decide, &ending));
	map_free(&watch.depths);
	if (watch.entries)
		laps_close(&watch.laps, watch.entries);
	if (!ending.failure && (watch.inside || !watch.laps.count))
		ending.failure = must_strdup(watch.inside ? "it has a begin with no end"
							  : "it was not entered in every run");
	laps_conclude(&watch.laps, &ending, benchmark);
	return NULL;
}

const struct framework regions_framework = { "regions", "tally's regions", recognises, .list = list,
					     .count = count };
