#include "exact/translate/marks.h"

#include <string.h>

#define WHOLE_MARK 63 /* in the place of a step of the code: the mark itself follows */
#define MARK_WORDS (sizeof(struct mark) / sizeof(uint32_t))

union step {
	struct {
		unsigned code : 6;
		signed pc : 7, instructions : 6, branches : 3;
		unsigned low_state : 8, high_state : 2; /* the two bits between them are rare */
	};
	uint32_t word;
};

#define HIGH_STATE_SHIFT 10

static uint16_t state_of(union step step)
{
	return (uint16_t)(step.low_state | step.high_state << HIGH_STATE_SHIFT);
}

static struct mark take_step(struct mark from, union step step)
{
	return (struct mark){
		(int32_t)((uint32_t)from.pc + (uint32_t)step.pc),
		(uint16_t)(from.code + step.code),
		state_of(step),
		{ (int16_t)(from.debt.instructions + step.instructions),
		  (int16_t)(from.debt.branches + step.branches) },
	};
}

/* False if it is too long. */
static bool step_between(const struct mark *from, const struct mark *to, union step *step)
{
	int code = to->code - from->code, pc = (int32_t)((uint32_t)to->pc - (uint32_t)from->pc);
	int instructions = to->debt.instructions - from->debt.instructions;
	int branches = to->debt.branches - from->debt.branches;

	*step = (union step){ { code, pc, instructions, branches, to->state,
				to->state >> HIGH_STATE_SHIFT } };
	return code != WHOLE_MARK &&
	       !((step->code ^ code) | (step->pc ^ pc) | (step->instructions ^ instructions) |
		 (step->branches ^ branches) | (state_of(*step) ^ to->state));
}

void marks_pack(packed_marks *packed, const struct mark *marks, size_t count)
{
	const struct mark *last = &(const struct mark){ 0 };

	VEC_RESERVE(packed, (1 + MARK_WORDS) * count);
	uint32_t *word = packed->items + packed->count;
	for (const struct mark *mark = marks; mark < marks + count; last = mark++) {
		union step step;

		if (step_between(last, mark, &step)) {
			*word++ = step.word;
			continue;
		}
		*word++ = (union step){ .code = WHOLE_MARK }.word;
		memcpy(word, mark, sizeof(*mark));
		word += MARK_WORDS;
	}
	packed->count = (size_t)(word - packed->items);
}

struct mark marks_find(const uint32_t *words, size_t count, uint32_t code)
{
	struct mark found = { 0 };

	for (size_t at = 0; at < count;) {
		union step step = { .word = words[at++] };
		struct mark next = take_step(found, step);

		if (step.code == WHOLE_MARK && count - at >= MARK_WORDS) {
			memcpy(&next, words + at, sizeof(next));
			at += MARK_WORDS;
		}
		if (next.code > code)
			break;
		found = next;
	}
	return found;
}
