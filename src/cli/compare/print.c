/* The outputs of `tally compare`. */
#include "cli/compare/compare.h"

#include "base/output.h"
#include "cli/options/message.h"
#include "view/compare/compare.h"
#include "view/compare/words.h"
#include "view/report/flamegraph.h"

#include <inttypes.h>

static struct error *write_flamegraph(FILE *out, const struct runner *runner)
{
	const struct contender *before = &runner->contenders.items[0], *after = before + 1;
	const struct cause *fault = &runner->exact_fault;

	if (fault->id)
		return error_create("no flame graph (%s): %s; fix: %s", cause_name(fault->id),
				    fault->detail, fault->fix);
	AUTO_FREE char *title = must_format("%s, against %s", after->line, before->line);
	AUTO_FREE char *method =
		runner->stack_period
			? must_format("The exact engine took the call stack at every %" PRIu64
				      " instructions, in one run of each command.",
				      runner->stack_period)
			: must_strdup(
				  "The exact engine followed every call, in one run of each command.");
	struct flamegraph_text text = { title, "instructions:u", (const char *[]){ method, NULL },
					.sampled = runner->stack_period,
					.renaming = { before->result.program,
						      after->result.program } };
	flamegraph_write_difference(out, &text, before->stacks, after->stacks);
	return NULL;
}

static struct error *print_one(const struct compare_output *wanted, const struct compare_job *job)
{
	static void (*const writers[])(FILE *, const struct comparison *) = {
		[COMPARE_TEXT] = compare_write_text,
		[COMPARE_JSON] = compare_write_json,
		[COMPARE_MARKDOWN] = compare_write_markdown,
		[COMPARE_BENCHER] = compare_write_bencher,
		[COMPARE_ACTION_BENCHMARK] = compare_write_action_benchmark,
		[COMPARE_FLAMEGRAPH] = compare_write_suite_flamegraph,
	};
	AUTO(output_abandon) struct output output = { 0 };

	TRY(output_open(&output, wanted->path, OUTPUT_REPLACE));
	if (wanted->format == COMPARE_FLAMEGRAPH && !job->comparison.benchmarks.count)
		TRY(write_flamegraph(output.stream, &job->runner));
	else
		writers[wanted->format](output.stream, &job->comparison);
	return output_close(&output);
}

static bool has_remarks(enum compare_format format)
{
	return format == COMPARE_TEXT || format == COMPARE_JSON || format == COMPARE_MARKDOWN;
}

/* For when no output has a place for them. */
static void print_remarks(const struct comparison *comparison)
{
	const struct candidate *last = &VEC_LAST(&comparison->candidates);

	VEC_EACH(note, &comparison->notes)
		print_note("%s", *note);
	VEC_EACH(pair, &comparison->benchmarks) {
		AUTO_FREE char *reason = reason_words(pair);

		if (reason)
			print_note("%s: %s", pair->name, reason);
	}
	VEC_EACH(omission, &last->omissions) {
		AUTO_FREE char *names = omission_words(last, omission);

		if (names)
			print_note("%s (%s): %s", names, cause_name(omission->cause.id),
				   omission->cause.detail);
	}
}

struct error *compare_print(const struct compare_settings *settings, const struct compare_job *job)
{
	struct error *last = NULL;
	bool remarked = false;

	VEC_EACH(output, &settings->outputs) {
		struct error *error = print_one(output, job);

		if (error && last)
			print_error(last);
		last = error ?: last;
		remarked |= has_remarks(output->format);
	}
	if (!remarked)
		print_remarks(&job->comparison);
	return last;
}
