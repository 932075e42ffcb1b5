#include "stream/tasks.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/parse.h"
#include "stream/space.h"

#include <search.h>
#include <stdio.h>
#include <string.h>

/* A thread is sampled in the kernel after its exit record, so it outlives this many later exits. */
#define EXITS_KEPT 1024

struct task {
	struct thread thread;
	bool named;
	uint64_t exit_number; /* from 1; 0 while it runs */
};

struct tasks {
	struct map by_tid;
	struct address_space *kernel;
	void *names, *files; /* tsearch() trees */
	uint64_t version, exit_count;
	pid_t exited[EXITS_KEPT];
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *intern_name(struct tasks *tasks, const char *name)
{
	const char **found = tsearch(name, &tasks->names, compare_names);

	if (!found)
		out_of_memory();
	if (*found == name)
		*found = must_strdup(name);
	return *found;
}

bool path_is_private(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/memfd:",
						"/SYSV",  "[heap]",    "[stack",	 "[anon" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !path[0];
}

static int compare_files(const void *left, const void *right)
{
	const struct mapped_file *a = left, *b = right;
	const uint64_t a_key[] = { a->device, a->inode, a->generation, a->kernel,
				   a->is_private ? a->pid : 0 };
	const uint64_t b_key[] = { b->device, b->inode, b->generation, b->kernel,
				   b->is_private ? b->pid : 0 };

	return strcmp(a->path, b->path)		       ?:
	       memcmp(a_key, b_key, sizeof(a_key)) ?:
						     memcmp(&a->build_id, &b->build_id, sizeof(a->build_id));
}

static struct mapped_file *intern_file(struct tasks *tasks, const struct mapped_file *wanted)
{
	struct mapped_file **found = tsearch(wanted, &tasks->files, compare_files);

	if (!found)
		out_of_memory();
	if (*found == wanted) {
		*found = NEW(struct mapped_file);
		**found = *wanted;
		(*found)->path = must_strdup(wanted->path);
	}
	return *found;
}

static void free_file(void *item)
{
	struct mapped_file *file = item;

	free((char *)file->path);
	free(file);
}

static struct task *find_task(const struct tasks *tasks, pid_t tid)
{
	return map_get_pointer(&tasks->by_tid, (uint32_t)tid);
}

static void free_task(struct task *task)
{
	if (task)
		address_space_release(task->thread.space);
	free(task);
}

/* Takes over the reference to `space`, and the place of any earlier thread with this tid. */
static struct task *add_task(struct tasks *tasks, pid_t pid, pid_t tid, struct address_space *space)
{
	struct task *task = NEW(struct task);

	task->thread = (struct thread){ .pid = pid, .tid = tid, .space = space };
	free_task(find_task(tasks, tid));
	map_set_pointer(&tasks->by_tid, (uint32_t)tid, task);
	return task;
}

static struct task *get_task(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct task *task = find_task(tasks, tid);

	if (task)
		return task;
	if (pid == tid || pid == RECORD_NO_ID)
		return add_task(tasks, pid, tid, address_space_create(++tasks->version));
	return add_task(tasks, pid, tid,
			address_space_share(get_task(tasks, pid, pid)->thread.space));
}

static void set_name(struct task *task, const char *interned)
{
	task->thread.comm = interned;
	task->named = true;
}

static void apply_mmap(struct tasks *tasks, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;
	bool kernel = record->mode == MODE_KERNEL;
	struct mapped_file wanted = { mmap->path,
				      mmap->device,
				      mmap->inode,
				      mmap->generation,
				      mmap->build_id,
				      kernel,
				      record->pid,
				      path_is_private(mmap->path),
				      NULL };
	struct mapping mapping = { mmap->start, 0, mmap->offset, mmap->protection, NULL };

	if (!mmap->size || record->mode >= MODE_GUEST_KERNEL)
		return;
	if (__builtin_add_overflow(mmap->start, mmap->size, &mapping.end))
		mapping.end = UINT64_MAX;
	mapping.file = intern_file(tasks, &wanted);
	struct address_space *space =
		kernel ? tasks->kernel : get_task(tasks, record->pid, record->tid)->thread.space;
	address_space_map(space, &mapping, ++tasks->version);
}

static struct address_space *space_for_child(struct tasks *tasks, const struct record *record,
					     const struct thread *parent)
{
	if (record->pid == parent->pid)
		return address_space_share(parent->space);
	if (record->pid != record->tid)
		return address_space_share(get_task(tasks, record->pid, record->pid)->thread.space);
	if (record->task.existed)
		return address_space_create(++tasks->version);
	return address_space_copy(parent->space);
}

static void apply_fork(struct tasks *tasks, const struct record *record)
{
	struct task parent = *get_task(tasks, record->task.parent_pid, record->task.parent_tid);
	struct task *child = add_task(tasks, record->pid, record->tid,
				      space_for_child(tasks, record, &parent.thread));

	if (parent.named)
		set_name(child, parent.thread.comm);
	if (record->pid != record->tid || record->task.existed)
		return;
	child->thread.is_new = true;
	child->thread.forked_from = parent.thread.pid;
	child->thread.forked_at = record->time;
}

static void apply_exit(struct tasks *tasks, const struct record *record)
{
	uint64_t number = ++tasks->exit_count;
	pid_t *slot = &tasks->exited[number % EXITS_KEPT];
	struct task *old = find_task(tasks, *slot), *task = find_task(tasks, record->tid);

	if (task)
		task->exit_number = number;
	if (old && old->exit_number && old->exit_number + EXITS_KEPT == number) {
		map_remove(&tasks->by_tid, (uint32_t)*slot);
		free_task(old);
	}
	*slot = record->tid;
}

static void apply_comm(struct tasks *tasks, const struct record *record)
{
	struct task *task = get_task(tasks, record->pid, record->tid);

	set_name(task, intern_name(tasks, record->comm.name));
	if (record->comm.exec) {
		task->thread.is_new = true;
		task->thread.forked_from = 0;
	}
	task->exit_number = 0; /* a thread that calls execve takes the tid of its ended leader */
}

/* The maps stay across execve: samples within that call still have callers in the old program. */
void tasks_apply(struct tasks *tasks, const struct record *record)
{
	if (record->type == RECORD_MMAP)
		apply_mmap(tasks, record);
	else if (record->type == RECORD_COMM)
		apply_comm(tasks, record);
	else if (record->type == RECORD_FORK)
		apply_fork(tasks, record);
	else if (record->type == RECORD_EXIT)
		apply_exit(tasks, record);
}

const struct thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
	struct task *task = get_task(tasks, pid, tid);
	char name[16];

	if (!task->thread.comm) {
		snprintf(name, sizeof(name), ":%d", tid);
		task->thread.comm = intern_name(tasks, name);
	}
	return &task->thread;
}

const struct address_space *tasks_kernel_space(const struct tasks *tasks)
{
	return tasks->kernel;
}

struct tasks *tasks_create(void)
{
	struct tasks *tasks = NEW(struct tasks);

	tasks->kernel = address_space_create(++tasks->version);
	set_name(get_task(tasks, 0, 0), intern_name(tasks, "swapper"));
	return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
	if (!tasks)
		return;
	MAP_EACH(entry, &tasks->by_tid)
		free_task((struct task *)(uintptr_t)entry->value);
	map_free(&tasks->by_tid);
	address_space_release(tasks->kernel);
	tdestroy(tasks->names, free);
	tdestroy(tasks->files, free_file);
	free(tasks);
}
