/* The kernel writes to pages whose code has run, in a large writable area. */
#include "guards.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>

#define SYS_mseal_ 462
#define SET_MDWE 65

static struct gate gate;

static void send_two(void)
{
	CHECK(write(pair[1], FUNCTION(2), SIZE) == SIZE &&
	      write(pair[1], FUNCTION(3), SIZE) == SIZE);
}

STEPPED(no_datagram_is_lost)
{
	struct iovec part = { .iov_len = SIZE };
	struct mmsghdr message = { { .msg_iov = &part, .msg_iovlen = 1 } };

	for (int way = 0; way < 4; way++) {
		run_in_new_area();
		send_two();
		part.iov_base = code;
		CHECK(way == 0	 ? read(pair[0], code, SIZE) == SIZE
		      : way == 1 ? readv(pair[0], &part, 1) == SIZE
		      : way == 2 ? recvmsg(pair[0], &message.msg_hdr, 0) == SIZE
				 : recvmmsg(pair[0], &message, 1, 0, NULL) == 1);
		CHECK(call() == 2);
	}
}

/* mov $7, %r11d; test %edi, %edi; jz to; mov %r11d, %eax; ret */
static void write_branch(char *at, const char *to)
{
	static const char branch[] = { 0x41, 0xbb, 7,	 0,	      0,    0,	  0x85,
				       0xff, 0x0f, 0x84, [14] = 0x44, 0x89, 0xd8, 0xc3 };

	memcpy(at, branch, sizeof(branch));
	memcpy(at + 10, &(int32_t){ to - (at + 14) }, sizeof(int32_t));
}

/* The kernel has written to the last page, so only that one checks its bytes. */
STEPPED(checked_code_keeps_r11_beside_a_target_of_guarded_code)
{
	run_in_new_area();
	send_two();
	CHECK(read(pair[0], code, SIZE) == SIZE);
	char *branches[] = { area, code + 16, code - 32 };

	for (int i = 0; i < 3; i++) {
		int (*branch)(int) = (int (*)(int))branches[i];

		write_branch(branches[i], code);
		CHECK(branch(0) == 2 && branch(1) == 7);
	}
}

#define OUT (-7) /* stands for a place in the page of the code */

UNSTEPPED(no_result_of_a_common_call_is_lost)
{
	static int word;
	const long root = (long)"/";
	const long calls[][7] = {
		{ SYS_clock_gettime, CLOCK_MONOTONIC, OUT },
		{ SYS_clock_getres, CLOCK_MONOTONIC, OUT },
		{ SYS_gettimeofday, OUT, 0 },
		{ SYS_gettimeofday, 0, OUT },
		{ SYS_times, OUT },
		{ SYS_getrusage, RUSAGE_SELF, OUT },
		{ SYS_prlimit64, 0, RLIMIT_NOFILE, 0, OUT },
		{ SYS_sysinfo, OUT },
		{ SYS_uname, OUT },
		{ SYS_fstat, STDERR_FILENO, OUT },
		{ SYS_stat, root, OUT },
		{ SYS_lstat, root, OUT },
		{ SYS_newfstatat, AT_FDCWD, root, OUT },
		{ SYS_statx, AT_FDCWD, root, 0, 0, OUT },
		{ SYS_pipe2, OUT },
		{ SYS_rt_sigaction, SIGUSR1, 0, OUT, 8 },
		{ SYS_rt_sigprocmask, SIG_BLOCK, 0, OUT, 8 },
		{ SYS_sched_getaffinity, 0, PAGE / 4, OUT },
		{ SYS_futex, (long)&word, FUTEX_WAKE_OP_PRIVATE, 1, 1, OUT },
	};

	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
		long words[7];

		run_in_new_area();
		for (int j = 0; j < 7; j++)
			words[j] = calls[i][j] == OUT ? (long)(code - PAGE / 2) : calls[i][j];
		CHECK(syscall(words[0], words[1], words[2], words[3], words[4], words[5],
			      words[6]) >= 0 &&
		      call() == 1);
	}
}

