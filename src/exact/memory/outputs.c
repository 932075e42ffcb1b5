#include "exact/memory/outputs.h"

#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define AT(argument) (1 << (argument))
#define POINTERS(bits)                                                                             \
	{                                                                                          \
		bits, 0, 0, 0                                                                      \
	}
#define BUFFER(argument)                                                                           \
	{                                                                                          \
		0, argument, (argument) + 1, 1                                                     \
	}
#define INDIRECT                                                                                   \
	{                                                                                          \
		0, 0, 0, OUTPUT_INDIRECT                                                           \
	}

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/*
 * Common calls are listed since their idle registers may well point to code, whose page would then
 * be checked for good. These write nothing.
 */
static const uint16_t silent_calls[] = {
	SYS_mmap,	 SYS_munmap,	SYS_mprotect,	SYS_pkey_mprotect, SYS_mremap,
	SYS_madvise,	 SYS_brk,	SYS_membarrier, SYS_write,	   SYS_writev,
	SYS_pwrite64,	 SYS_pwritev,	SYS_sendto,	SYS_sendmsg,	   SYS_openat,
	SYS_close,	 SYS_lseek,	SYS_dup,	SYS_dup3,	   SYS_fsync,
	SYS_fdatasync,	 SYS_ftruncate, SYS_fchmod,	SYS_faccessat,	   SYS_unlinkat,
	SYS_mkdirat,	 SYS_renameat,	SYS_renameat2,	SYS_chdir,	   SYS_socket,
	SYS_connect,	 SYS_shutdown,	SYS_epoll_ctl,	SYS_getpid,	   SYS_getppid,
	SYS_gettid,	 SYS_getuid,	SYS_geteuid,	SYS_getgid,	   SYS_getegid,
	SYS_sched_yield, SYS_kill,	SYS_tgkill,	SYS_rt_sigreturn,  SYS_exit_group,
#ifdef SYS_open
	SYS_open,	 SYS_access,	SYS_unlink,	SYS_mkdir,	   SYS_rmdir,
	SYS_rename,	 SYS_chmod,	SYS_dup2,
#endif
};

/* Those with large buffers, and the other common ones. */
static const struct {
	uint16_t number;
	struct output output;
} calls[] = {
	{ SYS_futex, POINTERS(AT(0) | AT(4)) },
	{ SYS_clock_gettime, POINTERS(AT(1)) },
	{ SYS_clock_getres, POINTERS(AT(1)) },
	{ SYS_gettimeofday, POINTERS(AT(0) | AT(1)) },
	{ SYS_nanosleep, POINTERS(AT(1)) },
	{ SYS_clock_nanosleep, POINTERS(AT(3)) },
	{ SYS_times, POINTERS(AT(0)) },
	{ SYS_getrusage, POINTERS(AT(1)) },
	{ SYS_prlimit64, POINTERS(AT(3)) },
	{ SYS_sysinfo, POINTERS(AT(0)) },
	{ SYS_uname, POINTERS(AT(0)) },
	{ SYS_fstat, POINTERS(AT(1)) },
	{ SYS_newfstatat, POINTERS(AT(2)) },
	{ SYS_statx, POINTERS(AT(4)) },
	{ SYS_pipe2, POINTERS(AT(0)) },
	{ SYS_accept4, POINTERS(AT(1) | AT(2)) },
	{ SYS_rt_sigaction, POINTERS(AT(2)) },
	{ SYS_rt_sigprocmask, POINTERS(AT(2)) },
	{ SYS_wait4, POINTERS(AT(1) | AT(3)) },
	{ SYS_waitid, POINTERS(AT(2) | AT(4)) },
	{ SYS_read, BUFFER(1) },
	{ SYS_pread64, BUFFER(1) },
	{ SYS_getdents64, BUFFER(1) },
	{ SYS_getrandom, BUFFER(0) },
	{ SYS_getcwd, BUFFER(0) },
	{ SYS_readlinkat, BUFFER(2) },
	{ SYS_getxattr, BUFFER(2) },
	{ SYS_lgetxattr, BUFFER(2) },
	{ SYS_fgetxattr, BUFFER(2) },
	{ SYS_listxattr, BUFFER(1) },
	{ SYS_llistxattr, BUFFER(1) },
	{ SYS_flistxattr, BUFFER(1) },
	{ SYS_syslog, BUFFER(1) },
	{ SYS_sched_getaffinity, { 0, 2, 1, 1 } },
	{ SYS_recvfrom, { AT(4) | AT(5), 1, 2, 1 } },
	{ SYS_msgrcv, { AT(1), 1, 2, 2 } },
	{ SYS_mq_timedreceive, { AT(3), 1, 2, 1 } },
	{ SYS_sendmmsg, { 0, 1, 2, sizeof(struct mmsghdr) } },
	{ SYS_ppoll, { AT(2), 0, 1, sizeof(struct pollfd) } },
	{ SYS_epoll_pwait, { 0, 1, 2, sizeof(struct epoll_event) } },
	{ SYS_epoll_pwait2, { 0, 1, 2, sizeof(struct epoll_event) } },
	{ SYS_io_getevents, { 0, 3, 2, sizeof(struct io_event) } },
	{ SYS_io_pgetevents, { 0, 3, 2, sizeof(struct io_event) } },
#ifdef SYS_poll
	{ SYS_stat, POINTERS(AT(1)) },
	{ SYS_lstat, POINTERS(AT(1)) },
	{ SYS_poll, { 0, 0, 1, sizeof(struct pollfd) } },
	{ SYS_epoll_wait, { 0, 1, 2, sizeof(struct epoll_event) } },
	{ SYS_getdents, BUFFER(1) },
	{ SYS_readlink, BUFFER(1) },
#endif
	{ SYS_readv, INDIRECT },
	{ SYS_preadv, INDIRECT },
	{ SYS_preadv2, INDIRECT },
	{ SYS_vmsplice, INDIRECT },
	{ SYS_recvmsg, INDIRECT },
	{ SYS_recvmmsg, INDIRECT },
	{ SYS_process_vm_readv, INDIRECT },
	{ SYS_process_vm_writev, INDIRECT },
	{ SYS_clone3, INDIRECT },
	{ SYS_exit, INDIRECT },
};

