#include "exact/control/timeouts.h"

#include "exact/control/descriptors.h"
#include "exact/control/machine.h"

#include <errno.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>

#define STAMP_TAKEN UINT64_MAX /* in SLOT_CALL_TICKS: the task's `timeout` is this call's */
#define SECOND 1000000000ull
#define URING_ENTER_ABSOLUTE_TIMER (1u << 5)
#define URING_ENTER_REGISTERED_ARGUMENT (1u << 6)

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* A call that is woken after its time goes back in for this long,
 * to find what has come meanwhile. */
#define LAST_LOOK_NS 200000

struct wait_limit {
	uint64_t duration_ns;
	int64_t result; /* once that has passed */
	bool renews;
};

enum timeout_form {
	NO_TIMEOUT,
	MILLISECONDS,
	TIMESPEC,
	URING,
	RECEIVING, /* the argument is a descriptor, which has the timeout */
	SENDING,
	CONNECTING,
};

static const struct wait {
	int number;
	enum timeout_form form;
	int argument;
	int on_timeout;
} waits[] = {
#ifdef SYS_epoll_wait
	{ SYS_epoll_wait, MILLISECONDS, 3, 0 },
#endif
	{ SYS_epoll_pwait, MILLISECONDS, 3, 0 },
	{ SYS_epoll_pwait2, TIMESPEC, 3, 0 },
	{ SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN },
	{ SYS_semtimedop, TIMESPEC, 3, -EAGAIN },
	{ SYS_semop, NO_TIMEOUT, 0, 0 },
	{ SYS_io_getevents, TIMESPEC, 4, 0 },
	{ SYS_io_pgetevents, TIMESPEC, 4, 0 },
	{ SYS_io_uring_enter, URING, 4, -ETIME },
	{ SYS_connect, CONNECTING, 0, -EINPROGRESS },
	{ SYS_accept, RECEIVING, 0, -EAGAIN },
	{ SYS_accept4, RECEIVING, 0, -EAGAIN },
	{ SYS_read, RECEIVING, 0, -EAGAIN },
	{ SYS_readv, RECEIVING, 0, -EAGAIN },
	{ SYS_preadv2, RECEIVING, 0, -EAGAIN },
	{ SYS_recvfrom, RECEIVING, 0, -EAGAIN },
	{ SYS_recvmsg, RECEIVING, 0, -EAGAIN },
	{ SYS_recvmmsg, RECEIVING, 0, -EAGAIN },
	{ SYS_write, SENDING, 0, -EAGAIN },
	{ SYS_writev, SENDING, 0, -EAGAIN },
	{ SYS_pwritev2, SENDING, 0, -EAGAIN },
	{ SYS_sendto, SENDING, 0, -EAGAIN },
	{ SYS_sendmsg, SENDING, 0, -EAGAIN },
	{ SYS_sendmmsg, SENDING, 0, -EAGAIN },
	/* These two have a socket at either end, or at none. */
	{ SYS_sendfile, SENDING, 0, -EAGAIN },
	{ SYS_sendfile, RECEIVING, 1, -EAGAIN },
	{ SYS_splice, SENDING, 2, -EAGAIN },
	{ SYS_splice, RECEIVING, 0, -EAGAIN },
};

int64_t timeout_call_number(size_t index)
{
	return index < ARRAY_SIZE(waits) ? waits[index].number : -1;
}

bool timeout_is_fragile(int64_t number)
{
	for (const struct wait *wait = waits; wait < waits + ARRAY_SIZE(waits); wait++)
		if (wait->number == number)
			return true;
	return false;
}

static uint64_t nanoseconds(uint64_t seconds, uint64_t fraction_ns)
{
	return seconds > INT32_MAX ? NEVER : seconds * SECOND + fraction_ns;
}

static uint64_t timespec_at(const struct task *task, uint64_t address)
{
	struct timespec timeout;

	if (!address || !task->space ||
	    !space_read(task->space, address, &timeout, sizeof(timeout)))
		return NEVER;
	return nanoseconds((uint64_t)timeout.tv_sec, (uint64_t)timeout.tv_nsec);
}

static uint64_t uring_timeout(const struct task *task, const struct system_call *call)
{
	uint64_t flags = call->arguments[3];
	struct io_uring_getevents_arg wait;

	if (!(flags & IORING_ENTER_EXT_ARG) ||
	    flags & (URING_ENTER_ABSOLUTE_TIMER | URING_ENTER_REGISTERED_ARGUMENT) ||
	    !task->space || !space_read(task->space, call->arguments[4], &wait, sizeof(wait)))
		return NEVER;
	return timespec_at(task, wait.ts);
}

static uint64_t socket_timeout(const struct task *task, uint64_t fd, int option)
{
	AUTO_CLOSE int socket = descriptor_borrow(task, fd);
	struct timeval limit;

	if (getsockopt(socket, SOL_SOCKET, option, &limit, &(socklen_t){ sizeof(limit) }) ||
	    !timerisset(&limit))
		return NEVER;
	return nanoseconds((uint64_t)limit.tv_sec, (uint64_t)limit.tv_usec * 1000);
}

