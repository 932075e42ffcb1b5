/* Parses a subcommand's options with getopt_long, from their description. */
#include "cli/options/command.h"

#include "base/nearest.h"
#include "base/output.h"
#include "base/parse.h"
#include "cli/options/help.h"
#include "cli/options/message.h"
#include "cli/options/value.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

/* What getopt_long returns: a letter, one of these, or FIRST_SPELLING plus an index. */
enum {
	GOT_OPERAND = 1,
	GOT_UNKNOWN = '?',
	GOT_NO_ARGUMENT = ':',
	FIRST_SPELLING = 256
};

/* One way to type an option. */
struct spelling {
	char *text; /* with its dashes */
	const struct command_option *option;
	bool negated, used;
	const char *value; /* the option's last, if that was given in this spelling */
};

struct parser {
	const struct command *command;
	void *settings;
	VEC(struct spelling) spellings;
	VEC(struct option) names;
	VEC(char) letters;
};

static void parser_free(struct parser *parser)
{
	VEC_EACH(spelling, &parser->spellings)
		free(spelling->text);
	VEC_FREE(&parser->spellings);
	VEC_FREE(&parser->names);
	VEC_FREE(&parser->letters);
}

static void add_letter(struct parser *parser, const struct command_option *option)
{
	VEC_PUSH(&parser->spellings,
		 (struct spelling){ .text = must_format("-%c", option->letter), .option = option });
	VEC_PUSH(&parser->letters, option->letter);
	if (option->argument && !option->refusal)
		VEC_PUSH(&parser->letters, ':');
	if (option->implied)
		VEC_PUSH(&parser->letters, ':');
}

static void add_name(struct parser *parser, const struct command_option *option, char *text,
		     bool negated)
{
	int has_argument = option->argument ? required_argument : no_argument;
	int code = FIRST_SPELLING + (int)parser->spellings.count;

	if (option->implied || option->refusal)
		has_argument = optional_argument;
	VEC_PUSH(&parser->names, (struct option){ text + 2, has_argument, NULL, code });
	VEC_PUSH(&parser->spellings,
		 (struct spelling){ .text = text, .option = option, .negated = negated });
}

static void add_option(struct parser *parser, const struct command_option *option)
{
	if (option->letter)
		add_letter(parser, option);
	if (option->name)
		add_name(parser, option, must_format("--%s", option->name), false);
}

static char *opposite(const char *name)
{
	return starts_with(name, "no-") ? must_format("--%s", name + 3)
					: must_format("--no-%s", name);
}

/* The first of two equal spellings wins, so a table's own rows come before the implied ones. */
static void add_options(struct parser *parser)
{
	VEC_PUSH(&parser->letters, parser->command->operands == OPERANDS_COMMAND ? '+' : '-');
	VEC_PUSH(&parser->letters, GOT_NO_ARGUMENT);
	OPTION_EACH(option, parser->command)
		add_option(parser, option);
	OPTION_EACH(option, parser->command)
		if (option->field == FIELD_BOOL && option->name)
			add_name(parser, option, opposite(option->name), true);
	add_option(parser, &help_option);
	VEC_PUSH(&parser->letters, '\0');
	VEC_PUSH(&parser->names, (struct option){ 0 });
}

static struct spelling *find_spelling(const struct parser *parser, int code)
{
	if (code >= FIRST_SPELLING)
		return &parser->spellings.items[code - FIRST_SPELLING];
	VEC_EACH(spelling, &parser->spellings)
		if (spelling->text[1] == code && !spelling->text[2])
			return spelling;
	return NULL;
}

/* getopt_long takes any unique beginning of a name, so `word` is either unknown or ambiguous. */
static struct error *unknown_option(const struct parser *parser, const char *word)
{
	AUTO_FREE char *typed = must_strndup(word, strcspn(word, "="));
	AUTO_FREE char *advice = must_format("; see 'tally %s --help'", parser->command->name);
	struct nearest nearest = { .wanted = typed };
	bool ambiguous = false;

	VEC_EACH(spelling, &parser->spellings) {
		bool begins = starts_with(spelling->text, typed);

		ambiguous |= begins;
		if (spelling->text[2] && spelling->option->help && (begins || !spelling->negated))
			nearest_offer(&nearest, spelling->text);
	}
	return error_create("%s option '%s'%s", ambiguous ? "ambiguous" : "unknown", typed,
			    nearest.count ? nearest_hint(&nearest) : advice);
}

static struct error *misuse(const struct parser *parser, int code, const char *word)
{
	const struct spelling *spelling = find_spelling(parser, optopt);
	const char letter[] = { '-', (char)optopt, '\0' };

