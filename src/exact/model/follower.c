#include "exact/model/follower.h"

#include "base/alloc.h"
#include "base/thread.h"

#include <sched.h>
#include <stdatomic.h>

struct stretch {
	const uint8_t *records;
	size_t size;
};

struct follower {
	struct simulator *simulator;
	unsigned segment; /* that the program appends to */
	uint64_t taken;	  /* how far */
	pthread_t thread;
	bool has_thread;
	_Atomic enum harvest due;
	atomic_int own_cpu, programs_cpu; /* the last that each was seen on */

	pthread_mutex_t lock; /* over the rest */
	pthread_cond_t changed;
	struct stretch queue[LOG_SEGMENTS];
	uint64_t queued, followed;
	bool damaged, ending;
};

struct follower *follower_create(const struct simulator_config *config)
{
	struct follower *follower = NEW(struct follower);

	follower->simulator = simulator_create(config);
	follower->taken = LOG_START(0);
	pthread_mutex_init(&follower->lock, NULL);
	pthread_cond_init(&follower->changed, NULL);
	return follower;
}

void follower_destroy(struct follower *follower)
{
	if (follower->has_thread) {
		pthread_mutex_lock(&follower->lock);
		follower->ending = true;
		pthread_mutex_unlock(&follower->lock);
		pthread_cond_broadcast(&follower->changed);
		pthread_join(follower->thread, NULL);
	}
	simulator_destroy(follower->simulator);
	pthread_mutex_destroy(&follower->lock);
	pthread_cond_destroy(&follower->changed);
	free(follower);
}

/*
 * When all CPUs are busy, the kernel wakes a thread where it ran last, so two that have met on one
 * stay together. This moves the caller, and leaves it as free as it was.
 */
static void leave_cpu(int cpu)
{
	cpu_set_t allowed, others;

	if (sched_getcpu() != cpu || sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	others = allowed;
	CPU_CLR(cpu, &others);
	if (CPU_COUNT(&others) && !sched_setaffinity(0, sizeof(others), &others))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/* With the lock held, which it lets go of meanwhile. */
static void follow_next(struct follower *follower)
{
	struct stretch stretch = follower->queue[follower->followed % LOG_SEGMENTS];

	pthread_mutex_unlock(&follower->lock);
	if (follower->has_thread) {
		leave_cpu(follower->programs_cpu);
		follower->own_cpu = sched_getcpu();
	}
	bool sound = simulator_follow(follower->simulator, stretch.records, stretch.size, NULL);
	follower->due = simulator_due_harvest(follower->simulator);
	pthread_mutex_lock(&follower->lock);
	follower->damaged |= !sound;
	follower->followed++;
	pthread_cond_broadcast(&follower->changed);
}

/* Likewise. */
static bool helps(struct follower *follower)
{
	pthread_mutex_unlock(&follower->lock);
	bool has_helped = simulator_help(follower->simulator);
	pthread_mutex_lock(&follower->lock);
	return has_helped;
}

static void *follow_queue(void *argument)
{
	struct follower *follower = argument;

	pthread_mutex_lock(&follower->lock);
	while (!follower->ending) {
		if (follower->followed < follower->queued)
			follow_next(follower);
		else if (!helps(follower) && !follower->ending &&
			 follower->followed == follower->queued)
			pthread_cond_wait(&follower->changed, &follower->lock);
	}
	pthread_mutex_unlock(&follower->lock);
	return NULL;
}

/* Until no more than `left` stretches are waiting. With no thread, the caller does the work. */
static bool work_off(struct follower *follower, unsigned left)
{
	pthread_mutex_lock(&follower->lock);
	while (follower->queued - follower->followed > left) {
		if (!follower->has_thread)
			follow_next(follower);
		else if (!helps(follower) && follower->queued - follower->followed > left)
			pthread_cond_wait(&follower->changed, &follower->lock);
	}
	bool sound = !follower->damaged;
	pthread_mutex_unlock(&follower->lock);
	return sound;
}

static bool take(struct follower *follower, const uint8_t *log, uint64_t cursor,
		 struct stretch *stretch)
{
	if (cursor < follower->taken ||
	    cursor > (follower->segment + 1) * LOG_SEGMENT_SIZE + LOG_SLACK)
		return false;
	*stretch = (struct stretch){ log + follower->taken, cursor - follower->taken };
	follower->taken = cursor;
	return true;
}

uint64_t follower_hand_over(struct follower *follower, const uint8_t *log, uint64_t cursor, int cpu)
{
	struct stretch stretch;

	if (!take(follower, log, cursor, &stretch))
		return 0;
	follower->programs_cpu = cpu;
	if (!follower->has_thread)
		follower->has_thread = thread_start(&follower->thread, follow_queue, follower);
	pthread_mutex_lock(&follower->lock);
	follower->queue[follower->queued++ % LOG_SEGMENTS] = stretch;
	pthread_mutex_unlock(&follower->lock);
	pthread_cond_broadcast(&follower->changed);
	follower->segment = (follower->segment + 1) % LOG_SEGMENTS;
	follower->taken = LOG_START(follower->segment);
	if (follower->own_cpu != cpu)
		leave_cpu(follower->own_cpu);
	return work_off(follower, LOG_SEGMENTS - 1) ? follower->taken : 0;
}

bool follower_catch_up(struct follower *follower, const uint8_t *log, uint64_t cursor,
		       const struct log_cut *cut)
{
	struct stretch stretch;
	bool sound = work_off(follower, 0);

	follower->due = HARVEST_NOTHING;
	return sound && take(follower, log, cursor, &stretch) &&
	       simulator_follow(follower->simulator, stretch.records, stretch.size, cut);
}

enum harvest follower_due_harvest(const struct follower *follower)
{
	return follower->due;
}

void follower_rest(struct follower *follower)
{
	work_off(follower, 0);
}

struct simulator *follower_simulator(struct follower *follower)
{
	return follower->simulator;
}
