#include "scope/symbol_name.h"

#include "base/alloc.h"
#include "base/parse.h"
#include "elf/demangle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

static char *stem_of(const char *typed)
{
	/* The mangling has short codes for these. */
	if (strstr(typed, "operator") || strstr(typed, "std::"))
		return must_strdup("");
	if (*typed == '<' && strstr(typed, ">::"))
		typed = strrchr(typed, ':') + 1; /* Rust's <Type as Trait>::name */
	size_t end = strcspn(typed, "<([ "), start = end;
	while (start > 0 && (isalnum((unsigned char)typed[start - 1]) || typed[start - 1] == '_'))
		start--;
	return must_strndup(typed + start, end - start);
}

/* The star of Go's `main.(*T).run` is no wildcard. */
static char *pattern_of(const char *typed)
{
	const char *receiver = strstr(typed, ".(*");

	if (!strpbrk(typed, "*?["))
		return NULL;
	if (!receiver || receiver[3] == ')')
		return must_strdup(typed);
	return must_format("%.*s\\%s", (int)(receiver + 2 - typed), typed, receiver + 2);
}

struct symbol_name symbol_name_create(const char *typed)
{
	if (!typed)
		return (struct symbol_name){ 0 };
	typed += strspn(typed, " \t");
	size_t length = strlen(typed);
	while (length && isspace((unsigned char)typed[length - 1]))
		length--;
	char *trimmed = must_strndup(typed, length);
	char *pattern = pattern_of(trimmed);
	return (struct symbol_name){ trimmed, stem_of(trimmed), pattern, .is_pattern = false };
}

void symbol_name_free(struct symbol_name *name)
{
	free(name->typed);
	free(name->stem);
	free(name->pattern);
}

/* The caller frees it. */
static char *without_suffix(const char *symbol)
{
	return must_strndup(symbol, symbol_is_cold_part(symbol) ? strlen(symbol)
								: symbol_stem_length(symbol));
}

/* Of the brackets at the start, with all that they hold; 0 if they are not closed. */
static size_t bracketed_length(const char *text)
{
	size_t length = 0;
	int depth = 0;

	do {
		char letter = text[length++];

		if (!letter)
			return 0;
		depth += (letter == '<' || letter == '[') - (letter == '>' || letter == ']');
	} while (depth > 0);
	return length;
}

/* Of a piece at the start that the user need not write; 0 if there is none, or it was written. */
static size_t omitted_length(const char *text, const char *typed)
{
	static const char *const pieces[] = { "(anonymous namespace)::", "::<" };

	if (!*typed && !strcmp(text, " const"))
		return strlen(text);
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		if (starts_with(text, pieces[i]) && !starts_with(typed, pieces[i]))
			return strcspn(pieces[i], "<");
	return (*text == '<' || *text == '[') && *text != *typed ? bracketed_length(text) : 0;
}

static bool is_spelling(const char *typed, const char *text)
{
	while (*text || *typed) {
		if (*typed == ' ')
			typed++;
		else if (omitted_length(text, typed))
			text += omitted_length(text, typed);
		else if (*text == ' ')
			text++;
		else if (*text++ != *typed++)
			return false;
	}
	return true;
}

/* Rust's newer mangling gives a method as <Type>::name. */
static void unwrap_type(char *name)
{
	size_t length = *name == '<' ? bracketed_length(name) : 0;

	if (length)
		name[0] = name[length - 1] = ' ';
}

static bool demangles_to(const char *symbol, const char *typed, bool parameters)
{
	AUTO_FREE char *full = demangle(symbol, parameters);

	if (full && *typed != '<')
		unwrap_type(full);
	return full && is_spelling(typed, full);
}

static bool matches_name(const struct symbol_name *name, const char *symbol)
{
	if (!strstr(symbol, name->stem))
		return false;
	AUTO_FREE char *plain = without_suffix(symbol);
	if (!strcmp(symbol, name->typed) || !strcmp(plain, name->typed))
		return true;
	/* Go has the arguments of a generic function in brackets. */
	return !symbol_is_cold_part(symbol) &&
	       ((strchr(plain, '[') && is_spelling(name->typed, plain)) ||
		demangles_to(plain, name->typed, false) || demangles_to(plain, name->typed, true));
}

char *symbol_name_as_written(const char *symbol, bool parameters)
{
	AUTO_FREE char *plain = without_suffix(symbol);

	return demangle(plain, parameters) ?: TAKE(plain);
}

/* Takes out what the user need not write. False if there was nothing. */
static bool shorten(char *name)
{
	char *to = name;
	const char *from = name;

	unwrap_type(name);
	while (*from) {
		size_t omitted = *from == ' ' ? 1 : omitted_length(from, "");

		if (omitted)
			from += omitted;
		else
			*to++ = *from++;
	}
	*to = '\0';
	return to != from;
}

static bool matches_pattern(const char *pattern, const char *symbol)
{
	if (symbol_is_cold_part(symbol))
		return false;
	if (starts_with(pattern, "_Z") || starts_with(pattern, "_R"))
		return !fnmatch(pattern, symbol, 0);
	AUTO_FREE char *name = symbol_name_as_written(symbol, strchr(pattern, '('));
	return !fnmatch(pattern, name, 0) || (shorten(name) && !fnmatch(pattern, name, 0));
}

bool symbol_name_matches(const struct symbol_name *name, const char *symbol)
{
	return name->typed && (name->is_pattern ? matches_pattern(name->pattern, symbol)
						: matches_name(name, symbol));
}

bool symbol_name_selects(const struct symbol_name *name, const struct elf_function *function)
{
	return !(name->is_pattern && function->label) &&
	       symbol_name_matches(name, function->name) &&
	       (!elf_function_is_part(function) || !strcmp(name->typed, function->name));
}

void symbol_name_offer(const char *symbol, struct nearest *nearest)
{
	AUTO_FREE char *name = symbol_name_as_written(symbol, strchr(nearest->wanted, '('));

	if (!symbol_is_cold_part(symbol))
		nearest_offer(nearest, name);
}
