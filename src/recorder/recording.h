/* The two sources of a recording, behind one interface, and the run that they serve. */
#pragma once

#include "diagnose/told.h"
#include "perfdata/writer.h"
#include "recorder/settings.h"
#include "target/control.h"

struct recording {
	struct record_settings *settings;
	struct perfdata_writer *writer;
	struct target *command;	       /* held until the source has started; or NULL */
	struct target *attached;       /* or NULL */
	struct control *control;       /* or NULL */
	struct name_saver *name_saver; /* or NULL */
	struct record_source *source;
	struct record_sink *viewer; /* or NULL; it gets each record, and then nothing is kept */
	void (*note)(const char *text);
	uint64_t round_ns; /* between two calls of drain() at most; 0 is the usual */
	struct cause exact_refusal;
	struct told *told;
	bool falls_short; /* of the request, in a way that --strict does not allow */
};

/* Embed it as the first member. */
struct record_source {
	int fd; /* readable when it wants drain() early, or -1 */
	struct error *(*drain)(struct record_source *source);
	void (*enable)(struct record_source *source, bool enabled); /* NULL if it cannot pause */
	/* Stops, writes what is left, and says what was wrong with it. */
	struct error *(*finish)(struct record_source *source);
	void (*destroy)(struct record_source *source);
};

/* Each declares its events, begins the file and starts. `source` is set even on an error. */
struct error *record_kernel_start(struct recording *recording, struct record_source **source);
/* If the engine cannot take the target, that is no error: it sets `exact_refusal`,
 * and no source. */
struct error *record_exact_start(struct recording *recording, struct record_source **source);

/* The first option given that the exact engine cannot honour, or NULL. */
const char *record_exact_obstacle(const struct record_settings *settings);

/*
 * Start with `settings`, `note` and zeros. Starts a held command, the file and a source. Sets
 * tally's exit status if the command cannot be run. Close the recording after an error too.
 */
struct error *record_open(struct recording *recording, int *status);
void record_close(struct recording *recording);
/* Releases the command, and drains the source until the end. Then sets tally's exit status. */
struct error *record_run(struct recording *recording, int *status);

/* Appends the threads that -p, -t, -a or -C stand for at this moment. */
void record_list_threads(const struct recording *recording, thread_list *threads);
/* Writes the command lines of the command and of those threads, once the file has begun. */
struct error *record_first_commands(const struct recording *recording);
/* Writes that of a process, as it is now. The time is that of its execve, or 0. */
struct error *record_command_of(const struct recording *recording, pid_t pid, uint64_t time);

/* Both respect --quiet. A cause takes two lines: "subject (id): detail", and a fix that is new. */
void record_note(const struct recording *recording, const char *format, ...) PRINTF(2, 3);
void record_explain(const struct recording *recording, const struct cause *cause,
		    const char *subject, ...) PRINTF(3, 4);
/* The same in one line. */
struct error *record_failure(const struct cause *cause, const char *subject)
	__attribute__((returns_nonnull));
