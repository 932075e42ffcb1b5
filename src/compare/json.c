#include "compare/json.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

json_t *json_must(json_t *value)
{
	if (!value)
		out_of_memory();
	return value;
}

json_t *json_text(const char *bytes)
{
	json_t *valid = json_string(bytes);

	if (valid)
		return valid;
	AUTO_FREE char *text = must_calloc(strlen(bytes) + 1, 4);
	char *end = text;
	for (const unsigned char *byte = (const unsigned char *)bytes; *byte; byte++)
		end += sprintf(end, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
	return json_must(json_string(text));
}

json_t *json_amount(double value)
{
	if (!isfinite(value))
		return json_null();
	bool whole = value == floor(value) && fabs(value) < 0x1p63;
	return json_must(whole ? json_integer((json_int_t)value) : json_real(value));
}

json_t *json_with_cause(json_t *object, const struct cause *cause)
{
	if (cause->id)
		json_object_update_new(object, JSON("{ss so so}", "cause", cause_name(cause->id),
						    "detail", json_text(cause->detail), "fix",
						    json_text(cause->fix)));
	return object;
}

void json_write(FILE *out, json_t *root)
{
	json_dumpf(root, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	fputc('\n', out);
	json_decref(root);
}
