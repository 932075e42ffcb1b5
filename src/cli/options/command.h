/*
 * A subcommand is described once, here. That description drives parsing, --help, the man page and
 * shell completion, so they cannot drift apart.
 *
 *	static const struct command_option options[] = {
 *		{ .heading = "Output" },
 *		{ 'v', "verbose", NULL, "Say more", STORE(struct settings, verbose) },
 *		{ 'o', "output", "FILE", "Write to FILE", STORE(struct settings, path) },
 *		{ 'r', "repeat", "N", "Run N times", STORE(struct settings, runs), RANGE(1, 100) },
 *		{ 0, "format", "FORMAT", "How to print", STORE(struct settings, format),
 *		  CHOICES("text", "json") },
 *		{ 'e', "event", "EVENTS", "What to count", ADD_WITH(add_events) },
 *		{ 'T', "transaction", .refusal = "use -e with the events' names" },
 *		{ 0 },
 *	};
 *
 * Help and descriptions are plain text; `backquotes` mark what the user types.
 */
#pragma once

#include "base/error.h"
#include "base/parse.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	EXIT_REGRESSION = 1,
	EXIT_USAGE = 2, /* also unreadable input */
	EXIT_TALLY_FAILED = 125,
};

enum field_type {
	FIELD_NONE,
	FIELD_BOOL,
	FIELD_INT,
	FIELD_UNSIGNED,
	FIELD_INT64,
	FIELD_UINT64,
	FIELD_DOUBLE,
	FIELD_STRING,
	FIELD_LINES,
	FIELD_WORDS,
};

/*
 * Puts the value in a member of the subcommand's settings. The member's type says how:
 *   bool          true; false for --no-NAME (or for --NAME, where the option is called no-NAME)
 *   an integer    a number within RANGE(); with CHOICES(), the index of the word (enums are
 *                 integers); for an option with no argument, how often it was given
 *   double        a number, within RANGE()
 *   const char *  the value
 *   char *        each distinct value on a line of its own, sorted; the owner frees it
 *   word_list     every value given
 * But for the last two, a later value takes the place of an earlier one, and the user is told.
 */
#define STORE(type, member)                                                                        \
	.offset = offsetof(type, member),                                                          \
	.field = _Generic(((type *)0)->member, bool: FIELD_BOOL, int: FIELD_INT,                   \
		unsigned: FIELD_UNSIGNED, int64_t: FIELD_INT64, uint64_t: FIELD_UINT64,            \
		double: FIELD_DOUBLE, const char *: FIELD_STRING, char *: FIELD_LINES,            \
		word_list: FIELD_WORDS)
/* A `parse` function for which a second value adds to the first. */
#define ADD_WITH(function) .parse = (function), .adds = true
#define RANGE(least, most) .minimum = (least), .maximum = (most)
#define CHOICES(...)                                                                               \
	.choices = (const char *const[])                                                           \
	{                                                                                          \
		__VA_ARGS__, NULL                                                                  \
	}

struct command_option {
	char letter;	      /* or 0 */
	const char *name;     /* without the dashes, or NULL */
	const char *argument; /* its name in help; NULL if there is none. FILE and DIR complete. */
	const char *help;     /* one phrase, with no full stop; NULL hides the option */

	/* What the option does: one of STORE(), `parse` and `refusal`. With none,
	 * it is accepted. */
	size_t offset;
	enum field_type field;
	/* `value` is NULL where there is no argument. The error gets the option's name in front. */
	struct error *(*parse)(void *settings, const char *value);
	bool adds;
	/* A flag of perf's that tally refuses by name: why, or what to use. May be "". */
	const char *refusal;

	const char *implied; /* makes the argument optional (-zN, -z=N, --name=N): its default */
	const char *environment;    /* a variable that gives the value when the option is absent */
	const char *const *choices; /* ends with NULL; case does not matter */
	int64_t minimum, maximum;   /* both 0: whatever the member holds */
	const char *heading;	    /* a row with only this starts a section of the help */
};

struct command_example {
	const char *line, *purpose;
};

enum command_operands {
	OPERANDS_NONE,
	OPERANDS_WORDS,	  /* options may follow operands */
	OPERANDS_FILES,	  /* the same, and the shell completes file names */
	OPERANDS_COMMAND, /* a command line: the first operand ends the options */
};

struct command {
	const char *name;
	const char *summary;			  /* one phrase, with no full stop */
	const char *usage;			  /* what follows "tally NAME"; one form a line */
	const char *description;		  /* paragraphs, with a blank line between them */
	const char *exit_status;		  /* a paragraph for the man page, or NULL */
	const struct command_option *options;	  /* ends with { 0 }; -h and --help are implied */
	const struct command_example *examples;	  /* ends with { 0 } */
	const struct command *const *subcommands; /* ends with NULL; only tally itself has any */
	enum command_operands operands;
	int failure_status; /* for bad usage, and from command_fail() */
	/* argv[0] is the subcommand's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/*
 * Fills `settings`, which holds the defaults, and returns the operands, which end with NULL and
 * overwrite argv. Exits after --help, and with one line and the failure status on bad usage.
 */
char **command_parse(const struct command *command, int argc, char **argv, void *settings);

/* Writes its help to standard output, and returns the exit status. */
int command_print_help(const struct command *command);

/* Prints "tally: message", destroys the error and returns the command's failure status. */
int command_fail(const struct command *command, struct error *error);

/* The index of `text` in `choices`, which ends with NULL. */
struct error *parse_choice(const char *text, const char *const *choices, int *index);

/* `option` points to each row of the table in turn, headings and hidden options too. */
#define OPTION_EACH(option, command)                                                               \
	for (const struct command_option *option = (command)->options;                             \
	     option && (option->letter || option->name || option->heading); option++)