	if (!spelling)
		return unknown_option(parser, optopt > 0 ? letter : word);
	if (code == GOT_NO_ARGUMENT)
		return error_create("%s needs a value: %s", spelling->text,
				    spelling->option->argument);
	return error_create("%s takes no value", spelling->text);
}

static struct error *refuse(const struct spelling *spelling)
{
	const struct command_option *option = spelling->option;
	AUTO_FREE char *name =
		option->name && !spelling->text[2] ? must_format(" (--%s)", option->name) : NULL;

	return error_create("perf's option %s%s is not supported%s%s", spelling->text, name ?: "",
			    *option->refusal ? ": " : "", option->refusal);
}

/* Scripts override their own defaults in this way, as they do with perf, so it is no error. */
static void note_replacement(struct parser *parser, struct spelling *spelling, const char *value)
{
	const struct command_option *option = spelling->option;

	if (!value || option->adds || option->field == FIELD_LINES ||
	    option->field == FIELD_WORDS || (!option->parse && !option->field))
		return;
	VEC_EACH(earlier, &parser->spellings) {
		const char *old = earlier->option == option ? TAKE(earlier->value) : NULL;

		if (old && strcmp(old, value) != 0)
			print_note("%s takes one value: '%s' replaces '%s'", spelling->text, value,
				   old);
	}
	spelling->value = value;
}

static struct error *take_option(struct parser *parser, struct spelling *spelling)
{
	const struct command_option *option = spelling->option;
	const char *value = option->argument ? optarg : NULL;

	if (option == &help_option)
		exit(command_print_help(parser->command));
	if (option->refusal)
		return refuse(spelling);
	if (option->implied)
		value = value ? value + (*value == '=') : option->implied;
	spelling->used = true;
	TRY(error_prefix(option_apply(option, value, spelling->negated, parser->settings), "%s",
			 spelling->text));
	note_replacement(parser, spelling, value);
	return NULL;
}

static bool was_given(const struct parser *parser, const struct command_option *option)
{
	VEC_EACH(spelling, &parser->spellings)
		if (spelling->option == option && spelling->used)
			return true;
	return false;
}

static struct error *take_environment(const struct parser *parser)
{
	OPTION_EACH(option, parser->command) {
		const char *value = option->environment ? getenv(option->environment) : NULL;

		if (value && *value && !was_given(parser, option))
			TRY(error_prefix(option_apply(option, value, false, parser->settings), "%s",
					 option->environment));
	}
	return NULL;
}

static struct error *unexpected_operand(const struct command *command, const char *word)
{
	OPTION_EACH(option, command)
		if (option->name && !strcmp(option->name, "input") && !access(word, F_OK))
			return error_create(
				"unexpected argument '%s'; a recording is named with -i", word);
	return error_create("unexpected argument '%s'; see 'tally %s --help'", word, command->name);
}

/* Leaves the operands from argv[1] on, in the place of words that have been read. */
static struct error *take_words(struct parser *parser, int argc, char **argv)
{
	char **operand = argv + 1;

	for (optind = 0;;) {
		const char *word = argv[MAX(optind, 1)];
		int code =
			getopt_long(argc, argv, parser->letters.items, parser->names.items, NULL);

		if (code == -1)
			break;
		if (code == GOT_UNKNOWN || code == GOT_NO_ARGUMENT)
			return misuse(parser, code, word);
		if (code == GOT_OPERAND)
			*operand++ = optarg;
		else
			TRY(take_option(parser, find_spelling(parser, code)));
	}
	memmove(operand, argv + optind, (size_t)(argc - optind + 1) * sizeof(*argv));
	if (argv[1] && parser->command->operands == OPERANDS_NONE)
		return unexpected_operand(parser->command, argv[1]);
	return NULL;
}

char **command_parse(const struct command *command, int argc, char **argv, void *settings)
{
	struct parser parser = { .command = command, .settings = settings };

	add_options(&parser);
	struct error *error = take_words(&parser, argc, argv) ?: take_environment(&parser);
	parser_free(&parser);
	if (error)
		exit(command_fail(command, error));
	return argv + 1;
}

int command_fail(const struct command *command, struct error *error)
{
	print_error(error);
	return command->failure_status;
}

int command_print_help(const struct command *command)
{
	struct output output;
	struct error *error = output_open(&output, NULL, OUTPUT_TRUNCATE);

	if (!error) {
		help_write(output.stream, command);
		error = output_close(&output);
	}
	return error ? command_fail(command, error) : 0;
}
