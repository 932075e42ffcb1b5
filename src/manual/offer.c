#include "manual/manual.h"

#include "event/kinds.h"

#include <string.h>

enum offer option_offer(const struct command_option *option)
{
	static const struct {
		const char *argument;
		enum offer offer;
	} offers[] = {
		{ "FILE", OFFER_FILES },       { "DIR", OFFER_FOLDERS },
		{ "EVENT", OFFER_EVENTS },     { "EVENTS", OFFER_EVENTS },
		{ "PID", OFFER_PROCESSES },    { "PIDS", OFFER_PROCESSES },
		{ "COMMAND", OFFER_PROGRAMS },
	};

	if (option->choices)
		return OFFER_CHOICES;
	for (size_t i = 0; option->argument && i < ARRAY_SIZE(offers); i++)
		if (!strcmp(option->argument, offers[i].argument))
			return offers[i].offer;
	return OFFER_NOTHING;
}

bool option_takes_word(const struct command_option *option)
{
	return option->argument && !option->implied;
}

void write_each_option(FILE *out, const struct command *command,
		       void (*write)(FILE *, const struct command *, const struct command_option *))
{
	OPTION_EACH(option, command) {
		if (!option->help)
			continue;
		AUTO_FREE char *name = must_format("no-%s", option->name ?: "");

		write(out, command, option);
		/* Every switch has an opposite, which is offered where the help speaks of it. */
		if (option->field == FIELD_BOOL && option->name && strstr(option->help, name))
			write(out, command,
			      &(struct command_option){ .name = name, .help = option->help });
	}
	write(out, command, &help_option);
}

void write_choices(FILE *out, const struct command_option *option)
{
	for (const char *const *choice = option->choices; choice && *choice; choice++)
		fprintf(out, " %s", *choice);
}

void write_command_names(FILE *out)
{
	COMMAND_EACH(command)
	fprintf(out, " %s", command->name);
}

static void write_event_name(const struct catalog_entry *entry, void *out)
{
	fprintf(out, " %s", entry->name);
	if (entry->alias)
		fprintf(out, " %s", entry->alias);
}

void write_event_names(FILE *out)
{
	generic_each(&(struct catalog_visitor){ write_event_name, out });
}
