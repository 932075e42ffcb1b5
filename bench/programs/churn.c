/*
 * `churn KIND SIZE` does one batch of work for each byte of its input, and answers with a byte.
 * `churn forever` makes processes and threads until its input ends.
 */
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t all_alive;

__attribute__((noinline)) static void work(int rounds)
{
	for (int i = 0; i < rounds; i++)
		__asm__ volatile("");
}

static void processes(int count)
{
	for (int i = 0; i < count; i++) {
		pid_t child = fork();
		int status;

		if (child == 0) {
			execl("/proc/self/exe", "churn", NULL);
			_exit(1);
		}
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			errx(1, "a child failed");
	}
}

static void *in_thread(void *unused)
{
	work(1000);
	pthread_barrier_wait(&all_alive);
	return unused;
}

static void threads(int count)
{
	pthread_t *list = calloc(count, sizeof(*list));

	pthread_barrier_init(&all_alive, NULL, count);
	for (int i = 0; i < count; i++)
		if (pthread_create(&list[i], NULL, in_thread, NULL))
			errx(1, "a thread cannot start");
	for (int i = 0; i < count; i++)
		pthread_join(list[i], NULL);
	pthread_barrier_destroy(&all_alive);
	free(list);
}

/* A light load for that many seconds: a process and two threads, ten times a second at most. */
static void seconds(int count)
{
	for (time_t end = time(NULL) + count; time(NULL) < end; usleep(100000)) {
		work(3000000);
		processes(1);
		threads(2);
	}
}

int main(int argc, char **argv)
{
	char byte;

	work(1000);
	while (argc == 2 && !poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0)) {
		processes(1);
		threads(3);
		work(100000);
	}
	while (argc == 3 && read(STDIN_FILENO, &byte, 1) == 1) {
		(!strcmp(argv[1], "processes") ? processes
		 : !strcmp(argv[1], "threads") ? threads
					       : seconds)(atoi(argv[2]));
		if (write(STDOUT_FILENO, &byte, 1) != 1)
			return 1;
	}
	return 0;
}
