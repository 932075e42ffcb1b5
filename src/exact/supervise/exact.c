/* The engine as its caller sees it. */
#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/control/machine.h"
#include "exact/memory/install.h"
#include "exact/memory/writers.h"
#include "exact/serve/syscalls.h"
#include "exact/supervise/tracer.h"
#include "scope/scope.h"
#include "target/target.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#define OWN_MAPPING_SIZE (1 << 20)
#define USUAL_CODE_SIZE MIN(128u << 20, LARGEST_WINDOW)

static const char *code_cache_setting;

void exact_use_code_cache(const char *setting)
{
	code_cache_setting = setting;
}

static enum counting counting_for(const struct exact_options *options)
{
	if (options->profile == EXACT_PROFILE_SAMPLED)
		return COUNT_DOWN;
	return options->mix || options->profile == EXACT_PROFILE_COMPLETE ? COUNT_BLOCKS
									  : COUNT_TOTALS;
}

static unsigned hooks_for(const struct exact_options *options)
{
	bool stacks = options->call_stacks && options->profile != EXACT_PROFILE_NONE;

	return (options->scope && scope_function(options->scope) ? HOOKS_SCOPED : 0) |
	       (options->switches && options->switches->function_count ? HOOKS_SWITCHED : 0) |
	       (stacks ? HOOKS_FRAMES : 0) |
	       (stacks && options->profile == EXACT_PROFILE_COMPLETE ? HOOKS_CONTEXTS : 0);
}

static void configure_hooks(struct exact *exact)
{
	const struct exact_switches *switches =
		exact->options.switches ?: &(struct exact_switches){ 0 };
	struct translation_mode *mode = &exact->arena_config.mode;

	mode->hooks = hooks_for(&exact->options);
	mode->stop_at_client_requests = switches->client_requests;
	exact->is_off = switches->starts_off;
	exact->is_idle = switches->starts_idle;
	if (mode->hooks & (HOOKS_SWITCHED | HOOKS_CONTEXTS))
		exact->hooked =
			scope_create_for_hooks(switches->functions, switches->function_count,
					       mode->hooks & HOOKS_CONTEXTS);
}

static void configure(struct exact *exact)
{
	struct arena_config *config = &exact->arena_config;
	const char *setting = getenv("TALLY_CACHE_KB");
	uint64_t size = setting ? strtoull(setting, NULL, 10) * 1024 : 0;

	config->largest_image = size ? MIN(size, USUAL_CODE_SIZE) : USUAL_CODE_SIZE;
	size = size ? MAX(size, translator_least_size(PRIVATE_BUCKETS)) : USUAL_CODE_SIZE;
	exact->code_size = ALIGN_UP(MIN(size, LARGEST_WINDOW), RUNTIME_SIZE);
	config->mode.counting = exact->counting;
	config->mode.count_not_taken = exact->options.mix;
	config->mode.stop_at_cpu_queries = exact->options.reproducible;
	configure_hooks(exact);
	config->mode.log = logged_flags(&exact->options, config->mode.hooks);
	if (config->mode.log & LOG_ALLOCATIONS)
		exact->allocators = scope_create_for_allocators();
	if (exact->counting == COUNT_TOTALS && !(config->mode.hooks & ~HOOKS_SCOPED) &&
	    !config->mode.log)
		config->mode.sums =
			exact->options.wanted.of[COST_BRANCHES] ? SUMS_BOTH : SUMS_INSTRUCTIONS;
	translation_mode_fit_cpu(&config->mode);
	placement_set_usual(config);
	syscalls_list_rules(&exact->options, &config->rules);
}

struct exact *exact_create(const struct exact_options *options)
{
	struct exact *exact = NEW(struct exact);

	exact->options = *options;
	exact->counting = counting_for(options);
	exact->results.regions.width = COST_COUNT;
	exact->started = !options->scope || scope_start(options->scope) == SCOPE_START_EXEC;
	exact->done = true;
	exact->first_ticks = machine_ticks();
	exact->first_ns = monotonic_ns();
	configure(exact);
	pthread_mutex_init(&exact->lock, NULL);
	pthread_mutex_init(&exact->scope_lock, NULL);
	exact->results_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	sem_init(&exact->wake, 0, 0);
	sem_init(&exact->reply, 0, 0);
	sem_init(&exact->ended, 0, 0);
	return exact;
}

/* The tracer keeps the engine, but for what is the caller's. */
static void abandon(struct exact *exact)
{
	pthread_mutex_lock(&exact->lock);
	exact->options.sink = NULL;
	exact->options.scope = NULL;
	exact->options.events = NULL;
	exact->options.event_count = 0;
	exact->command = 0;
	exact->is_abandoned = true;
	sem_post(&exact->wake);
	pthread_mutex_unlock(&exact->lock);
}

