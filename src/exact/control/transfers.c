#include "exact/control/transfers.h"

#include "exact/control/descriptors.h"
#include "exact/control/timeouts.h"
#include "exact/state/space.h"
#include "target/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* The kernel moves no more in one call. */
#define LARGEST_TRANSFER 0x7ffff000

static bool shorten(uint64_t *size, uint64_t done)
{
	uint64_t whole = MIN(*size, LARGEST_TRANSFER);

	*size = whole - done;
	return done < whole;
}

/* `pair` is an address and a number of items. */
static bool skip(uint64_t *pair, uint64_t done, size_t item_size)
{
	pair[0] += done * item_size;
	return shorten(&pair[1], done);
}

/* The second and third arguments are a vector.
 * They become the rest of the buffer that it ended in. */
static bool skip_in_vector(const struct task *task, struct system_call *call)
{
	uint64_t done = (uint64_t)call->result, *pair = &call->arguments[1];
	struct iovec part;

	for (size_t i = 0; i < MIN(pair[1], IOV_MAX); i++, done -= part.iov_len) {
		if (!space_read(task->space, pair[0] + i * sizeof(part), &part, sizeof(part)))
			return false;
		if (done < part.iov_len) {
			pair[0] = (uintptr_t)part.iov_base;
			pair[1] = part.iov_len;
			return skip(pair, done, 1);
		}
	}
	return false;
}

static bool skip_in_buffer(const struct task *task, struct system_call *call)
{
	(void)task;
	return skip(&call->arguments[1], (uint64_t)call->result, 1);
}

/* Gives the arguments of sendto or recvfrom.
 * Addresses and control data went with the first part. */
static bool skip_in_message(const struct task *task, struct system_call *call)
{
	uint64_t *arguments = call->arguments;
	struct msghdr message;

	if (!space_read(task->space, arguments[1], &message, sizeof(message)))
		return false;
	arguments[3] = arguments[2];
	arguments[4] = arguments[5] = 0;
	arguments[1] = (uintptr_t)message.msg_iov;
	arguments[2] = message.msg_iovlen;
	return skip_in_vector(task, call);
}

static bool skip_messages(const struct task *task, struct system_call *call)
{
	(void)task;
	call->arguments[2] = MIN((uint32_t)call->arguments[2], IOV_MAX);
	return skip(&call->arguments[1], (uint64_t)call->result, sizeof(struct mmsghdr));
}

static bool is_stream(const struct task *task, uint64_t fd)
{
	return descriptor_socket_option(task, fd, SO_TYPE) == SOCK_STREAM;
}

/* No signal cuts a write to a file short, and one past its limit would raise SIGXFSZ. */
static bool writes_all(const struct task *task, struct system_call *call)
{
	return descriptor_kind(task, call->arguments[0]) != DESCRIPTOR_FILE;
}

/* How much a read waits for. */
static int64_t least_read(const struct task *task, uint64_t fd)
{
	struct termios modes;

	switch (descriptor_kind(task, fd)) {
	case DESCRIPTOR_ENDLESS:
		return LARGEST_TRANSFER;
	case DESCRIPTOR_SOCKET:
		return is_stream(task, fd) ? descriptor_socket_option(task, fd, SO_RCVLOWAT) : 0;
	case DESCRIPTOR_DEVICE:
		return descriptor_is_raw_terminal(task, fd, &modes) && !modes.c_cc[VTIME]
			       ? modes.c_cc[VMIN]
			       : 0;
	default:
		return 0;
	}
}

/* A longer read would wait for that much all over again. */
static bool reads_all(const struct task *task, struct system_call *call)
{
	int64_t lacking = least_read(task, call->arguments[0]) - call->result;

	call->arguments[2] = MIN(call->arguments[2], (uint64_t)lacking);
	return lacking > 0;
}

static bool receives_all(const struct task *task, struct system_call *call)
{
	uint64_t flags = call->arguments[3];

	return !(flags & MSG_OOB) && (flags & MSG_WAITALL || !(flags & MSG_PEEK)) &&
	       (flags & MSG_WAITALL ? is_stream(task, call->arguments[0]) : reads_all(task, call));
}

static uint64_t last_message(const struct system_call *call)
{
	return call->arguments[1] + ((uint64_t)call->result - 1) * sizeof(struct mmsghdr);
}

/* On a stream, the last message may have been sent in part. */
static bool continue_sendmmsg(const struct task *task, struct system_call *call)
{
	struct system_call part = {
		.number = SYS_sendto,
		.arguments = { call->arguments[0], last_message(call), call->arguments[3] },
	};
	struct mmsghdr last;

	if (!space_read(task->space, last_message(call), &last, sizeof(last)))
		return false;
	part.result = last.msg_len;
	if (!is_stream(task, call->arguments[0]) || !skip_in_message(task, &part))
		return skip_messages(task, call);
	*call = part;
	return true;
}

static bool receives_all_messages(const struct task *task, struct system_call *call)
{
	(void)task;
	return !(call->arguments[3] & (MSG_WAITFORONE | MSG_DONTWAIT));
}

static bool continue_getrandom(const struct task *task, struct system_call *call)
{
	(void)task;
	return skip(call->arguments, (uint64_t)call->result, 1);
}

/* A pipe takes what fits. */
static bool continue_sendfile(const struct task *task, struct system_call *call)
{
	return shorten(&call->arguments[3], (uint64_t)call->result) &&
	       descriptor_kind(task, call->arguments[0]) != DESCRIPTOR_PIPE;
}

static bool continue_copy(const struct task *task, struct system_call *call)
{
	return shorten(&call->arguments[4], (uint64_t)call->result) &&
	       descriptor_kind(task, call->arguments[2]) != DESCRIPTOR_PIPE;
}

