/*
 * Answers one request. A signal can cancel it at any moment, and the task then asks again, so an
 * answer either changes nothing of the program's state, or changes it whole, under the lock.
 */
#include "exact/serve/request.h"

#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/control/machine.h"
#include "exact/images/huge_pages.h"
#include "exact/memory/code_map.h"
#include "exact/memory/write_protect.h"
#include "exact/serve/hooks.h"
#include "exact/serve/syscalls.h"

#include <inttypes.h>

static void mark_region(struct task *task, bool begin)
{
	const struct exact_switches *switches = task->exact->options.switches;
	char name[REGION_NAME_MAX + 1];
	bool readable =
		space_read_string(task->space, machine_marker_argument(task), name, sizeof(name));

	account_mark_region(task, readable ? name : NULL, begin);
	if (switches && switches->regions)
		hits_queue(task,
			   &(struct switch_hit){ begin ? SWITCH_REGION_BEGIN : SWITCH_REGION_END,
						 .name = readable ? name : NULL });
}

static void arrive_at(struct task *task, const struct translation *place)
{
	logged_leave(task, place->pc, NULL);
	account_pay(task, place->pending);
	frames_settle(task, place->pc, *slot64(task, SLOT_SP));
}

static bool go_on_at(struct task *task, const struct translation *place)
{
	arrive_at(task, place);
	machine_resume_program(task, place->pc);
	return true;
}

/* The markers themselves are no part of their region. */
static bool carry_out(struct task *task, const struct translation *special)
{
	arrive_at(task, special);
	if (special->verdict == VERDICT_REGION_END)
		mark_region(task, false);
	logged_fetch(task, special->pc, special->facts.length);
	account_after_hits(task, (struct deferred){ special->pc, special->facts, .times = 1 });
	if (special->verdict == VERDICT_REGION_BEGIN)
		mark_region(task, true);
	if (special->verdict == VERDICT_CPU_QUERY)
		machine_answer_cpu_query(task, special);
	if (special->verdict == VERDICT_CLIENT_REQUEST)
		hooks_queue_client_request(task, special->pc);
	machine_resume_program(task, special->pc + special->facts.length);
	return hooks_go_on(task);
}

static bool refuse_at(struct task *task, uint64_t pc, const char *what)
{
	engine_refuse(task->exact, "%s (%d): %s at 0x%" PRIx64, task->comm, task->pid, what, pc);
	return false;
}

static bool meet_obstacle(struct task *task, const struct translation *obstacle)
{
	if (obstacle->verdict == VERDICT_ELSEWHERE ||
	    (obstacle->verdict == VERDICT_NOT_CODE && task->space->code_map.unsettled))
		return go_on_at(task, obstacle);
	/* Natively the branch itself would have faulted, and it is too late for that. */
	if (((int64_t)obstacle->pc >> ADDRESS_BITS) + 1 > 1u)
		return refuse_at(task, obstacle->pc, "it branched to a non-canonical address,");
	if (space_owns(task->space, page_around(obstacle->pc)))
		return refuse_at(task, obstacle->pc, "it branched into the engine's own memory");
	task->obstacle = *obstacle;
	return request_errand(task, ERRAND_STEP, page_around(obstacle->pc));
}

static bool act_on(struct task *task, const struct translation *result, bool linked)
{
	static const enum errand errands[] = {
		[VERDICT_FULL] = ERRAND_FLUSH,
		[VERDICT_STALE] = ERRAND_FORGET,
		[VERDICT_STOP] = ERRAND_START,
	};

	switch (result->verdict) {
	case VERDICT_TRACE_FULL:
		logged_hand_over(task, result->open_size);
		/* fall through */
	case VERDICT_READY:
		machine_resume_at(task, result->code, linked ? NULL : &result->pc);
		*slot32(task, SLOT_RESUME_LENDS) = result->lends_sum;
		return true;
	case VERDICT_NEEDS_GUARD:
		return guard_order(task, result->pc);
	case VERDICT_FULL:
	case VERDICT_STALE:
	case VERDICT_STOP:
		return request_errand(task, errands[result->verdict], page_around(result->pc));
	case VERDICT_CPU_QUERY:
	case VERDICT_REGION_BEGIN:
	case VERDICT_REGION_END:
	case VERDICT_CLIENT_REQUEST:
		return carry_out(task, result);
	default:
		return meet_obstacle(task, result);
	}
}

