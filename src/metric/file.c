/* Metrics and events in the JSON of perf's pmu-events,
 * of Intel's perfmon and of Arm's telemetry. */
#include "base/parse.h"
#include "metric/definitions.h"

#include "base/json_text.h"
#include "metric/intel_form.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct loader {
	struct definitions *set;
	const char *path;  /* or NULL */
	json_t *standards; /* Arm's common entries, by name in lower case; loaded on first need */
};

static char *lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return text;
}

/* Of "0x2A,0x2B", the first. */
static uint64_t number_in(const json_t *entry, const char *key)
{
	const json_t *value = json_object_get(entry, key);
	const char *text = json_string_value(value);
	double plain = json_number_value(value);

	if (!text)
		return plain > 0 && plain < 0x1p63 ? (uint64_t)plain : 0;
	return strtoull(text, NULL, strncasecmp(text, "0x", 2) ? 10 : 16);
}

/* The PMU that a "Unit" means. To be freed. */
static char *pmu_of(const char *unit)
{
	static const char *const special[][2] = {
		{ "cpu", "" },	       { "CBO", "cbox" },     { "QPI LL", "qpi" },
		{ "UPI LL", "upi" },   { "SBO", "sbox" },     { "iMPH-U", "arb" },
		{ "L3PMC", "amd_l3" }, { "DFPMC", "amd_df" }, { "UMCPMC", "amd_umc" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(special); i++)
		if (!strcmp(unit, special[i][0]))
			return must_strdup(special[i][1]);
	return lower(must_strdup(unit));
}

static const char *extra_register(uint64_t index)
{
	if (index == 0x3f6)
		return "ldlat";
	return index == 0x3f7 ? "frontend" : "offcore_rsp";
}

static void write_terms(FILE *out, const json_t *entry, bool of_core)
{
	static const char *const fields[][2] = {
		{ "CounterMask", "cmask" },
		{ "EdgeDetect", "edge" },
		{ "Invert", "inv" },
		{ "AnyThread", "any" },
		{ "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },
		{ "RdWrMask", "rdwrmask" },
		{ "EnAllCores", "enallcores" },
		{ "SliceId", "sliceid" },
		{ "EnAllSlices", "enallslices" },
		{ "ThreadMask", "threadmask" },
		{ "NodeType", "type" },
	};
	uint64_t code = number_in(entry, "EventCode") | number_in(entry, "ExtSel") << 8;
	uint64_t mask = number_in(entry, "UMask");
	const char *filter = text_in(entry, "Filter");

	/* Intel gives the first two fixed counters codes of their own,
	 * which Linux does not take. */
	if (of_core && !code && (mask == 1 || mask == 2)) {
		code = mask == 1 ? 0xc0 : 0x3c;
		mask = 0;
	}
	if (!number_in(entry, "PortMask") && !number_in(entry, "FCMask"))
		mask |= number_in(entry, "UMaskExt") << 8;
	if (json_object_get(entry, "ConfigCode"))
		fprintf(out, "config=%#" PRIx64, number_in(entry, "ConfigCode"));
	else if (json_object_get(entry, "EventidCode"))
		fprintf(out, "eventid=%#" PRIx64, number_in(entry, "EventidCode"));
	else
		fprintf(out, "event=%#" PRIx64, code);
	if (mask)
		fprintf(out, ",umask=%#" PRIx64, mask);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (number_in(entry, fields[i][0]))
			fprintf(out, ",%s=%#" PRIx64, fields[i][1], number_in(entry, fields[i][0]));
	if (number_in(entry, "MSRIndex"))
		fprintf(out, ",%s=%#" PRIx64, extra_register(number_in(entry, "MSRIndex")),
			number_in(entry, "MSRValue"));
	if (strchr(filter, '='))
		fprintf(out, ",%s", filter);
	else if (number_in(entry, "FILTER_VALUE"))
		fprintf(out, ",config1=%#" PRIx64,
			number_in(entry, "FILTER_VALUE") << (strcmp(filter, "Filter1") ? 0 : 32));
}

static void add_event(struct definitions *set, const json_t *entry, const char *pmu)
{
	AUTO_FREE char *terms = NULL;
	size_t size;
	FILE *out = must_open_memstream(&terms, &size);

	write_terms(out, entry, !*pmu || starts_with(pmu, "cpu_"));
	if (fclose(out))
		out_of_memory();
	definitions_add_event(set,
			      (struct event_definition){ text_in(entry, "EventName"), pmu, terms });
}

static struct error *add_metric(struct definitions *set, const json_t *entry, const char *pmu)
{
	AUTO_FREE char *translated = NULL;
	struct metric_definition metric = { text_in(entry, "MetricName"),
					    text_in(entry, "MetricExpr"),
					    text_in(entry, "BriefDescription"),
					    text_in(entry, "MetricGroup"),
					    .pmu = starts_with(pmu, "cpu_") ? pmu : "" };
	char *unit;

	metric.scale = strtod(text_in(entry, "ScaleUnit"), &unit);
	metric.unit = *unit ? unit : text_in(entry, "UnitOfMeasure");
	if (!*metric.text)
		metric.text = translated = intel_formula(entry);
	if (!*metric.text)
		return error_create("the metric '%s' has no MetricExpr", metric.name);
	definitions_add_metric(set, metric);
	return NULL;
}

static struct error *read_json(const char *path, json_t **root)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_from_errno(errno, "cannot open it")
		      : json_text_read(fd, METRIC_FILE_SIZE_MAX, 0, root);
}

static void add_standards(struct loader *loader, const char *path)
{
	json_auto_t *root = NULL;
	json_t *entry;
	size_t index;

	error_destroy(read_json(path, &root));
	json_array_foreach(root, index, entry)
	{
		AUTO_FREE char *name = must_strdup(
			text_in(entry, *text_in(entry, "EventName") ? "EventName" : "MetricName"));

		json_object_set(loader->standards, lower(name), entry);
	}
}

/* perf keeps them two folders above those of the models. */
static const json_t *standard_named(struct loader *loader, const char *name)
{
	static const char *const files[] = { "common-and-microarch", "recommended", "sbsa" };
	AUTO_FREE char *key = lower(must_strdup(name));

	if (!loader->standards && loader->path) {
		int folder = (int)(basename(loader->path) - loader->path);

		loader->standards = json_object();
		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			AUTO_FREE char *path =
				must_format("%.*s../../%s.json", folder, loader->path, files[i]);

			add_standards(loader, path);
		}
	}
	return json_object_get(loader->standards, key);
}

