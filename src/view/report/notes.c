#include "view/report/notes.h"

#include "profile/interpreters.h"
#include "view/text/fold.h"
#include "view/text/terminal.h"

#include <inttypes.h>
#include <string.h>

#define PROBLEMS_NOTED 8
#define NAMELESS_PERCENT 5
#define FOLDED_PERCENT 1

static const struct gap_text gaps[GAP_COUNT] = {
	[GAP_CALLS_NOT_SEEN] = { "calls-not-seen",
				 "lack calls made before tally attached, or on a stack that was moved",
				 "record the command from its start, or use --engine=kernel" },
	[GAP_NO_FRAME_POINTER] = { "no-frame-pointer", "pass through code with no frame pointer",
				   "record with --call-graph dwarf, or build with "
				   "-fno-omit-frame-pointer" },
	[GAP_LEAF_CALLER] = { "leaf-caller", "lack the caller of a function that has no frame",
			      "record with tally record -g, or with --call-graph dwarf" },
	[GAP_COPY_TOO_SMALL] = { "stack-copy-too-small", "go beyond the copy of the stack",
				 "copy more, up to --call-graph dwarf,65528, or use frame pointers" },
	[GAP_COPY_FAILED] = { "stack-not-in-memory",
			      "end at a page of the stack that was not in memory",
			      "frame pointers need no copy of it" },
	[GAP_NO_UNWIND_TABLE] = { "no-unwind-table", "end in code with no unwind table at hand",
				  "keep the recorded files, and build with "
				  "-fasynchronous-unwind-tables" },
	[GAP_TOO_DEEP] = { "too-deep", "are cut at the greatest depth that was recorded",
			   "raise the sysctl kernel.perf_event_max_stack, or record with "
			   "--call-graph dwarf,65528; for the exact engine, use --call-graph=exact" },
	[GAP_READ_FROM_OUTSIDE] = { "read-from-outside",
				    "were read from outside a waiting thread, with only two registers",
				    "record as root, and from the start of the wait" },
};

const struct gap_text *gap_text(enum stack_gap gap)
{
	return &gaps[gap];
}

bool event_is_clock(const struct perfdata_event *event)
{
	return event->time || (event->attr.type == PERF_TYPE_SOFTWARE &&
			       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK);
}

char *event_with_unit(const struct perfdata_event *event)
{
	return must_format("%s%s", event->name, event_is_clock(event) ? ", in ns" : "");
}

void note_add(note_list *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	VEC_PUSH(notes, must_vformat(format, arguments));
	va_end(arguments);
	VEC_PUSH(notes, NULL);
	notes->count--;
}

void notes_free(note_list *notes)
{
	VEC_EACH(note, notes)
		free(*note);
	VEC_FREE(notes);
}

void notes_print(FILE *out, const note_list *notes)
{
	VEC_EACH(note, notes)
		write_folded(out, terminal_columns(out), "# ", *note);
}

static void notes_on_states(note_list *notes, const struct profile_event *sums)
{
	for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++)
		if (sums->states[state])
			note_add(notes, "Time %s: %" PRIu64 " (%.2f%%)", thread_state_name(state),
				 sums->states[state],
				 percent_of(sums->states[state], sums->total.period));
}

void notes_on_filters(note_list *notes, const struct table *table)
{
	const struct profile_event *sums = profile_event(table->profile, table->event);

	if (table_is_filtered(table))
		note_add(notes, "Filters keep %.2f%% of the event count; shares are of %s",
			 percent_of(table->shown.period, sums->total.period),
			 table->options.relative ? "that part" : "the whole");
}

