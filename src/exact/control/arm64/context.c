/* Between a thread's registers in the cache and the program's own. */
#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/account/stacks.h"
#include "exact/control/machine.h"
#include "exact/control/registers.h"
#include "exact/control/timeouts.h"
#include "exact/runtime/runtime.h"

#include <errno.h>
#include <linux/audit.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define FLAGS 0xf0000000
#define ENGINES_SIZE (3 * sizeof(uint64_t)) /* x16 to x18 */
#define SUM_SIZE sizeof(struct weight)	    /* x14 and x15 */

const uint32_t machine_audit_architecture = AUDIT_ARCH_AARCH64;

void machine_relax(void)
{
	__asm__ volatile("isb");
}

uint64_t machine_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

int64_t machine_parked_call(const struct task *task)
{
	return (int64_t)*slot64(task, SLOT_CALL_NUMBER);
}

const char *machine_objection(const struct task *task)
{
	unsigned modelled = task->exact->arena_config.mode.vector_size;

	if (modelled && registers_are_64_bits(task) && registers_vector_size(task) != modelled)
		return "its SVE vectors are of another length than the model's";
	return registers_are_64_bits(task) ? NULL : "it is a 32-bit program";
}

/* An instruction of an unknown class may be a branch, or begin a sequence, so it gets a cause. */
bool machine_may_step(const uint8_t *bytes, size_t size, struct facts *facts)
{
	struct shape shape = { 0 };
	bool is_known = decode(bytes, size, &shape);

	*facts = shape.facts;
	return size < LONGEST_INSTRUCTION || (is_known && shape.kind != SHAPE_SYSCALL);
}

void finish_located(struct task *task, const struct cache *cache, struct location *location)
{
	(void)task, (void)cache, (void)location;
}

static void restore_saved(struct task *task)
{
	struct user_regs_struct *registers = &task->registers;

	memcpy(registers->regs, slot64(task, SLOT_REGISTERS), sizeof(registers->regs));
	registers->sp = *slot64(task, SLOT_SP);
	registers->pstate =
		(registers->pstate & ~(uint64_t)FLAGS) | (*slot64(task, SLOT_FLAGS) & FLAGS);
	restore_saved_vectors(task);
}

static bool sums(const struct task *task)
{
	return task->exact->arena_config.mode.sums;
}

static uint32_t home_of_x14(const struct task *task)
{
	return sums(task) ? SLOT_X14 : SLOT_SUM;
}

static void restore_x14(struct task *task, uint32_t state)
{
	unsigned long long *x14 = &task->registers.regs[X14];

	if (sums(task) && state & (STATE_SUMMING | STATE_CACHE_X14 | STATE_SWAPPING)) {
		if (!(state & STATE_SWAPPING))
			memcpy(slot64(task, SLOT_SUM), x14, SUM_SIZE);
		state |= STATE_X14_AT_HOME;
	}
	if (state & STATE_X14_AT_HOME)
		memcpy(x14, slot64(task, home_of_x14(task)), SUM_SIZE);
}

static void restore_registers(struct task *task, uint32_t state)
{
	unsigned long long *regs = task->registers.regs;
	unsigned borrowed = state & STATE_TEMP_MOST ? MOST_BORROWED : 1;
	unsigned temp = state >> STATE_TEMP_SHIFT & 31;

	if (state & STATE_SAVED)
		restore_saved(task);
	if (state & STATE_CALL_IN_SCRATCH)
		regs[LINK] = state & STATE_PC_IN_SCRATCH ? *slot64(task, SLOT_RETURN) : regs[X17];
	if (state & STATE_STOLEN)
		memcpy(&regs[X16], slot64(task, SLOT_STOLEN), 2 * sizeof(*regs));
	if (!(state & STATE_X18))
		regs[X18] = *slot64(task, state & STATE_X18_FROM_FRAME ? SLOT_FRAME_X18 : SLOT_X18);
	if (temp)
		memcpy(&regs[MIN(temp - 1, ZERO - borrowed)], slot64(task, SLOT_TEMP),
		       borrowed * sizeof(*regs));
	restore_x14(task, state);
	if (state & STATE_SYSCALL_DONE)
		NUMBER_OF(&task->registers) = *slot64(task, SLOT_CALL_NUMBER);
	if (!(state & STATE_FRAME))
		return;
	space_write(task->space, machine_sp(task) + FRAME_PC, slot64(task, SLOT_RETURN), 8);
	space_write(task->space, machine_sp(task) + FRAME_X18, slot64(task, SLOT_FRAME_X18), 8);
}

