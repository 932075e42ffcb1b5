/* Between a thread's registers in the cache and the program's own. */
#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/account/stacks.h"
#include "exact/control/machine.h"
#include "exact/control/registers.h"
#include "exact/control/timeouts.h"
#include "exact/control/wait.h"
#include "exact/isa/x86_64/emit.h"
#include "exact/runtime/runtime.h"

#include <asm/hwcap2.h>
#include <errno.h>
#include <linux/audit.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define USER_CODE_SEGMENT 0x33
#define USER_ADDRESSES_END 0x7ffffffff000
#define FLAGS_OF_LAHF 0xd5
#define FLAG_OVERFLOW 0x800

typedef unsigned long long register_value;

const uint32_t machine_audit_architecture = AUDIT_ARCH_X86_64;

void machine_relax(void)
{
	__builtin_ia32_pause();
}

uint64_t machine_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

int64_t machine_parked_call(const struct task *task)
{
	return (int64_t)*slot64(task, SLOT_RETURN);
}

const char *machine_objection(const struct task *task)
{
	if (task->registers.cs != USER_CODE_SEGMENT)
		return "it is a 32-bit program";
	/* ptrace sets neither, and with no FSGSBASE a selector would replace the engine's base. */
	if (task->registers.gs_base >= USER_ADDRESSES_END ||
	    (task->registers.gs &&
	     (task->registers.gs % 4 != 3 || !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))))
		return "its GS segment has a base or a selector that ptrace cannot restore";
	return NULL;
}

bool machine_may_step(const uint8_t *bytes, size_t size, struct facts *facts)
{
	/* syscall, sysenter and int 0x80; and pushf, which would show the trap flag. */
	static const char *const barred[] = { SYSCALL_BYTES, "\x0f\x34", "\xcd\x80", "\x9c" };
	struct shape shape;

	if (!decode(bytes, size, &shape)) {
		*facts = (struct facts){ 0 };
		return true;
	}
	const uint8_t *opcode = bytes + shape.opcode_at + (shape.base_extension == BASE_REX);
	*facts = shape.facts;
	/* But for int, iret and xbegin, these are far or narrow branches, of a kind not looked
	 * into. */
	if (shape.kind == SHAPE_UNUSUAL && !strchr("\xcd\xcf\xc7", *opcode))
		facts->flags |= FACT_BRANCH | FACT_CALL;
	for (size_t i = 0; i < ARRAY_SIZE(barred); i++)
		if (!memcmp(opcode, barred[i], strlen(barred[i])))
			return false;
	return true;
}

static register_value *register_numbered(struct user_regs_struct *registers, unsigned number)
{
	register_value *const by_number[] = {
		&registers->rax, &registers->rcx, &registers->rdx, &registers->rbx,
		&registers->rsp, &registers->rbp, &registers->rsi, &registers->rdi,
		&registers->r8,	 &registers->r9,  &registers->r10, &registers->r11,
		&registers->r12, &registers->r13, &registers->r14, &registers->r15,
	};

	return by_number[number & 15];
}

/* The lea is as emit_lea() writes it, from a register to itself. */
static void finish_lea(struct task *task, const uint8_t *lea)
{
	unsigned reg = (lea[0] & REX_B ? 8 : 0) | (lea[2] & 7), mod = lea[2] >> 6;
	const uint8_t *bytes = lea + 3 + ((reg & 7) == RSP);
	int32_t distance = 0;

	memcpy(&distance, bytes, mod == 2 ? sizeof(distance) : mod);
	*register_numbered(&task->registers, reg) += mod == 1 ? (int8_t)distance : distance;
}

/* As lahf and seto leave them in ax. On the way back, 127 is added to seto's byte. */
static void restore_flags(struct user_regs_struct *registers, uint64_t saved)
{
	bool overflow = (uint8_t)saved == 1 || (uint8_t)saved == 1 + INT8_MAX;

	registers->eflags = (registers->eflags & ~(FLAGS_OF_LAHF | FLAG_OVERFLOW)) |
			    (saved >> 8 & FLAGS_OF_LAHF) | (overflow ? FLAG_OVERFLOW : 0);
}

