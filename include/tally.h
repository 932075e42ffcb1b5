/* tally's public header: region markers, which need no library, and libtally. See libtally(3). */
#ifndef TALLY_H
#define TALLY_H

#include <stddef.h>
#include <stdint.h>

/*
 * Regions. `tally stat` counts what the calling thread does between a begin and the end of the
 * same name. Regions nest. The name is any string that is valid while the marker runs.
 *
 * A marker is one no-op with the name's address in a fixed register. An ELF note, owner "tally",
 * gives its kind as the type and its address as a 32-bit distance from the note's description.
 */
#define TALLY_REGION_BEGIN(name) TALLY_MARKER_(name, "1", "0x42")
#define TALLY_REGION_END(name) TALLY_MARKER_(name, "2", "0x45")

/* Names that end in an underscore are not for use outside this header. */
#if defined(__linux__) && defined(__GNUC__)
#if defined(__x86_64__)
#define TALLY_REGISTER_ "rax"
#define TALLY_NO_OP_(letter) ".byte 0x0f, 0x1f, 0x80, 0x54, 0x4c, 0x59, " letter
#elif defined(__aarch64__)
#define TALLY_REGISTER_ "x0"
#define TALLY_NO_OP_(letter) "movz xzr, #" letter "59"
#elif defined(__arm__)
#define TALLY_REGISTER_ "r0"
#define TALLY_NO_OP_(letter) "nop"
#endif
#endif

#ifdef __thumb__
#define TALLY_THUMB_ "1"
#else
#define TALLY_THUMB_ "0"
#endif

#ifdef TALLY_REGISTER_
/* The "?" puts the note in the function's own group, so that the linker drops them together. */
#define TALLY_MARKER_(name, type, letter)                                                          \
	do {                                                                                       \
		const char *tally_name_ = (name);                                                  \
		register const char *tally_register_ __asm__(TALLY_REGISTER_) = tally_name_;       \
		__asm__ __volatile__(".Ltally%=: " TALLY_NO_OP_(letter) TALLY_NOTE_(type)          \
				     :                                                             \
				     : "r"(tally_register_)                                        \
				     : "memory");                                                  \
	} while (0)
#define TALLY_NOTE_(type)                                                                          \
	"\n.pushsection .note.tally, \"a?\", \"note\"\n"                                           \
	".balign 4\n.long 6, 4, " type "\n.asciz \"tally\"\n"                                      \
	".balign 4\n.long .Ltally%= + " TALLY_THUMB_ " - .\n"                                      \
	".popsection"
#else
#define TALLY_MARKER_(name, type, letter) ((void)(name))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/*
 * libtally: counters for the thread that opens them. One thread at a time may use a set; separate
 * sets share nothing that the caller has to guard. No function prints, exits or raises a signal.
 */
struct tally_counters;

enum tally_reading_status {
	TALLY_UNAVAILABLE, /* there is no count; tally_cause() says why */
	TALLY_COUNTED,
	TALLY_SCALED, /* estimated from the share of the time that it had a counter */
	TALLY_IDLE    /* a true 0: the thread has not run with the counters started */
};

/*
 * Opens a list of events in the syntax of `tally stat -e`, stopped and at 0. An event that this
 * machine cannot count is no failure: it reads as TALLY_UNAVAILABLE. On a list that makes no
 * sense, returns NULL, sets errno and writes one line to `message`, unless `size` is 0.
 */
struct tally_counters *tally_open(const char *events, char *message, size_t size);
/* Accepts NULL. */
void tally_close(struct tally_counters *counters);

/* These three return 0, or -1 with errno set. Counts add up over all starts and stops. */
int tally_start(struct tally_counters *counters);
int tally_stop(struct tally_counters *counters);
/* Takes the readings that the functions below give, whether started or stopped. */
int tally_read(struct tally_counters *counters);

/* The number of events. They are indexed from 0, in the order of the list. */
size_t tally_size(const struct tally_counters *counters);
/* 0 where the status is TALLY_UNAVAILABLE, as it is for an index past the end. */
uint64_t tally_count(const struct tally_counters *counters, size_t index);
enum tally_reading_status tally_status(const struct tally_counters *counters, size_t index);

/* Strings belong to the set and last until its next read. NULL means that there is none. */
const char *tally_event(const struct tally_counters *counters, size_t index);
/* "hardware", "software" or "tracepoint". */
const char *tally_source(const struct tally_counters *counters, size_t index);
/* A stable id such as "no-pmu-guest", the evidence for it, and the smallest change that helps. */
const char *tally_cause(const struct tally_counters *counters, size_t index);
const char *tally_detail(const struct tally_counters *counters, size_t index);
const char *tally_fix(const struct tally_counters *counters, size_t index);

#ifdef __cplusplus
}
#endif

#endif
