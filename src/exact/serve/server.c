/*
 * One server at a time works on a space, and any number on different ones. Requests come in bursts,
 * so one free server spins for a while before it sleeps, unless its client is waiting for that very
 * CPU.
 */
#include "exact/serve/server.h"

#include "base/thread.h"
#include "exact/serve/request.h"
#include "exact/serve/spinner.h"
#include "host/quota.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

/* A program can overwrite the doorbell, so a ring can be lost. */
#define LONGEST_SLEEP_S 1
#define FEWEST_SERVERS 3

struct server_pool {
	struct doorbell *doorbell;
	unsigned cpus;		    /* within the quota, which a spin would use up */
	pthread_mutex_t lock;	    /* over the rest, and each space's `serving` */
	VEC(struct space *) spaces; /* by number; NULL where one is free */
	VEC(uint32_t) free_numbers;
	VEC(struct space *) queue; /* from `first` on */
	size_t first;
	VEC(pthread_t) threads;
	size_t busy, most_threads;
	uint64_t served, served_at_last_look;
	bool ending;
};

struct server {
	struct server_pool *pool;
	uint32_t cpu;
	bool blocks_client; /* the last one answered is waiting for this CPU */
	bool feeds_model;   /* it has handed over its log, so the simulator needs any free CPU */
	struct spinner spinner;
	struct task *answered; /* and not told yet */
};

static void *server_main(void *argument);

static void futex_wake(uint32_t *word, int count)
{
	syscall(SYS_futex, word, FUTEX_WAKE, count);
}

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

/* A needless store would take the line from the program. */
static void publish(uint32_t *word, uint32_t value)
{
	if (load(word) != value)
		*word = value;
}

static void listen_as_well(struct doorbell *doorbell, int change)
{
	__atomic_add_fetch(&doorbell->listeners, (uint32_t)change, __ATOMIC_SEQ_CST);
}

/* Clears the board, and visits each number below `limit` that it may have meant. */
static void take_calls(struct call_board *board, size_t limit, void (*visit)(void *, size_t),
		       void *context)
{
	if (!__atomic_load_n(&board->summary, __ATOMIC_SEQ_CST))
		return;
	for (uint64_t words = __atomic_exchange_n(&board->summary, 0, __ATOMIC_SEQ_CST); words;
	     words &= words - 1) {
		size_t word = (size_t)__builtin_ctzll(words);

		for (uint64_t bits = __atomic_exchange_n(&board->words[word], 0, __ATOMIC_SEQ_CST);
		     bits; bits &= bits - 1)
			for (size_t number = 64 * word + (size_t)__builtin_ctzll(bits);
			     number < limit; number += CALL_BOARD_BITS)
				visit(context, number);
	}
}

static void observe_client(struct server *server, const struct task *task)
{
	server->blocks_client = load(slot32(task, SLOT_CPU)) == server->cpu;
	if (!server->blocks_client && !server->feeds_model)
		spinner_note_client(&server->spinner, load(slot32(task, SLOT_WAITING)));
}

static void tell_answered(struct server *server)
{
	struct task *task = TAKE(server->answered);

	if (!task)
		return;
	__atomic_store_n(slot32(task, SLOT_ASKING), 0, __ATOMIC_SEQ_CST);
	/* A task that is woken could take this CPU, and others would then wait for the image. */
	request_conclude(task->space);
	if (load(slot32(task, SLOT_WAITING)))
		futex_wake(slot32(task, SLOT_ASKING), 1);
}

struct service {
	struct server *server;
	struct space *space;
};

static void serve_task(void *context, size_t area)
{
	const struct service *service = context;
	struct task *task = service->space->tasks.items[area];

	if (!task || !task->translated || task->errand || task->exact->releasing ||
	    task == service->server->answered || !load(slot32(task, SLOT_ASKING)))
		return;
	task_check_intact(task);
	tell_answered(service->server);
	observe_client(service->server, task);
	TIME_WORK(task->exact->options.times, load(slot32(task, SLOT_REQUEST)) <= REQUEST_LINK
						      ? WORK_TRANSLATING
						      : WORK_SYSTEM_CALLS);
	task->log.has_handed_over = task->has_new_code = false;
	if (request_answer(task))
		service->server->answered = task;
	service->server->feeds_model = task->log.has_handed_over;
	service->server->spinner.is_in_burst = task->has_new_code;
}

