/*
 * Runs a command and prints its wall seconds, CPU seconds and peak megabytes.
 *
 * A child's peak memory starts from its parent's, so the parent has to be smaller than Python.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	int sink = open("/dev/null", O_WRONLY | O_CLOEXEC), status;
	struct rusage usage;
	double start = now();

	if (argc < 2)
		errx(2, "usage: stopwatch COMMAND...");
	pid_t child = fork();
	if (child == 0) {
		dup2(sink, STDOUT_FILENO);
		execvp(argv[1], argv + 1);
		err(127, "%s", argv[1]);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		err(125, "%s", argv[1]);
	double wall = now() - start;
	printf("%.6f %.6f %.3f\n", wall, seconds(usage.ru_utime) + seconds(usage.ru_stime),
	       (double)usage.ru_maxrss / 1024);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