static void recover_call(struct task *task, uint32_t state, uint64_t code)
{
	bool was_stopped = code == space_runtime_address(task->space, LABEL_SYSCALL_DONE);

	task->call.phase = CALL_NONE;
	if (state & STATE_SYSCALL) {
		machine_count_syscall(task, machine_pc(task), -1);
		task->registers.pc -= SYSCALL_SIZE;
	}
	if (state & STATE_AT_SYSCALL)
		restart_note_call(task, CALL_IN_RUNTIME);
	if (state & STATE_SYSCALL_DONE)
		restart_note_call(task, CALL_DONE);
	restart_if_spurious(task, was_stopped);
}

static bool recover(struct task *task)
{
	uint64_t code = machine_pc(task);
	struct location location;

	if (!task_locate(task, &location))
		return false;
	if (location.state & STATE_PC_IN_LINK)
		location.pc = task->registers.regs[LINK];
	restore_registers(task, location.state);
	registers_divert(&task->registers, location.pc);
	logged_leave(task, location.pc,
		     location.state & STATE_IN_RECORD && !sums(task)
			     ? &(struct log_cut){ .pc = location.pc }
			     : NULL);
	midway_settle(task, &location, hooks_state_of(&task->registers));
	recover_call(task, location.state, code);
	return true;
}

/* A task that is killed in its execve reports none, yet may have the new program's registers. */
static bool has_lost_its_image(const struct task *task)
{
	int64_t number = machine_parked_call(task);

	return *slot32(task, SLOT_PARKED) && (number == SYS_execve || number == SYS_execveat) &&
	       machine_pc(task) - task->space->arena->window.address >= RUNTIME_SIZE;
}

static void leave_cache(struct task *task)
{
	if (!has_lost_its_image(task) && !recover(task))
		task_refuse_damage(task);
	*slot32(task, SLOT_ASKING) = 0;
	*slot64(task, SLOT_PROTECT) = task->guarding = 0;
	/* A call that stands at the runtime's svc goes on with no further question. */
	if (task->call.phase != CALL_IN_RUNTIME)
		*slot64(task, SLOT_REMAP_END) = 0;
}

/* The task has its own registers, but for what it got from its parent, or from going native. */
static void leave_native(struct task *task, const struct user_regs_struct *before)
{
	if (task->birth_pc) {
		task->registers.pc = task->birth_pc;
		memcpy(&task->registers.regs[X14], &before->regs[X14], SUM_SIZE + ENGINES_SIZE);
	} else if (task->in_exec) {
		task->call.phase = CALL_NONE;
	} else if (task->call.phase == CALL_IN_RUNTIME && machine_pc(task) == task->call.site) {
		task->registers.pc = before->pc;
	} else if (!task->space) {
		restart_note_native_call(task);
	}
	task->birth_pc = 0;
}

bool machine_leave(struct task *task)
{
	struct user_regs_struct before = task->registers, rest;

	if (task->has_registers)
		return true;
	if (!registers_get(task, task->continuing ? &rest : &task->registers))
		return false;
	if (task->continuing && rest.pc != task->call.site)
		restart_merge_transfer(task, &rest);
	else if (!task->translated)
		leave_native(task, &before);
	else if (!task->continuing)
		leave_cache(task);
	task->translated = task->continuing = false;
	task->has_registers = true;
	return true;
}

void machine_inherit(struct task *child, const struct task *parent)
{
	memcpy(&child->registers.regs[X14], slot64(parent, home_of_x14(parent)), SUM_SIZE);
	memcpy(&child->registers.regs[X16], slot64(parent, SLOT_STOLEN), ENGINES_SIZE);
}

/* Code reaches an image only by a check, which misses for a thread that does not see this yet. */
void machine_show_base(struct task *task, const struct cache *cache)
{
	if (cache->image)
		slot64(task, SLOT_BASES)[cache->image->slot] = cache->base;
}

static void fill_area(struct task *task)
{
	memcpy(slot64(task, SLOT_STOLEN), &task->registers.regs[X16], ENGINES_SIZE);
	*slot64(task, SLOT_X14_HOME) = home_of_x14(task);
	memcpy(slot64(task, home_of_x14(task)), &task->registers.regs[X14], SUM_SIZE);
	for (unsigned gate = 0; gate < GATE_COUNT; gate++)
		slot64(task, SLOT_GATES)[gate] = space_runtime_address(task->space, gate);
	VEC_EACH(cache, &task->space->caches)
		machine_show_base(task, cache);
	*slot64(task, SLOT_HAS_SVE) = getauxval(AT_HWCAP) & HWCAP_SVE;
	*slot64(task, SLOT_RESERVING) = 0;
	*slot32(task, SLOT_REQUEST) = REQUEST_NONE;
}