/* It listens again before its last answer, so that the next request need not wake anyone. */
static void serve(struct server *server, struct space *space)
{
	struct doorbell *doorbell = server->pool->doorbell;

	server->cpu = (uint32_t)sched_getcpu();
	pthread_mutex_lock(&space->lock);
	if (!space->dead)
		take_calls(&space_header(space)->askers, space->tasks.count, serve_task,
			   &(struct service){ server, space });
	publish(&doorbell->server_cpu, server->cpu);
	publish(&doorbell->client_spins,
		server->feeds_model ? 0 : spinner_client_spins(&server->spinner));
	listen_as_well(doorbell, 1);
	tell_answered(server);
	pthread_mutex_unlock(&space->lock);
}

static void queue_space(void *context, size_t number)
{
	struct server_pool *pool = context;
	struct space *space = pool->spaces.items[number];

	if (space && space->serving == SERVING_NOW)
		space->serving = SERVING_AGAIN;
	if (space && space->serving == SERVING_NOT) {
		space->serving = SERVING_SOON;
		VEC_PUSH(&pool->queue, space);
	}
}

static bool is_exhausted(const struct server_pool *pool)
{
	return pool->busy >= pool->threads.count &&
	       pool->busy < pool->spaces.count - pool->free_numbers.count;
}

/* A server can be kept waiting by a program's memory, so one more is kept free for the others. */
static void grow(struct server_pool *pool)
{
	pthread_t thread;

	if (is_exhausted(pool) && pool->threads.count < pool->most_threads &&
	    thread_start(&thread, server_main, pool))
		VEC_PUSH(&pool->threads, thread);
}

static void finish(struct server_pool *pool, struct space *space)
{
	bool again = space->serving == SERVING_AGAIN;

	pool->busy--;
	pool->served++;
	space->serving = SERVING_NOT;
	if (!space->is_served)
		sem_post(&space->exact->wake);
	else if (again)
		queue_space(pool, space->number);
}

/* Gives the next space to serve, after `last`. A server that gets one has stopped listening. */
static struct space *next_space(struct server_pool *pool, struct space *last, uint32_t seen)
{
	struct doorbell *doorbell = pool->doorbell;
	struct space *space = NULL;

	pthread_mutex_lock(&pool->lock);
	if (last)
		finish(pool, last);
	take_calls(&doorbell->spaces, pool->spaces.count, queue_space, pool);
	while (!space && pool->first < pool->queue.count)
		space = pool->queue.items[pool->first++];
	if (pool->first == pool->queue.count)
		pool->first = pool->queue.count = 0;
	bool has_more = pool->queue.count;
	if (space) {
		space->serving = SERVING_NOW;
		pool->busy++;
		grow(pool);
		if (is_exhausted(pool) && !atomic_exchange(&space->exact->servers_are_busy, true))
			sem_post(&space->exact->wake);
		listen_as_well(doorbell, -1);
	}
	pthread_mutex_unlock(&pool->lock);
	if (space && (has_more || load(&doorbell->rings) != seen)) {
		__atomic_add_fetch(&doorbell->rings, 1, __ATOMIC_SEQ_CST);
		if (!load(&doorbell->listeners))
			futex_wake(&doorbell->rings, 1);
	}
	return space;
}

static bool may_spin(const struct server *server)
{
	return !server->blocks_client && !server->feeds_model &&
	       load(&server->pool->doorbell->listeners) <= 1;
}

static void look_for_lost_rings(struct server_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	for (size_t number = 0; number < pool->spaces.count; number++) {
		struct space *space = pool->spaces.items[number];

		if (!space || pthread_mutex_trylock(&space->lock))
			continue;
		EACH_TASK_IN(task, space) {
			if (!load(slot32(task, SLOT_ASKING)))
				continue;
			call_board_mark(&space_header(space)->askers, task->area);
			queue_space(pool, number);
		}
		pthread_mutex_unlock(&space->lock);
	}
	pthread_mutex_unlock(&pool->lock);
}

