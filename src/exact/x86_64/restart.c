/*
 * Under ptrace, a signal that the program ignores still wakes it, and so does the tracer's own
 * interrupt. The kernel starts most system calls again unnoticed, but these would return EINTR.
 */
#include "exact/space.h"
#include "exact/x86_64/context.h"

#include <errno.h>
#include <sys/syscall.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum timeout_form {
	NO_TIMEOUT,
	MILLISECONDS_IN_R10,
	TIMESPEC_IN_RDX,
	TIMESPEC_IN_R10,
	TIMESPEC_IN_R8
};

static const struct waiting_call {
	int number;
	enum timeout_form form;
	int on_timeout;
} waiting_calls[] = {
	{ SYS_epoll_wait, MILLISECONDS_IN_R10, 0 },
	{ SYS_epoll_pwait, MILLISECONDS_IN_R10, 0 },
	{ SYS_epoll_pwait2, TIMESPEC_IN_R10, 0 },
	{ SYS_rt_sigtimedwait, TIMESPEC_IN_RDX, -EAGAIN },
	{ SYS_semtimedop, TIMESPEC_IN_R10, -EAGAIN },
	{ SYS_io_getevents, TIMESPEC_IN_R8, 0 },
	{ SYS_semop, NO_TIMEOUT, 0 },
	{ SYS_io_uring_enter, NO_TIMEOUT, 0 },
	/* On a socket with a timeout. */
	{ SYS_accept, NO_TIMEOUT, 0 },
	{ SYS_accept4, NO_TIMEOUT, 0 },
	{ SYS_read, NO_TIMEOUT, 0 },
	{ SYS_readv, NO_TIMEOUT, 0 },
	{ SYS_recvfrom, NO_TIMEOUT, 0 },
	{ SYS_recvmsg, NO_TIMEOUT, 0 },
	{ SYS_recvmmsg, NO_TIMEOUT, 0 },
	{ SYS_write, NO_TIMEOUT, 0 },
	{ SYS_writev, NO_TIMEOUT, 0 },
	{ SYS_sendto, NO_TIMEOUT, 0 },
	{ SYS_sendmsg, NO_TIMEOUT, 0 },
};

static uint64_t timeout_ns(const struct task *task, enum timeout_form form)
{
	const struct user_regs_struct *registers = &task->registers;
	uint64_t address = form == TIMESPEC_IN_RDX   ? registers->rdx
			   : form == TIMESPEC_IN_R10 ? registers->r10
						     : registers->r8;
	struct timespec timeout;

	if (form == MILLISECONDS_IN_R10)
		return (int)registers->r10 < 0 ? UINT64_MAX : (uint32_t)registers->r10 * 1000000ull;
	if (form == NO_TIMEOUT || !task->space ||
	    !space_read(task->space, address, &timeout, sizeof(timeout)))
		return UINT64_MAX;
	return (uint64_t)MIN(timeout.tv_sec, INT32_MAX) * 1000000000 + (uint64_t)timeout.tv_nsec;
}

/*
 * A restarted call waits its whole timeout again, so a stream of ignored signals could keep it from
 * ever timing out. It is ended here once it has been restarted for that long.
 */
static bool has_timed_out(struct task *task, const struct waiting_call *call)
{
	int64_t executed = account_executed(task).instructions;
	uint64_t now = monotonic_ns();

	if (!task->restarted_ns || task->restarted_at != executed) {
		task->restarted_at = executed;
		task->restarted_ns = now;
	}
	return now - task->restarted_ns > timeout_ns(task, call->form);
}

void restart_if_spurious(struct task *task)
{
	struct user_regs_struct *registers = &task->registers;

	if ((int64_t)registers->rax != -EINTR)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(waiting_calls); i++) {
		const struct waiting_call *call = &waiting_calls[i];

		if ((int64_t)registers->orig_rax == call->number)
			registers->rax = (uint64_t)(has_timed_out(task, call) ? call->on_timeout
									      : -ERESTARTNOHAND);
	}
}
