#include "host/system.h"

#include "host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

bool host_cpuid(uint32_t leaf, uint32_t registers[4])
{
	__cpuid_count(leaf, 0, registers[0], registers[1], registers[2], registers[3]);
	return true;
}
#else
bool host_cpuid(uint32_t leaf, uint32_t registers[4])
{
	(void)leaf;
	memset(registers, 0, 4 * sizeof(*registers));
	return false;
}
#endif

int host_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		   unsigned long flags)
{
	struct perf_event_attr copy = *attr; /* the kernel writes to it when it dislikes the size */

	if (host_perf_open_is_fatal)
		return -EPERM;
	copy.size = sizeof(copy);
	long fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd,
			  flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int host_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

void host_uname(struct utsname *names)
{
	uname(names);
}
