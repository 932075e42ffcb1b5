libtally(3)

# NAME

libtally - count performance events in the calling thread

# SYNOPSIS

*#include <tally.h>*

```
struct tally_counters *tally_open(const char *events,
                                  char *message, size_t size);
void tally_close(struct tally_counters *counters);

int tally_start(struct tally_counters *counters);
int tally_stop(struct tally_counters *counters);
int tally_read(struct tally_counters *counters);

size_t tally_size(const struct tally_counters *counters);
uint64_t tally_count(const struct tally_counters *, size_t index);
enum tally_reading_status
        tally_status(const struct tally_counters *, size_t index);
const char *tally_event(const struct tally_counters *, size_t index);
const char *tally_source(const struct tally_counters *, size_t index);
const char *tally_cause(const struct tally_counters *, size_t index);
const char *tally_detail(const struct tally_counters *, size_t index);
const char *tally_fix(const struct tally_counters *, size_t index);

TALLY_REGION_BEGIN(name);
TALLY_REGION_END(name);
```

Compile and link with *pkg-config --cflags --libs tally*. The two macros need no
library.

# DESCRIPTION

*tally_open*() opens _events_, a list in the syntax of *tally stat -e*, for the
calling thread. The counters are stopped and at 0. An event that the machine
cannot count is not an error: its readings say why. *tally_close*() frees the
set, and accepts NULL.

*tally_start*() and *tally_stop*() start and pause all the counters. Counts add
up over all starts and stops.

*tally_read*() takes a reading of each event, whether started or stopped. It
makes one *read*(2) for each group, or none where the kernel lets the thread use
the *rdpmc* instruction.

*tally_size*() gives the number of events. The other functions describe the last
reading of one of them, counted from 0 in the order of the list. Their strings
last until the set's next *tally_read*(), and are NULL where there is none.

*tally_count*()
	The count, or 0 if there is none.

*tally_status*()
	*TALLY_COUNTED*; *TALLY_SCALED* if the count is estimated from the share
	of the time for which the event had a counter; *TALLY_IDLE* for the true
	0 of counters that have not run; or *TALLY_UNAVAILABLE*, which is also
	the status of an _index_ past the end.

*tally_event*()
	The event's name. It ends in *:u* if kernel mode is hidden from this user.

*tally_source*()
	"hardware", "software" or "tracepoint".

*tally_cause*(), *tally_detail*(), *tally_fix*()
	A stable id such as "no-pmu-guest", the evidence for it, and the smallest
	change that helps.

*TALLY_REGION_BEGIN*() and *TALLY_REGION_END*() mark a stretch of the calling
thread's work, for which *tally-stat*(1) adds rows under _name_. Regions nest.
Outside tally, each marker is a no-op instruction.

# RETURN VALUE

*tally_open*() returns NULL on failure, sets _errno_, and writes one line of at
most _size_ bytes to _message_, which may be NULL if _size_ is 0.

*tally_start*(), *tally_stop*() and *tally_read*() return 0, or -1 with _errno_
set. A failed read leaves the earlier readings in place.

# ERRORS

*EINVAL*
	The list of events makes no sense.

*ENOMEM*
	Memory ran out.

*EBUSY*
	A pinned group lost its counters.

# THREADS

Sets are independent of each other. One thread at a time may use a set, and it
always counts the thread that opened it. No function prints, exits or installs a
signal handler.

# SEE ALSO

*tally*(1), *tally-stat*(1), *tally-list*(1), *perf_event_open*(2)
