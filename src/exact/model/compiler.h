/*
 * Makes machine code of steps that run often. It does what interpret() would, with all that is the
 * same each time left out, and goes from one step to the next by itself. No number depends on it.
 */
#pragma once

#include "exact/model/state.h"

/* Once the simulator's `compiled_size` is over this, no step may get a body, a link or an entry. */
#define MOST_COMPILED (10 << 20)

/* NULL if the CPU or the system allows none. */
struct compiler *compiler_create(struct simulator *simulator);
void compiler_destroy(struct compiler *compiler);
/* Before the steps go. */
void compiler_empty(struct compiler *compiler);

/*
 * Gives `step` a body. It must have been interpreted whole. If `from` is not NULL, it has a body
 * too, its branch has just been followed to `step`, and its code will go that way by itself from
 * now on.
 */
void compiler_add(struct compiler *compiler, struct step *from, struct step *step);
/* A branch that has gone only one way has now gone both. */
void compiler_note_variation(struct compiler *compiler, uint32_t site);

struct compiled_run {
	const uint8_t *record; /* the next; NULL if one made no sense */
	struct step *last;     /* whose branch is left to the caller */
};

/*
 * Follows the record of a step that has a body, and as many of those that start before `end` as it
 * can. The batch of sites must have room for all of them.
 */
struct compiled_run compiler_run(struct compiler *compiler, struct step *step,
				 const uint8_t *record, const uint8_t *end);