static void abandon_check(struct user_regs_struct *registers, const uint8_t *next)
{
	if (memcmp(next, SETO_AL_BYTES, sizeof(SETO_AL_BYTES) - 1) != 0)
		restore_flags(registers, registers->rax);
	registers->rax = registers->rcx;
}

/* Once the landing is on the stack, the word that it has taken is to be popped and put back. */
static void finish_return(struct user_regs_struct *registers, const uint8_t *next, bool has_pushed)
{
	struct shape shape;

	if (has_pushed) {
		registers->rcx = registers->rsp;
		registers->rsp += sizeof(uint64_t);
	}
	while (decode(next, LONGEST_INSTRUCTION, &shape) && shape.kind != SHAPE_RETURN)
		next += shape.facts.length;
	registers->rsp += shape_popped(&shape, next);
}

void finish_located(struct task *task, const struct cache *cache, struct location *location)
{
	const struct window *code = &translator_config(cache->translator)->code;
	const uint8_t *next = code->local + (task->registers.rip - code->address);

	if (location->state & STATE_LEA)
		finish_lea(task, next);
	if (location->state & STATE_CHECKING)
		abandon_check(&task->registers, next);
	if (location->state & STATE_RETURNING)
		finish_return(&task->registers, next, location->state & STATE_RETURNED);
	else if (memcmp(next, PUT_BACK_BYTES, sizeof(PUT_BACK_BYTES) - 1) != 0)
		location->state &= ~STATE_RETURNED;
}

static void restore_stack(struct task *task, const struct location *location, uint64_t scratch,
			  uint64_t temp)
{
	struct user_regs_struct *registers = &task->registers;
	const struct space *space = task->space;

	if (location->state & STATE_RETURNED)
		space_write(space, temp, &location->pc, 8);
	if (location->state & STATE_CALL_IN_SCRATCH)
		space_write(space, registers->rsp,
			    location->state & STATE_PC_IN_SCRATCH ? slot64(task, SLOT_RETURN)
								  : &scratch,
			    8);
	if (location->state & STATE_FRAME)
		space_write(space, registers->rsp + FRAME_PC, slot64(task, SLOT_RETURN), 8);
}

static bool sums(const struct task *task)
{
	return mode_takes_sum(&task->exact->arena_config.mode);
}

static void restore_registers(struct task *task, uint32_t state)
{
	static const uint8_t saved[][2] = {
		{ RDI, SLOT_ARGUMENTS },
		{ RSI, SLOT_ARGUMENTS + 8 },
		{ R8, SLOT_ARGUMENTS + 32 },
		{ R9, SLOT_ARGUMENTS + 40 },
		{ RSP, SLOT_SP },
		{ RBX, SLOT_RBX },
		{ RBP, SLOT_RBP },
		{ 12, SLOT_R12 },
		{ 13, SLOT_R12 + 8 },
		{ 14, SLOT_R12 + 16 },
		{ 15, SLOT_R12 + 24 },
	};
	struct user_regs_struct *registers = &task->registers;

	if (sums(task) && state & (STATE_SUMMING | STATE_CACHE_R10)) {
		*slot64(task, SLOT_SUM) = registers->r10;
		state |= STATE_R10;
	}
	if (state & STATE_R10)
		registers->r10 = *slot64(task, SLOT_R10);
	if (state & STATE_STOLEN)
		registers->r11 = *slot64(task, SLOT_STOLEN);
	if (state & STATE_TEMP)
		*register_numbered(registers, (state >> STATE_TEMP_SHIFT & 7) ^ RCX) =
			*slot64(task, SLOT_TEMP);
	if (state & STATE_RAX)
		registers->rax = *slot64(task, SLOT_RAX);
	if (!(state & (STATE_SAVED | STATE_FLAGS)))
		return;
	registers->rdx = *slot64(task, SLOT_RDX);
	restore_flags(registers, *slot64(task, SLOT_FLAGS));
	for (size_t i = 0; state & STATE_SAVED && i < ARRAY_SIZE(saved); i++)
		*register_numbered(registers, saved[i][0]) = *slot64(task, saved[i][1]);
}

