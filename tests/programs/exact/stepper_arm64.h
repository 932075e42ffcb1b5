/* The stepper's part for arm64. */
#pragma once

#include <elf.h>
#include <sys/uio.h>

#define PC(regs) ((regs)->pc)
#define CALL_NUMBER(regs) ((regs)->regs[8])
#define BREAKPOINT 0xd4200000
#define BREAKPOINT_MASK 0xffffffffull

static bool get_registers(pid_t tid, struct user_regs_struct *regs)
{
	return !ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ regs, sizeof(*regs) });
}

static void set_registers(pid_t tid, struct user_regs_struct *regs)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){ regs, sizeof(*regs) });
}

static uint64_t value_of(const struct user_regs_struct *regs, unsigned number)
{
	return number % 32 == 31 ? 0 : regs->regs[number % 32];
}

static bool condition_holds(unsigned condition, uint64_t pstate)
{
	bool n = pstate >> 31 & 1, z = pstate >> 30 & 1, c = pstate >> 29 & 1, v = pstate >> 28 & 1;
	bool holds[] = { z, c, n, v, c && !z, n == v, n == v && !z };

	return condition >= 14 || holds[condition / 2] != (condition & 1);
}

static enum kind classify(uint32_t word, const struct user_regs_struct *regs)
{
	uint64_t tested = value_of(regs, word);
	bool on_not_zero = word >> 24 & 1;

	if (word >> 24 == 0x54)
		return condition_holds(word & 15, regs->pstate) ? TAKEN : NOT_TAKEN;
	if ((word >> 25 & 0x3f) == 0x1a)
		return !!(word >> 31 ? tested : (uint32_t)tested) == on_not_zero ? TAKEN
										 : NOT_TAKEN;
	if ((word >> 25 & 0x3f) == 0x1b)
		return (tested >> ((word >> 31) * 32 + (word >> 19 & 31)) & 1) == on_not_zero
			       ? TAKEN
			       : NOT_TAKEN;
	if ((word >> 26 & 0x1f) == 5)
		return word >> 31 ? CALL : JUMP;
	if (word >> 25 == 0x6b)
		return (enum kind[]){ JUMP, CALL, RETURN, JUMP }[word >> 21 & 3];
	return (word & 0xffe0001f) == 0xd4000001 ? SYSTEM_CALL : PLAIN;
}

/* A step ends every reservation, so the stepper keeps one of its own,
 * and makes the store itself. */
static bool carry_out_exclusive(struct thread *thread, uint32_t word, struct user_regs_struct *regs)
{
	bool two = word >> 21 & 1;
	size_t size = (size_t)1 << (word >> 30);
	unsigned base = word >> 5 & 31, status = word >> 16 & 31;
	uint64_t now[2] = { 0 }, values[2] = { value_of(regs, word), value_of(regs, word >> 10) };
	struct iovec there = { (void *)(base == 31 ? regs->sp : regs->regs[base]), size << two };
	struct iovec parts[] = { { values, size }, { values + 1, size } };

	if ((word & 0xfffff0ff) == 0xd503305f)
		thread->is_reserving = false;
	if ((word & 0x3f800000) != 0x08000000 || (two && !(word >> 31)))
		return false;
	process_vm_readv(thread->pending.tid, &(struct iovec){ now, sizeof(now) }, 1, &there, 1, 0);
	bool fails = !thread->is_reserving || memcmp(now, thread->reserved, sizeof(now));
	memcpy(thread->reserved, now, sizeof(now));
	thread->is_reserving = word >> 22 & 1;
	if (thread->is_reserving ||
	    (!fails && process_vm_writev(thread->pending.tid, parts, 1 + two, &there, 1, 0) < 0))
		return false;
	if (status != 31)
		regs->regs[status] = fails;
	regs->pc += 4;
	set_registers(thread->pending.tid, regs);
	return true;
}

static void prepare(struct thread *thread, const struct user_regs_struct *given)
{
	struct user_regs_struct regs = *given;

	for (;; complete(thread)) {
		uint32_t word = peek(thread->pending.tid, regs.pc & ~7ull) >> (regs.pc & 4) * 8;

		thread->state.regs = regs;
		thread->pending.pc = regs.pc;
		thread->pending.kind = classify(word, &regs);
		thread->interrupted = false;
		if (!carry_out_exclusive(thread, word, &regs))
			return;
	}
}

/*
 * The kernel has put an interrupted call's pc back already. It also reports a step that has done
 * nothing after each system call.
 */
static void on_step(struct thread *thread, const struct user_regs_struct *regs)
{
	thread->interrupted = thread->pending.kind == SYSTEM_CALL && regs->pc == thread->pending.pc;
	if (regs->pc == thread->pending.pc)
		return;
	complete(thread);
	prepare(thread, regs);
}

static uint64_t saved_pc_at(const struct user_regs_struct *regs)
{
	return regs->sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.pc);
}

/* The step over a system call is reported as if process 0 had sent it. brk is a fault. */
static bool is_programs_trap(const siginfo_t *info)
{
	return info->si_code == TRAP_BRKPT || (info->si_code <= 0 && info->si_pid);
}
