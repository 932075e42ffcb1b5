#include "profile/sample_filter.h"

#include <ctype.h>
#include <string.h>

#define NS_PER_SECOND 1000000000

/* A comma within brackets is part of a name, as in "pair<int, int>::swap". */
static size_t name_length(const char *text)
{
	size_t length = 0;

	for (int depth = 0; text[length] && (depth > 0 || text[length] != ','); length++)
		depth += !!strchr("<(", text[length]) - !!strchr(">)", text[length]);
	return length;
}

static void push_trimmed(name_list *names, const char *text, size_t length)
{
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	if (length)
		VEC_PUSH(names, must_strndup(text, length));
}

static void split(const word_list *words, name_list *names)
{
	VEC_EACH(word, words) {
		for (const char *rest = *word; *rest; rest += *rest == ',') {
			push_trimmed(names, rest, name_length(rest));
			rest += name_length(rest);
		}
	}
}

static void names_free(name_list *names)
{
	VEC_EACH(name, names)
		free(*name);
	VEC_FREE(names);
}

static struct error *parse_ids(const word_list *words, struct map *set)
{
	AUTO(names_free) name_list names = { 0 };
	int64_t id;

	split(words, &names);
	VEC_EACH(name, &names) {
		TRY(parse_integer(*name, -1, INT32_MAX, &id));
		map_slot(set, (uint32_t)id);
	}
	return NULL;
}

static struct error *parse_cpus(const word_list *words, struct cpus *set)
{
	struct cpus named;

	VEC_EACH(word, words) {
		TRY(cpus_parse(*word, &named));
		CPUS_EACH(cpu, &named)
			cpus_add(set, cpu);
	}
	return NULL;
}

/* Digit by digit, since a double cannot hold a year's nanoseconds.
 * Leaves `time` if there is none. */
static const char *take_seconds(const char *text, uint64_t *time)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return text;
	*time = MIN(strtoull(text, &end, 10), UINT64_MAX / NS_PER_SECOND - 1) * NS_PER_SECOND;
	if (*end != '.')
		return end;
	for (uint64_t unit = NS_PER_SECOND / 10; isdigit((unsigned char)*++end); unit /= 10)
		*time += unit * (uint64_t)(*end - '0');
	return end;
}

static struct error *parse_spans(const char *text, struct sample_filter *filter)
{
	for (const char *rest = text + strspn(text, " "); *rest; rest += strspn(rest, " ")) {
		struct time_span span = { 0, UINT64_MAX };

		rest = take_seconds(rest, &span.first);
		if (*rest == ',')
			rest = take_seconds(rest + 1 + strspn(rest + 1, " "), &span.last);
		if (*rest && *rest != ' ')
			return error_create("'%s' is not START,END in seconds", text);
		if (span.first > span.last)
			return error_create("'%s' ends before it starts", text);
		VEC_PUSH(&filter->spans, span);
	}
	return NULL;
}

struct error *sample_filter_complete(struct sample_filter *filter)
{
	split(&filter->comms, &filter->comm_names);
	split(&filter->dsos, &filter->dso_names);
	split(&filter->symbols, &filter->symbol_names);
	TRY(error_prefix(parse_ids(&filter->pids, &filter->pid_set), "--pid"));
	TRY(error_prefix(parse_ids(&filter->tids, &filter->tid_set), "--tid"));
	TRY(error_prefix(parse_cpus(&filter->cpus, &filter->cpu_set), "--cpu"));
	VEC_EACH(text, &filter->times)
		TRY(error_prefix(parse_spans(*text, filter), "--time"));
	return NULL;
}

void sample_filter_free(struct sample_filter *filter)
{
	word_list *lists[] = { &filter->comms, &filter->pids,	 &filter->tids, &filter->cpus,
			       &filter->dsos,  &filter->symbols, &filter->times };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		VEC_FREE(lists[i]);
	names_free(&filter->comm_names);
	names_free(&filter->dso_names);
	names_free(&filter->symbol_names);
	map_free(&filter->pid_set);
	map_free(&filter->tid_set);
	VEC_FREE(&filter->spans);
}

static bool allows_name(const name_list *names, const char *wanted)
{
	VEC_EACH(name, names)
		if (!strcmp(*name, wanted))
			return true;
	return !names->count;
}

static bool allows_id(const struct map *set, pid_t id)
{
	return !set->count || map_find(set, (uint32_t)id);
}

static bool allows_time(const struct sample_filter *filter, uint64_t time)
{
	VEC_EACH(span, &filter->spans)
		if (span->first <= time && time <= span->last)
			return true;
	return !filter->spans.count;
}

bool sample_filter_accepts(const void *context, const struct record *record, const char *comm)
{
	const struct sample_filter *filter = context;

	return allows_name(&filter->comm_names, comm) && allows_id(&filter->pid_set, record->pid) &&
	       allows_id(&filter->tid_set, record->tid) && allows_time(filter, record->time) &&
	       (!filter->cpus.count || cpus_has(&filter->cpu_set, record->cpu));
}

bool sample_filter_clip(const struct sample_filter *filter, struct record *sample)
{
	uint64_t end = sample->time, start = end - MIN(end, sample->sample.period), kept = 0;

	if (!filter->spans.count)
		return true;
	VEC_EACH(span, &filter->spans) {
		uint64_t first = MAX(start, span->first), last = MIN(end, span->last);

		if (first >= last)
			continue;
		kept += last - first;
		sample->time = last;
	}
	sample->sample.period = MIN(kept, end - start);
	return kept;
}

bool sample_filter_accepts_function(const struct sample_filter *filter,
				    const struct function *function)
{
	return allows_name(&filter->symbol_names, function->name) &&
	       (allows_name(&filter->dso_names, function->dso->name) ||
		allows_name(&filter->dso_names, function->dso->path));
}
