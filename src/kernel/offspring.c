/*
 * An inherited event cannot be mapped unless it is bound to one CPU, so each one sends its records
 * to the buffer of a holder that is not inherited. Each has a buffer to itself: the kernel orders
 * the exits of one event's descendants, but not those of different events.
 *
 * Two dummy events time the root alone and its whole family. What the family has beyond the root
 * and the ended threads belongs to threads that cannot be told apart.
 */
#include "kernel/offspring.h"

#include "base/map.h"
#include "host/system.h"
#include "kernel/ring.h"
#include "kernel/thread_names.h"

#include <string.h>
#include <sys/ioctl.h>

/* Each buffer is locked memory: a command gets large ones, a few threads small ones, many none. */
#define PAGES_FOR_ONE_ROOT 32
#define PAGES_FOR_SEVERAL 2
#define SPLIT_ROOTS_MAX 64
/* Less than any thread needs to start. */
#define CLOCK_SKEW_NS 2000

struct channel {
	struct offspring *offspring;
	size_t column;
	int holder;
	struct ring ring;
};

struct offspring {
	struct offspring_options options;
	pid_t root;
	int own, family;
	VEC(struct channel) channels; /* the family's column follows the counters' */
	struct thread_names *names;
	descendant_list descendants;
	struct map by_tid; /* to an index of `descendants`, plus one */
};

struct read_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	struct raw_count count;
};

static bool splits(const struct offspring_options *options)
{
	return options->root_count <= SPLIT_ROOTS_MAX;
}

static size_t buffer_size(const struct offspring_options *options)
{
	return (size_t)getpagesize() *
	       (options->root_count == 1 ? PAGES_FOR_ONE_ROOT : PAGES_FOR_SEVERAL);
}

size_t offspring_descriptors(const struct offspring_options *options)
{
	size_t for_splitting = options->column_count + 1 + (size_t)sysconf(_SC_NPROCESSORS_ONLN);

	return options->root_count * (2 + (splits(options) ? for_splitting : 0));
}

static struct perf_event_attr dummy_attr(void)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .read_format = RAW_COUNT_FORMAT,
					 .disabled = 1,
					 .exclude_kernel = 1,
					 .exclude_hv = 1 };
}

/*
 * The kernel swaps the events of a parent and a child that has inherited them all. A holder stops
 * that, but before Linux 6.2 only among events of its own kind, so it is a twin that never counts.
 */
static int open_holder(pid_t root, const struct perf_event_attr *followed)
{
	struct perf_event_attr attr = *followed;

	if (attr.type == PERF_TYPE_BREAKPOINT || attr.type == PERF_TYPE_TRACEPOINT)
		attr = dummy_attr();
	attr.disabled = 1;
	attr.inherit = attr.inherit_stat = attr.enable_on_exec = 0;
	return host_perf_open(&attr, root, -1, -1, 0);
}

void offspring_follow(struct offspring *offspring, int fd, const struct perf_event_attr *attr,
		      size_t column)
{
	if (!splits(&offspring->options))
		return;
	struct channel *channel = VEC_PUSH(
		&offspring->channels,
		(struct channel){ offspring, column, .holder = open_holder(offspring->root, attr) });
	if (channel->holder >= 0 &&
	    ring_map(&channel->ring, channel->holder, buffer_size(&offspring->options)) == 0)
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->holder);
}

struct offspring *offspring_open(const struct target_thread *root,
				 const struct offspring_options *options)
{
	struct offspring *offspring = NEW(struct offspring);
	struct perf_event_attr attr = dummy_attr();

	offspring->options = *options;
	offspring->root = root->tid;
	attr.enable_on_exec = options->enable_on_exec;
	offspring->own = host_perf_open(&attr, root->tid, -1, -1, 0);
	attr.inherit = 1;
	attr.inherit_stat = 1;
	offspring->family = host_perf_open(&attr, root->tid, -1, -1, 0);
	offspring_follow(offspring, offspring->family, &attr, options->column_count);
	if (splits(options))
		offspring->names = thread_names_open(root, buffer_size(options));
	return offspring;
}

void offspring_close(struct offspring *offspring)
{
	VEC_EACH(channel, &offspring->channels) {
		ring_unmap(&channel->ring);
		close_guard(&channel->holder);
	}
	VEC_EACH(each, &offspring->descendants)
		free(each->counts);
	close_guard(&offspring->own);
	close_guard(&offspring->family);
	thread_names_close(offspring->names);
	VEC_FREE(&offspring->channels);
	VEC_FREE(&offspring->descendants);
	map_free(&offspring->by_tid);
	free(offspring);
}

/* The root's time encloses the family's, so that the root never adds to their difference. */
void offspring_enable(struct offspring *offspring, bool enabled)
{
	unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	ioctl(enabled ? offspring->own : offspring->family, request, 0);
	ioctl(enabled ? offspring->family : offspring->own, request, 0);
}

static struct descendant *find_descendant(struct offspring *offspring, pid_t tid)
{
	uint64_t *number = map_slot(&offspring->by_tid, (uint64_t)tid);

	if (!*number) {
		struct descendant found = { .thread.tid = tid };

		found.counts = must_calloc(offspring->options.column_count + 1, sizeof(*found.counts));
		VEC_PUSH(&offspring->descendants, found);
		*number = offspring->descendants.count;
	}
	return &offspring->descendants.items[*number - 1];
}

static struct error *take_record(void *context, const struct perf_event_header *header)
{
	const struct channel *channel = context;
	struct read_record record;

	if (header->type != PERF_RECORD_READ || header->size < sizeof(record))
		return NULL;
	memcpy(&record, header, sizeof(record));
	/* A thread that calls execve takes over its leader's id, and so shares its row. */
	if ((pid_t)record.tid == channel->offspring->root)
		return NULL;
	struct descendant *descendant = find_descendant(channel->offspring, (pid_t)record.tid);
	struct ended_count *count = &descendant->counts[channel->column];
	count->raw.value += record.count.value;
	count->raw.enabled_ns += record.count.enabled_ns;
	count->raw.running_ns += record.count.running_ns;
	count->known = descendant->ended = true;
	return NULL;
}

descendant_list *offspring_collect(struct offspring *offspring)
{
	AUTO(vec_guard) pid_list started = { 0 };

	if (offspring->names)
		thread_names_collect(offspring->names, &started);
	VEC_EACH(tid, &started)
		find_descendant(offspring, *tid);
	VEC_EACH(channel, &offspring->channels)
		if (channel->ring.control)
			error_destroy(
				ring_drain(&channel->ring, &(struct raw_sink){ take_record, channel }));
	return &offspring->descendants;
}

bool offspring_still_counted(const struct offspring *offspring)
{
	struct raw_count family, own;

	if (read(offspring->family, &family, sizeof(family)) != sizeof(family) ||
	    read(offspring->own, &own, sizeof(own)) != sizeof(own))
		return true;
	uint64_t explained_ns = own.enabled_ns;
	VEC_EACH(each, &offspring->descendants)
		explained_ns += each->counts[offspring->options.column_count].raw.enabled_ns;
	return family.enabled_ns > explained_ns + CLOCK_SKEW_NS;
}

const descendant_list *offspring_named(struct offspring *offspring, struct target_thread *root)
{
	if (offspring->names) {
		thread_names_apply(offspring->names, root);
		VEC_EACH(each, &offspring->descendants)
			thread_names_apply(offspring->names, &each->thread);
	}
	return &offspring->descendants;
}