/* It empties the pipe, and does not wait for more. */
static bool continue_splice(const struct task *task, struct system_call *call)
{
	call->arguments[5] |= SPLICE_F_NONBLOCK;
	return continue_copy(task, call);
}

static bool continue_getevents(const struct task *task, struct system_call *call)
{
	uint64_t done = (uint64_t)call->result;

	(void)task;
	call->arguments[3] += done * sizeof(struct io_event);
	return shorten(&call->arguments[1], done) && shorten(&call->arguments[2], done);
}

/* Once it has submitted anything, or has any completion, it does not say that its wait was cut. */
static bool continue_uring(const struct task *task, struct system_call *call)
{
	bool submitted_all = call->result == (uint32_t)call->arguments[1];

	(void)task;
	call->arguments[1] = 0;
	return submitted_all && call->arguments[3] & IORING_ENTER_GETEVENTS &&
	       (uint32_t)call->arguments[2];
}

static const struct transfer {
	int number, continued_by;
	bool (*advance)(const struct task *task, struct system_call *call);
	bool (*is_meant_whole)(const struct task *task, struct system_call *call); /* or NULL */
} transfers[] = {
	{ SYS_write, SYS_write, skip_in_buffer, writes_all },
	{ SYS_pwrite64, SYS_write, skip_in_buffer, writes_all },
	{ SYS_writev, SYS_write, skip_in_vector, writes_all },
	{ SYS_pwritev, SYS_write, skip_in_vector, writes_all },
	{ SYS_pwritev2, SYS_write, skip_in_vector, writes_all },
	{ SYS_read, SYS_read, skip_in_buffer, reads_all },
	{ SYS_pread64, SYS_read, skip_in_buffer, reads_all },
	{ SYS_readv, SYS_read, skip_in_vector, reads_all },
	{ SYS_preadv, SYS_read, skip_in_vector, reads_all },
	{ SYS_preadv2, SYS_read, skip_in_vector, reads_all },
	{ SYS_sendto, SYS_sendto, skip_in_buffer, NULL },
	{ SYS_sendmsg, SYS_sendto, skip_in_message, NULL },
	{ SYS_sendmmsg, SYS_sendmmsg, continue_sendmmsg, NULL },
	{ SYS_recvfrom, SYS_recvfrom, skip_in_buffer, receives_all },
	{ SYS_recvmsg, SYS_recvfrom, skip_in_message, receives_all },
	{ SYS_recvmmsg, SYS_recvmmsg, skip_messages, receives_all_messages },
	{ SYS_getdents64, SYS_getdents64, skip_in_buffer, NULL },
	{ SYS_getrandom, SYS_getrandom, continue_getrandom, NULL },
	{ SYS_sendfile, SYS_sendfile, continue_sendfile, NULL },
	{ SYS_copy_file_range, SYS_copy_file_range, continue_copy, NULL },
	{ SYS_splice, SYS_splice, continue_splice, NULL },
	{ SYS_io_getevents, SYS_io_getevents, continue_getevents, NULL },
	{ SYS_io_pgetevents, SYS_io_pgetevents, continue_getevents, NULL },
	{ SYS_io_uring_enter, SYS_io_uring_enter, continue_uring, NULL },
};

static const struct transfer *transfer_of(int64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].number == number)
			return &transfers[i];
	return NULL;
}

/* A plain read or write would. */
static bool may_not_wait(const struct system_call *call)
{
	return (call->number == SYS_preadv2 || call->number == SYS_pwritev2) &&
	       call->arguments[5] & RWF_NOWAIT;
}

static bool peeks_at_all(const struct system_call *call)
{
	uint64_t flags = call->arguments[call->number == SYS_recvfrom ? 3 : 2];

	return (call->number == SYS_recvfrom || call->number == SYS_recvmsg) && flags & MSG_PEEK &&
	       flags & MSG_WAITALL;
}

static bool advance(const struct task *task, const struct transfer *transfer,
		    struct system_call *call)
{
	call->number = transfer->continued_by;
	return transfer->advance(task, call) &&
	       (!transfer->is_meant_whole || transfer->is_meant_whole(task, call));
}

bool transfer_continue(const struct task *task, struct system_call *call)
{
	const struct transfer *transfer = transfer_of(call->number);
	struct system_call rest = *call;

	if (!transfer || call->result < (call->number != SYS_io_uring_enter) ||
	    call->result >= LARGEST_TRANSFER || may_not_wait(call))
		return false;
	/* A peek has taken nothing, so it is made again as it was. */
	return advance(task, transfer, peeks_at_all(call) ? &rest : call);
}

static void add_to_last_message(const struct task *task, const struct system_call *call,
				int64_t more)
{
	uint64_t place = last_message(call) + offsetof(struct mmsghdr, msg_len);
	uint32_t length = 0;

	space_read(task->space, place, &length, sizeof(length));
	length += (uint32_t)more;
	space_write(task->space, place, &length, sizeof(length));
}

bool transfer_merge(struct task *task, struct system_call *call, int64_t number, int64_t result)
{
	if (result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK))
		return true;
	if (peeks_at_all(call))
		result -= call->result;
	/* A peek, and io_uring with any completion to show, do not say that their wait was cut. */
	if (result <= 0)
		return !result && (peeks_at_all(call) || number == SYS_io_uring_enter) &&
		       task_has_signal_waiting(task->tid);
	timeout_note_progress(task);
	if (call->number == SYS_sendmmsg && number == SYS_sendto)
		add_to_last_message(task, call, result);
	else
		call->result += result;
	return true;
}
