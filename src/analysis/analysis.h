/* What report, annotate and diff share: the way from a file to its tables. */
#pragma once

#include "analysis/playback.h"
#include "profile/sample_filter.h"
#include "view/report/report.h"

enum percentage {
	PERCENTAGE_ABSOLUTE,
	PERCENTAGE_RELATIVE,
};

struct analysis_settings {
	const char *output, *event;
	const char *symbol_part; /* only functions whose names contain it */
	struct sample_filter filter;
	struct profile_options profile;
	struct table_options table;
	struct report_style style;
	enum percentage percentage;
	bool demangle, hide_unresolved, show_interpreter;
	bool is_browsed; /* tables with other keys may follow */
	bool one_event;	 /* the format holds no more */
	/* Where there are waits, that event comes unasked, and before the others. */
	bool wall_first;
	bool by_state; /* the tables of off-cpu and wall get that key too */
};

/* Start with `playback.note` and zeros, under AUTO(analysis_close). */
struct analysis {
	struct playback playback;
	struct profile *profile;
	struct report report;
	uint32_t *sum_into; /* see struct profile_options */
	bool notes_frames;  /* the output itself has notes_on_frames() */
};

/* Call it once, after the options are parsed. */
struct error *analysis_prepare(struct analysis_settings *settings);
/* Opens the recording, and checks that it suits the settings. */
struct error *analysis_open(struct playback *playback, const struct analysis_settings *settings,
			    const char *path);
/* Whether --event means the event of this name. */
bool analysis_names_event(const char *name, const char *wanted);
/* Reads all records. The settings must outlive the analysis. A NULL path is the default. */
struct error *analysis_read(struct analysis *analysis, const struct analysis_settings *settings,
			    const char *path);
/* Adds a table for each event that is wanted and has samples; there is always one. */
struct error *analysis_tabulate(struct analysis *analysis,
				const struct analysis_settings *settings);
/* Gives `baseline` a table for each of the candidate's, of the event that counts the same. */
struct error *analysis_match_events(struct analysis *baseline, const struct analysis *candidate,
				    const struct analysis_settings *settings);
/* An error, with the nearest names, if the filters left nothing of a recording that has samples. */
struct error *analysis_check_filters(const struct analysis *analysis,
				     const struct analysis_settings *settings);
/* On standard error. `of_stacks` adds those that are incomplete. */
void analysis_remarks(struct analysis *analysis, bool of_stacks);
void analysis_close(struct analysis *analysis);

/* Refuses to overwrite a recording that is being read, and to write bytes to a terminal. */
struct error *analysis_check_output(const char *output, const char *input, bool binary);
