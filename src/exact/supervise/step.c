#include "exact/supervise/step.h"

#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/control/machine.h"
#include "exact/control/wait.h"
#include "target/task.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Each costs as much as 50,000 others. */
#define MOST_STEPS 500000
#define TRAP_BIT SIGNAL_BIT(SIGTRAP)

static void refuse(const struct task *task, const char *why)
{
	const struct translation *step = &task->obstacle;
	char bytes[3 * sizeof(step->bytes) + 1] = "";

	for (size_t i = 0; i < (step->facts.length ?: step->byte_count); i++)
		sprintf(bytes + 3 * i, " %02x", step->bytes[i]);
	engine_refuse(task->exact, "%s (%d): the instruction at 0x%" PRIx64 " %s%s%s", task->comm,
		      task->pid, step->pc, why, *bytes ? ":" : "", bytes);
}

static void set_trap_action(struct task *task, bool restore)
{
	uint64_t *slots = slot64(task, SLOT_ARGUMENTS), place = area_address(task) + SLOT_ARGUMENTS;

	memcpy(slots, task->trap.action, sizeof(task->trap.action));
	machine_call(task, task->space->syscall_pc, SYS_rt_sigaction,
		     (uint64_t[6]){ SIGTRAP, restore ? place : 0, restore ? 0 : place,
				    sizeof(uint64_t) });
	memcpy(task->trap.action, slots, sizeof(task->trap.action));
}

/* To deliver a trap that is blocked or ignored, the kernel unblocks it and resets its action. */
static void save_trap(struct task *task)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(mask), &mask);
	task->trap.was_blocked = mask & TRAP_BIT;
	task->trap.is_saved = task->trap.was_blocked || task_ignores(task->tid, SIGTRAP);
	if (task->trap.is_saved)
		set_trap_action(task, false);
}

static void restore_trap(struct task *task)
{
	uint64_t mask;

	if (task->trap.is_saved)
		set_trap_action(task, true);
	if (task->trap.was_blocked && !ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(mask), &mask)) {
		mask |= TRAP_BIT;
		ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(mask), &mask);
	}
}

/* Its page may be the last that can be read. */
static bool read_instruction(struct task *task)
{
	struct translation *step = &task->obstacle;

	step->byte_count =
		(uint8_t)space_read_some(task->space, step->pc, step->bytes, sizeof(step->bytes));
	return machine_may_step(step->bytes, step->byte_count, &step->facts);
}

static bool is_executable(struct task *task)
{
	struct vma vma;

	return maps_find(&task->space->code_map.maps, task->obstacle.pc, &vma) &&
	       vma.prot & PROT_EXEC;
}

/* What follows calls, or tells kinds of instructions apart, has not seen this one. */
static bool is_fully_known(const struct task *task, struct facts facts)
{
	const struct exact_options *options = &task->exact->options;

	if (task->exact->arena_config.mode.log & LOG_EVERYTHING)
		return false;
	if (options->mix && (!facts.length || facts.flags & FACT_CONDITIONAL))
		return false;
	return (task->exact->counting == COUNT_TOTALS && !task->exact->arena_config.mode.hooks) ||
	       !(facts.flags & (FACT_CALL | FACT_RETURN));
}

static bool is_trap(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP;
}

/* The step's trap would be lost in one that is pending, and other threads could meet the reset. */
static bool needs_sigtrap(const struct task *task)
{
	bool is_blocked = *slot64(task, SLOT_MASK) & TRAP_BIT;

	if (is_blocked && trace_has_pending(task->tid, is_trap))
		return true;
	return task->space->task_count > 1 &&
	       (is_blocked ? !task_has_default_action(task->tid, SIGTRAP)
			   : task_ignores(task->tid, SIGTRAP));
}

/* False if it is to be stepped after all. */
static bool is_settled_otherwise(struct task *task)
{
	bool may_step = read_instruction(task);

	if (!is_executable(task))
		return false;
	if (!task->obstacle.byte_count &&
	    is_fully_known(task, (struct facts){ .flags = FACT_RETURN }) &&
	    machine_stand_in_for_kernel(task))
		return true;
	if (!may_step)
		refuse(task, task->obstacle.facts.length
				     ? "is a 32-bit system call, or one that cannot be read"
				     : "cannot be decoded");
	else if (needs_sigtrap(task))
		refuse(task, "cannot be stepped while SIGTRAP is blocked or ignored");
	else
		return false;
	return true;
}

bool step_begin(struct task *task)
{
	task->obstacle.pc = machine_pc(task);
	if (is_settled_otherwise(task))
		return false;
	save_trap(task);
	task->stepping = true;
	machine_go_native(task);
	task_resume(task, RESUME_STEP, 0);
	return true;
}

static void count(struct task *task)
{
	struct translation *step = &task->obstacle;
	/* The step itself may have brought the page in, as through userfaultfd. */
	bool was_barred = !step->byte_count && !read_instruction(task);
	uint64_t distance = machine_pc(task) - step->pc;
	const char *objection = machine_objection(task);
	struct facts facts = step->facts;

	/* One that the decoder does not know is taken for no branch if it has led just
	 * past itself. */
	if (!facts.length)
		facts.length = distance <= step->byte_count ? (uint8_t)distance : 0;
	if (objection)
		task_refuse_with(task, objection, 0);
	else if (was_barred || !facts.length || !is_fully_known(task, step->facts))
		refuse(task, step->byte_count ? "cannot be translated" : "cannot be read");
	else if (++task->exact->steps > MOST_STEPS)
		refuse(task, "is among too many that cannot be translated");
	else
		account_instruction(task, step->pc, facts, 1);
}

bool step_end(struct task *task, const siginfo_t *fault)
{
	bool trapped = fault && fault->si_signo == SIGTRAP && fault->si_code == TRAP_TRACE;

	task->stepping = false;
	/* A repeated string instruction traps after each round. */
	if (machine_pc(task) != task->obstacle.pc ||
	    (trapped && task->obstacle.facts.flags & FACT_BRANCH))
		count(task);
	if (trapped)
		restore_trap(task);
	return trapped;
}
