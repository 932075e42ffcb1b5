/* What client requests, and the functions that options name, do to the counting. */
#include "grind/log.h"
#include "grind/parts.h"

#define DUMP_AFTER "--dump-after="

/* The codes of valgrind.h, callgrind.h and cachegrind.h. */
enum request {
	REQUEST_RUNNING = 0x1001,
	REQUEST_DUMP = 0x43540000,
	REQUEST_ZERO,
	REQUEST_TOGGLE,
	REQUEST_DUMP_AT,
	REQUEST_START,
	REQUEST_STOP,
	REQUEST_CACHEGRIND_START = 0x43470000,
	REQUEST_CACHEGRIND_STOP,
};

/* Those that would do something under either tool. The rest are hints, or for other tools. */
static const struct {
	uint64_t first, last;
	const char *name;
} unserved[] = {
	{ 0x1101, 0x1104, "VALGRIND_NON_SIMD_CALL" },
	{ 0x1202, 0x1202, "VALGRIND_MONITOR_COMMAND" },
	{ 0x1203, 0x1203, "VALGRIND_CLO_CHANGE" },
	{ 0x1401, 0x1404, "VALGRIND_PRINTF" },
	{ 0x1701, 0x1701, "VALGRIND_MAP_IP_TO_SRCLOC" },
};

/* The engine's dump only brings the ledgers up to date; triggers_finish() does the rest. */
static unsigned ask(struct session *session, enum errand errand)
{
	session->errand = errand;
	return SWITCH_DUMP | SWITCH_OWN_PROCESS;
}

static unsigned ask_for_dump(struct session *session, const char *cause, const char *detail)
{
	free(session->trigger);
	session->trigger = must_format("%s%s", cause, detail);
	return ask(session, ERRAND_DUMP);
}

static unsigned toggle(struct grind_thread *thread)
{
	thread->collects = !thread->collects;
	return thread->collects ? SWITCH_UNMUTE : SWITCH_MUTE;
}

static unsigned instrument(struct session *session, const struct grind_thread *thread, bool on)
{
	if (thread->process->is_instrumented == on)
		return 0;
	return on ? ask(session, ERRAND_START) | SWITCH_EMPTY_CACHES : ask(session, ERRAND_STOP);
}

static unsigned serve_callgrind(struct session *session, struct grind_thread *thread,
				const struct switch_hit *hit)
{
	AUTO_FREE char *name = NULL;

	switch (hit->arguments[0]) {
	case REQUEST_DUMP:
		return ask_for_dump(session, "Client Request", "");
	case REQUEST_DUMP_AT:
		name = read_string(hit->tid, hit->arguments[1]);
		return ask_for_dump(session, "Client Request: ", name);
	case REQUEST_ZERO:
		return ask(session, ERRAND_ZERO);
	case REQUEST_TOGGLE:
		return toggle(thread);
	case REQUEST_START:
	case REQUEST_STOP:
		return instrument(session, thread, hit->arguments[0] == REQUEST_START);
	default:
		return 0;
	}
}

static unsigned serve(struct session *session, struct grind_thread *thread,
		      const struct switch_hit *hit)
{
	uint64_t code = hit->arguments[0];

	if (code == REQUEST_RUNNING)
		*hit->result = 1;
	for (size_t i = 0; i < ARRAY_SIZE(unserved); i++) {
		if (code < unserved[i].first || code > unserved[i].last)
			continue;
		AUTO_FREE char *text =
			must_format("the client request %s is not supported, and does nothing",
				    unserved[i].name);
		log_warn(session, thread->process, text);
	}
	if (session->flags->tool == GRIND_CALLGRIND)
		return serve_callgrind(session, thread, hit);
	if (code == REQUEST_CACHEGRIND_START || code == REQUEST_CACHEGRIND_STOP)
		return instrument(session, thread, code == REQUEST_CACHEGRIND_START);
	return 0;
}

static enum trigger_kind kind_of(const struct session *session, size_t function)
{
	return session->flags->triggers.items[function];
}

/* As the option has it. */
static const char *name_of(const struct session *session, size_t function)
{
	return session->flags->functions.items[function];
}

/* A function acts once, however it recurses and however many patterns match it. */
static unsigned enter(struct session *session, struct grind_thread *thread,
		      const struct switch_hit *hit)
{
	enum trigger_kind kind = kind_of(session, hit->function);
	const char *name = name_of(session, hit->function);

	if (!thread->process->is_instrumented)
		return 0;
	VEC_EACH(call, &thread->calls)
		if (call->address == hit->address && kind_of(session, call->function) == kind)
			return 0;
	VEC_PUSH(&thread->calls, (struct open_call){ hit->address, hit->function });
	return SWITCH_AWAIT_RETURN |
	       (kind == TRIGGER_TOGGLE	      ? toggle(thread)
		: kind == TRIGGER_ZERO_BEFORE ? ask(session, ERRAND_ZERO)
		: kind == TRIGGER_DUMP_BEFORE ? ask_for_dump(session, "--dump-before=", name)
					      : 0);
}

/* With coroutines, it need not be the latest. */
static unsigned leave(struct session *session, struct grind_thread *thread,
		      const struct switch_hit *hit)
{
	enum trigger_kind kind = kind_of(session, hit->function);
	size_t after = thread->calls.count;

	while (after && thread->calls.items[after - 1].function != hit->function)
		after--;
	if (!after)
		return 0;
	struct open_call *found = &thread->calls.items[after - 1];
	memmove(found, found + 1, (thread->calls.count-- - after) * sizeof(*found));
	if (kind == TRIGGER_DUMP_AFTER)
		return ask_for_dump(session, DUMP_AFTER, name_of(session, hit->function));
	return kind == TRIGGER_TOGGLE ? toggle(thread) : 0;
}

void triggers_end_calls(struct session *session, struct grind_thread *thread)
{
	while (thread->calls.count) {
		size_t function = VEC_POP(&thread->calls).function;

		if (kind_of(session, function) != TRIGGER_DUMP_AFTER)
			continue;
		AUTO_FREE char *trigger = must_format(DUMP_AFTER "%s", name_of(session, function));
		parts_write(session, thread, trigger);
	}
}

unsigned triggers_decide(void *context, const struct switch_hit *hit)
{
	struct session *session = context;
	unsigned actions = 0;

	pthread_mutex_lock(&session->lock);
	struct grind_thread *thread = map_get_pointer(&session->threads, (uint32_t)hit->tid);
	if (thread && thread->process->is_followed)
		actions = hit->place == SWITCH_ENTRY	? enter(session, thread, hit)
			  : hit->place == SWITCH_RETURN ? leave(session, thread, hit)
							: serve(session, thread, hit);
	pthread_mutex_unlock(&session->lock);
	return actions;
}

static void run_errand(struct session *session, const struct grind_thread *thread)
{
	if (session->errand == ERRAND_DUMP)
		parts_write(session, thread, session->trigger);
	else if (session->errand == ERRAND_ZERO)
		ledger_zero(ledger_of(session, thread));
	else
		thread->process->is_instrumented = session->errand == ERRAND_START;
}

void triggers_finish(void *context, const struct switch_dump *dump)
{
	struct session *session = context;

	pthread_mutex_lock(&session->lock);
	const struct grind_thread *thread =
		map_get_pointer(&session->threads, (uint32_t)dump->hit->tid);
	if (thread)
		run_errand(session, thread);
	pthread_mutex_unlock(&session->lock);
}
