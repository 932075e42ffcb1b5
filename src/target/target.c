#include "target/target.h"

#include "target/spawn.h"
#include "target/task.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

/* How often to look where no pidfd can tell: single threads, and kernels before 5.3. */
#define COMMAND_POLL_NS 1000000
#define ATTACHED_POLL_NS 50000000

struct target {
	pid_t pid;
	char *path;
	pid_list processes, threads;
	bool is_command, held;
	int gate;
	/* `epoll` holds `end_event` and, unless the command is traced, `watch`. */
	int epoll, end_event;
	int watch; /* a pidfd of one process that was last seen alive, or a timer */
	bool watch_is_timer;

	pthread_mutex_t lock; /* over what follows */
	bool traced, ended;
	int wait_status;
	struct rusage usage;
};

static bool poll_fd(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

static int subscribe(struct target *target, int operation, int fd)
{
	return epoll_ctl(target->epoll, operation, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static void unwatch(struct target *target)
{
	if (target->watch < 0)
		return;
	subscribe(target, EPOLL_CTL_DEL, target->watch);
	close(target->watch);
	target->watch = -1;
}

/* With `pid` 0, watches by timer. */
static bool watch(struct target *target, pid_t pid)
{
	unwatch(target);
	target->watch = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	target->watch_is_timer = target->watch < 0;
	if (target->watch_is_timer) {
		struct timespec period = { 0, target->is_command ? COMMAND_POLL_NS
								 : ATTACHED_POLL_NS };

		target->watch = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		timerfd_settime(target->watch, 0, &(struct itimerspec){ period, period }, NULL);
	}
	return target->watch >= 0 && subscribe(target, EPOLL_CTL_ADD, target->watch) == 0;
}

static struct target *create(void)
{
	struct target *target = NEW(struct target);

	target->gate = target->epoll = target->end_event = target->watch = -1;
	pthread_mutex_init(&target->lock, NULL);
	return target;
}

void target_destroy(struct target *target)
{
	if (!target)
		return;
	if (target->held && !target->ended) {
		kill(target->pid, SIGKILL);
		if (!target->traced)
			TEMP_FAILURE_RETRY(waitpid(target->pid, NULL, 0));
	}
	close_guard(&target->gate);
	close_guard(&target->watch);
	close_guard(&target->end_event);
	close_guard(&target->epoll);
	VEC_FREE(&target->processes);
	VEC_FREE(&target->threads);
	pthread_mutex_destroy(&target->lock);
	free(target->path);
	free(target);
}

static struct error *start_watching(struct target *target)
{
	target->epoll = epoll_create1(EPOLL_CLOEXEC);
	target->end_event = eventfd(0, EFD_CLOEXEC);
	if (target->epoll < 0 || target->end_event < 0 ||
	    subscribe(target, EPOLL_CTL_ADD, target->end_event) < 0 ||
	    !watch(target, target->processes.count ? target->processes.items[0] : 0))
		return error_create("cannot watch process %d: %s", target->pid, strerror(errno));
	return NULL;
}

struct error *target_start(char *const argv[], const struct target_options *options,
			   struct target **result)
{
	static const struct target_options usual;
	AUTO(target_guard) struct target *target = create();

	target->is_command = true;
	TRY(spawn_resolve(argv[0], &target->path));
	TRY(spawn_held(target->path, argv, options ? options : &usual, &target->pid,
		       &target->gate));
	target->held = true;
	VEC_PUSH(&target->processes, target->pid);
	TRY(start_watching(target));
	*result = TAKE(target);
	return NULL;
}

struct error *target_check_command(const char *name)
{
	AUTO_FREE char *path = NULL;

	return spawn_resolve(name, &path);
}

static void add_once(pid_list *list, pid_t id)
{
	VEC_EACH(known, list)
		if (*known == id)
			return;
	VEC_PUSH(list, id);
}

static struct error *add_tasks(struct target *target, const pid_list *ids, bool whole)
{
	VEC_EACH(id, ids) {
		struct task_status status;

		if (!task_read_status(*id, &status))
			return error_from_errno(ESRCH, "cannot attach to %d", *id);
		if (whole)
			add_once(&target->processes, status.thread.pid);
		else
			add_once(&target->threads, *id);
		if (!target->pid)
			target->pid = status.thread.pid;
	}
	return NULL;
}

struct error *target_attach(const pid_list *pids, const pid_list *tids, struct target **result)
{
	AUTO(target_guard) struct target *target = create();

	TRY(add_tasks(target, pids, true));
	TRY(add_tasks(target, tids, false));
	target->path = must_format("/proc/%d/exe", target->pid);
	TRY(start_watching(target));
	*result = TAKE(target);
	return NULL;
}

struct error *target_attach_all(struct target **result)
{
	AUTO(target_guard) struct target *target = create();

	task_list_ids("/proc", &target->processes);
	if (!target->processes.count)
		return error_create("/proc lists no process");
	target->pid = target->processes.items[0];
	target->path = must_format("/proc/%d/exe", target->pid);
	TRY(start_watching(target));
	*result = TAKE(target);
	return NULL;
}

int target_failure_status(const struct error *error)
{
	switch (error->number) {
	case ENOENT:
		return 127;
	case 0:
	case EAGAIN:
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		return 125;
	default:
		return 126;
	}
}

bool target_is_command(const struct target *target)
{
	return target->is_command;
}

pid_t target_pid(const struct target *target)
{
	return target->pid;
}

const char *target_path(const struct target *target)
{
	return target->path;
}

const pid_list *target_processes(const struct target *target)
{
	return &target->processes;
}

const pid_list *target_single_threads(const struct target *target)
{
	return &target->threads;
}

static int by_tid(const void *left, const void *right)
{
	return ((const struct target_thread *)left)->tid -
	       ((const struct target_thread *)right)->tid;
}

void target_threads(const struct target *target, thread_list *threads)
{
	AUTO(vec_guard) thread_list found = { 0 };

	VEC_EACH(pid, &target->processes)
		task_list_process(*pid, &found);
	VEC_EACH(tid, &target->threads)
		task_list_thread(*tid, &found);
	VEC_SORT(&found, by_tid);
	VEC_EACH(thread, &found)
		if (thread == found.items || thread->tid != thread[-1].tid)
			VEC_PUSH(threads, *thread);
}

void target_release(struct target *target)
{
	if (target->held)
		send(target->gate, "", 1, MSG_NOSIGNAL);
	target->held = false;
}

/* The child's end of the gate closes at execve; a failure leaves its errno there first. */
bool target_has_executed(struct target *target)
{
	char byte;

	return recv(target->gate, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 0;
}

void target_await_exec(struct target *target)
{
	if (target->is_command)
		poll_fd(target->gate, -1);
}

void target_kill(struct target *target, int signal)
{
	pthread_mutex_lock(&target->lock);
	if (target->is_command && !target->ended)
		kill(target->pid, signal);
	pthread_mutex_unlock(&target->lock);
}

int target_fd(const struct target *target)
{
	return target->epoll;
}

static void mark_ended(struct target *target)
{
	target->ended = true;
	eventfd_write(target->end_event, 1);
}

static void check_attached(struct target *target)
{
	AUTO(vec_guard) thread_list alive = { 0 };

	target_threads(target, &alive);
	if (!alive.count)
		mark_ended(target);
	else if (!target->watch_is_timer)
		watch(target, target->threads.count ? 0 : alive.items[0].pid);
}

static void check_watch(struct target *target)
{
	uint64_t ticks;

	if (!poll_fd(target->watch, 0))
		return;
	if (target->watch_is_timer && read(target->watch, &ticks, sizeof(ticks)) < 0)
		return;
	if (!target->is_command)
		check_attached(target);
	else if (wait4(target->pid, &target->wait_status, WNOHANG, &target->usage) > 0)
		mark_ended(target);
}

bool target_ended(struct target *target)
{
	pthread_mutex_lock(&target->lock);
	if (!target->ended && !target->traced)
		check_watch(target);
	bool ended = target->ended;
	pthread_mutex_unlock(&target->lock);
	return ended;
}

void target_wait(struct target *target)
{
	while (!target_ended(target))
		poll_fd(target->epoll, -1);
}

int target_wait_status(const struct target *target)
{
	return target->wait_status;
}

int target_exit_status(const struct target *target)
{
	int status = target->wait_status;

	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

const struct rusage *target_rusage(const struct target *target)
{
	return &target->usage;
}

struct error *target_exec_error(struct target *target)
{
	int number;

	if (recv(target->gate, &number, sizeof(number), MSG_DONTWAIT | MSG_PEEK) != sizeof(number))
		return NULL;
	/* The file itself was there when it was resolved. */
	if (number == ENOENT)
		return error_from_errno(number, "cannot run the interpreter of %s", target->path);
	return error_from_errno(number, "cannot run %s", target->path);
}

void target_set_traced(struct target *target, bool traced)
{
	pthread_mutex_lock(&target->lock);
	if (target->is_command && target->traced != traced) {
		target->traced = traced;
		subscribe(target, traced ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, target->watch);
	}
	pthread_mutex_unlock(&target->lock);
}

void target_report_exit(struct target *target, int wait_status, const struct rusage *usage)
{
	pthread_mutex_lock(&target->lock);
	target->wait_status = wait_status;
	target->usage = *usage;
	mark_ended(target);
	pthread_mutex_unlock(&target->lock);
}

struct error *target_run_shell(const char *line)
{
	char *const argv[] = { (char *)"/bin/sh", (char *)"-c", (char *)line, NULL };
	AUTO(target_guard) struct target *shell = NULL;

	TRY(target_start(argv, NULL, &shell));
	target_release(shell);
	target_wait(shell);
	int status = target_exit_status(shell);
	return status ? error_create("'%s' ended with status %d", line, status) : NULL;
}