UNSTEPPED(the_rest_of_a_sleep_and_the_name_of_a_peer_are_not_lost)
{
	const struct itimerval often = { { 0, 5000 }, { 0, 5000 } };
	struct sockaddr_un name = { AF_UNIX };
	socklen_t size = sizeof(name);
	int door = socket(AF_UNIX, SOCK_STREAM, 0);

	CHECK(!bind(door, &name, sizeof(name.sun_family)) && !listen(door, 2) &&
	      !getsockname(door, &name, &size));
	for (int way = 0; way < 2; way++) {
		socklen_t room = 32;

		make_area();
		*data = 32;
		CHECK(call() == 1 && !connect(socket(AF_UNIX, SOCK_STREAM, 0), &name, size));
		CHECK(accept4(door, way ? (void *)data : &(struct sockaddr_un){ 0 },
			      way ? &room : (socklen_t *)data, 0) >= 0);
	}
	handle(SIGALRM, do_nothing, 0);
	CHECK(!setitimer(ITIMER_REAL, &often, NULL));
	for (int way = 0; way < 2; way++) {
		struct timespec minute = { 60 };

		run_in_new_area();
		CHECK((way ? syscall(SYS_nanosleep, &minute, data)
			   : syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &minute, data)) ==
			      -1 &&
		      errno == EINTR && *data);
	}
}

static void exit_with_7(void)
{
	_exit(7);
}

STEPPED(no_exit_status_is_lost)
{
	run_in_new_area();
	CHECK(waitpid(in_child(exit_with_7), data, 0) > 0 && WEXITSTATUS(*data) == 7);
}

STEPPED(a_long_read_is_whole)
{
	int file = memfd_create("data", 0);

	run_in_new_area();
	CHECK(pwrite(file, FUNCTION(2), SIZE, code - area) == SIZE);
	CHECK(readv(file, &(struct iovec){ area, LARGE }, 1) == code - area + SIZE && call() == 2);
}

static int receive_code(void *unused)
{
	CHECK(read(pair[0], code, SIZE) == SIZE);
	return 0;
}

UNSTEPPED(a_read_was_waiting_before_the_code_first_ran)
{
	make_area();
	start(&thread, receive_code, NULL);
	usleep(50000);
	CHECK(call() == 1);
	send_two();
	join(&thread);
	CHECK(call() == 2);
}

static void take_signal_on_stack(void)
{
	CHECK(call() == 1);
	CHECK(!raise(SIGUSR1));
	change_code();
}

STEPPED(the_alternate_stack_is_there)
{
	make_area();
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = area, .ss_size = code - area }, NULL));
	handle(SIGUSR1, do_nothing, SA_ONSTACK);
	CHECK(status_of(in_child(take_signal_on_stack)) == 0);
	take_signal_on_stack();
}

STEPPED(the_stack_moves_there_and_a_signal_comes)
{
	long number = SYS_kill;

	run_in_new_area();
	handle(SIGUSR1, do_nothing, 0);
	__asm__ volatile("xchg %%rsp, %%rbx; syscall; xchg %%rsp, %%rbx"
			 : "+a"(number)
			 : "D"(getpid()), "S"(SIGUSR1), "b"(data)
			 : "rcx", "r11", "memory");
	change_code();
}

static int leave_words_to_the_kernel(void *unused)
{
	static struct robust_list_head head;
	static struct robust_list held = { &head.list };

	head = (struct robust_list_head){ { &held }, (char *)(data - PAGE) - (char *)&held, NULL };
	CHECK(!raw_call(SYS_set_robust_list, (long)&head, sizeof(head), 0));
	*data = data[-PAGE] = raw_call(SYS_set_tid_address, (long)data, 0, 0);
	gate_open(&gate);
	CHECK(read(pair[0], &(char){ 0 }, 1) == 1);
	return 0;
}

