/* Prints the nanoseconds of one tally_read() and of one bare read(), of the event that it names. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <tally.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 20
#define READS 10000

static double now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void keep_best(double *best, double start)
{
	double each = (now_ns() - start) / READS;

	*best = each < *best ? each : *best;
}

static int open_bare(int hardware)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = hardware ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_SW_PAGE_FAULTS,
		.exclude_kernel = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

int main(int argc, char **argv)
{
	struct tally_counters *counters = argc == 2 ? tally_open(argv[1], NULL, 0) : NULL;
	double library = 1e18, bare = 1e18;
	uint64_t value;

	if (!counters || tally_start(counters) < 0)
		return 1;
	if (tally_status(counters, 0) == TALLY_UNAVAILABLE)
		return puts(tally_cause(counters, 0)) < 0;
	int fd = open_bare(!strcmp(tally_source(counters, 0), "hardware"));
	for (int round = 0; round < ROUNDS; round++) {
		double start = now_ns();

		for (int i = 0; i < READS; i++)
			if (tally_read(counters) < 0)
				return 1;
		keep_best(&library, start);
		start = now_ns();
		for (int i = 0; i < READS; i++)
			if (read(fd, &value, sizeof(value)) < 0)
				return 1;
		keep_best(&bare, start);
	}
	printf("%f %f\n", library, bare);
	return 0;
}
