#include "exact/memory/space.h"

#include "exact/account/account.h"
#include "exact/account/logged.h"
#include "exact/account/stacks.h"
#include "exact/memory/code_map.h"
#include "exact/memory/install.h"
#include "exact/memory/limits.h"
#include "exact/memory/write_protect.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

struct space *space_create(const struct task *task)
{
	struct space *space = NEW(struct space);

	space->exact = task->exact;
	space->pid = task->pid;
	space->begun_ns = monotonic_ns();
	space->memory = space->file = -1;
	pthread_mutex_init(&space->lock, NULL);
	code_map_init(&space->code_map);
	VEC_PUSH(&space->exact->spaces, space);
	space_hold(space);
	return space;
}

struct space *space_fork(const struct space *parent, const struct task *child)
{
	struct space *space = space_create(child);

	space->arena = parent->arena;
	space->arena->spaces++;
	space->arena_reach = parent->arena_reach;
	space->syscall_pc = parent->syscall_pc;
	code_map_fork(space, parent);
	suspended_fork(space, parent);
	return space;
}

void space_destroy(struct space *space)
{
	guards_free(&space->code_map);
	code_map_free(space);
	suspended_free(space);
	if (space->code.local)
		munmap(space->code.local, space->code.size);
	if (space->data.local)
		munmap(space->data.local, space->data.size);
	if (space->arena)
		space->arena->spaces--;
	close_guard(&space->memory);
	close_guard(&space->file);
	VEC_FREE(&space->tasks);
	VEC_FREE(&space->free_areas);
	pthread_mutex_destroy(&space->lock);
	free(space);
}

static bool install(struct space *space, struct task *task)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", task->tid);
	close_guard(&space->memory);
	maps_close(&space->code_map.maps);
	space->memory = open(path, O_RDWR | O_CLOEXEC);
	if (space->memory < 0 || !maps_open(&space->code_map.maps, task->tid)) {
		task_refuse_with(task, "its memory cannot be opened", errno);
		space_uninstall(space, task);
		return false;
	}
	space->installed = space_install(space, task);
	if (!space->installed)
		return false;
	code_map_publish(space);
	limits_note_inherited(space);
	return true;
}

bool space_add(struct space *space, struct task *task)
{
	if (!space->installed && !install(space, task))
		return false;
	if (!space->free_areas.count) {
		if (HEADER_SIZE + (space->tasks.count + 1) * space->area_size > space->data.size &&
		    !space_grow_areas(space, task))
			return false;
		VEC_PUSH(&space->free_areas, (uint32_t)space->tasks.count);
		VEC_PUSH(&space->tasks, NULL);
	}
	task->space = space;
	task->area = VEC_POP(&space->free_areas);
	space->tasks.items[task->area] = task;
	space->task_count++;
	*slot32(task, SLOT_INDEX) = task->area;
	*slot64(task, SLOT_SELF) = area_address(task);
	frames_open(task);
	logged_open(task);
	return true;
}

void space_release(struct space *space, struct task *unmapper)
{
	struct exact *exact = space->exact;

	if (space->task_count || space->expected)
		return;
	if (unmapper)
		space_uninstall(space, unmapper);
	space->dead = true;
	for (size_t i = exact->spaces.count; i--;)
		if (exact->spaces.items[i] == space)
			exact->spaces.items[i] = exact->spaces.items[--exact->spaces.count];
	VEC_PUSH(&exact->dead_spaces, space);
}

void space_remove(struct task *task, bool unmap)
{
	struct space *space = task->space;

	account_harvest(task);
	logged_close(task);
	frames_save(task);
	call_tree_close(task);
	if (space->task_count + space->expected > 1)
		madvise(slot64(task, 0), space->area_size, MADV_REMOVE);
	space->tasks.items[task->area] = NULL;
	VEC_PUSH(&space->free_areas, task->area);
	space->task_count--;
	task->space = NULL;
	task->translated = false;
	space_release(space, unmap ? task : NULL);
}