static void await_ring(struct server *server, uint32_t seen)
{
	struct doorbell *doorbell = server->pool->doorbell;

	if (may_spin(server) && spinner_await(&server->spinner, &doorbell->rings, seen))
		return;
	listen_as_well(doorbell, -1);
	bool timed_out = syscall(SYS_futex, &doorbell->rings, FUTEX_WAIT, seen,
				 &(struct timespec){ LONGEST_SLEEP_S, 0 }) &&
			 errno == ETIMEDOUT;
	listen_as_well(doorbell, 1);
	if (timed_out)
		look_for_lost_rings(server->pool);
}

static void *server_main(void *argument)
{
	struct server_pool *pool = argument;
	struct server server = { .pool = pool, .spinner = spinner_create(pool->cpus) };

	listen_as_well(pool->doorbell, 1);
	for (struct space *space = NULL;;) {
		uint32_t seen = load(&pool->doorbell->rings);

		if (__atomic_load_n(&pool->ending, __ATOMIC_SEQ_CST))
			break;
		space = next_space(pool, space, seen);
		if (space)
			serve(&server, space);
		else
			await_ring(&server, seen);
	}
	translator_free_workspace();
	return NULL;
}

static struct server_pool *pool_create(struct arena *arena)
{
	struct server_pool *pool = NEW(struct server_pool);
	cpu_set_t set;
	unsigned cpus = sched_getaffinity(0, sizeof(set), &set) ? 0 : (unsigned)CPU_COUNT(&set);
	unsigned quota = host_cpu_quota("");

	pool->doorbell = arena->doorbell;
	pool->cpus = MIN(cpus, quota);
	pool->most_threads = FEWEST_SERVERS + (threads_are_scarce() ? 0 : cpus);
	pthread_mutex_init(&pool->lock, NULL);
	return pool;
}

bool server_add(struct space *space)
{
	if (!space->arena->servers)
		space->arena->servers = pool_create(space->arena);
	struct server_pool *pool = space->arena->servers;

	pthread_mutex_lock(&pool->lock);
	if (!pool->free_numbers.count) {
		VEC_PUSH(&pool->free_numbers, (uint32_t)pool->spaces.count);
		VEC_PUSH(&pool->spaces, NULL);
	}
	space_header(space)->number = space->number = VEC_POP(&pool->free_numbers);
	pool->spaces.items[space->number] = space;
	space->is_served = true;
	grow(pool);
	bool has_thread = pool->threads.count;
	pthread_mutex_unlock(&pool->lock);
	return has_thread;
}

bool server_remove(struct space *space)
{
	struct server_pool *pool = space->arena ? space->arena->servers : NULL;

	if (!pool)
		return true;
	pthread_mutex_lock(&pool->lock);
	if (space->is_served) {
		pool->spaces.items[space->number] = NULL;
		VEC_PUSH(&pool->free_numbers, space->number);
		space->is_served = false;
	}
	for (size_t i = pool->first; space->serving == SERVING_SOON && i < pool->queue.count; i++)
		if (pool->queue.items[i] == space)
			pool->queue.items[i] = NULL;
	bool is_free = space->serving <= SERVING_SOON;
	pthread_mutex_unlock(&pool->lock);
	return is_free;
}

bool servers_relieve(struct arena *arena)
{
	struct server_pool *pool = arena->servers;

	if (!pool)
		return false;
	pthread_mutex_lock(&pool->lock);
	bool exhausted = is_exhausted(pool);
	if (exhausted && pool->served == pool->served_at_last_look) {
		pool->most_threads = pool->threads.count + 1;
		grow(pool);
	}
	pool->served_at_last_look = pool->served;
	pthread_mutex_unlock(&pool->lock);
	return exhausted;
}

void servers_stop(struct arena *arena)
{
	struct server_pool *pool = TAKE(arena->servers);

	if (!pool)
		return;
	__atomic_store_n(&pool->ending, true, __ATOMIC_SEQ_CST);
	__atomic_add_fetch(&pool->doorbell->rings, 1, __ATOMIC_SEQ_CST);
	futex_wake(&pool->doorbell->rings, INT32_MAX);
	VEC_EACH(thread, &pool->threads)
		pthread_join(*thread, NULL);
	VEC_FREE(&pool->threads);
	VEC_FREE(&pool->spaces);
	VEC_FREE(&pool->free_numbers);
	VEC_FREE(&pool->queue);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}
