#include "host/users.h"

#include "host/files.h"
#include "host/system.h"

#include <stdio.h>
#include <string.h>

#define PERF_FILE "anon_inode:[perf_event]"
#define SEARCH_NS 300000000 /* a server can have millions of descriptors */

struct search {
	char *text;
	size_t size;
	uint64_t deadline;
	int folder; /* the descriptors of the process in hand */
	bool found;
};

static bool visit_descriptor(const char *name, void *context)
{
	struct search *search = context;
	char link[sizeof(PERF_FILE) + 1] = "";

	search->found = readlinkat(search->folder, name, link, sizeof(link) - 1) > 0 &&
			!strcmp(link, PERF_FILE);
	return !search->found && monotonic_ns() < search->deadline;
}

static bool has_counters(struct search *search, long pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%ld/fd", pid);
	AUTO_CLOSE int folder = host_open(path);
	search->folder = folder;
	search->found = false;
	host_each(visit_descriptor, search, "%s", path);
	return search->found;
}

static bool visit_process(const char *name, void *context)
{
	struct search *search = context;
	long pid = strtol(name, NULL, 10);
	size_t length = strlen(search->text);
	char command[32];

	if (pid > 0 && pid != getpid() && has_counters(search, pid)) {
		host_read(command, sizeof(command), "/proc/%ld/comm", pid);
		if (snprintf(search->text + length, search->size - length, "%s%s (pid %ld)",
			     length ? ", " : "", command, pid) >= (int)(search->size - length))
			search->text[length] = '\0';
	}
	return monotonic_ns() < search->deadline;
}

bool host_counter_users(char *text, size_t size)
{
	struct search search = { .text = text,
				 .size = size,
				 .deadline = monotonic_ns() + SEARCH_NS };

	text[0] = '\0';
	host_each(visit_process, &search, "/proc");
	return *text;
}