/* `end` is the program's address after the call. */
static void enter_at_call(struct task *task, struct user_regs_struct *registers, uint64_t end)
{
	*slot64(task, SLOT_TARGET) = end;
	*slot64(task, SLOT_CALL_ARGUMENT) = registers->regs[0];
	*slot64(task, SLOT_CALL_NUMBER) = (uint64_t)task->call.number;
	*slot64(task, SLOT_SYSCALL_NUMBER) = (uint64_t)task->call.number;
	memcpy(slot64(task, SLOT_ARGUMENTS), registers->regs, 6 * sizeof(uint64_t));
	registers_divert(registers, task->call.site);
	timeout_arm(task);
}

static void take_over_call(struct task *task)
{
	uint64_t mask, all = UINT64_MAX;

	if (ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(mask), &mask))
		return;
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all), &all);
	restart_take_over(task);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(mask), &mask);
}

void machine_enter(struct task *task)
{
	if (task->call.phase == CALL_IN_PROGRAM)
		take_over_call(task);
	/* The time of a wait runs on during stops. */
	restart_if_spurious(task, false);
	struct user_regs_struct registers = task->registers;
	bool restarts = task->call.phase == CALL_IN_RUNTIME || task->call.phase == CALL_SPOILED;
	bool continuing = restart_transfer(task, &registers);
	uint64_t end = registers.pc + (restarts ? SYSCALL_SIZE : 0);

	frames_settle(task, registers.pc, registers.sp);
	fill_area(task);
	*slot32(task, SLOT_PARKED) = restarts || continuing ? PARKED_IN_DOUBT : 0;
	if (restarts || continuing) {
		enter_at_call(task, &registers, end);
	} else {
		*slot64(task, SLOT_REMAP_END) = 0;
		SCRATCH_OF(&registers) = registers.pc;
		registers_divert(&registers, space_runtime_address(task->space, REQUEST_JUMP));
	}
	memcpy(&registers.regs[X14], slot64(task, SLOT_SUM), SUM_SIZE);
	registers.regs[X18] = area_address(task);
	task->translated = registers_set(task, &registers);
	task->continuing = task->translated && continuing;
	if (task->translated && restarts)
		machine_count_syscall(task, end, 1);
}

/* A task that keeps its space is sure to stop again before it runs an instruction. */
void machine_go_native(struct task *task)
{
	if (task->call.phase == CALL_IN_RUNTIME && !task->space)
		take_over_call(task);
	struct user_regs_struct registers = task->registers;

	if (task->call.phase == CALL_IN_RUNTIME)
		registers.pc = task->call.site;
	registers_set(task, &registers);
}

bool machine_clone_call(struct task *task, uint64_t *flags, pid_t *child)
{
	struct user_regs_struct registers;

	if (!registers_get(task, &registers) ||
	    (task->translated &&
	     registers.pc != space_runtime_address(task->space, LABEL_SYSCALL_DONE)))
		return false;
	int64_t number = registers_call(&registers).number;

	*child = (pid_t)RESULT_OF(&registers);
	*flags = task->translated ? *slot64(task, SLOT_CALL_ARGUMENT) : registers.regs[0];
	if (number == SYS_clone3)
		*flags = (uint64_t)ptrace(PTRACE_PEEKDATA, task->tid, *flags, 0);
	return number == SYS_clone || number == SYS_clone3;
}

void machine_enter_handler(struct task *task, const struct user_regs_struct *before)
{
	restart_fix_frame(task, before);
	task->call.phase = CALL_NONE;
	hooks_enter_handler(task, before);
}

void machine_set_result(struct task *task, int64_t result)
{
	*slot64(task, SLOT_SYSCALL_RESULT) = (uint64_t)result;
	machine_resume_program(task, machine_pc_after_syscall(task));
}

void machine_repeat_syscall(struct task *task)
{
	*slot32(task, SLOT_REQUEST) = REQUEST_SYSCALL;
	*slot64(task, SLOT_ARGUMENTS) = *slot64(task, SLOT_CALL_ARGUMENT);
}

uint64_t machine_marker_argument(const struct task *task)
{
	return *slot64(task, SLOT_REGISTERS);
}
