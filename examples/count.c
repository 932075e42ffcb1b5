/* Counts the events in its argument while it touches 1000 fresh pages. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <tally.h>
#include <unistd.h>

#define PAGES 1000

static void print(const struct tally_counters *counters, size_t i)
{
	if (tally_status(counters, i) == TALLY_UNAVAILABLE)
		printf("%s: %s: %s\n", tally_event(counters, i), tally_cause(counters, i),
		       tally_detail(counters, i));
	else
		printf("%s: %" PRIu64 "\n", tally_event(counters, i), tally_count(counters, i));
}

int main(int argc, char **argv)
{
	char message[256];
	const char *events = argc > 1 ? argv[1] : "{cycles,instructions},page-faults";
	struct tally_counters *counters = tally_open(events, message, sizeof(message));

	if (!counters) {
		fprintf(stderr, "%s\n", message);
		return 2;
	}
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	void *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, PAGES * page, MADV_NOHUGEPAGE);

	tally_start(counters);
	for (size_t i = 0; i < PAGES; i++)
		((volatile char *)memory)[i * page] = 1;
	tally_stop(counters);

	if (tally_read(counters) < 0)
		return 1;
	for (size_t i = 0; i < tally_size(counters); i++)
		print(counters, i);
	tally_close(counters);
	return 0;
}
