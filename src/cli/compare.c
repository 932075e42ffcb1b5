/* `tally compare`: the trial, the baseline that it leaves, and the exit status. */
#include "cli/compare.h"

#include "base/output.h"
#include "cli/message.h"
#include "compare/baseline.h"
#include "target/interrupt.h"
#include "view/progress.h"

#include <signal.h>

static void show_progress(void *progress, const char *phase, unsigned done, unsigned total)
{
	progress_update(progress, phase, done, total);
}

static struct error *run_trial(struct trial *trial)
{
	AUTO(progress_clear) struct progress progress = progress_begin(stderr);

	trial->request.on_run = trial->request.show_output ? NULL : show_progress;
	trial->request.context = &progress;
	return trial_run(trial);
}

static struct error *judge(struct compare_job *job)
{
	struct comparison *comparison = &job->comparison;
	struct trial *trial = &job->trial;
	const struct conditions *conditions = &trial->request.conditions;
	size_t first = 0;

	if (!comparison->baseline && trial->contenders.count > 1)
		comparison->baseline = &trial->contenders.items[first++].result;
	for (size_t i = first; i < trial->contenders.count; i++)
		TRY(comparison_add(comparison, &trial->contenders.items[i].result));
	VEC_EACH(note, &trial->notes)
		VEC_PUSH(&comparison->notes, TAKE(*note));
	if (conditions->start_at || conditions->only_in)
		VEC_PUSH(&comparison->notes,
			 must_strdup("--start-at and --only-in narrow only the exact counts"));
	return NULL;
}

static struct error *save(const char *path, const struct result *result)
{
	AUTO(output_abandon) struct output output = { 0 };

	TRY(output_open(&output, path, OUTPUT_REPLACE));
	baseline_write(output.stream, result);
	TRY(output_close(&output));
	print_note("saved the result of '%s' in %s", result->command, path);
	return NULL;
}

static struct error *perform(struct compare_settings *settings, char **lines,
			     struct compare_job *job)
{
	TRY(compare_job_make(settings, lines, job));
	interrupt_fd();
	signal(SIGXFSZ, SIG_IGN);
	TRY(run_trial(&job->trial));
	TRY(judge(job));
	struct error *unprinted = compare_print(settings, job);
	struct error *unsaved =
		settings->save ? save(settings->save, &VEC_LAST(&job->trial.contenders).result) : NULL;
	if (unprinted && unsaved)
		print_error(TAKE(unprinted));
	return unprinted ?: unsaved;
}

int compare_main(int argc, char **argv)
{
	struct compare_settings settings = { .runs = 10, .warmups = 1, .limit_percent = NO_LIMIT };
	struct compare_job job = { 0 };
	char **lines = command_parse(&compare_command, argc, argv, &settings);
	struct error *error = perform(&settings, lines, &job);
	int status = job.comparison.regression ? EXIT_REGRESSION : 0;

	if (error)
		status = command_fail(&compare_command, error);
	if (job.trial.interrupted)
		status = 128 + job.trial.interrupted;
	comparison_free(&job.comparison);
	result_free(&job.stored);
	trial_free(&job.trial);
	event_list_free(&settings.events);
	VEC_FREE(&settings.prepare);
	VEC_FREE(&settings.outputs);
	return status;
}
