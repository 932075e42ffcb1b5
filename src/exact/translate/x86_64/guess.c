/*
 * Guesses where a unit's blocks will be, so that branches to those ahead can be short. Smaller code
 * stays longer in the CPU's caches. A guess that is too low only costs a second attempt.
 */
#include "exact/translate/x86_64/writer.h"

#define SLOT_ACCESS_SIZE 9
#define SUM_STEP_SIZE 4
#define COUNTER_STEP_SIZE 22

/* To lend them to the program, or to take them back. */
static unsigned exchange_size(uint32_t registers)
{
	return SLOT_ACCESS_SIZE *
	       (!!(registers & STOLEN_REGISTERS) + !!(registers & TEMP_REGISTERS) +
		2 * !!(registers & SUM_REGISTERS));
}

static unsigned guess_size(const struct block *block, bool sums)
{
	static const uint8_t growth[SHAPE_SYSCALL + 1] = {
		[SHAPE_CONDITIONAL] = 3,    [SHAPE_COUNTED_LOOP] = 10, [SHAPE_CALL] = 60,
		[SHAPE_INDIRECT_CALL] = 90, [SHAPE_JUMP] = 3,	       [SHAPE_INDIRECT_JUMP] = 20,
		[SHAPE_RETURN] = 20,	    [SHAPE_SYSCALL] = 30,
	};
	uint32_t in = registers_lent(block->in), out = registers_lent(block->out);
	uint32_t lent = in | out | block->used;
	unsigned size = exchange_size(lent & ~in) + exchange_size(lent & ~out) +
			block->relatives * (NEAR_SIZE + 1) + growth[block->ending];

	if (block->length)
		size += (unsigned)(instruction_end(block_last(block)) - block->pc);
	if (!debt_equal(block_debt(block), block->out.debt))
		size += sums && !(in & out & SUM_REGISTERS) ? SUM_STEP_SIZE : COUNTER_STEP_SIZE;
	return block->has_next && !leads_to_next_block(block, &block->next) ? size + JUMP_SIZE
									    : size;
}

bool guess_layout(struct unit *unit)
{
	const struct translation_mode *mode = &unit->cache->config.mode;
	uint32_t code = 0;

	/* Any other has few blocks in reach. */
	if (!unit_is_plain(unit) || unit->was_misjudged)
		return false;
	for (struct block *block = unit->blocks; block; block = block->after) {
		block->guessed_code = code;
		code += guess_size(block, mode->sums);
	}
	return true;
}
