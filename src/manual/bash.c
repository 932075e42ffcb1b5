/* The tables for tally.bash. */
#include "manual/manual.h"

static void write_spellings(FILE *out, const struct command *command,
			    const struct command_option *option)
{
	(void)command;
	if (option->letter)
		fprintf(out, " -%c", option->letter);
	if (option->name)
		fprintf(out, " --%s", option->name);
}

static void write_argument(FILE *out, const struct command *command,
			   const struct command_option *option)
{
	static const char *const kinds[OFFER_COUNT] = {
		[OFFER_NOTHING] = "nothing",   [OFFER_CHOICES] = "choices",
		[OFFER_FILES] = "files",       [OFFER_FOLDERS] = "folders",
		[OFFER_EVENTS] = "events",     [OFFER_PROCESSES] = "processes",
		[OFFER_PROGRAMS] = "programs",
	};

	if (!option_takes_word(option))
		return;
	fputc('\t', out);
	if (option->letter)
		fprintf(out, "%s:-%c%s", command->name, option->letter, option->name ? "|" : "");
	if (option->name)
		fprintf(out, "%s:--%s", command->name, option->name);
	fprintf(out, ") kind=%s choices='", kinds[option_offer(option)]);
	write_choices(out, option);
	fputs("' ;;\n", out);
}

static void write_command(FILE *out, const struct command *command)
{
	static const char *const kinds[] = {
		[OPERANDS_NONE] = "nothing",
		[OPERANDS_WORDS] = "nothing",
		[OPERANDS_FILES] = "files",
		[OPERANDS_COMMAND] = "command",
	};

	fprintf(out, "\t%s) operands=%s options='", command->name ?: "*", kinds[command->operands]);
	write_each_option(out, command, write_spellings);
	fputs("' ;;\n", out);
}

void write_bash_tables(FILE *out)
{
	fputs("_tally_names() {\n\tcommands='", out);
	write_command_names(out);
	fputs("'\n\tevents='", out);
	write_event_names(out);
	fputs("'\n}\n\n_tally_command() {\n\tcase $1 in\n", out);
	COMMAND_EACH(command)
	write_command(out, command);
	write_command(out, &tally_command);
	fputs("\tesac\n}\n\n_tally_option() {\n\tcase $1:$2 in\n", out);
	COMMAND_EACH(command)
	write_each_option(out, command, write_argument);
	fputs("\t*) return 1 ;;\n\tesac\n}\n", out);
}
