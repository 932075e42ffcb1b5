#include "exact/serve/hooks.h"

#include "exact/account/stacks.h"
#include "exact/control/machine.h"

bool hooks_answer(struct task *task)
{
	enum hook hook = __atomic_load_n(slot32(task, SLOT_HOOK), __ATOMIC_RELAXED);
	uint64_t frame = *slot64(task, SLOT_SP) + FRAME_GAP, callee = *slot64(task, SLOT_CALLEE);
	struct switch_hit arguments = { 0 };
	struct arrival_state state;

	visits_catch_up(task);
	switch (hook) {
	case HOOK_MISSING_NODE:
		if (task_has_hook(task, HOOKS_CONTEXTS))
			call_tree_enter(task, callee);
		break;
	case HOOK_LANE_EXPIRED:
		strays_drop(task);
		frames_make_room(task);
		if (task->exact->counting == COUNT_DOWN)
			sampling_take_blocks(task);
		break;
	case HOOK_SWITCH_ENTRY:
		machine_read_arguments(task, &arguments);
		hits_enter(task, callee, frame, &arguments);
		if (task->account.is_yielding) {
			state = machine_hook_state(task, hook);
			strands_yield(task, &state);
		}
		break;
	case HOOK_PASSED_SCOPE:
		strays_check_passed(task, frame);
		break;
	case HOOK_AWAITED_RETURN:
		strays_check_passed(task, frame);
		hits_return(task, (struct range){ frame, frame + 1 });
		break;
	case HOOK_STRAY_RETURN:
		state = machine_hook_state(task, hook);
		strands_stray_return(task, &state);
		break;
	case HOOK_LEAP_MIDWAY:
		midway_leap(task, machine_hook_state(task, hook));
		break;
	default:
		state = machine_hook_state(task, hook);
		strands_leap(task, &state);
	}
	return hooks_go_on(task);
}

bool hooks_go_on(struct task *task)
{
	return !task->account.hits.count ||
	       request_errand(task, ERRAND_SWITCH, (struct range){ 0 });
}

void hooks_queue_client_request(struct task *task, uint64_t pc)
{
	struct switch_hit hit = { .place = SWITCH_CLIENT_REQUEST };

	if (machine_read_client_request(task, pc, hit.arguments))
		hits_queue(task, &hit);
}
