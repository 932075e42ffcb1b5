/* The tables for tally.zsh: the arguments of zsh's _arguments. */
#include "manual/manual.h"

#include <string.h>

/* For a description inside single quotes. */
static void write_description(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\''", out);
		else if (*text != '`')
			fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
	}
}

static void write_argument(FILE *out, const struct command_option *option)
{
	static const char *const actions[OFFER_COUNT] = {
		[OFFER_NOTHING] = " ",
		[OFFER_CHOICES] = "(",
		[OFFER_FILES] = "_files",
		[OFFER_FOLDERS] = "_files -/",
		[OFFER_EVENTS] = "_sequence compadd - $events",
		[OFFER_PROCESSES] = "_sequence _pids",
		[OFFER_PROGRAMS] = "_cmdstring",
	};

	fputs(option->implied ? "::" : ":", out);
	write_description(out, option->argument);
	fprintf(out, ":%s", actions[option_offer(option)]);
	write_choices(out, option);
	fputs(option->choices ? " )" : "", out);
}

/* Any option may be repeated, hence the star. */
static void write_spelling(FILE *out, const struct command_option *option, const char *spelling,
			   const char *joint)
{
	fprintf(out, "\t\t'*%s%s[", spelling, option->argument ? joint : "");
	write_description(out, option->help);
	fputc(']', out);
	if (option->argument)
		write_argument(out, option);
	fputs("'\n", out);
}

static void write_option(FILE *out, const struct command *command,
			 const struct command_option *option)
{
	const char letter[] = { '-', option->letter, '\0' };
	AUTO_FREE char *name = must_format("--%s", option->name ?: "");

	(void)command;
	if (option->letter)
		write_spelling(out, option, letter, option->implied ? "-" : "+");
	if (option->name)
		write_spelling(out, option, name, option->implied ? "=-" : "=");
}

static void write_command(FILE *out, const struct command *command)
{
	static const char *const operands[] = {
		[OPERANDS_NONE] = "",
		[OPERANDS_WORDS] = "'*:argument: '",
		[OPERANDS_FILES] = "'*:file:_files'",
		[OPERANDS_COMMAND] = "'(-)*::command: _normal'",
	};

	fprintf(out, "\t%s) specs=(\n", command->name ?: "*");
	write_each_option(out, command, write_option);
	fprintf(out, "\t\t%s) ;;\n", operands[command->operands]);
}

void write_zsh_tables(FILE *out)
{
	fputs("events=(", out);
	write_event_names(out);
	fputs(" )\nsubcommands=(\n", out);
	COMMAND_EACH(command)
	{
		fprintf(out, "\t'%s:", command->name);
		write_description(out, command->summary);
		fputs("'\n", out);
	}
	fputs(")\ncase $words[2] in\n", out);
	COMMAND_EACH(command)
	write_command(out, command);
	write_command(out, &tally_command);
	fputs("esac\n", out);
}
