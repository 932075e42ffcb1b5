/*
 * Runs in the build, and is not installed:
 *
 *	tally-manual man FOLDER
 *	tally-manual bash|zsh|fish < SCRIPT
 */
#include "manual/manual.h"

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define TABLES_MARK "# @TABLES@\n"

static struct error *write_page(const char *folder, const struct command *command)
{
	AUTO_FREE char *path = must_format("%s/tally%s%s.1", folder, command->name ? "-" : "",
					   command->name ?: "");
	struct output output;

	TRY(output_open(&output, path, OUTPUT_TRUNCATE));
	write_man_page(output.stream, command);
	return output_close(&output);
}

static struct error *write_pages(const char *folder)
{
	if (mkdir(folder, 0777) != 0 && errno != EEXIST)
		return error_from_errno(errno, "cannot make %s", folder);
	COMMAND_EACH(command)
	TRY(write_page(folder, command));
	TRY(write_page(folder, &tally_command));
	/* Ninja goes by the folder's time. */
	return utimensat(AT_FDCWD, folder, NULL, 0) ? error_from_errno(errno, "%s", folder) : NULL;
}

static struct error *write_script(const char *shell)
{
	static const char *const shells[] = { "bash", "zsh", "fish", NULL };
	static void (*const writers[])(FILE *) = { write_bash_tables, write_zsh_tables,
						   write_fish_tables };
	AUTO_FREE char *line = NULL;
	struct output output;
	size_t size = 0;
	int which;

	TRY(parse_choice(shell, shells, &which));
	TRY(output_open(&output, NULL, OUTPUT_TRUNCATE));
	while (getline(&line, &size, stdin) > 0) {
		if (!strcmp(line, TABLES_MARK))
			writers[which](output.stream);
		else
			fputs(line, output.stream);
	}
	return output_close(&output);
}

int main(int argc, char **argv)
{
	struct error *error = argc == 3 ? write_pages(argv[2]) : write_script(argv[argc - 1]);

	return error ? command_fail(&tally_command, error) : 0;
}
