/* Goes through a log, by compiled code where there is some, and decides what to compile. */
#include "exact/model/compiler.h"

/* To compile a step takes about as long as to interpret it this often. */
#define LEAST_HEAT 16
/* As code fills its room, a step has to run more often to get in: once more for so many bytes. */
#define BYTES_PER_HEAT (32 << 10)
/* A full room is emptied once it has cost about as many interpreted steps as it took to fill. */
#define MOST_TURNED_AWAY (16 << 20)
/* A record has a site for each of its plans, and the last may have a target as well. */
#define MOST_SITES (LOG_MOST_PLANS + 1)
#define PREFETCHED_STEPS 4
#define FEWEST_RECORDS 512 /* that compiled code is let follow at once */

void simulator_arrive(struct simulator *simulator, uint64_t pc)
{
	struct open_branch *open = &simulator->open;

	if (!open->ending)
		return;
	follow_branch(simulator, open->origin,
		      branch_site(open->origin.pc, way_gone(open->ending, open->end, pc)), pc);
	open->ending = ENDING_OTHER;
}

void simulator_drop_branch(struct simulator *simulator)
{
	simulator->open.ending = ENDING_OTHER;
}

void simulator_forget_plans(struct simulator *simulator)
{
	if (!simulator->step_chunks.count)
		return;
	runs_charge_addresses(simulator);
	if (simulator->compiler)
		compiler_empty(simulator->compiler);
	simulator->compiled_size = simulator->turned_away = 0;
	steps_free(simulator);
}

static bool is_full(const struct simulator *simulator)
{
	return simulator->compiled_size > MOST_COMPILED;
}

static bool has_compiler(struct simulator *simulator)
{
	if (!simulator->compiler && !simulator->lacks_compiler)
		simulator->lacks_compiler = !(simulator->compiler = compiler_create(simulator));
	return simulator->compiler;
}

/*
 * `from` is the compiled step that had no way on to this one, or NULL. Code is best laid out behind
 * that, so a step waits longer for it than it would alone.
 */
static void warm(struct simulator *simulator, struct step *from, struct step *step)
{
	size_t hot = LEAST_HEAT + simulator->compiled_size / BYTES_PER_HEAT;

	if (is_full(simulator)) {
		simulator->turned_away += from || !step->entry;
		return;
	}
	bool links = from && (step->body || step->heat >= hot) && from->heat++ >= LEAST_HEAT;
	if (links)
		from->heat = 0;
	if ((links || (!step->body && step->heat >= hot + 2 * LEAST_HEAT * !!from)) &&
	    has_compiler(simulator))
		compiler_add(simulator->compiler, links ? from : NULL, step);
	else if (!step->body && !simulator->lacks_compiler)
		step->heat++;
}

/* As far as there is room for the branches of the shortest records. */
static const uint8_t *limit_of_run(struct simulator *simulator, const uint8_t *record,
				   const uint8_t *end)
{
	if (simulator->sites_end - simulator->next_site < FEWEST_RECORDS * MOST_SITES)
		stages_pass_sites(simulator);
	ptrdiff_t records = (simulator->sites_end - simulator->next_site) / MOST_SITES;
	return record + MIN(end - record, records * LOG_KEY_SIZE);
}

/* A step that is not compiled is in none of the CPU's caches, and nor are those after it. */
static void prefetch_steps(struct simulator *simulator, const uint8_t *record, const uint8_t *end)
{
	for (unsigned ahead = 0; ahead < PREFETCHED_STEPS && record < end; ahead++) {
		struct step **bucket = bucket_for(simulator, record_key(record));

		__builtin_prefetch(bucket);
		if (!ahead && *bucket) {
			__builtin_prefetch(*bucket);
			__builtin_prefetch((*bucket)->ops + 4);
		}
		record += record_size(record_key(record));
	}
}

/* Those that start before `end`. Gives where the next starts, or NULL for nonsense. */
static const uint8_t *follow_records(struct simulator *simulator, const uint8_t *record,
				     const uint8_t *end)
{
	for (struct step *from = NULL; record && record < end;) {
		if (UNLIKELY(steps_are_many(simulator) ||
			     simulator->turned_away > MOST_TURNED_AWAY)) {
			simulator_forget_plans(simulator);
			from = NULL;
		}
		struct step *step = step_find(simulator, record_key(record));

		if (!step)
			return NULL;
		simulator_arrive(simulator, step->pc);
		warm(simulator, TAKE(from), step);
		if (!step->body || (!step->entry && is_full(simulator))) {
			prefetch_steps(simulator, record + record_size(step->key), end);
			record = interpret(simulator, step, record, NULL)
					 ? record + record_size(step->key)
					 : NULL;
			continue;
		}
		const uint8_t *limit = limit_of_run(simulator, record, end);
		struct compiled_run run = compiler_run(simulator->compiler, step, record, limit);

		record = run.record;
		if (record)
			open_branch(simulator, run.last);
		from = record && record < limit ? run.last : NULL;
	}
	return record;
}

static const uint8_t *last_record(const uint8_t *record, const uint8_t *end)
{
	for (const uint8_t *next; (next = record + record_size(record_key(record))) < end;)
		record = next;
	return record;
}

bool simulator_follow(struct simulator *simulator, const uint8_t *records, size_t size,
		      const struct log_cut *cut)
{
	const uint8_t *end = cut && size ? last_record(records, records + size) : records + size;

	if (follow_records(simulator, records, end) != end)
		return false;
	if (end == records + size)
		return true;
	struct step *step = step_find(simulator, record_key(end));
	if (step)
		simulator_arrive(simulator, step->pc);
	return step && interpret(simulator, step, end, cut);
}
