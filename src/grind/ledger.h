/* What a process, or one of its threads, has cost since its last dump. */
#pragma once

#include "grind/columns.h"
#include "profile/contexts.h"

/* A line's cost, by one of its locations; or the inclusive cost of its calls of one function. */
struct entry {
	const struct location *location, *callee;
	uint64_t calls;
	struct counts counts;
};

typedef VEC(struct entry) entry_list;

/* Start with the first two, and zeros. */
struct ledger {
	size_t columns;
	bool by_address; /* each instruction has entries of its own */
	entry_list entries;
	struct interner keys; /* of those */
	struct counts total;
	struct contexts contexts;
	VEC(uint64_t) gains;  /* each a struct gain */
	VEC(uint32_t) places; /* by context: where its gain is in those, plus one */
};

void ledger_add_sample(struct ledger *ledger, struct resolver *resolver,
		       const struct record *sample);
/* A call that does not count is still needed, as the parent of later ones. */
void ledger_add_call(struct ledger *ledger, struct resolver *resolver, const struct record *call,
		     bool counts);
/* Makes entries of the calls. Nothing more may be added before ledger_zero(). */
void ledger_close(struct ledger *ledger, const struct resolver *resolver);
void ledger_zero(struct ledger *ledger);
void ledger_free(struct ledger *ledger);