void outputs_describe(struct output outputs[CALL_NUMBERS])
{
	for (size_t i = 0; i < CALL_NUMBERS; i++)
		outputs[i] = (struct output)POINTERS(ANY_POINTER);
	for (size_t i = 0; i < ARRAY_SIZE(silent_calls); i++)
		outputs[silent_calls[i]] = (struct output)POINTERS(0);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		outputs[calls[i].number] = calls[i].output;
}

static struct output output_of(const struct task *task, uint64_t number)
{
	return task->exact->arena_config.rules.outputs[MIN(number, CALL_NUMBERS - 1)];
}

bool outputs_are_known(const struct task *task, uint64_t number)
{
	return output_of(task, number).pointers != ANY_POINTER;
}

static void add(output_list *list, uint64_t start, uint64_t size)
{
	if (start && size)
		VEC_PUSH(list, (struct range){ start, start + size });
}

static void add_vector(output_list *list, const struct space *space, uint64_t address,
		       uint64_t count)
{
	struct iovec parts[IOV_MAX];

	if (count <= IOV_MAX && space_read(space, address, parts, count * sizeof(*parts)))
		for (size_t i = 0; i < count; i++)
			add(list, (uintptr_t)parts[i].iov_base, parts[i].iov_len);
}

static void add_messages(output_list *list, const struct space *space, uint64_t address,
			 uint64_t count)
{
	struct msghdr message;

	for (size_t i = 0; i < count && space_read(space, address, &message, sizeof(message));
	     i++, address += sizeof(struct mmsghdr)) {
		add(list, address, sizeof(struct mmsghdr));
		add(list, (uintptr_t)message.msg_name, message.msg_namelen);
		add(list, (uintptr_t)message.msg_control, message.msg_controllen);
		add_vector(list, space, (uintptr_t)message.msg_iov, message.msg_iovlen);
	}
}

static void add_new_ids(output_list *list, const struct space *space, uint64_t address)
{
	struct clone_args clone;

	if (!space_read(space, address, &clone, CLONE_ARGS_SIZE_VER0))
		return;
	add(list, clone.pidfd, sizeof(int));
	add(list, clone.parent_tid, sizeof(pid_t));
	add(list, clone.child_tid, sizeof(pid_t));
}

static void add_indirect(output_list *list, const struct space *space, uint64_t number,
			 const uint64_t *arguments)
{
	switch (number) {
	case SYS_recvmsg:
		add_messages(list, space, arguments[1], 1);
		break;
	case SYS_recvmmsg:
		add_messages(list, space, arguments[1], MIN((uint32_t)arguments[2], IOV_MAX));
		add(list, arguments[4], sizeof(struct timespec));
		break;
	case SYS_process_vm_writev: /* the process may be its own */
		add_vector(list, space, arguments[3], arguments[4]);
		break;
	case SYS_clone3:
		add_new_ids(list, space, arguments[0]);
		break;
	case SYS_exit:
		break;
	default:
		add_vector(list, space, arguments[1], arguments[2]);
	}
}

/* A thread can sleep in such a call for the whole run. */
static bool has_one_futex(uint32_t operation)
{
	int command = (int)operation & FUTEX_CMD_MASK;

	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE ||
	       command == FUTEX_WAKE_BITSET;
}

output_list outputs_of_call(const struct task *task)
{
	uint32_t number = (uint32_t)*slot64(task, SLOT_SYSCALL_NUMBER);
	struct output output = output_of(task, number);
	struct span spans[OUTPUT_SPANS];
	output_list list = { 0 };
	uint64_t arguments[6];

	memcpy(arguments, slot64(task, SLOT_ARGUMENTS), sizeof(arguments));
	if (number == SYS_futex && has_one_futex((uint32_t)arguments[1]))
		output.pointers = AT(0);
	for (unsigned i = output_spans(output, arguments, spans); i--;)
		add(&list, spans[i].start, spans[i].end - spans[i].start);
	if (output.item_size == OUTPUT_INDIRECT)
		add_indirect(&list, task->space, number, arguments);
	return list;
}