void notes_on_origin(note_list *notes, const struct report *report, const struct table *table)
{
	const struct perfdata_event *event = report_event(report, table);
	const struct profile_event *sums = profile_event(table->profile, table->event);

	if (perfdata_event_is_complete(event)) {
		note_add(notes, "Complete profile of event '%s'", event->name);
		if (event->cause.id == CAUSE_ALLOCATOR_UNSEEN)
			note_add(notes, "Event count: not known; what follows is only a part");
		else
			note_add(notes, "Event count (%s): %" PRIu64,
				 reading_source_name(event->source), sums->total.period);
		if (*event->model)
			note_add(notes, "Model: %s", event->model);
	} else {
		note_add(notes, "Samples: %" PRIu64 " of event '%s'", sums->total.samples,
			 event->name);
		note_add(notes, "Event count (%s): %" PRIu64, event->time ? "in ns" : "approx.",
			 sums->total.period);
	}
	note_add(notes, "Source: %s", perfdata_event_origin(event));
	/* Only :p promises them. The exact engine's samples have no other kind. */
	if (event->attr.precise_ip && !source_is_engine(event->source))
		note_add(notes, "%.2f%% of the samples have an exact address",
			 percent_of(sums->exact_samples, sums->total.samples));
	notes_on_states(notes, sums);
	notes_on_filters(notes, table);
}

/* A file that is not at hand has a remark of its own. */
static void notes_on_stripped_code(note_list *notes, const struct table *table)
{
	const struct dso *const *dsos;
	size_t count = resolver_dsos(profile_resolver(table->profile), &dsos);
	AUTO(map_free) struct map periods = { 0 };

	VEC_EACH(stack, &table->stacks) {
		const struct function *function = table_function(table, stack->frame);

		if (!function->named && !function->dso->problem && function->dso->build_id.size)
			*map_slot(&periods, (uintptr_t)function->dso) += stack->weight.period;
	}
	size_t before = notes->count;
	for (size_t i = 0; i < count; i++) {
		double share =
			percent_of(*map_slot(&periods, (uintptr_t)dsos[i]), table->total.period);

		if (share >= NAMELESS_PERCENT && dsos[i]->path[0] == '/')
			note_add(notes, "%.2f%% is code of %s with no symbol", share,
				 dsos[i]->path);
	}
	if (notes->count == before)
		return;
	AUTO_FREE char *last = VEC_LAST(notes);
	VEC_LAST(notes) = must_format("%s; install %s debug symbols, or set DEBUGINFOD_URLS", last,
				      notes->count - before > 1 ? "their" : "its");
}

static void notes_on_folded_functions(note_list *notes, const struct table *table)
{
	AUTO(map_free) struct map periods = { 0 };
	uint64_t least = table->total.period * FOLDED_PERCENT / 100;
	size_t noted = 0;

	for (uint32_t frame = 1; frame < table->sums.count && noted < PROBLEMS_NOTED; frame++) {
		if (tree_at(&table->frames, frame)->parent == TREE_ROOT)
			continue;
		const struct function *function = table_function(table, frame);

		if (!function->twin)
			continue;
		uint64_t *period = map_slot(&periods, (uintptr_t)function), before = *period;
		*period += table->sums.items[frame].total.period;
		if (before <= least && *period > least && ++noted)
			note_add(notes, "%s shares its code with %s, so its row holds both",
				 function->name, function->twin);
	}
}

static void notes_on_stacks(note_list *notes, const struct table *table)
{
	const uint64_t *counts = profile_event(table->profile, table->event)->gaps;
	uint64_t all = 0;

	for (enum stack_gap gap = 0; gap < GAP_COUNT; gap++)
		all += counts[gap];
	uint64_t incomplete = all - counts[GAP_NONE];
	if (incomplete)
		note_add(notes,
			 "%" PRIu64 " of %" PRIu64
			 " stacks (%.2f%%) are incomplete, so callers get "
			 "less than their share:",
			 incomplete, all, percent_of(incomplete, all));
	for (enum stack_gap gap = GAP_NONE + 1; gap < GAP_COUNT; gap++)
		if (counts[gap])
			note_add(notes, "  %" PRIu64 " %s; %s", counts[gap], gaps[gap].detail,
				 gaps[gap].fix);
}

static void notes_on_generated_calls(note_list *notes, const struct table *table)
{
	for (size_t i = 0; i < stack_set_count(&table->selves); i++) {
		uint32_t step = stack_set_get(&table->selves, i).items[1];

		if (table_step(table, step)->function->dso->generated) {
			note_add(notes, "Calls are low for generated code: they leave out jumps to "
					"it, by which runtimes make many calls");
			return;
		}
	}
}

