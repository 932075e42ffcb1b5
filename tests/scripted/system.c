/*
 * The seam of src/host, played by tests/support/scripted.py.
 *
 * HOST_FILES is a folder that stands for the machine's root. HOST_KERNEL is a socket on which the
 * test answers each perf_event_open, and all that is then done with a counter that it plays itself.
 * The linker sends tally's calls of the functions named __wrap_ here.
 */
#include "host/system.h"

#include "doctor/known.h"
#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define DESCRIPTORS_MAX 4096
#define PAGES_OF_A_COUNTER 130 /* the most that tally maps */

enum operation {
	OPEN,
	READ,
	IOCTL,
	CLOSE,
	LOOP,
	STIR,
	SLED,
};

struct question {
	uint64_t operation;
	uint64_t counter;   /* its number, from 1; for OPEN that of the group's leader, or 0 */
	uint64_t value;	    /* the flags, the request, or the amount of work */
	int64_t running_on; /* the CPU that the caller is bound to, or -1 */
	int64_t pid, cpu;
	struct perf_event_attr attr;
};

struct answer {
	enum {
		REFUSE,	  /* with the errno in `number` */
		PASS_ON,  /* to the real kernel */
		STAND_IN, /* a real clock counts and samples in its place */
		PLAY,	  /* the test does */
	} kind;
	uint32_t number; /* the new counter's */
	uint64_t size;
	uint8_t bytes[8192]; /* what is read, or what the counter's pages hold */
};

static struct descriptor {
	uint32_t counter;
	bool played;
} descriptors[DESCRIPTORS_MAX];

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		abort();
	return value;
}

static void ask(struct question question, struct answer *answer)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	int kernel = (int)strtol(setting("HOST_KERNEL"), NULL, 10);
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	question.running_on = CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1;
	pthread_mutex_lock(&turn);
	if (send(kernel, &question, sizeof(question), 0) < 0 ||
	    recv(kernel, answer, sizeof(*answer), 0) <= 0)
		abort();
	pthread_mutex_unlock(&turn);
}

static struct descriptor descriptor(int fd)
{
	return fd >= 0 && fd < DESCRIPTORS_MAX ? descriptors[fd] : (struct descriptor){ 0 };
}

static int fill_pages(int fd, const struct answer *answer)
{
	if (ftruncate(fd, (off_t)PAGES_OF_A_COUNTER * getpagesize()) ||
	    pwrite(fd, answer->bytes, answer->size, 0) < 0)
		abort();
	return fd;
}

/* In user mode only, and never on a whole CPU, which every user may have. */
static int open_real(struct question question, bool stand_in, int group_fd)
{
	struct perf_event_attr *attr = &question.attr;

	attr->size = sizeof(*attr);
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
	if (stand_in) {
		attr->type = PERF_TYPE_SOFTWARE;
		/* No clock has branch records, and its samples would lack what the
		 * file promises. */
		attr->config =
			attr->branch_sample_type ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK;
		attr->config1 = attr->config2 = attr->precise_ip = attr->branch_sample_type = 0;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	}
	long fd = syscall(SYS_perf_event_open, attr, MAX((pid_t)question.pid, 0), (int)question.cpu,
			  descriptor(group_fd).played ? -1 : group_fd, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int host_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		   unsigned long flags)
{
	struct question question = {
		OPEN, descriptor(group_fd).counter, flags, 0, pid, cpu, *attr
	};
	struct answer answer;

	ask(question, &answer);
	if (answer.kind == REFUSE)
		return -(int)answer.number;
	int fd = answer.kind == PLAY ? fill_pages(memfd_create("counter", MFD_CLOEXEC), &answer)
				     : open_real(question, answer.kind == STAND_IN, group_fd);
	if (fd < 0 || fd >= DESCRIPTORS_MAX)
		return fd < 0 ? fd : -EMFILE;
	descriptors[fd] = (struct descriptor){ answer.number, answer.kind == PLAY };
	return fd;
}

static void tell(enum operation operation, int fd, uint64_t value)
{
	struct answer unused;

	ask((struct question){ operation, descriptor(fd).counter, .value = value }, &unused);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
ssize_t __real_read(int fd, void *bytes, size_t size);
int __real_ioctl(int fd, unsigned long request, void *argument);
int __real_close(int fd);
void __real_workload_loop(unsigned long instructions);

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
	struct answer answer;

	if (!descriptor(fd).played)
		return __real_read(fd, bytes, size);
	ask((struct question){ .operation = READ, .counter = descriptor(fd).counter }, &answer);
	if (answer.size > size) {
		errno = ENOSPC;
		return -1;
	}
	memcpy(bytes, answer.bytes, answer.size);
	return (ssize_t)answer.size;
}

int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
	if (!descriptor(fd).played)
		return __real_ioctl(fd, request, argument);
	tell(IOCTL, fd, request);
	return 0;
}

int __wrap_close(int fd)
{
	if (descriptor(fd).counter) {
		tell(CLOSE, fd, 0);
		descriptors[fd] = (struct descriptor){ 0 };
	}
	return __real_close(fd);
}

void __wrap_workload_loop(unsigned long instructions)
{
	tell(LOOP, -1, instructions);
	__real_workload_loop(instructions);
}

void __wrap_workload_stir(unsigned long rounds)
{
	tell(STIR, -1, rounds);
}

void __wrap_known_sled(int fd)
{
	struct answer answer;

	ask((struct question){ SLED, descriptor(fd).counter, .value = (uintptr_t)known_sled_start },
	    &answer);
	if (descriptor(fd).played)
		fill_pages(fd, &answer);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Only tasks, which tests really start, are looked up on the real machine as well. */
int host_open(const char *path)
{
	char scripted[PATH_MAX];

	snprintf(scripted, sizeof(scripted), "%s%s", setting("HOST_FILES"), path);
	int fd = open(scripted, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && !strncmp(path, "/proc/", 6) && path[6] >= '0' && path[6] <= '9')
		fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

bool host_cpuid(uint32_t leaf, uint32_t registers[4])
{
	char text[64], *at = text;

	host_read(text, sizeof(text), "/cpuid/%x", leaf);
	for (size_t i = 0; i < 4; i++)
		registers[i] = (uint32_t)strtoul(at, &at, 10);
	return !host_reach("/cpuid");
}

void host_uname(struct utsname *names)
{
	host_read(names->machine, sizeof(names->machine), "/uname/machine");
	host_read(names->release, sizeof(names->release), "/uname/release");
}
