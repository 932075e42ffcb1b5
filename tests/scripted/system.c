/*
 * The seam of src/host, played by tests/support/scripted.py.
 *
 * HOST_FILES is a folder that stands for the machine's root. HOST_KERNEL is a socket on which the
 * test answers each perf_event_open.
 */
#include "host/system.h"

#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define DESCRIPTORS_MAX 4096
#define READS_MAX 64

struct question {
	int64_t pid, cpu;
	uint64_t flags;
	uint64_t members; /* that its group has already */
	struct perf_event_attr attr;
};

struct answer {
	enum {
		REFUSE,	    /* with the errno in `count[0]` */
		PASS_ON,    /* to the real kernel */
		STAND_IN,   /* a real clock counts and samples in its place */
		READ_FIXED, /* every read gives `count` */
	} kind;
	uint64_t count[3];
};

static struct descriptor {
	bool fixed;
	uint64_t members;
} descriptors[DESCRIPTORS_MAX];

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		abort();
	return value;
}

static struct answer ask(const struct question *question)
{
	int kernel = (int)strtol(setting("HOST_KERNEL"), NULL, 10);
	struct answer answer;

	if (send(kernel, question, sizeof(*question), 0) < 0 ||
	    recv(kernel, &answer, sizeof(answer), 0) != sizeof(answer))
		abort();
	return answer;
}

/* A group runs as one, so its members share a file, and the last answer holds for all. */
static int open_fixed(const uint64_t count[3], int group_fd)
{
	size_t size = 3 * sizeof(*count);
	char leader[32];

	snprintf(leader, sizeof(leader), "/proc/self/fd/%d", group_fd);
	int fd = group_fd >= 0 && descriptors[group_fd].fixed
			 ? open(leader, O_RDWR | O_CLOEXEC)
			 : memfd_create("counter", MFD_CLOEXEC);
	for (size_t i = 0; i < READS_MAX; i++)
		if (pwrite(fd, count, size, (off_t)(i * size)) < 0)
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
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->config1 = attr->config2 = attr->precise_ip = 0;
	}
	long fd = syscall(SYS_perf_event_open, attr, MAX((pid_t)question.pid, 0), (int)question.cpu,
			  group_fd >= 0 && descriptors[group_fd].fixed ? -1 : group_fd,
			  PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int host_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		   unsigned long flags)
{
	struct question question = { pid, cpu, flags,
				     group_fd < 0 ? 0 : descriptors[group_fd].members, *attr };
	struct answer answer = ask(&question);

	if (answer.kind == REFUSE)
		return -(int)answer.count[0];
	int fd = answer.kind == READ_FIXED ? open_fixed(answer.count, group_fd)
					   : open_real(question, answer.kind == STAND_IN, group_fd);
	if (fd < 0 || fd >= DESCRIPTORS_MAX)
		return fd < 0 ? fd : -EMFILE;
	descriptors[fd] = (struct descriptor){ answer.kind == READ_FIXED, 1 };
	if (group_fd >= 0)
		descriptors[group_fd].members++;
	return fd;
}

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