static bool has_run_out_of_heat(const struct task *task, const struct translation *result)
{
	return result->verdict == VERDICT_STALE && (int32_t)*slot32(task, SLOT_HEAT) <= 0;
}

/* If the bytes have changed as well, the check fails again. Only a stop can end a leap midway. */
static bool answer_heat(struct task *task, const struct translation *place)
{
	bool gets_guard = guard_takes_heat(&task->space->code_map, place->pc);

	*slot32(task, SLOT_HEAT) = BLOCKS_PER_HEAT;
	if ((gets_guard && !CLOSES_LIVE_CODE) || task_has_hook(task, ~0u))
		return request_errand(task, ERRAND_FORGET, page_around(place->pc));
	if (gets_guard) {
		translator_shelve(task->space->own, place->pc);
		task_forget_returns(task);
	}
	return go_on_at(task, place);
}

static void conclude(struct space *space)
{
	const struct cache used = space->unconcluded;
	AUTO(cache_unlock) const struct cache *cache = &used;

	space->unconcluded = (struct cache){ 0 };
	translator_catch_up(cache->translator);
	huge_pages_follow(cache->translator,
			  cache->image ? &cache->image->in_huge_pages : &space->in_huge_pages);
}

void request_conclude(struct space *space)
{
	if (!space->unconcluded.translator)
		return;
	TIME_MORE_WORK(space->exact->options.times, WORK_TRANSLATING);
	conclude(space);
}

/* False for a stub that is none. The result's pc is the program's. To be concluded. */
static bool translate(struct task *task, struct cache used, uint32_t request, uint64_t address,
		      struct translation *result)
{
	const struct cache *cache = cache_lock(&used);

	task->space->unconcluded = used;
	translator_hurry(cache->translator);
	if (request != REQUEST_LINK)
		translator_enter(cache->translator, address - cache->base, request, result);
	else if (!translator_link(cache->translator, address, result))
		return false;
	if (result->verdict == VERDICT_STALE && !has_run_out_of_heat(task, result))
		translator_revise(cache->translator, address, result);
	result->pc += cache->base;
	task->has_new_code = result->is_new;
	if (result->verdict == VERDICT_FULL && cache->image)
		code_image_discard(cache->image);
	return true;
}

static bool answer_with_code(struct task *task, uint32_t request)
{
	bool linking = request == REQUEST_LINK;
	uint64_t address =
		__atomic_load_n(slot64(task, linking ? SLOT_EXIT : SLOT_TARGET), __ATOMIC_RELAXED);
	const struct cache *found = linking ? space_cache_at(task->space, address)
					    : code_map_cache_for(task->space, address);
	struct cache cache = found ? *found : (struct cache){ 0 };
	struct translation result;
	bool is_valid = found && translate(task, cache, request, address, &result);

	if (found && !task->has_new_code)
		conclude(task->space);
	if (!is_valid) {
		task_refuse_damage(task);
		return false;
	}
	/* An image is never emptied, and cannot see an instruction that runs on past its end. */
	if (cache.image &&
	    (result.verdict == VERDICT_FULL || result.verdict == VERDICT_UNDECODABLE))
		return request_errand(task, ERRAND_PRIVATE,
				      page_around(code_image_start(cache.image) + cache.base));
	return has_run_out_of_heat(task, &result) ? answer_heat(task, &result)
						  : act_on(task, &result, linking);
}

bool request_answer(struct task *task)
{
	uint32_t request = __atomic_load_n(slot32(task, SLOT_REQUEST), __ATOMIC_RELAXED);

	if (task->guarding)
		guard_confirm(task);
	task->space->asker = task->tid;
	task->space->code_map.unsettled = false;
	if (request == REQUEST_SYSCALL || request == REQUEST_FAULTED)
		return syscalls_answer(task, request == REQUEST_FAULTED);
	if (request == REQUEST_HOOK || request == REQUEST_NODE)
		return hooks_answer(task);
	if (request <= REQUEST_LINK)
		return answer_with_code(task, request);
	task_refuse_damage(task);
	return false;
}