static void notes_on_stackless_time(note_list *notes, const struct table *table)
{
	static const char *const reasons[THREAD_STATE_COUNT] = {
		[THREAD_RUNNING] = "no sample of cpu-clock covers it",
		[THREAD_BLOCKED] = "the kernel gave none, and none could be read from outside",
		[THREAD_PREEMPTED] = "the thread had yet to run, or the kernel gave none",
	};
	const uint64_t *periods = profile_event(table->profile, table->event)->stackless;

	for (enum thread_state state = 0; state < THREAD_STATE_COUNT; state++) {
		double share = percent_of(periods[state], table->total.period);

		if (share >= 0.005)
			note_add(notes,
				 "%.2f%% is time %s with no stack, under " UNKNOWN_NAME ": %s",
				 share, thread_state_name(state), reasons[state]);
	}
}

static bool shows_code(const struct table *table)
{
	const struct sort_keys *keys = &table->options.keys;

	return profile_event(table->profile, table->event)->has_callers ||
	       sort_keys_have(keys, KEY_SYMBOL) || sort_keys_split_functions(keys);
}

static char *advice_on_runtime(const struct table *table)
{
	struct runtime_share share = profile_runtime(table->profile, table->event);
	bool asked = resolver_shows_runtime_names(profile_resolver(table->profile));

	return runtime_advice(&share, asked ? NULL : "record with --runtime-names");
}

bool notes_advise_on_runtime(const struct table *table)
{
	AUTO_FREE char *advice = shows_code(table) ? advice_on_runtime(table) : NULL;

	return advice;
}

void notes_on_frames(note_list *notes, const struct table *table)
{
	notes_on_stacks(notes, table);
	notes_on_generated_calls(notes, table);
	notes_on_stackless_time(notes, table);
	if (!shows_code(table))
		return;
	notes_on_stripped_code(notes, table);
	notes_on_folded_functions(notes, table);
	AUTO_FREE char *advice = advice_on_runtime(table);
	if (advice)
		note_add(notes, "%s", advice);
}

void notes_on_files(note_list *notes, const struct resolver *resolver, bool advised)
{
	const struct dso *const *dsos;
	size_t count = resolver_dsos(resolver, &dsos), problems = 0, unlisted = 0;
	const char *map = NULL;

	for (size_t i = 0; i < count; i++) {
		if (dsos[i]->problem && !strcmp(dsos[i]->problem, NO_CODE_LIST))
			map = unlisted++ ? map : dsos[i]->path;
		else if (dsos[i]->problem && problems++ < PROBLEMS_NOTED)
			note_add(notes, "%s: %s", dsos[i]->path, dsos[i]->problem);
	}
	if (unlisted == 1 && !advised)
		note_add(notes, "%s: " NO_CODE_LIST, map);
	else if (unlisted && !advised)
		note_add(notes, "%s and %zu more: " NO_CODE_LIST, map, unlisted - 1);
	if (problems > PROBLEMS_NOTED)
		note_add(notes, "%zu more files lack their names", problems - PROBLEMS_NOTED);
}

void notes_on_everything(note_list *notes, const struct report *report, const struct table *table)
{
	const struct perfdata_event *event = report_event(report, table);
	const struct perfdata_totals *totals = perfdata_totals(report->reader);
	const struct error *damage = perfdata_damage(report->reader);

	notes_on_origin(notes, report, table);
	if (event->cause.id)
		note_add(notes, "Requested: %s (%s): %s", event->requested ?: event->name,
			 cause_name(event->cause.id), event->cause.detail);
	if (totals->lost || totals->throttles)
		note_add(notes, "Lost records: %" PRIu64 "; times throttled: %" PRIu64,
			 totals->lost, totals->throttles);
	if (damage)
		note_add(notes, "Damaged: %s", damage->message);
	notes_on_frames(notes, table);
	notes_on_files(notes, profile_resolver(table->profile), notes_advise_on_runtime(table));
}
