/* cmocka, with the headers that it needs first, and assertions on errors. */
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_ok(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

static inline void assert_fails_with(struct error *error, const char *message)
{
	assert_string_equal(error ? error->message : "(success)", message);
	error_destroy(error);
}
