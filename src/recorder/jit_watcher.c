#include "recorder/jit_watcher.h"

#include "base/thread.h"
#include "elf/file.h"
#include "stream/tasks.h"
#include "symbols/generated/kept_code.h"
#include "target/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#define LOOK_NS 5000000
#define LOOK_NS_FOR_EACH 250000 /* process, so that many cost no more than a few */
#define LOOKS_FOR_A_PULSE 20	/* between checks of whether a process still runs */
#define FOLLOWED_MAX 256	/* at one time; the others are read once, at the end */

struct process {
	pid_t pid;
	bool is_new; /* it began during the recording, so an older map is another's */
	bool followed;
	unsigned pulses;
	int folder; /* its /tmp if that is not ours, or -1 */
	char *map_name;
	struct code_list lists[LIST_FORMATS];
};

struct jit_watcher {
	time_t began;
	struct map new_pids;
	pthread_mutex_t lock; /* over all that follows */
	pthread_cond_t wake;
	struct map by_pid;
	VEC(struct process *) all, running;
	pthread_t thread;
	bool has_thread, stopping;
};

struct jit_watcher *jit_watcher_create(void)
{
	struct jit_watcher *watcher = NEW(struct jit_watcher);
	pthread_condattr_t attributes;

	watcher->began = time(NULL);
	pthread_mutex_init(&watcher->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&watcher->wake, &attributes);
	return watcher;
}

