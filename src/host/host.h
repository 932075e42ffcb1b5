/* A snapshot of the machine. Each part is read once, on first use, from any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* What this process may do. */
struct host_access {
	bool has_perf_events; /* the kernel shows perf_event_paranoid */
	int paranoid;
	bool perfmon;	    /* CAP_PERFMON or CAP_SYS_ADMIN, outside any user namespace */
	bool admin;	    /* CAP_SYS_ADMIN, likewise */
	bool may_trace_all; /* CAP_SYS_PTRACE */
	bool in_user_namespace;
	bool seccomp; /* a filter is installed */
	uid_t uid;
	gid_t gid;
};

const struct host_access *host_access(void);

/* Set once it is known that a filter kills the caller. host_perf_open() then gives EPERM. */
extern bool host_perf_open_is_fatal;

/* Whether the paranoid level lets this process count kernel mode, and whole CPUs. */
bool host_may_count_kernel(void);
bool host_may_count_cpus(void);

/* /proc/sys/kernel/NAME, such as "perf_event_max_sample_rate", or `absent`. Never cached. */
int64_t host_setting(const char *name, int64_t absent);

struct host_tracefs {
	bool in_kernel;
	int number;	/* 0 if this user can read the events; ENOENT if it is not mounted */
	char path[256]; /* where it is mounted, or would be */
};

const struct host_tracefs *host_tracefs(void);

/* What /proc says of a task. */
struct host_task {
	uid_t uids[3]; /* real, effective, saved */
	gid_t gids[3];
	pid_t parent, tracer;
	bool zombie;
	bool kernel_thread;
	bool sealed; /* not dumpable: it ran a setuid program, or asked for that */
};

/* False if there is no such task, or /proc hides it. */
bool host_task(pid_t tid, struct host_task *task);
