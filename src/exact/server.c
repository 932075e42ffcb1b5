/*
 * A space's mailbox. Requests come in bursts, and waking a thread takes longer than most of them,
 * so with a CPU to spare both sides spin for a while before they sleep.
 */
#include "exact/huge_pages.h"
#include "exact/space.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#define LONGEST_SPIN_NS 150000
#define SHORTEST_SPIN_NS 4000
#define RETRY_SPINNING_AFTER 64 /* requests */
#define NS_PER_CLIENT_SPIN 30
/* The program can overwrite the doorbell, so a ring can be lost. */
#define LONGEST_SLEEP_S 1

struct patience {
	bool has_spare_cpu;
	uint64_t spin_ns;
	unsigned naps;
};

static void futex_wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static bool serve(struct task *task)
{
	if (!task || !task->translated || task->errand || task->exact->releasing ||
	    !load(slot32(task, SLOT_ASKING)))
		return false;
	if (request_answer(task)) {
		__atomic_store_n(slot32(task, SLOT_ASKING), 0, __ATOMIC_SEQ_CST);
		if (load(slot32(task, SLOT_WAITING)))
			futex_wake(slot32(task, SLOT_ASKING));
	}
	return true;
}

static void serve_rings(struct space *space, uint32_t rings)
{
	uint32_t caller = load(header32(space, HEADER_CALLER));

	if (rings == 1 && caller < space->tasks.count && serve(space->tasks.items[caller]) &&
	    space->task_count == 1)
		return;
	EACH_TASK_IN(task, space)
		serve(task);
}

static bool spin_for_ring(const uint32_t *doorbell, uint32_t seen, uint64_t duration_ns)
{
	for (uint64_t deadline = monotonic_ns() + duration_ns; monotonic_ns() < deadline;)
		for (int i = 0; i < 8; i++) {
			if (load(doorbell) != seen)
				return true;
			__builtin_ia32_pause();
		}
	return false;
}

/* Spinning that does not pay is halved away: the program may be waiting for this very CPU. */
static void adapt(struct space *space, struct patience *patience, bool paid)
{
	if (paid || (++patience->naps % RETRY_SPINNING_AFTER == 0 && patience->has_spare_cpu))
		patience->spin_ns = LONGEST_SPIN_NS;
	else
		patience->spin_ns =
			patience->spin_ns > SHORTEST_SPIN_NS ? patience->spin_ns / 2 : 0;
	uint32_t spins = (uint32_t)(patience->spin_ns / NS_PER_CLIENT_SPIN);
	if (*header32(space, HEADER_SPINS) != spins)
		*header32(space, HEADER_SPINS) = spins;
}

static void await_ring(struct space *space, struct patience *patience, uint32_t seen)
{
	uint32_t *doorbell = header32(space, HEADER_DOORBELL);
	bool paid = spin_for_ring(doorbell, seen, patience->spin_ns);

	adapt(space, patience, paid);
	if (paid)
		return;
	__atomic_store_n(header32(space, HEADER_ASLEEP), 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, doorbell, FUTEX_WAIT, seen, &(struct timespec){ LONGEST_SLEEP_S, 0 });
	__atomic_store_n(header32(space, HEADER_ASLEEP), 0, __ATOMIC_SEQ_CST);
}

static void *server_main(void *argument)
{
	struct space *space = argument;
	struct patience patience = { 0 };
	uint64_t used, in_huge_pages = 0;
	cpu_set_t cpus;

	patience.has_spare_cpu = sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) > 1;
	patience.spin_ns = patience.has_spare_cpu ? LONGEST_SPIN_NS : 0;
	for (uint32_t seen = 0;;) {
		await_ring(space, &patience, seen);
		pthread_mutex_lock(&space->exact->lock);
		uint32_t rung = load(header32(space, HEADER_DOORBELL));
		bool dead = space->dead;
		if (!dead)
			serve_rings(space, rung - seen);
		struct window code = translator_code(space->translator, &used);
		pthread_mutex_unlock(&space->exact->lock);
		if (dead)
			return NULL;
		huge_pages_follow(code, used, &space->tables, &in_huge_pages);
		seen = rung;
	}
}

bool server_start(struct space *space)
{
	pthread_attr_t attributes;
	sigset_t all;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setstacksize(&attributes, 1 << 20);
	int error = pthread_create(&space->server, &attributes, server_main, space);
	pthread_attr_destroy(&attributes);
	return !error;
}

void server_stop(struct space *space)
{
	space->dead = true;
	__atomic_add_fetch(header32(space, HEADER_DOORBELL), 1, __ATOMIC_SEQ_CST);
	futex_wake(header32(space, HEADER_DOORBELL));
}
