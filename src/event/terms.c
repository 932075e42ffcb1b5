/* The terms between an event's slashes: common ones, a PMU's format fields, and its events. */
#include "base/nearest.h"
#include "event/kinds.h"
#include "host/files.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct term {
	const char *key;
	const char *value; /* NULL if it has none */
};

/* perf's terms that change how samples are taken, which tally sets for a whole run. */
static const char *const unsupported[] = {
	"aux-output", "aux-sample-size", "branch_type", "call-graph",	"inherit",
	"max-stack",  "metric-id",	 "no-inherit",	"no-overwrite", "nr",
	"overwrite",  "percore",	 "stack-size",	"time",
};

/* Cuts the next term off the list. A value in single quotes may hold commas. */
static struct term take_term(char **list)
{
	char *key = *list, *end = key + strcspn(key, ",="), *value = NULL;

	if (*end == '=') {
		*end++ = '\0';
		value = end + (*end == '\'');
		end = value + strcspn(value, value == end ? "," : "'");
		if (*end == '\'')
			*end++ = '\0';
	}
	*list = end + (*end == ',');
	if (*end == ',')
		*end = '\0';
	return (struct term){ event_lower(key), value };
}

static struct error *term_number(const struct term *term, uint64_t *number)
{
	*number = 1;
	if (term->value && !event_number(term->value, number))
		return error_create("'%s' takes a number of at most 64 bits, not '%s'", term->key,
				    term->value);
	return NULL;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static struct error *set_field(struct perf_event_attr *attr, char *format, const struct term *term)
{
	__u64 *field = config_field(attr, strsep(&format, ":"));
	struct cpus bits; /* the same syntax as a list of CPUs */
	uint64_t value;

	TRY(term_number(term, &value));
	AUTO(error_guard) struct error *malformed = format ? cpus_parse(format, &bits) : NULL;
	if (!field || !format || malformed || cpus_next(&bits, 63) >= 0)
		return error_create("the kernel gives '%s' a format that tally cannot set",
				    term->key);
	CPUS_EACH(bit, &bits) {
		*field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	if (value)
		return error_create("%s=%s does not fit in %zu bits", term->key,
				    term->value ? term->value : "1", cpus_count(&bits));
	return NULL;
}

static bool offer_name(const char *name, void *nearest)
{
	if (!strchr(name, '.'))
		nearest_offer(nearest, name);
	return true;
}

static struct error *unknown_term(const struct pmu *pmu, const char *key)
{
	struct nearest nearest = { .wanted = key };

	for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
		if (!strcmp(key, unsupported[i]))
			return error_create("the term '%s' is not supported", key);
	if (!pmu)
		return error_create("unknown term '%s'", key);
	host_each(offer_name, &nearest, PMU_FOLDER "/%s/format", pmu->name);
	host_each(offer_name, &nearest, PMU_FOLDER "/%s/events", pmu->name);
	return error_create("%s has no term or event '%s'%s", pmu->name, key,
			    nearest_hint(&nearest));
}

static bool read_format(const struct pmu *pmu, const char *key, char *format, size_t size)
{
	return pmu && *key && !strchr(key, '/') &&
	       !host_read(format, size, PMU_FOLDER "/%s/format/%s", pmu->name, key);
}

static struct error *set_number(struct event *event, struct event_counter *counter,
				const struct term *term)
{
	struct perf_event_attr *attr = &counter->attr;
	bool freq = !strcmp(term->key, "freq");
	__u64 *field = config_field(attr, term->key);
	char format[256];
	uint64_t number;

	if (freq || !strcmp(term->key, "period")) {
		field = &attr->sample_period;
		attr->freq = freq;
		event->own_period = true;
	} else if (read_format(counter->pmu, term->key, format, sizeof(format))) {
		return set_field(attr, format, term);
	} else if (!field) {
		return unknown_term(counter->pmu, term->key);
	}
	TRY(term_number(term, &number));
	*field = number;
	return NULL;
}

static struct error *read_scale(struct event *event, const struct pmu *pmu, const char *alias)
{
	char text[128], *end;

	host_read(event->unit, sizeof(event->unit), PMU_FOLDER "/%s/events/%s.unit", pmu->name,
		  alias);
	if (host_read(text, sizeof(text), PMU_FOLDER "/%s/events/%s.scale", pmu->name, alias))
		return NULL;
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	if (!plain)
		return &error_no_memory;
	event->scale = strtod_l(text, &end, plain);
	freelocale(plain);
	if (*end || !isfinite(event->scale) || event->scale <= 0)
		return error_create("the kernel gives '%s' the scale '%s'", alias, text);
	return NULL;
}

static bool gives_value(const char *terms, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = terms; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
		if (!strncasecmp(at, key, length) && at[length] == '=')
			return true;
	return false;
}

/* An event in sysfs is a list of terms; one with the value "?" is for the user to give. */
static struct error *expand_alias(struct event *event, struct event_counter *counter,
				  const char *alias, const char *typed)
{
	char text[EVENT_TEXT_MAX];
	int number = host_read(text, sizeof(text), PMU_FOLDER "/%s/events/%s", counter->pmu->name,
			       alias);

	if (number)
		return error_from_errno(number, "cannot read the event '%s'", alias);
	for (char *rest = text; *rest;) {
		struct term term = take_term(&rest);

		if (gives_value(typed, term.key))
			continue;
		if (term.value && !strcmp(term.value, "?"))
			return error_create("'%s' needs a value for the term '%s'", alias,
					    term.key);
		TRY(set_number(event, counter, &term));
	}
	return read_scale(event, counter->pmu, alias);
}

/* A generic or raw event inside a PMU's slashes, such as cpu_core/cycles/ and cpu/r1a8/. */
static struct error *expand_generic(struct event *event, struct event_counter *counter,
				    const struct term *term)
{
	AUTO(event_clear) struct event generic = { 0 };

	TRY(generic_resolve(&generic, term->key, counter->pmu));
	if (!generic.counter_count || (generic.generic && !counter->pmu->core))
		return set_number(event, counter, term);
	if (generic.generic)
		counter->attr.type = generic.counters[0].attr.type;
	counter->attr.config =
		generic.generic ? generic.counters[0].attr.config : generic.generic_config;
	return NULL;
}

static struct error *apply_term(struct event *event, struct event_counter *counter,
				const struct term *term, const char *typed)
{
	char alias[EVENT_TEXT_MAX];

	if (term->value || !counter->pmu)
		return set_number(event, counter, term);
	if (sysfs_find_alias(counter->pmu, term->key, alias, sizeof(alias)))
		return expand_alias(event, counter, alias, typed);
	return expand_generic(event, counter, term);
}

struct error *terms_apply(struct event *event, const char *terms)
{
	char copy[EVENT_TEXT_MAX + 1];

	snprintf(copy, sizeof(copy), "%s", terms);
	for (char *rest = copy; *rest;) {
		struct term term = take_term(&rest);

		if (!strcmp(term.key, "name")) {
			if (!term.value || !*term.value)
				return error_create("the term 'name' needs a value");
			TRY(event_set_name(event, "%s", term.value));
			event->own_name = true;
			continue;
		}
		/* Such a term may turn a generic event into any other. */
		if (strcmp(term.key, "period") != 0 && strcmp(term.key, "freq") != 0)
			event->generic = false;
		for (size_t i = 0; i < event->counter_count; i++)
			TRY(apply_term(event, &event->counters[i], &term, terms));
	}
	return NULL;
}
