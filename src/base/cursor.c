#include "base/cursor.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct error *error_at(const struct cursor *in, const char *format, ...)
{
	char reason[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	return error_create("at offset %" PRIu64 ": %s", cursor_offset(in), reason);
}

struct error *cursor_overrun(const struct cursor *in, uint64_t wanted)
{
	return error_at(in, "%" PRIu64 " bytes are needed and %zu are left", wanted,
			cursor_left(in));
}

struct error *cursor_string(struct cursor *in, const char **text)
{
	const uint8_t *nul = memchr(in->at, 0, cursor_left(in));

	*text = "";
	if (!nul)
		return error_at(in, "a string has no end");
	*text = (const char *)in->at;
	in->at = nul + 1;
	return NULL;
}
