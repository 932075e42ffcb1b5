/* Each line of the input is one of the kernel's text files, and the last file takes the rest. */
#include "event/event.h"
#include "fuzz.h"
#include "host/host.h"

#include <math.h>
#include <string.h>

static const char *const endings[] = {
	"/format/event", "/format/ldlat", "/loads",  "/loads.scale",
	"/loads.unit",	 "/online",	  "/status",
};
static const char *texts[ARRAY_SIZE(endings)];

static const char *text_for(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		const char *ending = strstr(path, endings[i]);

		if (ending && !strcmp(ending, endings[i]))
			return texts[i];
	}
	return NULL;
}

static void check_events(const char *text)
{
	struct event_list list = { 0 };

	fuzz_succeeded(event_list_parse(&list, text));
	VEC_EACH(event, &list.events) {
		REQUIRE(isfinite(event->scale) && event->scale > 0);
		REQUIRE(memchr(event->unit, '\0', sizeof(event->unit)));
	}
	event_list_free(&list);
}

static void check_cpus(void)
{
	static char text[6 * CPUS_MAX];
	struct cpus cpus, again;

	if (!fuzz_succeeded(host_online_cpus(&cpus)))
		return;
	REQUIRE(fuzz_succeeded(cpus_parse(cpus_format(&cpus, text, sizeof(text)), &again)));
	REQUIRE(!memcmp(&cpus, &again, sizeof(cpus)));
	REQUIRE(strlen(cpus_format(&cpus, text, 8)) < 8);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *input = must_strndup((const char *)data, size);
	char *rest = input;
	struct host_task task;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i] = strsep(&rest, i + 1 < ARRAY_SIZE(texts) ? "\n" : "");
	fuzz_host_text = text_for;
	check_events("cpu_core/loads/");
	check_events("cpu/event=0xfff/");
	check_cpus();
	host_task(1, &task);
	return 0;
}
