/* Errors are objects. NULL is success; the caller owns an error; only cli/ prints or exits. */
#pragma once

#include "base/util.h"

struct error {
	int number;	     /* the errno behind it, or 0 */
	const char *message; /* one line, in lower case, with no full stop */
};

/* Returned, never allocated, when memory runs out. error_destroy() accepts it. */
extern struct error error_no_memory;

struct error *error_create(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
/* Appends the text of errno `number` to the message. */
struct error *error_from_errno(int number, const char *format, ...) PRINTF(2, 3)
	__attribute__((returns_nonnull));
/* Puts "context: " before the message. Consumes `error`, and passes NULL through. */
struct error *error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);
void error_destroy(struct error *error);

static inline void error_guard(struct error **error)
{
	error_destroy(*error);
}

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *error_ = (call);                                                     \
		if (error_)                                                                        \
			return error_;                                                             \
	} while (0)