void exact_destroy(struct exact *exact)
{
	if (!exact)
		return;
	exact_finish(exact);
	if (exact->lingers) {
		abandon(exact);
		return;
	}
	scope_destroy(exact->hooked);
	scope_destroy(exact->allocators);
	results_free(&exact->results);
	map_free(&exact->tasks);
	VEC_FREE(&exact->events);
	VEC_FREE(&exact->timed);
	VEC_FREE(&exact->closing);
	VEC_FREE(&exact->postponed);
	VEC_FREE(&exact->spaces);
	VEC_FREE(&exact->dead_spaces);
	VEC_FREE(&exact->held_spaces);
	VEC_FREE(&exact->arenas);
	VEC_FREE(&exact->errands);
	map_free(&exact->files);
	map_free(&exact->alarms);
	code_folder_destroy(exact->arena_config.folder);
	pthread_mutex_destroy(&exact->lock);
	pthread_mutex_destroy(&exact->scope_lock);
	pthread_mutex_destroy(&exact->results_lock);
	sem_destroy(&exact->wake);
	sem_destroy(&exact->reply);
	sem_destroy(&exact->ended);
	free(exact);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) && errno == EINTR)
		;
}

bool exact_start(struct exact *exact, struct target *target)
{
	pthread_attr_t attributes;
	sigset_t all;

	exact->target = target;
	exact->done = false;
	raise_descriptor_limit(); /* each process takes two */
	writers_note_inherited(exact);
	if (!exact->options.keeps_nothing)
		exact->arena_config.folder = code_folder_create(
			code_cache_setting ? code_cache_setting : getenv("TALLY_CODE_CACHE"),
			exact->options.times);
	/* Left to itself glibc raises this, and then keeps the large tables of ended processes. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	int number = pthread_create(&exact->tracer, &attributes, tracer_main, exact);
	pthread_attr_destroy(&attributes);
	exact->has_tracer = !number;
	if (number) {
		exact->done = true;
		engine_refuse(exact, "the supervisor's thread cannot start: %s", strerror(number));
	} else {
		await(&exact->reply);
	}
	if (exact_cause(exact))
		exact_finish(exact);
	return !exact_cause(exact);
}

void exact_finish(struct exact *exact)
{
	if (!exact->has_tracer)
		return;
	exact->releasing = exact->is_finishing = true;
	sem_post(&exact->wake);
	await(&exact->ended);
	if (!exact->lingers)
		pthread_join(exact->tracer, NULL);
	exact->has_tracer = false;
	if (exact->options.mix)
		mix_list(&exact->results);
}

const struct cause *exact_cause(struct exact *exact)
{
	AUTO(results_unlock) struct exact *locked = results_lock(exact);

	return exact->cause.id ? &exact->cause : NULL;
}

bool exact_has_counted(struct exact *exact, const struct costs *weights, struct cause *cause)
{
	AUTO(results_unlock) struct exact *locked = results_lock(exact);
	bool allocations = weights->of[COST_ALLOCATIONS] || weights->of[COST_ALLOCATED_BYTES];

	*cause = allocations ? exact->allocator_cause : (struct cause){ 0 };
	return !cause->id;
}

const char *exact_code_cache_trouble(void)
{
	return code_folder_trouble();
}

/* Brings each task's `reading` up to date, and returns with the lock held. */
static void lock_with_readings(struct exact *exact)
{
	pthread_mutex_lock(&exact->lock);
	if (exact->done)
		return;
	exact->wants_reading = true;
	sem_post(&exact->wake);
	pthread_mutex_unlock(&exact->lock);
	await(&exact->reply);
	pthread_mutex_lock(&exact->lock);
}

void exact_flush(struct exact *exact, uint64_t begun_by_ns)
{
	pthread_mutex_lock(&exact->lock);
	exact->harvest_by_ns = begun_by_ns;
	pthread_mutex_unlock(&exact->lock);
	lock_with_readings(exact);
	pthread_mutex_unlock(&exact->lock);
}

size_t exact_read_threads(struct exact *exact, struct exact_thread **threads)
{
	VEC(struct exact_thread) list = { 0 };

	lock_with_readings(exact);
	VEC_EACH(thread, &exact->results.ended)
		VEC_PUSH(&list, *thread);
	EACH_TASK(task, exact)
		if (task->wants_space)
			VEC_PUSH(&list, account_thread(task, task->reading));
	pthread_mutex_unlock(&exact->lock);
	*threads = list.items;
	return list.count;
}

struct costs exact_read(struct exact *exact)
{
	lock_with_readings(exact);
	struct costs sum = exact->results.ended_total;
	EACH_TASK(task, exact)
		costs_add(&sum, &task->reading);
	pthread_mutex_unlock(&exact->lock);
	return sum;
}

size_t exact_regions(struct exact *exact, const struct region **regions)
{
	*regions = exact->results.regions.list.items;
	return exact->results.regions.list.count;
}

size_t exact_mix(struct exact *exact, const struct exact_total **totals)
{
	*totals = exact->results.mix_rows.items;
	return exact->results.mix_rows.count;
}

const char *exact_variation(struct exact *exact)
{
	size_t tasks = exact->results.ended_count;

	if (!exact->options.reproducible)
		return NULL;
	snprintf(
		exact->variation, sizeof(exact->variation),
		"%s%s%sinput, the environment's contents, the installed libraries, clocks, process "
		"ids, signals, /dev/urandom and the number of CPUs",
		tasks > 1 ? "the scheduling of its threads and processes, " : "",
		machine_has_model_features() ? "" : machine_model_shortfall,
		exact->stack_is_unfixed
			? "the stack's position (the kernel would not have it moved), "
			: "");
	return exact->variation;
}
