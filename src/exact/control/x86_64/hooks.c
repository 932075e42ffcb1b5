/* The registers that hooks and switches speak of. */
#include "exact/control/machine.h"
#include "exact/control/registers.h"

#include <string.h>

#define SLOT_R14 (SLOT_R12 + 16)
/* rol rdi by 3, 13, 61 and 51, which comes before xchg rbx, rbx */
#define CLIENT_PREAMBLE "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33"

struct arrival_state machine_hook_state(const struct task *task, enum hook hook)
{
	struct arrival_state state = { .sp = *slot64(task, SLOT_SP),
				       .goroutine = *slot64(task, SLOT_R14) };
	struct location location = { 0 };

	if (hook == HOOK_STRAY_RETURN) {
		space_read(task->space, state.sp, &state.pc, sizeof(state.pc));
		return state;
	}
	if (!locate_exit(task, *slot64(task, SLOT_EXIT), &location))
		task_refuse_damage(task);
	state.pc = location.pc;
	return state;
}

void machine_read_arguments(const struct task *task, struct switch_hit *hit)
{
	const uint64_t *saved = slot64(task, SLOT_ARGUMENTS);
	const uint64_t arguments[] = { saved[0], saved[1], saved[2], *slot64(task, SLOT_TEMP),
				       saved[4], saved[5] };

	memcpy(hit->arguments, arguments, sizeof(arguments));
	hit->go_arguments[0] = *slot64(task, SLOT_RAX);
	hit->go_arguments[1] = *slot64(task, SLOT_RBX);
}

bool machine_read_client_request(const struct task *task, uint64_t pc, uint64_t *words)
{
	char before[sizeof(CLIENT_PREAMBLE) - 1];

	return space_read(task->space, pc - sizeof(before), before, sizeof(before)) &&
	       !memcmp(before, CLIENT_PREAMBLE, sizeof(before)) &&
	       space_read(task->space, *slot64(task, SLOT_RAX), words,
			  SWITCH_ARGUMENTS * sizeof(*words));
}

void machine_set_argument(struct task *task, uint64_t value)
{
	task->registers.rdi = value;
}

void machine_set_go_argument(struct task *task, uint64_t value)
{
	task->registers.rax = value;
}

uint64_t machine_request_result(const struct task *task)
{
	return task->registers.rdx;
}

void machine_set_request_result(struct task *task, uint64_t result)
{
	task->registers.rdx = result;
}
