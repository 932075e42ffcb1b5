#include "fuzz.h"

#include "host/pmu.h"
#include "host/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* tools/fuzz.py runs the targets from the top of the tree. */
#define DEVICES "tests/fuzz/devices"

const char *(*fuzz_host_text)(const char *path);

void fuzz_fail(const char *condition)
{
	fprintf(stderr, "does not hold: %s\n", condition);
	abort();
}

bool fuzz_succeeded(struct error *error)
{
	bool succeeded = !error;

	REQUIRE(!error || strlen(error->message));
	error_destroy(error);
	return succeeded;
}

void fuzz_touch(const void *bytes, size_t size)
{
	void *volatile found = size ? memrchr(bytes, 0, size) : NULL;

	(void)found;
}

void fuzz_touch_string(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}

int fuzz_file(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}

const char *fuzz_path(const void *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	close_guard(&fd);
	fd = fuzz_file(data, size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

/* To list the vendor's events, for a hint on each unknown name, would take all of the time. */
void no_vendor_events(const void *visitor) __asm__("__wrap_vendor_each");
void no_vendor_events(const void *visitor)
{
	(void)visitor;
}

int host_open(const char *path)
{
	const char *text = fuzz_host_text ? fuzz_host_text(path) : NULL;
	char fixture[PATH_MAX];

	REQUIRE(access(DEVICES, F_OK) == 0);
	if (text)
		return fuzz_file(text, strlen(text));
	if (strncmp(path, PMU_FOLDER, strlen(PMU_FOLDER)) != 0)
		return -ENOENT;
	REQUIRE(!strstr(path, "/../"));
	snprintf(fixture, sizeof(fixture), "%s%s", DEVICES, path + strlen(PMU_FOLDER));
	int fd = open(fixture, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int host_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		   unsigned long flags)
{
	(void)attr, (void)pid, (void)cpu, (void)group_fd, (void)flags;
	return -ENOSYS;
}

bool host_cpuid(uint32_t leaf, uint32_t registers[4])
{
	(void)leaf;
	memset(registers, 0, 4 * sizeof(*registers));
	return false;
}

void host_uname(struct utsname *names)
{
	*names = (struct utsname){ .machine = "x86_64", .release = "6.1.0" };
}