UNSTEPPED(a_thread_ends_with_its_id_and_a_robust_lock_there)
{
	make_area();
	gate = gate_create();
	start(&thread, leave_words_to_the_kernel, NULL);
	gate_pass(&gate);
	CHECK(call() == 1);
	code = memcpy(code - 4 * PAGE, FUNCTION(1), SIZE);
	CHECK(call() == 1);
	send_two();
	while (!kill(thread.tid, 0))
		usleep(1000);
	CHECK(*data == 0 && data[-PAGE] == FUTEX_OWNER_DIED);
}

STEPPED(the_area_is_sealed)
{
	run_in_new_area();
	raw_call(SYS_mseal_, (long)area, LARGE, 0);
	change_code();
	change_code();
}

static void change_code_twice(void)
{
	change_code();
	code[1] = 8;
	CHECK(call() == 8);
}

STEPPED(no_mapping_may_become_writable_code_again)
{
	run_in_new_area();
	prctl(SET_MDWE, 1, 0, 0, 0);
	CHECK(status_of(in_child(change_code_twice)) == 0);
	change_code_twice();
}

static void write_to_parent(void)
{
	struct iovec from = { FUNCTION(2), SIZE }, to = { code, SIZE };

	if (process_vm_writev(getppid(), &from, 1, &to, 1, 0) != SIZE)
		_exit(errno == EFAULT ? 1 : 77);
}

static void write_to_parent_through_proc(void)
{
	char folder[32];

	sprintf(folder, "/proc/%d", getppid());
	CHECK(!chdir(folder));
	_exit(pwrite(open("mem", O_WRONLY), FUNCTION(3), SIZE, (off_t)code) == SIZE ? 0 : 77);
}

UNSTEPPED(another_process_writes_the_code)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	run_in_new_area();
	int status = status_of(in_child(write_to_parent));
	CHECK(status == 77 || (!status && call() == 2));
	run_in_new_area();
	CHECK(status_of(in_child(write_to_parent_through_proc)) == 77 || call() == 3);
}

UNSTEPPED(aio_writes_the_code)
{
	aio_context_t context = 0;
	struct io_event done;

	run_in_new_area();
	if (syscall(SYS_io_setup, 1, &context))
		return;
	struct iocb job = { .aio_fildes = pair[0], .aio_buf = (uintptr_t)code, .aio_nbytes = SIZE };
	send_two();
	CHECK(syscall(SYS_io_submit, context, 1, (struct iocb *[]){ &job }) == 1);
	CHECK(syscall(SYS_io_getevents, context, 1, 1, &done, NULL) == 1);
	CHECK(done.res == SIZE && call() == 2);
}

UNSTEPPED(io_uring_writes_the_code_long_after_it_was_told_to)
{
	struct io_uring_params params = { 0 };
	int ring = syscall(SYS_io_uring_setup, 4, &params);

	if (ring < 0)
		return;
	make_area();
	char *queue = mmap(NULL, PAGE, RW, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *job = mmap(NULL, PAGE, RW, MAP_SHARED, ring, IORING_OFF_SQES);
	*job = (struct io_uring_sqe){
		.opcode = IORING_OP_RECV, .fd = pair[0], .addr = (uintptr_t)code, .len = SIZE
	};
	*(uint32_t *)(queue + params.sq_off.tail) = 1;
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1 && call() == 1);
	send_two();
	CHECK(!syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	CHECK(call() == 2);
}

static sig_atomic_t faults;

static void allow_key(int signal, siginfo_t *info, void *context)
{
	faults++;
	CHECK(info->si_addr == code && !pkey_mprotect(area, LARGE, RWX, 0));
}

STEPPED(a_protection_key_hides_the_code)
{
	int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);

	make_area();
	char *small = memcpy(map(NULL, PAGE, RWX), FUNCTION(4), SIZE);
	if (key < 0)
		return;
	CHECK(!pkey_mprotect(small, PAGE, RWX, key) && ((int (*)(void))small)() == 4);
	CHECK(!pkey_mprotect(area, LARGE, RWX, key) && call() == 1);
	handle(SIGSEGV, allow_key, 0);
	CHECK(*(volatile uint8_t *)code == 0xb8 && faults == 1);
}

