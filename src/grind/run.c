#include "grind/run.h"

#include "exact/exact.h"
#include "grind/log.h"
#include "grind/parts.h"
#include "target/run_loop.h"

#include <sys/wait.h>

#define OWN_FAILURE 125

static char *joined(char *const words[])
{
	char *line = must_strdup(*words);

	while (*++words) {
		AUTO_FREE char *shorter = line;

		line = must_format("%s %s", shorter, *words);
	}
	return line;
}

static void session_free(struct session *session)
{
	VEC_EACH(process, &session->ended)
		process_destroy(*process);
	VEC_FREE(&session->ended);
	parts_free(session);
	map_free(&session->threads);
	interner_free(&session->logs);
	interner_free(&session->warnings);
	resolver_destroy(session->resolver);
	tasks_destroy(session->tasks);
	error_destroy(session->failure);
	free(session->root_command);
	free(session->trigger);
}

static struct error *announce(struct session *session, const struct error *randomised)
{
	const struct grind_process root = { session->root, getppid(),
					    .command = session->root_command };

	log_start(session, &root);
	if (randomised)
		log_warn(session, &root, randomised->message);
	if (session->flags->system_calls)
		log_warn(session, &root,
			 "--collect-systime gives sysCount alone: sysTime and sysCpuTime are not "
			 "supported");
	return TAKE(session->failure) ?: parts_prepare(session);
}

static struct error *refusal(const struct session *session, struct exact *exact)
{
	const struct cause *cause = exact_cause(exact);
	struct cause lack;

	for (size_t i = 0; !cause && i < session->columns.count; i++)
		if (!exact_has_counted(exact, &session->columns.weights[i], &lack))
			cause = &lack;
	return cause ? error_create("no profile (%s): %s; fix: %s", cause_name(cause->id),
				    cause->detail, cause->fix)
		     : NULL;
}

static struct error *follow(struct session *session, struct exact *exact, struct target *target)
{
	if (!exact_start(exact, target))
		return refusal(session, exact);
	target_release(target);
	run_loop_await(target, 0);
	pthread_mutex_lock(&session->lock);
	session->is_letting_go = true;
	pthread_mutex_unlock(&session->lock);
	exact_finish(exact);
	return refusal(session, exact);
}

static struct error *count(struct session *session, struct target *target)
{
	const struct grind_flags *flags = session->flags;
	const struct exact_switches switches = { .functions = flags->functions.items,
						 .function_count = flags->functions.count,
						 .client_requests = true,
						 .threads_start_muted = !flags->collects_at_start,
						 .decide = triggers_decide,
						 .dump = triggers_finish,
						 .context = session };
	struct exact_options options = { .switches = &switches,
					 .profile = EXACT_PROFILE_COMPLETE,
					 .call_stacks = flags->tool == GRIND_CALLGRIND,
					 .caches = flags->caches,
					 .events = session->columns.weights,
					 .event_count = session->columns.count,
					 .sink = &session->sink };

	for (size_t i = 0; i < session->columns.count; i++)
		costs_add(&options.wanted, &session->columns.weights[i]);
	struct exact *exact = exact_create(&options);
	struct error *error = follow(session, exact, target);
	exact_destroy(exact);
	return error;
}

static struct error *summarise(struct session *session)
{
	VEC_EACH(process, &session->ended) {
		AUTO_FREE char *text = must_format(
			"process %d was still running when the command ended; its profile stops there",
			(*process)->pid);

		if ((*process)->was_let_go)
			log_warn(session, *process, text);
		log_summary(session, *process);
	}
	return TAKE(session->failure);
}

static struct error *not_started(struct error *error, int *status)
{
	if (error)
		*status = W_EXITCODE(target_failure_status(error), 0);
	return error;
}

struct error *grind_run(const struct grind_flags *flags, char *const command[], int *status)
{
	AUTO(target_guard) struct target *target = NULL;

	*status = W_EXITCODE(OWN_FAILURE, 0);
	/* Valgrind's addresses are the same on every run. A container may forbid that here. */
	AUTO(error_guard)
	struct error *randomised =
		target_start(command, &(struct target_options){ .reproducible = true }, &target);
	if (randomised)
		TRY(not_started(target_start(command, NULL, &target), status));
	AUTO(session_free)
	struct session session = { .sink = { .put = processes_put },
				   .flags = flags,
				   .root = target_pid(target),
				   .root_command = joined(command),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .tasks = tasks_create() };
	session.resolver = resolver_create(session.tasks, NULL,
					   &(struct symbol_options){ .counts_are_sums = true });
	columns_choose(&session.columns, flags);
	TRY(announce(&session, randomised));
	struct error *error =
		count(&session, target) ?: not_started(target_exec_error(target), status);
	if (error) {
		parts_withdraw(&session);
		return error;
	}
	TRY(summarise(&session));
	*status = target_wait_status(target);
	return NULL;
}
