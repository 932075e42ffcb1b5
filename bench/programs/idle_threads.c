/* Keeps the given number of threads alive at once, long enough for their memory to be sampled. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t all_started;

static void *idle(void *unused)
{
	char text[32];

	snprintf(text, sizeof(text), "%d", gettid());
	pthread_barrier_wait(&all_started);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 1;
	pthread_t thread;

	pthread_barrier_init(&all_started, NULL, count + 1);
	for (int i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, idle, NULL))
			return 1;
	pthread_barrier_wait(&all_started);
	return usleep(500000);
}