STEPPED(shared_code_can_be_executed_and_not_read)
{
	int file = memfd_create("code", 0);

	CHECK(write(file, FUNCTION(1), SIZE) == SIZE);
	code = mmap(NULL, PAGE, PROT_EXEC, MAP_SHARED, file, 0);
	CHECK(call() == 1 && pwrite(file, FUNCTION(2), SIZE, 0) == SIZE && call() == 2);
}

static int leave_an_id_to_clear(void *unused)
{
	raw_call(SYS_set_tid_address, (long)data, 0, 0);
	gate_pass(&gate);
	return raw_call(SYS_exit_group, 0, 0, 0);
}

STEPPED(a_process_that_shares_the_area_ends_with_its_id_there)
{
	make_area();
	*data = 1;
	gate = gate_create();
	pid_t child =
		clone(leave_an_id_to_clear, thread.stack + sizeof(thread.stack), CLONE_VM, NULL);
	CHECK(call() == 1);
	gate_open(&gate);
	CHECK(status_of(child) == 0 && !*(volatile int *)data);
}

static void run_off_the_heap(void)
{
	code = (char *)(((uintptr_t)sbrk(LARGE) + PAGE) & -PAGE);
	CHECK(!mprotect(memcpy(code, FUNCTION(1), SIZE), PAGE, RWX) && call() == 1);
	sbrk(-LARGE);
	sbrk(LARGE);
	memcpy(code, FUNCTION(2), SIZE);
	call();
}

static void run_under_a_change_that_grows_down(void)
{
	code = mmap(NULL, LARGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN, -1, 0);
	memcpy(code, FUNCTION(1), SIZE);
	CHECK(call() == 1 && !mprotect(code + LARGE - PAGE, PAGE, RW | PROT_GROWSDOWN));
	call();
}

STEPPED(code_stops_being_code_outside_any_range_that_is_named)
{
	CHECK(status_of(in_child(run_off_the_heap)) == 128 + SIGSEGV);
	CHECK(status_of(in_child(run_under_a_change_that_grows_down)) == 128 + SIGSEGV);
}

static int faults;

static int supply_the_whole_area(void *pages)
{
	struct uffdio_copy copy = { (uintptr_t)area, (uintptr_t)pages, LARGE - PAGE };

	CHECK(read(faults, &(struct uffd_msg){ 0 }, sizeof(struct uffd_msg)) > 0);
	CHECK(!ioctl(faults, UFFDIO_COPY, &copy));
	return 0;
}

UNSTEPPED(mapping_grows_down_from_its_code)
{
	char *room = map(NULL, 4 * LARGE, PROT_NONE);

	run_in_new_area();
	CHECK(!munmap(room, 4 * LARGE));
	area = mmap(room + 3 * LARGE, LARGE, RWX,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_GROWSDOWN, -1, 0);
	code = memcpy(area, FUNCTION(2), SIZE);
	CHECK(call() == 2);
	code = memcpy(area - PAGE, FUNCTION(3), SIZE);
	CHECK(call() == 3);
}

UNSTEPPED(userfaultfd_supplies_code_as_it_is_reached)
{
	faults = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	if (faults < 0)
		return;
	run_in_new_area();
	struct uffdio_register wish = { { (uintptr_t)area, LARGE }, UFFDIO_REGISTER_MODE_MISSING };
	CHECK(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	CHECK(!ioctl(faults, UFFDIO_REGISTER, &wish));
	start(&thread, supply_the_whole_area, memcpy(map(NULL, LARGE, RW), FUNCTION(2), SIZE));
	code = area;
	CHECK(call() == 2);
	change_code();
	join(&thread);
}
