/* Uses libtally in the way that the first argument names, and prints what it read. */
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tally.h>
#include <unistd.h>

#define PAGE 4096
#define THREADS 8

static void touch(size_t count)
{
	volatile char *pages =
		mmap(NULL, count * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((char *)pages, count * PAGE, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		pages[i * PAGE] = 1;
	munmap((char *)pages, count * PAGE);
}

static uint64_t faults(struct tally_counters *counters)
{
	return tally_read(counters) ? UINT64_MAX : tally_count(counters, 0);
}

/* Runs all the code once, so that the set that it gives sees no faults but those of touch(). */
static struct tally_counters *open_warm(void)
{
	struct tally_counters *first = tally_open("page-faults:u", NULL, 0);

	tally_start(first);
	touch(1);
	faults(first);
	tally_stop(first);
	tally_close(first);
	return tally_open("page-faults:u", NULL, 0);
}

static void print_windows(void)
{
	struct tally_counters *counters = open_warm();

	touch(1000);
	tally_start(counters);
	touch(10);
	uint64_t running = faults(counters);
	touch(20);
	tally_stop(counters);
	touch(1000);
	uint64_t stopped = faults(counters);
	tally_start(counters);
	touch(40);
	uint64_t again = faults(counters);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", running, stopped, again);
	tally_close(counters);
}

static void *count_own(void *pages)
{
	struct tally_counters *counters = open_warm();

	tally_start(counters);
	touch(*(uint64_t *)pages);
	*(uint64_t *)pages = faults(counters);
	tally_close(counters);
	return NULL;
}

static void print_threads(void)
{
	pthread_t ids[THREADS];
	uint64_t pages[THREADS];

	for (int i = 0; i < THREADS; i++) {
		pages[i] = 100 * ((uint64_t)i + 1);
		pthread_create(&ids[i], NULL, count_own, &pages[i]);
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(ids[i], NULL);
		printf("%" PRIu64 "\n", pages[i]);
	}
}

static void *read_others(void *counters)
{
	touch(1000);
	printf("%" PRIu64 "\n", faults(counters));
	return NULL;
}

static void print_from_onlooker(void)
{
	struct tally_counters *counters = open_warm();
	pthread_t id;

	tally_start(counters);
	touch(25);
	pthread_create(&id, NULL, read_others, counters);
	pthread_join(id, NULL);
	tally_close(counters);
}

/* Gives the lowest free descriptor afterwards. */
static int open_and_close_many(void)
{
	for (int i = 0; i < 50; i++) {
		tally_close(tally_open("{cycles,page-faults},task-clock:u,cs", NULL, 0));
		tally_close(tally_open("page-faults,nonsense", NULL, 0));
	}
	int fd = dup(STDIN_FILENO);
	close(fd);
	return fd;
}

static void print_leaks(void)
{
	open_and_close_many();
	int fd = open_and_close_many();
	size_t used = mallinfo2().uordblks;
	int more = open_and_close_many() - fd;

	printf("%d descriptors, %zu bytes\n", more, mallinfo2().uordblks - used);
}

/* The thread's read system calls so far. This makes one. */
static long reads_made(void)
{
	char account[512] = "";
	int fd = open("/proc/thread-self/io", O_RDONLY);

	if (read(fd, account, sizeof(account) - 1) <= 0)
		exit(1);
	close(fd);
	return strtol(strstr(account, "syscr:") + strlen("syscr:"), NULL, 10);
}

static void print_reads(const char *events)
{
	struct tally_counters *counters = tally_open(events, NULL, 0);

	tally_start(counters);
	long before = reads_made();
	tally_read(counters);
	printf("%ld\n", reads_made() - before - 1);
	tally_close(counters);
}

static const char *text(const char *string)
{
	return string ? string : "";
}

/* One line for each event and one for the index past the end, before the start and after. */
static void print_readings(const char *events)
{
	static const char *const statuses[] = { "unavailable", "counted", "scaled", "idle" };
	struct tally_counters *counters = tally_open(events, NULL, 0);

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i <= tally_size(counters); i++)
			printf("%s\t%s\t%s\t%s\t%s\t%s\n", text(tally_event(counters, i)),
			       statuses[tally_status(counters, i)], text(tally_source(counters, i)),
			       text(tally_cause(counters, i)), text(tally_detail(counters, i)),
			       text(tally_fix(counters, i)));
		tally_start(counters);
		touch(1);
		tally_read(counters);
	}
	tally_close(counters);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "windows"))
		print_windows();
	else if (argc == 2 && !strcmp(argv[1], "threads"))
		print_threads();
	else if (argc == 2 && !strcmp(argv[1], "onlooker"))
		print_from_onlooker();
	else if (argc == 2 && !strcmp(argv[1], "leaks"))
		print_leaks();
	else if (argc == 3 && !strcmp(argv[1], "reads"))
		print_reads(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "readings"))
		print_readings(argv[2]);
	return 0;
}
