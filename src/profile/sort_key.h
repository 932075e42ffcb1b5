/* What the rows of a table are told apart by. */
#pragma once

#include "profile/profile.h"

enum sort_key {
	KEY_COMM,
	KEY_PID,
	KEY_TID,
	KEY_CPU,
	KEY_DSO,
	KEY_SYMBOL,
	KEY_SRCLINE,
	KEY_SRCFILE,
	KEY_ADDRESS,
	KEY_STATE,
	KEY_CMDLINE,
	KEY_COUNT,
};

/* In the order of their columns, each at most once. */
struct sort_keys {
	enum sort_key items[KEY_COUNT];
	size_t count;
};

/* What no key asks for is 0. */
struct row_key {
	struct profile_task task;
	const struct dso *dso;
	const struct function *function;
	const char *file; /* NULL if it is unknown, and then `dso` is set */
	uint64_t line, address;
};

/* Appends the keys of a list such as "comm,dso". */
struct error *sort_keys_parse(struct sort_keys *keys, const char *list);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
/* Whether rows are finer than functions: addresses, lines or source files. */
bool sort_keys_split_functions(const struct sort_keys *keys);
/* Puts the key before the others, unless it is there. */
void sort_keys_prepend(struct sort_keys *keys, enum sort_key key);

const char *thread_state_name(enum thread_state state);
const char *sort_key_name(enum sort_key key);
const char *sort_key_title(enum sort_key key);
/* One cell of a row. The caller frees it. */
char *row_key_text(const struct row_key *row, enum sort_key key, bool full_paths);
