#include "profile/sort_key.h"

#include <inttypes.h>
#include <string.h>

static const struct {
	const char *name, *title;
} columns[KEY_COUNT] = {
	[KEY_COMM] = { "comm", "Command" },
	[KEY_PID] = { "pid", "Pid" },
	[KEY_TID] = { "tid", "Tid" },
	[KEY_CPU] = { "cpu", "CPU" },
	[KEY_DSO] = { "dso", "Shared Object" },
	[KEY_SYMBOL] = { "symbol", "Symbol" },
	[KEY_SRCLINE] = { "srcline", "Source:Line" },
	[KEY_SRCFILE] = { "srcfile", "Source File" },
	[KEY_ADDRESS] = { "address", "Address" },
	[KEY_STATE] = { "state", "State" },
	[KEY_CMDLINE] = { "cmdline", "Command Line" },
};

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[THREAD_STATE_COUNT] = { "running", "blocked", "preempted" };

	return names[state];
}

const char *sort_key_name(enum sort_key key)
{
	return columns[key].name;
}

const char *sort_key_title(enum sort_key key)
{
	return columns[key].title;
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

bool sort_keys_split_functions(const struct sort_keys *keys)
{
	return sort_keys_have(keys, KEY_ADDRESS) || sort_keys_have(keys, KEY_SRCLINE) ||
	       sort_keys_have(keys, KEY_SRCFILE);
}

void sort_keys_prepend(struct sort_keys *keys, enum sort_key key)
{
	if (sort_keys_have(keys, key))
		return;
	memmove(keys->items + 1, keys->items, keys->count++ * sizeof(*keys->items));
	keys->items[0] = key;
}

/* As in perf, the start of a name will do: "sym". */
static struct error *add_key(struct sort_keys *keys, const char *word)
{
	for (enum sort_key key = 0; key < KEY_COUNT; key++) {
		if (strncasecmp(columns[key].name, word, strlen(word)) != 0)
			continue;
		if (!sort_keys_have(keys, key))
			keys->items[keys->count++] = key;
		return NULL;
	}
	if (!strcasecmp(word, "overhead")) /* rows are always in that order */
		return NULL;
	return error_create(
		"'%s' is not one of comm, pid, tid, cpu, dso, symbol, srcline, srcfile, "
		"address, state and cmdline",
		word);
}

struct error *sort_keys_parse(struct sort_keys *keys, const char *list)
{
	AUTO_FREE char *copy = must_strdup(list);

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t"));)
		if (*word)
			TRY(add_key(keys, word));
	return keys->count ? NULL : error_create("'%s' names no key", list);
}

static char *source_text(const struct row_key *row, bool with_line, bool full_paths)
{
	if (!row->file)
		return must_strdup(row->dso->label);
	const char *file = full_paths ? row->file : basename(row->file);
	return with_line ? must_format("%s:%" PRIu64, file, row->line) : must_strdup(file);
}

char *row_key_text(const struct row_key *row, enum sort_key key, bool full_paths)
{
	switch (key) {
	case KEY_COMM:
		return must_strdup(row->task.comm);
	case KEY_PID:
		return must_format("%d", row->task.pid);
	case KEY_TID:
		return must_format("%d", row->task.tid);
	case KEY_CPU:
		return must_format("%" PRId32, row->task.cpu);
	case KEY_DSO:
		return must_strdup(row->dso->name);
	case KEY_SYMBOL:
		return must_strdup(function_label(row->function));
	case KEY_ADDRESS:
		return must_format("0x%" PRIx64, row->address);
	case KEY_STATE:
		return must_strdup(thread_state_name(row->task.state));
	case KEY_CMDLINE:
		return must_strdup(row->task.process->line);
	default:
		return source_text(row, key == KEY_SRCLINE, full_paths);
	}
}
