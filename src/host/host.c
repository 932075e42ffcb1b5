#include "host/host.h"

#include "host/files.h"
#include "host/system.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <mntent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define STATUS_SIZE 8192

bool host_perf_open_is_fatal;

static struct host_access rights;
static struct host_tracefs tracefs;

/* The text after a key of a status file, which is given with its newline and colon. */
static const char *field(const char *status, const char *key)
{
	const char *at = strstr(status, key);

	return at ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";
}

static void read_ids(const char *text, unsigned ids[3])
{
	for (int i = 0; i < 3; i++) {
		char *end;

		ids[i] = (unsigned)strtoul(text, &end, 10);
		text = end;
	}
}

int64_t host_setting(const char *name, int64_t absent)
{
	host_read_number(&absent, "/proc/sys/kernel/%s", name);
	return absent;
}

/* Only the first namespace maps every id. */
static bool in_user_namespace(void)
{
	char map[128];

	return !host_read(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, " 4294967295");
}

static void load_access(void)
{
	char status[STATUS_SIZE];
	int64_t paranoid = 2;
	unsigned uids[3], gids[3];

	host_read(status, sizeof(status), "/proc/self/status");
	uint64_t capabilities = strtoull(field(status, "\nCapEff:"), NULL, 16);
	read_ids(field(status, "\nUid:"), uids);
	read_ids(field(status, "\nGid:"), gids);
	rights.has_perf_events =
		host_read_number(&paranoid, "/proc/sys/kernel/perf_event_paranoid");
	rights.paranoid = (int)paranoid;
	rights.in_user_namespace = in_user_namespace();
	rights.admin = !rights.in_user_namespace && (capabilities >> CAP_SYS_ADMIN & 1);
	rights.perfmon =
		rights.admin || (!rights.in_user_namespace && (capabilities >> CAP_PERFMON & 1));
	rights.may_trace_all = capabilities >> CAP_SYS_PTRACE & 1;
	rights.seccomp = strtol(field(status, "\nSeccomp:"), NULL, 10) == SECCOMP_MODE_FILTER;
	rights.uid = uids[0];
	rights.gid = gids[0];
}

const struct host_access *host_access(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_access);
	return &rights;
}

bool host_may_count_kernel(void)
{
	return host_access()->perfmon || host_access()->paranoid <= 1;
}

bool host_may_count_cpus(void)
{
	return host_access()->perfmon || host_access()->paranoid <= 0;
}

/* Looks only where tracefs is mounted already: a look into debugfs would mount it there. */
static void find_tracefs(FILE *mounts)
{
	struct mntent mount;
	char line[4096];

	while (tracefs.number && getmntent_r(mounts, &mount, line, sizeof(line))) {
		if (strcmp(mount.mnt_type, "tracefs") != 0)
			continue;
		int number = host_reach("%s/events", mount.mnt_dir);
		if (number && tracefs.number != ENOENT)
			continue;
		tracefs.number = number;
		snprintf(tracefs.path, sizeof(tracefs.path), "%s", mount.mnt_dir);
	}
}

static void load_tracefs(void)
{
	char known[4096];
	AUTO_CLOSE int fd = host_open("/proc/self/mounts");
	FILE *mounts = fd < 0 ? NULL : fdopen(fd, "r");

	tracefs = (struct host_tracefs){ .number = ENOENT, .path = "/sys/kernel/tracing" };
	tracefs.in_kernel =
		host_read(known, sizeof(known), "/proc/filesystems") || strstr(known, "\ttracefs");
	if (!mounts)
		return;
	fd = -1;
	find_tracefs(mounts);
	fclose(mounts);
}

const struct host_tracefs *host_tracefs(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_tracefs);
	return &tracefs;
}

/* The kernel hands the files of a task that is not dumpable to root. */
static bool is_sealed(pid_t tid, uid_t owner)
{
	char path[64];
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	AUTO_CLOSE int fd = host_open(path);
	return fd >= 0 && !fstat(fd, &file) && file.st_uid == 0 && owner != 0;
}

bool host_task(pid_t tid, struct host_task *task)
{
	char status[STATUS_SIZE];

	*task = (struct host_task){ 0 };
	if (host_read(status, sizeof(status), "/proc/%d/status", tid))
		return false;
	read_ids(field(status, "\nUid:"), task->uids);
	read_ids(field(status, "\nGid:"), task->gids);
	task->parent = (pid_t)strtol(field(status, "\nPPid:"), NULL, 10);
	task->tracer = (pid_t)strtol(field(status, "\nTracerPid:"), NULL, 10);
	task->zombie = *field(status, "\nState:") == 'Z';
	task->kernel_thread = !task->zombie && !*field(status, "\nVmSize:");
	task->sealed = is_sealed(tid, task->uids[1]);
	return true;
}
