#include "compare/launch.h"

#include "base/alloc.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#define QUOTED_MAX 300

/* Words that mean something to a shell and name no program. */
static bool starts_as_script(const char *word)
{
	static const char *const keywords[] = { "!", ".", ":", "cd", "eval", "exec", "exit" };
	size_t name = strcspn(word, "=/");

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (!strcmp(word, keywords[i]))
			return true;
	return word[name] == '=' || *word == '#';
}

/* A shell's own instructions would be counted too, so one runs only where the line needs it. */
static struct error *split(struct launch *launch)
{
	wordexp_t *words = &launch->words;
	int fault = wordexp(launch->line, words, WRDE_NOCMD);

	if (fault == WRDE_NOSPACE)
		out_of_memory();
	if (!fault && !words->we_wordc)
		return error_create("a command is empty");
	if (!fault && !starts_as_script(words->we_wordv[0])) {
		launch->argv = words->we_wordv;
		return NULL;
	}
	launch->shell[0] = (char *)"/bin/sh";
	launch->shell[1] = (char *)"-c";
	launch->shell[2] = (char *)launch->line;
	launch->argv = launch->shell;
	return NULL;
}

struct error *launch_open(struct launch *launch, const char *line, bool show_output)
{
	*launch = (struct launch){ .line = line,
				   .null = open("/dev/null", O_RDWR | O_CLOEXEC),
				   .errors = memfd_create("stderr", MFD_CLOEXEC) };
	if (launch->null < 0 || launch->errors < 0)
		return error_from_errno(errno, "cannot redirect the output of '%s'", line);
	launch->stdio[STDIN_FILENO] = launch->null;
	launch->stdio[STDOUT_FILENO] = show_output ? STDERR_FILENO : launch->null;
	launch->stdio[STDERR_FILENO] = show_output ? -1 : launch->errors;
	return split(launch);
}

void launch_close(struct launch *launch)
{
	if (!launch->line)
		return;
	close_guard(&launch->null);
	close_guard(&launch->errors);
	if (launch->words.we_wordv)
		wordfree(&launch->words);
	*launch = (struct launch){ 0 };
}

static const char *last_line(int fd, char tail[QUOTED_MAX + 1])
{
	off_t size = lseek(fd, 0, SEEK_END);
	ssize_t length = pread(fd, tail, QUOTED_MAX, MAX(size - QUOTED_MAX, 0));

	while (length > 0 && isspace((unsigned char)tail[length - 1]))
		length--;
	tail[MAX(length, 0)] = '\0';
	const char *newline = strrchr(tail, '\n');
	return newline ? newline + 1 : tail;
}

struct error *launch_check(const struct launch *launch, int exit_status)
{
	char tail[QUOTED_MAX + 1];

	if (!exit_status)
		return NULL;
	const char *said = last_line(launch->errors, tail);
	return error_create("'%s' ended with status %d%s%s", launch->line, exit_status,
			    *said ? ": " : "", said);
}