/* A raw terminal that needs no character gives up after tenths of a second. */
static uint64_t terminal_timeout(const struct task *task, uint64_t fd)
{
	struct termios modes;

	if (!descriptor_is_raw_terminal(task, fd, &modes) || modes.c_cc[VMIN] || !modes.c_cc[VTIME])
		return NEVER;
	return modes.c_cc[VTIME] * SECOND / 10;
}

static struct wait_limit descriptor_limit(const struct task *task, const struct wait *wait,
					  uint64_t fd)
{
	enum descriptor_kind kind = descriptor_kind(task, fd);
	struct wait_limit limit = { NEVER, wait->on_timeout, false };

	if (kind == DESCRIPTOR_DEVICE && wait->form == RECEIVING)
		return (struct wait_limit){ terminal_timeout(task, fd), 0, false };
	if (kind != DESCRIPTOR_SOCKET)
		return limit;
	limit.duration_ns =
		socket_timeout(task, fd, wait->form == RECEIVING ? SO_RCVTIMEO : SO_SNDTIMEO);
	if (wait->form == RECEIVING || descriptor_socket_option(task, fd, SO_DOMAIN) != AF_UNIX)
		return limit;
	limit.result = -EAGAIN;
	limit.renews = true;
	return limit;
}

static struct wait_limit limit_of(const struct task *task, const struct wait *wait,
				  const struct system_call *call)
{
	uint64_t argument = call->arguments[wait->argument], duration = NEVER;

	if (wait->form >= RECEIVING)
		return descriptor_limit(task, wait, argument);
	if (wait->form == MILLISECONDS && (int)argument >= 0)
		duration = (uint32_t)argument * SECOND / 1000;
	if (wait->form == TIMESPEC)
		duration = timespec_at(task, argument);
	if (wait->form == URING)
		duration = uring_timeout(task, call);
	return (struct wait_limit){ duration, wait->on_timeout, false };
}

static struct wait_limit limit_of_call(const struct task *task, const struct system_call *call)
{
	struct wait_limit limit = { NEVER, 0, false };

	for (const struct wait *wait = waits; wait < waits + ARRAY_SIZE(waits); wait++)
		if (wait->number == call->number && limit.duration_ns == NEVER)
			limit = limit_of(task, wait, call);
	return limit;
}

/* A call that began before the engine came, or with the clock forbidden, has no stamp. */
static uint64_t age_ns(const struct task *task, uint64_t stamp, uint64_t now)
{
	const struct exact *exact = task->exact;
	uint64_t ticks = machine_ticks();

	if (stamp <= exact->first_ticks || stamp >= ticks)
		return 0;
	return (uint64_t)((double)(ticks - stamp) / (double)(ticks - exact->first_ticks) *
			  (double)(now - exact->first_ns));
}

bool timeout_has_passed(struct task *task, struct system_call *call)
{
	uint64_t now = monotonic_ns();

	if (!task->space || !timeout_is_fragile(call->number))
		return false;
	uint64_t *stamp = slot64(task, SLOT_CALL_TICKS);
	if (*stamp != STAMP_TAKEN) {
		struct wait_limit limit = limit_of_call(task, call);
		uint64_t age = MIN(age_ns(task, *stamp, now), limit.duration_ns);

		task->timeout = (struct timeout){
			.due_ns = limit.duration_ns == NEVER
					  ? NEVER
					  : now + MAX(limit.duration_ns - age, LAST_LOOK_NS),
			.renewal_ns = limit.renews ? limit.duration_ns : 0,
			.result = limit.result,
			.is_armed = task->timeout.is_armed,
		};
		*stamp = STAMP_TAKEN;
	}
	if (now >= task->timeout.due_ns)
		call->result = task->timeout.result;
	return now >= task->timeout.due_ns;
}

void timeout_note_progress(struct task *task)
{
	if (task->timeout.renewal_ns && task->timeout.due_ns != NEVER)
		task->timeout.due_ns = monotonic_ns() + task->timeout.renewal_ns;
}

static bool is_timed(const struct task *task)
{
	return task && task->space && task->timeout.due_ns != NEVER &&
	       *slot64(task, SLOT_CALL_TICKS) == STAMP_TAKEN;
}

void timeout_arm(struct task *task)
{
	if (is_timed(task) && !task->timeout.is_armed) {
		task->timeout.is_armed = true;
		VEC_PUSH(&task->exact->timed, task->tid);
	}
}

uint64_t timeouts_expire(struct exact *exact)
{
	uint64_t next = NEVER, now = exact->timed.count ? monotonic_ns() : 0;

	for (size_t i = exact->timed.count; i--;) {
		struct task *task = map_get_pointer(&exact->tasks, (uint64_t)exact->timed.items[i]);

		if (is_timed(task) && task->timeout.due_ns > now) {
			next = MIN(next, task->timeout.due_ns);
			continue;
		}
		if (is_timed(task) && !task->stopped && *slot32(task, SLOT_PARKED) &&
		    timeout_is_fragile(machine_parked_call(task)))
			trace_interrupt(task->tid);
		if (task)
			task->timeout.is_armed = false;
		exact->timed.items[i] = exact->timed.items[--exact->timed.count];
	}
	return next;
}
