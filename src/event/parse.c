/* A list of events as people type or save it: its commas, lines, spaces and braces. */
#include "base/parse.h"
#include "event/kinds.h"

#include <stdio.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define SEPARATORS ",\r\n"
#define PUNCTUATION ",:/="

struct span {
	const char *start, *end;
};

static size_t space_length(const char *at)
{
	if (starts_with(at, NO_BREAK_SPACE))
		return 2;
	if (starts_with(at, BYTE_ORDER_MARK))
		return 3;
	return *at && strchr(" \t\r\n", *at);
}

char *event_trim(char *text)
{
	while (space_length(text))
		text += space_length(text);
	char *end = text;
	for (char *at = text; *at; at += MAX(space_length(at), 1))
		end = space_length(at) ? end : at + 1;
	*end = '\0';
	return text;
}

static const char *skip_separators(const char *at)
{
	while (*at == ',' || space_length(at))
		at += MAX(space_length(at), 1);
	return at;
}

/* One event, less trailing spaces. Between slashes a comma parts terms;
 * a breakpoint has no terms. */
static struct span scan_event(const char *start)
{
	bool has_terms = strncasecmp(start, "mem:", 4) != 0, in_terms = false, quoted = false;
	const char *end = start;

	for (const char *at = start;
	     *at && (quoted || !strchr(in_terms ? "{}" : "{}" SEPARATORS, *at));) {
		size_t space = space_length(at);

		quoted ^= in_terms && *at == '\'';
		in_terms ^= has_terms && !quoted && *at == '/';
		at += MAX(space, 1);
		end = space ? end : at;
	}
	return (struct span){ start, end };
}

/* Copies the text without the spaces around its punctuation. Any other space is a missing comma. */
static struct error *squeeze(struct span span, char text[static EVENT_TEXT_MAX + 1])
{
	char *out = text;
	bool quoted = false, spaced = false;

	if (span.end - span.start > EVENT_TEXT_MAX)
		return error_create("an event is longer than %d bytes", EVENT_TEXT_MAX);
	for (const char *at = span.start; at < span.end;) {
		size_t space = quoted ? 0 : space_length(at);

		if (!space && ((unsigned char)*at < ' ' || *at == 0x7f))
			return error_create("an event holds the control character 0x%02x", *at);
		if (!quoted && *at == ';')
			return error_create("events are parted by commas, not ';'");
		if (!space && spaced && out > text && !strchr(PUNCTUATION, *at) &&
		    !strchr(PUNCTUATION, out[-1]))
			return error_create("a comma is missing after '%.*s'", (int)(out - text),
					    text);
		if (!space)
			*out++ = *at;
		quoted ^= *at == '\'';
		spaced = space;
		at += MAX(space, 1);
	}
	*out = '\0';
	return NULL;
}

static struct error *parse_event(struct event_list *list, struct span span,
				 const struct group_place *place)
{
	char text[EVENT_TEXT_MAX + 1];
	size_t first = list->events.count;

	TRY(squeeze(span, text));
	TRY(event_resolve(list, text, place));
	for (struct event *event = &list->events.items[first]; event <= &VEC_LAST(&list->events);
	     event++) {
		event->group = place ? list->group_count : 0;
		event->requested = strndup(span.start, (size_t)(span.end - span.start));
		if (!event->requested)
			return &error_no_memory;
	}
	return NULL;
}

static struct error *find_closing_brace(const char **at)
{
	while (*(*at = skip_separators(*at)) != '}') {
		if (!**at)
			return error_create("no '}' closes the group of events");
		if (**at == '{')
			return error_create("groups of events cannot be nested");
		*at = scan_event(*at).end;
	}
	return NULL;
}

/* `at` is on the opening brace, and ends up after the group's modifiers. */
static struct error *parse_group(struct event_list *list, const char **at)
{
	char modifiers[EVENT_TEXT_MAX + 1] = "";
	const char *brace = *at + 1;

	TRY(find_closing_brace(&brace));
	struct span suffix = scan_event(brace + 1);
	TRY(squeeze(suffix, modifiers));
	if (*modifiers && *modifiers != ':')
		return error_create("a comma is missing before '%s'", modifiers);
	struct group_place place = { list->events.count, modifiers + (*modifiers == ':') };
	list->group_count++;
	for (const char *member = skip_separators(*at + 1); member < brace;) {
		struct span span = scan_event(member);

		TRY(parse_event(list, span, &place));
		member = skip_separators(span.end);
	}
	if (list->events.count == place.leader)
		return error_create("a group of events is empty");
	*at = suffix.end;
	return group_align(&list->events.items[place.leader], list->events.count - place.leader);
}

/* perf lets a word before the brace name the group, and never shows it. An event would be lost. */
static struct error *check_group_name(struct span name)
{
	AUTO(event_list_free) struct event_list scratch = { 0 };

	if (name.start == name.end)
		return NULL;
	AUTO(error_guard) struct error *no_event = parse_event(&scratch, name, NULL);
	return no_event ? NULL
			: error_create("a comma is missing after '%s'",
				       scratch.events.items->requested);
}

static struct error *parse_list(struct event_list *list, const char *at)
{
	if (starts_with(at, "\xff\xfe") || starts_with(at, "\xfe\xff"))
		return error_create("the list of events is in UTF-16; save it as UTF-8");
	if (!*skip_separators(at))
		return error_create("the list of events is empty");
	while (*(at = skip_separators(at))) {
		struct span span = scan_event(at);

		if (*at == '}')
			return error_create("no '{' opens the group of events");
		at = span.end;
		if (*at == '{')
			TRY(check_group_name(span));
		TRY(*at == '{' ? parse_group(list, &at) : parse_event(list, span, NULL));
	}
	return NULL;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	size_t events = list->events.count;
	unsigned groups = list->group_count;
	struct error *error = parse_list(list, text);

	while (error && list->events.count > events)
		event_clear(&VEC_POP(&list->events));
	if (error)
		list->group_count = groups;
	return error;
}