/* Anyone can write to /tmp, so a link there is not followed. */
static int open_map(const struct jit_watcher *watcher, const struct process *process)
{
	AUTO_FREE char *path =
		must_format("%s%s", process->folder < 0 ? "/tmp/" : "", process->map_name);
	struct stat status;

	if (fstatat(process->folder, path, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(status.st_mode) || (process->is_new && status.st_mtime + 1 < watcher->began))
		return -1;
	return openat(process->folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static void look(const struct jit_watcher *watcher, struct process *process, bool ended)
{
	struct code_list *map = &process->lists[LIST_PERF_MAP];
	uint64_t now = monotonic_ns();

	if (map->fd < 0 && (map->fd = open_map(watcher, process)) < 0)
		map->looked_at = now;
	code_list_read(map, ended);
}

static void open_jitdump(struct process *process, const char *path)
{
	AUTO_FREE char *inside = must_format("/proc/%d/root%s", process->pid, path);
	int *fd = &process->lists[LIST_JITDUMP].fd;

	if (*fd < 0 && (*fd = open_regular_file(inside)) < 0)
		*fd = open_regular_file(path);
}

/* The exact engine reports only the mappings that run. A child has its parent's jitdump mapped. */
static void seek_jitdump(struct process *process)
{
	AUTO_FREE char *name =
		must_format("jit-%ld.dump", strtol(process->map_name + strlen("perf-"), NULL, 10));
	AUTO(maps_close) struct maps maps = { 0 };

	if (process->lists[LIST_JITDUMP].fd >= 0 || !maps_open(&maps, process->pid))
		return;
	for (struct vma vma; maps_next(&maps, &vma);)
		if (!strcmp(basename(vma.path), name))
			open_jitdump(process, vma.path);
}

static void shut(int *fd)
{
	close_guard(fd);
	*fd = -1;
}

/* A jitdump has times of its own, so one reading does. */
static void look_last(const struct jit_watcher *watcher, struct process *process)
{
	look(watcher, process, true);
	code_list_read(&process->lists[LIST_JITDUMP], true);
	for (enum list_format format = 0; format < LIST_FORMATS; format++)
		shut(&process->lists[format].fd);
	shut(&process->folder);
	process->followed = false;
}

static void look_at_all(struct jit_watcher *watcher, bool take_pulse)
{
	for (size_t i = watcher->running.count; i--;) {
		struct process *process = watcher->running.items[i];

		if (take_pulse && kill(process->pid, 0) && errno == ESRCH) {
			look_last(watcher, process);
			watcher->running.items[i] = VEC_LAST(&watcher->running);
			watcher->running.count--;
		} else if (i < FOLLOWED_MAX) {
			look(watcher, process, false);
			if (take_pulse && __builtin_popcount(++process->pulses) == 1)
				seek_jitdump(process);
		}
	}
}

static void *follow(void *argument)
{
	struct jit_watcher *watcher = argument;

	pthread_mutex_lock(&watcher->lock);
	for (unsigned looks = 1; !watcher->stopping; looks++) {
		look_at_all(watcher, looks % LOOKS_FOR_A_PULSE == 0);
		uint64_t due = monotonic_ns() + LOOK_NS + watcher->running.count * LOOK_NS_FOR_EACH;
		pthread_cond_timedwait(
			&watcher->wake, &watcher->lock,
			&(struct timespec){ (time_t)(due / 1000000000), (long)(due % 1000000000) });
	}
	pthread_mutex_unlock(&watcher->lock);
	return NULL;
}

/* Held open, since a map may be written as the last process of a container ends. */
static int open_own_tmp(pid_t pid)
{
	AUTO_FREE char *path = must_format("/proc/%d/root/tmp", pid);
	struct stat its, ours;

	if (stat(path, &its) ||
	    (!stat("/tmp", &ours) && its.st_dev == ours.st_dev && its.st_ino == ours.st_ino))
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* With the lock held. */
static struct process *process_of(struct jit_watcher *watcher, pid_t pid)
{
	struct process *process = map_get_pointer(&watcher->by_pid, (uint32_t)pid);

	if (process && process->followed)
		return process;
	process = *VEC_PUSH(&watcher->all, NEW(struct process));
	*process = (struct process){
		.pid = pid,
		.is_new = map_find(&watcher->new_pids, (uint32_t)pid),
		.followed = true,
		.folder = watcher->running.count < FOLLOWED_MAX ? open_own_tmp(pid) : -1,
		.map_name = perf_map_name(pid),
	};
	for (enum list_format format = 0; format < LIST_FORMATS; format++)
		process->lists[format] = (struct code_list){ .format = format, .fd = -1 };
	map_set_pointer(&watcher->by_pid, (uint32_t)pid, process);
	VEC_PUSH(&watcher->running, process);
	seek_jitdump(process);
	if (!watcher->has_thread)
		watcher->has_thread = thread_start(&watcher->thread, follow, watcher);
	return process;
}

static void add_mapping(struct jit_watcher *watcher, const struct record *record)
{
	const char *path = record->mmap.path;
	bool is_dump = is_jitdump_path(path);

	if (!is_dump && !path_is_private(path))
		return;
	pthread_mutex_lock(&watcher->lock);
	struct process *process = process_of(watcher, record->pid);
	if (is_dump)
		open_jitdump(process, path);
	pthread_mutex_unlock(&watcher->lock);
}

/* A child can put new code in the memory that it inherited, with no mapping to show it. */
static void add_child(struct jit_watcher *watcher, const struct record *record)
{
	map_slot(&watcher->new_pids, (uint32_t)record->pid);
	pthread_mutex_lock(&watcher->lock);
	if (map_find(&watcher->by_pid, (uint32_t)record->task.parent_pid))
		process_of(watcher, record->pid);
	pthread_mutex_unlock(&watcher->lock);
}

void jit_watcher_put(struct jit_watcher *watcher, const struct record *record)
{
	if (record->type == RECORD_MMAP && record->mode == MODE_USER &&
	    record->mmap.protection & PROT_EXEC)
		add_mapping(watcher, record);
	else if (record->type == RECORD_FORK && record->pid == record->tid && !record->task.existed)
		add_child(watcher, record);
	else if (record->type == RECORD_COMM && record->comm.exec)
		map_slot(&watcher->new_pids, (uint32_t)record->pid);
}

static bool has_list(const struct process *process)
{
	return process->lists[LIST_PERF_MAP].fd >= 0 || process->lists[LIST_JITDUMP].fd >= 0;
}

bool jit_watcher_has_list(struct jit_watcher *watcher, pid_t pid)
{
	pthread_mutex_lock(&watcher->lock);
	struct process *process = map_get_pointer(&watcher->by_pid, (uint32_t)pid);
	if (process && process->followed && !has_list(process))
		look(watcher, process, false);
	bool has_one = process && has_list(process);
	pthread_mutex_unlock(&watcher->lock);
	return has_one;
}

static void stop(struct jit_watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->stopping = true;
	pthread_cond_signal(&watcher->wake);
	pthread_mutex_unlock(&watcher->lock);
	if (watcher->has_thread)
		pthread_join(watcher->thread, NULL);
	watcher->has_thread = false;
}

void jit_watcher_finish(struct jit_watcher *watcher, byte_list *kept)
{
	stop(watcher);
	VEC_EACH(process, &watcher->running)
		look_last(watcher, *process);
	VEC_EACH(process, &watcher->all)
		for (enum list_format format = 0; format < LIST_FORMATS; format++)
			kept_code_add(kept, (*process)->pid, &(*process)->lists[format]);
}

void jit_watcher_destroy(struct jit_watcher *watcher)
{
	stop(watcher);
	VEC_EACH(each, &watcher->all) {
		AUTO_FREE struct process *process = *each;

		for (enum list_format format = 0; format < LIST_FORMATS; format++)
			code_list_close(&process->lists[format]);
		close_guard(&process->folder);
		free(process->map_name);
	}
	VEC_FREE(&watcher->all);
	VEC_FREE(&watcher->running);
	map_free(&watcher->by_pid);
	map_free(&watcher->new_pids);
	free(watcher);
}
