/* What a command has said of its causes so far, so that it says each thing once. */
#pragma once

#include "base/intern.h"
#include "diagnose/cause.h"

/* Start with zeros but for `in_full`, under told_free(). */
struct told {
	/* As with -v: a detail is never cut, and only the very same fix is left out. */
	bool in_full;
	struct interner said;
};

/* The detail, less a first clause that an earlier one of that cause began with. */
const char *told_detail(struct told *told, const struct cause *cause);
/* The fix; or NULL if it has none, or an earlier one of that cause began with the same clause. */
const char *told_fix(struct told *told, const struct cause *cause);
void told_free(struct told *told);
