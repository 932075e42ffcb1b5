/* The registers that hooks and switches speak of. */
#include "exact/account/account.h"
#include "exact/control/machine.h"
#include "exact/control/registers.h"

#define GOROUTINE 28
#define REQUEST_RESULT 3
#define REQUEST_WORDS 4

/* ror x12 by 3, 13, 51 and 61, which comes before orr x10, x10, x10 */
static const uint32_t client_preamble[] = { 0x93cc0d8c, 0x93cc358c, 0x93cccd8c, 0x93ccf58c };

static const uint64_t *saved_registers(const struct task *task)
{
	return slot64(task, SLOT_REGISTERS);
}

struct arrival_state hooks_state_of(const struct user_regs_struct *registers)
{
	return (struct arrival_state){ registers->pc, registers->sp, registers->regs[GOROUTINE],
				       registers->regs[LINK], registers->regs[0] };
}

void hooks_enter_handler(struct task *task, const struct user_regs_struct *before)
{
	uint64_t sp = machine_sp(task), pc;
	stack_t stack;

	if (!task->space || !task_has_hook(task, ~0u) ||
	    !space_read(task->space, sp + FRAME_PC, &pc, sizeof(pc)) ||
	    !space_read(task->space, sp + FRAME_STACK, &stack, sizeof(stack)))
		return;
	uint64_t base = (uintptr_t)stack.ss_sp;
	strands_signal(task, &(struct arrival_state){ .pc = machine_pc(task), .sp = sp },
		       &(struct arrival_state){ .pc = pc, .sp = before->sp },
		       (struct range){ base, base + stack.ss_size });
}

struct arrival_state machine_hook_state(const struct task *task, enum hook hook)
{
	const uint64_t *saved = saved_registers(task);
	struct arrival_state state = { saved[LINK], saved[SP], saved[GOROUTINE], saved[LINK],
				       saved[0] };
	struct location location = { 0 };

	if (hook == HOOK_STRAY_RETURN)
		return state;
	if (!locate_exit(task, *slot64(task, SLOT_EXIT), &location))
		task_refuse_damage(task);
	state.pc = location.pc;
	return state;
}

void machine_read_arguments(const struct task *task, struct switch_hit *hit)
{
	memcpy(hit->arguments, saved_registers(task), sizeof(hit->arguments));
	memcpy(hit->go_arguments, saved_registers(task), sizeof(hit->go_arguments));
}

bool machine_read_client_request(const struct task *task, uint64_t pc, uint64_t *words)
{
	char before[sizeof(client_preamble)];

	return space_read(task->space, pc - sizeof(before), before, sizeof(before)) &&
	       !memcmp(before, client_preamble, sizeof(before)) &&
	       space_read(task->space, saved_registers(task)[REQUEST_WORDS], words,
			  SWITCH_ARGUMENTS * sizeof(*words));
}

void machine_set_argument(struct task *task, uint64_t value)
{
	task->registers.regs[0] = value;
}

void machine_set_go_argument(struct task *task, uint64_t value)
{
	task->registers.regs[0] = value;
}

uint64_t machine_request_result(const struct task *task)
{
	return task->registers.regs[REQUEST_RESULT];
}

void machine_set_request_result(struct task *task, uint64_t result)
{
	task->registers.regs[REQUEST_RESULT] = result;
}
