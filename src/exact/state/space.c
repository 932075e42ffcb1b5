#include "exact/state/space.h"

#include "exact/runtime/runtime.h"
#include "exact/translate/cache.h"

#include <string.h>

#define PATIENCE_NS 2000000

static void note_held(struct space *space)
{
	space->held = true;
	space->busy_round = 0;
	VEC_PUSH(&space->exact->held_spaces, space);
}

void space_hold(struct space *space)
{
	if (!space || space->held)
		return;
	pthread_mutex_lock(&space->lock);
	note_held(space);
}

/* Once it has failed, it fails for the rest of the round, which keeps a space's events in order. */
bool space_try_hold(struct space *space)
{
	if (!space || space->held)
		return true;
	if (space->busy_round == space->exact->round)
		return false;
	struct timespec limit =
		timespec_of(monotonic_ns() + PATIENCE_NS / (space->busy_round ? 20 : 1));

	if (pthread_mutex_clocklock(&space->lock, CLOCK_MONOTONIC, &limit))
		space->busy_round = space->exact->round;
	else
		note_held(space);
	return space->held;
}

void spaces_let_go(struct exact *exact)
{
	while (exact->held_spaces.count) {
		struct space *space = VEC_POP(&exact->held_spaces);

		if (space->installed && space_header(space)->closed)
			__atomic_store_n(&space_header(space)->closed, 0, __ATOMIC_SEQ_CST);
		space->held = false;
		pthread_mutex_unlock(&space->lock);
	}
}

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

size_t space_read_some(const struct space *space, uint64_t address, void *bytes, size_t size)
{
	ssize_t length = pread(space->memory, bytes, size, (off_t)address);

	return (size_t)MAX(length, 0);
}

bool space_decode(const struct space *space, uint64_t pc, uint8_t *bytes, struct shape *shape)
{
	return decode(bytes, space_read_some(space, pc, bytes, LONGEST_INSTRUCTION), shape);
}

bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

bool space_read_string(const struct space *space, uint64_t address, char *text, size_t size)
{
	size_t length = space_read_some(space, address, text, size - 1);

	text[length] = '\0';
	return length > 0;
}

static bool meets(struct range range, uint64_t start, uint64_t size)
{
	return ranges_meet(range, (struct range){ start, start + size });
}

bool space_owns(const struct space *space, struct range range)
{
	const struct arena_config *arena = &space->arena->config;

	return meets(range, arena->zone, DOORBELL_SIZE) ||
	       meets(range, arena->zone + ZONE_ARENA, space->arena_reach) ||
	       meets(range, space->code.address, space->code.size) ||
	       meets(range, space->data.address, space->data.size) ||
	       meets(range, arena->mode.tables - TABLE_STATE_SIZE, TABLE_STATE_SIZE + TABLES_SIZE);
}

const struct cache *space_cache_at(const struct space *space, uint64_t address)
{
	VEC_EACH(cache, &space->caches) {
		const struct window *code = &translator_config(cache->translator)->code;

		if (address - code->address < code->size)
			return cache;
	}
	return NULL;
}

uint64_t space_runtime_address(const struct space *space, unsigned label)
{
	return space->arena->window.address + runtime_label(label);
}

void task_forget_returns(const struct task *task)
{
	uint64_t miss = space_runtime_address(task->space, LABEL_NO_LANDING);
	uint64_t *landings = slot64(task, SLOT_LANDINGS);

	if (LAST_TABLE == REQUEST_RETURN)
		return;
	for (unsigned i = 0; i < LANDINGS; i++)
		landings[i] = miss;
	memset(slot64(task, SLOT_SPARE_RETURNS), 0, 8 * SPARE_LANDINGS);
	/* The place of address 0 gets one that is not its own. */
	slot64(task, SLOT_SPARE_RETURNS)[spare_landing(0)] = 1;
}

/* A thread that is still in the same system call as last time has noted no return since. */
void space_forget_returns(const struct space *space)
{
	EACH_TASK_IN(task, space) {
		bool is_parked = __atomic_load_n(slot32(task, SLOT_PARKED), __ATOMIC_SEQ_CST);

		if (!is_parked || *slot32(task, SLOT_NEXT_PARKED))
			task_forget_returns(task);
		if (is_parked)
			*slot32(task, SLOT_NEXT_PARKED) = 0;
	}
}

void task_check_intact(const struct task *task)
{
	const struct space *space = task->space;
	const struct arena *arena = space->arena;

	if (*slot64(task, SLOT_SELF) != area_address(task) ||
	    *slot32(task, SLOT_INDEX) != task->area ||
	    space_header(space)->tables != arena->config.mode.tables ||
	    space_header(space)->number != space->number ||
	    arena->doorbell->zone != arena->config.zone)
		task_refuse_damage(task);
}