static bool recover(struct task *task)
{
	struct user_regs_struct *registers = &task->registers;
	uint64_t scratch = registers->r11;
	struct location location;

	if (!task_locate(task, &location))
		return false;
	uint64_t temp = registers->rcx;
	restore_registers(task, location.state);
	restore_stack(task, &location, scratch, temp);
	registers->rip = location.pc;
	task->was_landing = location.state & STATE_PC_IN_SCRATCH;
	logged_leave(task, location.pc,
		     location.state & STATE_IN_RECORD
			     ? &(struct log_cut){ location.pc, registers->rdi }
			     : NULL);
	midway_settle(
		task, &location,
		(struct arrival_state){ location.pc, registers->rsp, .goroutine = registers->r14 });
	if (location.state & STATE_SYSCALL)
		registers->rip -= SYSCALL_SIZE;
	if (location.state & STATE_SYSCALL_DONE) {
		registers->rcx = location.pc;
		bool was_stopped =
			(int64_t)registers->orig_rax >= 0 && !(location.state & STATE_REQUEST);

		registers->orig_rax = *slot64(task, SLOT_RETURN);
		restart_if_spurious(task, was_stopped);
	} else {
		registers->orig_rax = (register_value)-1; /* it may be in the mailbox's own futex */
	}
	if (location.state & STATE_SYSCALL || is_interrupted(registers))
		machine_count_syscall(task, location.pc, -1);
	return true;
}

/* A task that is killed in its execve reports none, yet may have the new program's registers. */
static bool has_lost_its_image(const struct task *task)
{
	const struct user_regs_struct *registers = &task->registers;

	return (registers->orig_rax == SYS_execve || registers->orig_rax == SYS_execveat) &&
	       registers->rip - task->space->arena->window.address >= RUNTIME_SIZE;
}

static bool leave_transfer(struct task *task)
{
	uint64_t done = space_runtime_address(task->space, LABEL_SYSCALL_DONE);
	struct user_regs_struct rest;

	if (ptrace(PTRACE_GETREGS, task->tid, 0, &rest))
		return false;
	if (rest.rip == done)
		restart_merge_transfer(task, &rest);
	task->translated = task->continuing = false;
	task->has_registers = true;
	return true;
}

bool machine_leave(struct task *task)
{
	struct user_regs_struct *registers = &task->registers;

	if (task->has_registers)
		return true;
	if (task->continuing)
		return leave_transfer(task);
	if (ptrace(PTRACE_GETREGS, task->tid, 0, registers))
		return false;
	if (task->in_exec) {
		registers->rax = 0;
		registers->orig_rax = (register_value)-1;
	}
	if (task->birth_pc)
		registers->rip = registers->rcx = task->birth_pc;
	if (task->translated || task->birth_pc)
		registers->gs_base = task->thread_base;
	else if (!task->space)
		restart_if_spurious(task, true);
	task->birth_pc = 0;
	if (task->translated) {
		if (!has_lost_its_image(task) && !recover(task))
			task_refuse_damage(task);
		*slot32(task, SLOT_ASKING) = 0;
		*slot64(task, SLOT_PROTECT) = task->guarding = 0;
		*slot64(task, SLOT_REMAP_END) = 0;
	}
	task->translated = false;
	task->has_registers = true;
	return true;
}

