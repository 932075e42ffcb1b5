#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct error error_no_memory = { .number = ENOMEM, .message = "out of memory" };

PRINTF(3, 0)
static struct error *create(int number, const char *reason, const char *format, va_list arguments)
{
	char *head;

	if (vasprintf(&head, format, arguments) < 0)
		return &error_no_memory;
	size_t size = strlen(head) + (reason ? strlen(reason) + 2 : 0) + 1;
	struct error *error = malloc(sizeof(*error) + size);
	if (error) {
		char *message = (char *)(error + 1);

		snprintf(message, size, "%s%s%s", head, reason ? ": " : "", reason ? reason : "");
		*error = (struct error){ .number = number, .message = message };
	}
	free(head);
	return error ? error : &error_no_memory;
}

struct error *error_create(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = create(0, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_from_errno(int number, const char *format, ...)
{
	char buffer[128];
	va_list arguments;

	va_start(arguments, format);
	struct error *error =
		create(number, strerror_r(number, buffer, sizeof(buffer)), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	struct error *outer = create(error->number, error->message, format, arguments);
	va_end(arguments);
	error_destroy(error);
	return outer;
}

void error_destroy(struct error *error)
{
	if (error != &error_no_memory)
		free(error);
}
