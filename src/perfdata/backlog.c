#include "perfdata/backlog.h"

#include "base/thread.h"

#define MOST_CHUNKS 128

struct chunk {
	byte_list records;
	bool ends_round;
};

struct backlog {
	chunk_writer *write;
	void *context;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk ring[MOST_CHUNKS];
	size_t added, written;
	/* The last is reused first, so a short backlog takes little memory. */
	VEC(byte_list) spares;
	struct error *error;
	bool is_ending;
};

/* False once there will be no more. */
static bool await_chunk(struct backlog *backlog, struct chunk *chunk)
{
	pthread_mutex_lock(&backlog->lock);
	while (backlog->written == backlog->added && !backlog->is_ending)
		pthread_cond_wait(&backlog->changed, &backlog->lock);
	bool has_one = backlog->written < backlog->added;
	*chunk = backlog->ring[backlog->written % MOST_CHUNKS];
	pthread_mutex_unlock(&backlog->lock);
	return has_one;
}

static void *write_chunks(void *argument)
{
	struct backlog *backlog = argument;
	bool has_failed = false;

	for (struct chunk chunk; await_chunk(backlog, &chunk);) {
		struct error *error = has_failed ? NULL
						 : backlog->write(backlog->context, &chunk.records,
								  chunk.ends_round);

		has_failed |= !!error;
		chunk.records.count = 0;
		pthread_mutex_lock(&backlog->lock);
		backlog->error = error ?: backlog->error;
		VEC_PUSH(&backlog->spares, chunk.records);
		backlog->written++;
		pthread_cond_broadcast(&backlog->changed);
		pthread_mutex_unlock(&backlog->lock);
	}
	return NULL;
}

struct backlog *backlog_create(chunk_writer *write, void *context)
{
	AUTO_FREE struct backlog *backlog = NEW(struct backlog);

	*backlog = (struct backlog){ write, context, .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	return !threads_are_scarce() && thread_start(&backlog->thread, write_chunks, backlog)
		       ? TAKE(backlog)
		       : NULL;
}

void backlog_add(struct backlog *backlog, byte_list *records, bool ends_round)
{
	pthread_mutex_lock(&backlog->lock);
	while (backlog->added - backlog->written == MOST_CHUNKS)
		pthread_cond_wait(&backlog->changed, &backlog->lock);
	backlog->ring[backlog->added++ % MOST_CHUNKS] = (struct chunk){ *records, ends_round };
	*records = backlog->spares.count ? VEC_POP(&backlog->spares) : (byte_list){ 0 };
	pthread_cond_broadcast(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
}

struct error *backlog_take_error(struct backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	struct error *error = TAKE(backlog->error);
	pthread_mutex_unlock(&backlog->lock);
	return error;
}

struct error *backlog_finish(struct backlog *backlog)
{
	if (!backlog)
		return NULL;
	pthread_mutex_lock(&backlog->lock);
	backlog->is_ending = true;
	pthread_cond_broadcast(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
	pthread_join(backlog->thread, NULL);
	struct error *error = backlog->error;
	VEC_EACH(spare, &backlog->spares)
		VEC_FREE(spare);
	VEC_FREE(&backlog->spares);
	free(backlog);
	return error;
}