static struct error *add_entry(struct loader *loader, json_t *entry)
{
	const char *standard = text_in(entry, "ArchStdEvent");

	if (*standard)
		json_object_update_missing(entry, (json_t *)standard_named(loader, standard));
	if (*standard && *text_in(entry, "MetricExpr") && !*text_in(entry, "MetricName"))
		json_object_set_new(entry, "MetricName", json_string(standard));
	AUTO_FREE char *pmu = pmu_of(text_in(entry, "Unit"));
	if (*text_in(entry, "EventName"))
		add_event(loader->set, entry, pmu);
	return *text_in(entry, "MetricName") ? add_metric(loader->set, entry, pmu) : NULL;
}

static struct error *add_entries(struct loader *loader, const json_t *entries)
{
	json_t *entry;
	size_t index;

	json_array_foreach(entries, index, entry) TRY(add_entry(loader, entry));
	return NULL;
}

/* Arm lists the members of each group. To be freed. */
static char *arm_groups_of(json_t *groups, const char *metric)
{
	char *all = must_strdup("");
	json_t *group, *member;
	const char *name;
	size_t index;

	json_object_foreach(groups, name, group)
	{
		json_array_foreach(json_object_get(group, "metrics"), index, member)
		{
			if (strcmp(json_string_value(member) ?: "", metric) != 0)
				continue;
			AUTO_FREE char *before = all;
			all = must_format("%s%s%s", before, *before ? ";" : "", name);
		}
	}
	return all;
}

static void add_arm_form(struct definitions *set, const json_t *root)
{
	json_t *groups = json_object_get(json_object_get(root, "groups"), "metrics"), *entry;
	const char *name;

	json_object_foreach(json_object_get(root, "events"), name, entry)
	{
		AUTO_FREE char *terms = must_format("event=%#" PRIx64, number_in(entry, "code"));

		if (json_object_get(entry, "code"))
			definitions_add_event(set, (struct event_definition){ name, "", terms });
	}
	json_object_foreach(json_object_get(root, "metrics"), name, entry)
	{
		AUTO_FREE char *own = arm_groups_of(groups, name);

		definitions_add_metric(
			set, (struct metric_definition){ name, text_in(entry, "formula"),
							 text_in(entry, "title"), own,
							 .unit = text_in(entry, "units") });
	}
}

static struct error *add_root(struct definitions *set, const char *path, const json_t *root)
{
	struct loader loader = { set, path, NULL };
	struct error *error = add_entries(&loader, root);

	error = error ?: add_entries(&loader, json_object_get(root, "Events"));
	error = error ?: add_entries(&loader, json_object_get(root, "Metrics"));
	add_arm_form(set, root);
	json_decref(loader.standards);
	return error;
}

struct error *definitions_parse(struct definitions *set, const char *bytes, size_t size)
{
	json_auto_t *root = NULL;

	TRY(json_text_parse(bytes, size, 0, &root));
	return add_root(set, NULL, root);
}

static struct error *load_file(struct definitions *set, const char *path)
{
	json_auto_t *root = NULL;
	struct error *error = read_json(path, &root);

	return error_prefix(error ?: add_root(set, path, root), "%s", path);
}

static int is_json(const struct dirent *entry)
{
	return !fnmatch("*.json", entry->d_name, FNM_PERIOD);
}

static struct error *load_folder(struct definitions *set, const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_json, alphasort);
	struct error *error = count < 0 ? error_from_errno(errno, "%s", folder) : NULL;

	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = must_format("%s/%s", folder, entries[i]->d_name);

		error = error ?: load_file(set, path);
		free(entries[i]);
	}
	return error;
}

struct error *definitions_load(struct definitions *set, const char *path)
{
	size_t before = set->metrics.count + set->events.count;
	struct stat file;

	TRY(!stat(path, &file) && S_ISDIR(file.st_mode) ? load_folder(set, path)
							: load_file(set, path));
	if (set->metrics.count + set->events.count == before)
		return error_create("%s has no metrics or events in the form of perf, Intel or Arm",
				    path);
	return NULL;
}
