/* mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS] */
#include "event/kinds.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <string.h>

static struct error *parse_access(const char *letters, uint32_t *access)
{
	*access = (strpbrk(letters, "r") ? HW_BREAKPOINT_R : 0) |
		  (strpbrk(letters, "w") ? HW_BREAKPOINT_W : 0) |
		  (strpbrk(letters, "x") ? HW_BREAKPOINT_X : 0);
	if ((*access & HW_BREAKPOINT_X) && *access != HW_BREAKPOINT_X)
		return error_create("a breakpoint is on data (r, w, rw) or on code (x), not both");
	return NULL;
}

static struct error *parse_place(char *text, struct perf_event_attr *attr)
{
	const char *address = strsep(&text, "/");
	uint64_t start,
		length = attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;

	if (!event_number(address, &start))
		return error_create("'%s' is not an address", address);
	if (text && (!event_number(text, &length) || !length || length > HW_BREAKPOINT_LEN_8))
		return error_create("a breakpoint's length is 1 to 8, not '%s'", text);
	attr->bp_addr = start;
	attr->bp_len = length;
	return NULL;
}

struct error *breakpoint_resolve(struct event *event, char *text, const char **modifiers)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_RW };
	char *place = strsep(&text, ":"), *access = NULL;

	if (text && *text && strspn(text, "rwxRWX") == strcspn(text, ":")) {
		access = event_lower(strsep(&text, ":"));
		TRY(parse_access(access, &attr.bp_type));
	}
	*modifiers = text ? text : "";
	TRY(event_set_name(event, "mem:%s%s%s", event_lower(place), access ? ":" : "",
			   access ? access : ""));
	TRY(parse_place(place, &attr));
	event->kind = EVENT_BREAKPOINT;
	return event_add_counter(event, NULL, &attr);
}
