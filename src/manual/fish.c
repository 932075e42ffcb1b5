/* The tables for tally.fish. */
#include "manual/manual.h"

#include <string.h>

static void write_description(FILE *out, const char *text)
{
	fputs(" -d '", out);
	for (; *text; text++)
		if (*text != '`')
			fprintf(out, "%s%c", strchr("'\\", *text) ? "\\" : "", *text);
	fputs("'\n", out);
}

static void write_option(FILE *out, const struct command *command,
			 const struct command_option *option)
{
	static const char *const offers[OFFER_COUNT] = {
		[OFFER_NOTHING] = " -x",
		[OFFER_CHOICES] = " -x -a '",
		[OFFER_FILES] = " -r -F",
		[OFFER_FOLDERS] = " -x -a '(__fish_complete_directories)'",
		[OFFER_EVENTS] = " -x -a '(__tally_events)'",
		[OFFER_PROCESSES] = " -x -a '(__fish_complete_pids)'",
		[OFFER_PROGRAMS] = " -x -a '(__fish_complete_command)'",
	};

	fprintf(out, "complete -c tally -n '__tally_in %s'", command->name ?: "");
	if (option->letter)
		fprintf(out, " -s %c", option->letter);
	if (option->name)
		fprintf(out, " -l %s", option->name);
	if (option_takes_word(option)) {
		fputs(offers[option_offer(option)], out);
		write_choices(out, option);
		fputs(option->choices ? "'" : "", out);
	}
	write_description(out, option->help);
}

static void write_if_valued(FILE *out, const struct command *command,
			    const struct command_option *option)
{
	if (option_takes_word(option) && option->letter)
		fprintf(out, " %s:-%c", command->name, option->letter);
	if (option_takes_word(option) && option->name)
		fprintf(out, " %s:--%s", command->name, option->name);
}

static void write_command(FILE *out, const struct command *command)
{
	fprintf(out, "complete -c tally -n '__tally_in; or __tally_in help' -a %s", command->name);
	write_description(out, command->summary);
	write_each_option(out, command, write_option);
	if (command->operands == OPERANDS_FILES)
		fprintf(out, "complete -c tally -n '__tally_in %s' -F\n", command->name);
}

void write_fish_tables(FILE *out)
{
	fputs("set -g __tally_event_names", out);
	write_event_names(out);
	fputs("\nset -g __tally_runners", out);
	COMMAND_EACH(command)
	if (command->operands == OPERANDS_COMMAND)
		fprintf(out, " %s", command->name);
	fputs("\nset -g __tally_valued", out);
	COMMAND_EACH(command)
	write_each_option(out, command, write_if_valued);
	fputc('\n', out);
	write_each_option(out, &tally_command, write_option);
	COMMAND_EACH(command)
	write_command(out, command);
}
