#include "target/symbol_name.h"

#include "base/alloc.h"

#include <ctype.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY
#include <libiberty/demangle.h>

static char *demangle(const char *symbol, bool parameters)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | (parameters ? DMGL_PARAMS : 0));
}
#else
static char *demangle(const char *symbol, bool parameters)
{
	(void)symbol;
	(void)parameters;
	return NULL;
}
#endif

/* What follows the name of a version or a clone. A ".cold" piece is jumped to, never called. */
static const char *const suffixes[] = { "@",	  ".constprop.", ".isra.",
					".part.", ".lto_priv.",	 ".llvm." };

static char *stem_of(const char *typed)
{
	/* The mangling has short codes for these. */
	if (strstr(typed, "operator") || strstr(typed, "std::"))
		return must_strdup("");
	size_t end = strcspn(typed, "<( "), start = end;
	while (start > 0 && (isalnum((unsigned char)typed[start - 1]) || typed[start - 1] == '_'))
		start--;
	return must_strndup(typed + start, end - start);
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
	return (struct symbol_name){ .typed = trimmed, .stem = stem_of(trimmed) };
}

void symbol_name_free(struct symbol_name *name)
{
	free(name->typed);
	free(name->stem);
}

/* The caller frees it. */
static char *without_suffix(const char *symbol)
{
	size_t length = strlen(symbol);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes) && !strstr(symbol, ".cold"); i++) {
		const char *suffix = strstr(symbol, suffixes[i]);

		if (suffix)
			length = MIN(length, (size_t)(suffix - symbol));
	}
	return must_strndup(symbol, length);
}

/* What is left of `text` after `prefix`, with spaces ignored; NULL if it does not start so. */
static const char *after(const char *text, const char *prefix)
{
	for (;; text++, prefix++) {
		text += strspn(text, " ");
		prefix += strspn(prefix, " ");
		if (!*prefix)
			return text;
		if (*text != *prefix)
			return NULL;
	}
}

/* Whether all of the text is template arguments and ABI tags. */
static bool only_brackets(const char *text)
{
	int depth = 0;

	for (; *text && (depth > 0 || strchr("<[", *text)); text++)
		depth += (*text == '<' || *text == '[') - (*text == '>' || *text == ']');
	return !*text && !depth;
}

static bool demangles_to(const char *symbol, const char *typed, bool parameters)
{
	AUTO_FREE char *full = demangle(symbol, parameters);
	const char *rest = full ? after(full, typed) : NULL;

	return rest && only_brackets(rest);
}

bool symbol_name_matches(const struct symbol_name *name, const char *symbol)
{
	if (!name->typed || !strstr(symbol, name->stem))
		return false;
	AUTO_FREE char *plain = without_suffix(symbol);
	if (!strcmp(symbol, name->typed) || !strcmp(plain, name->typed))
		return true;
	return !strstr(symbol, ".cold") &&
	       (demangles_to(plain, name->typed, false) || demangles_to(plain, name->typed, true));
}

void symbol_name_offer(const char *symbol, struct nearest *nearest)
{
	AUTO_FREE char *plain = without_suffix(symbol);
	AUTO_FREE char *demangled = demangle(plain, strchr(nearest->wanted, '('));

	if (!strstr(symbol, ".cold"))
		nearest_offer(nearest, demangled ? demangled : plain);
}