void machine_enter(struct task *task)
{
	bool was_interrupted = is_interrupted(&task->registers);

	/* The time of a wait runs on during stops, and an attached task's is first noted here. */
	restart_if_spurious(task, false);
	struct user_regs_struct registers = task->registers;
	bool continuing = restart_transfer(task, &registers);
	bool in_syscall = is_interrupted(&registers);

	frames_settle(task, registers.rip, registers.rsp);
	*slot64(task, SLOT_STOLEN) = registers.r11;
	*slot64(task, SLOT_TEMP) = registers.rcx;
	*slot64(task, SLOT_TARGET) = registers.rip;
	*slot64(task, SLOT_RETURN) = registers.orig_rax;
	*slot32(task, SLOT_PARKED) = in_syscall ? PARKED_IN_DOUBT : 0;
	*slot32(task, SLOT_REQUEST) = REQUEST_NONE;
	*slot64(task, SLOT_SYSCALL_NUMBER) = registers.orig_rax;
	memcpy(slot64(task, SLOT_ARGUMENTS),
	       (uint64_t[]){ registers.rdi, registers.rsi, registers.rdx, registers.r10,
			     registers.r8, registers.r9 },
	       6 * sizeof(uint64_t));
	task_forget_returns(task); /* it may have stopped with one half written */
	*slot32(task, SLOT_R10_HOME) = sums(task) ? SLOT_SUM : SLOT_R10;
	if (!in_syscall)
		registers.r11 = registers.rip;
	if (!in_syscall && sums(task))
		registers.r10 = *slot64(task, SLOT_SUM);
	registers.rip =
		space_runtime_address(task->space, in_syscall ? LABEL_SYSCALL_DONE : REQUEST_JUMP);
	if (!in_syscall)
		registers.orig_rax = (register_value)-1;
	*slot64(task, SLOT_PROGRAM_GS) = task->thread_base = registers.gs_base;
	registers.gs_base = area_address(task);
	task->translated =
		!task_is_overtaken(task) && !ptrace(PTRACE_SETREGS, task->tid, 0, &registers);
	task->continuing = task->translated && continuing;
	if (in_syscall)
		timeout_arm(task);
	if (task->translated && was_interrupted)
		machine_count_syscall(task, task->registers.rip, 1);
}

void machine_inherit(struct task *child, const struct task *parent)
{
	(void)child, (void)parent;
}

void machine_show_base(struct task *task, const struct cache *cache)
{
	(void)task, (void)cache;
}

void machine_go_native(struct task *task)
{
	if (!task_is_overtaken(task))
		ptrace(PTRACE_SETREGS, task->tid, 0, &task->registers);
}

bool machine_clone_call(struct task *task, uint64_t *flags, pid_t *child)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, task->tid, 0, &registers))
		return false;
	*child = (pid_t)registers.rax;
	switch (registers.orig_rax) {
	case SYS_fork:
		*flags = 0;
		return true;
	case SYS_vfork:
		*flags = CLONE_VM | CLONE_VFORK;
		return true;
	case SYS_clone:
		*flags = registers.rdi;
		return true;
	case SYS_clone3:
		*flags = (uint64_t)ptrace(PTRACE_PEEKDATA, task->tid, registers.rdi, 0);
		return true;
	default:
		return false;
	}
}

static void account_for_handler(struct task *task, const struct user_regs_struct *before)
{
	uint64_t sp = task->registers.rsp;
	ucontext_t frame;

	if (!task->space || !(is_interrupted(before) || task_has_hook(task, ~0u)) ||
	    !space_read(task->space, sp + 8, &frame, FRAME_PC + 8))
		return;
	uint64_t pc = (uint64_t)frame.uc_mcontext.gregs[REG_RIP],
		 base = (uintptr_t)frame.uc_stack.ss_sp;
	if (is_interrupted(before) && pc == before->rip)
		machine_count_syscall(task, pc, 1); /* it has completed, with EINTR */
	strands_signal(task, &(struct arrival_state){ .pc = task->registers.rip, .sp = sp },
		       &(struct arrival_state){ .pc = pc, .sp = before->rsp },
		       (struct range){ base, base + frame.uc_stack.ss_size });
}

void machine_enter_handler(struct task *task, const struct user_regs_struct *before)
{
	task->registers.orig_rax = (register_value)-1;
	account_for_handler(task, before);
}

void machine_set_result(struct task *task, int64_t result)
{
	uint64_t next = machine_pc_after_syscall(task);

	*slot64(task, SLOT_RAX) = (uint64_t)result;
	*slot64(task, SLOT_TEMP) = next;
	machine_resume_program(task, next);
}

void machine_repeat_syscall(struct task *task)
{
	*slot32(task, SLOT_REQUEST) = REQUEST_SYSCALL;
	*slot64(task, SLOT_RAX) = *slot64(task, SLOT_RETURN);
}

uint64_t machine_marker_argument(const struct task *task)
{
	return *slot64(task, SLOT_RAX);
}
