/* Writes a planned unit's blocks to the cache, with their counters, and makes them reachable. */
#include "exact/translate/backend.h"
#include "exact/translate/log.h"

#define LEAST_ALIGNMENT 16

static uint32_t add_counted_block(struct writer *writer, const struct block *block)
{
	struct translator *cache = writer->cache;

	VEC_PUSH(&cache->blocks,
		 (struct counted_block){ block->pc, block->code, (uint32_t)cache->facts.count,
					 block->length });
	for (unsigned i = 0; i < block->length; i++)
		VEC_PUSH(&cache->facts, block->instructions[i].shape.facts);
	return cache->config.first_block + (uint32_t)cache->blocks.count - 1;
}

static void add_step(struct payment *payment, uint32_t counter, int32_t amount, struct debt paid)
{
	if (amount)
		payment->steps[payment->count++] =
			(struct step){ SLOT_COUNTERS + 8 * counter, amount, paid };
}

static void pay_by_weight(struct translator *cache, struct debt weight, struct payment *payment)
{
	unsigned counter =
		counter_of_weight(weight.instructions, weight.branches, cache->counter_turn++);

	if (counter) {
		add_step(payment, counter, 1, weight);
		return;
	}
	int16_t branches = cache->config.mode.sums == SUMS_INSTRUCTIONS && weight.instructions
				   ? 0
				   : weight.branches;

	add_step(payment, COUNTER_OF_INSTRUCTIONS, weight.instructions,
		 debt_minus(weight, (struct debt){ .branches = branches }));
	add_step(payment, COUNTER_OF_BRANCHES, branches, (struct debt){ .branches = branches });
}

/* Where the program keeps the sum's registers throughout a block, that steps a counter instead. */
static bool pays_to_sum(const struct writer *writer, const struct block *block)
{
	return writer->cache->config.mode.sums && !(block->in.lends_sum && block->out.lends_sum);
}

/* Gives the steps that the block still has to make. */
static void start_counting(struct writer *writer, const struct block *block, struct debt weight,
			   struct payment *payment)
{
	enum counting counting = writer->cache->config.mode.counting;

	payment->count = 0;
	if ((debt_equal(weight, (struct debt){ 0 }) && !block->not_taken) ||
	    pays_to_sum(writer, block))
		return;
	if (counting == COUNT_TOTALS) {
		pay_by_weight(writer->cache, weight, payment);
	} else if (counting == COUNT_BLOCKS) {
		add_step(payment, add_counted_block(writer, block), 1, weight);
	} else {
		add_counted_block(writer, block);
		add_step(payment, writer->cache->counter_turn++ % LANES, weight.instructions,
			 weight);
	}
}

/* No-ops are left out, and so is a jump to the next block. */
static bool may_begin_with_no_code(const struct unit *unit, const struct block *block)
{
	const struct instruction *first = block->length ? block->instructions : unit->instructions;

	return unit->instruction_count &&
	       (first->shape.kind == SHAPE_JUMP || shape_is_nop(&first->shape, first->bytes));
}

static void start_with_hooks(struct writer *writer, const struct block *block)
{
	write_start_hooks(writer, block);
	if (hooks_at_start(block->hooks) && may_begin_with_no_code(writer->unit, block))
		write_placeholder(writer);
}

static void end_with_hooks(struct writer *writer, const struct block *block)
{
	write_end_hooks(writer, block);
	if (block->hooks.ends_leap && (block->ending == SHAPE_PLAIN || block->ending == SHAPE_JUMP))
		write_placeholder(writer);
}

static void write_block(struct writer *writer, struct block *block)
{
	unsigned copied = block->length - (block->ending >= SHAPE_CONDITIONAL);
	bool is_hooked = writer->cache->config.mode.hooks;
	struct debt step = debt_minus(block_debt(block), block->out.debt);
	struct payment payment;
	bool is_awaited = block->last_forward || block->last_short;

	if (block->is_target || block->predecessors > 1 || is_awaited)
		writer->known_at = writer->intact_at = NULL;
	block->code = out_offset(&writer->out);
	if (is_awaited)
		link_forward_branches(writer, block);
	writer->pc = block->pc;
	writer->debt = block->in.debt;
	writer->holds_stolen = block->in.holds_stolen;
	writer->slot_is_current = !writer->holds_stolen;
	writer->is_summing = mode_takes_sum(&writer->cache->config.mode) && !block->in.lends_sum;
	writer->temp_in_slot =
		mode_takes_temp(&writer->cache->config.mode) && !block->in.holds_temp;
	writer->owed = block->not_taken;
	writer->in_run = writer->record_is_open = false;
	if (writer->unit->checked && block->length)
		write_byte_check(writer, block);
	if (is_hooked)
		start_with_hooks(writer, block);
	start_counting(writer, block, step, &payment);
	if (writer->cache->config.mode.log)
		log_begin_block(writer, block);
	/* The step comes first if it can, so that a comparison and its branch stay together. */
	bool sums = pays_to_sum(writer, block) && !debt_equal(step, (struct debt){ 0 });
	if (sums && !block->in.lends_sum)
		write_sum_step(writer, step);
	write_block_body(writer, block, copied, &payment);
	if (sums && block->in.lends_sum)
		write_sum_step(writer, step);
	if (writer->log)
		log_ending(writer, block);
	if (is_hooked)
		end_with_hooks(writer, block);
	if (writer->unit->instruction_count)
		write_ending(writer, block);
	else
		write_bridge(writer);
	/* The way out of the scope can be taken very often, so it lies close by. */
	if (block->ending == SHAPE_RETURN && writer->cache->config.mode.hooks & HOOKS_SCOPED)
		write_detours(writer);
}

static void add_entry(const struct unit *unit, const struct block *block, uint32_t code,
		      unsigned kind)
{
	cache_add_entry(unit->cache, block->pc,
			(struct entry){ .code = code,
					.kind = kind,
					.debt = block->in.debt,
					.holds_stolen = block->in.holds_stolen,
					.lends_sum = block->in.lends_sum,
					.holds_temp = block->in.holds_temp,
					.dead_flags = block->dead_flags });
}

static void add_call_entries(const struct unit *unit, const struct block *block)
{
	const struct instruction *call = block_last(block);

	if (!unit->checked)
		cache_add_entry(
			unit->cache, call->pc,
			(struct entry){ .code = block->call_site, .kind = ENTRY_CALL_SITE });
	if (unit_shares_fate(unit, instruction_end(call)))
		cache_add_entry(unit->cache, instruction_end(call),
				(struct entry){ .code = block->landing, .kind = ARRIVE_BY_RETURN });
}

static void add_entries(struct unit *unit)
{
	struct block *first = unit->blocks;

	for (const struct block *block = first; block; block = block->after) {
		if (block->is_target)
			add_entry(unit, block, block->code, ARRIVE_DIRECT);
		if (block->landing)
			add_call_entries(unit, block);
	}
	first->dead_flags = unit->instructions[0].block->dead_flags;
	if (unit->arrival == ARRIVE_BY_CALL)
		add_entry(unit, first, first->code - CALL_ENTRY_SIZE, ARRIVE_DIRECT_CALL);
	add_entry(unit, first, unit->entry, unit->arrival);
}

/* With hooks or a log, units are small and many, and the gaps would take too much memory. */
static unsigned unit_alignment(const struct translation_mode *mode)
{
	return mode->hooks || mode->log ? LEAST_ALIGNMENT : UNIT_ALIGNMENT;
}

/* Code that can be forgotten apart from the unit is reached by an exit, even if it exists. */
static void link_exits(const struct unit *unit)
{
	struct translator *cache = unit->cache;

	for (uint32_t id = unit->first_exit; id < cache->exits.count; id++) {
		const struct exit *exit = &cache->exits.items[id];
		uint32_t code = exit->kind <= EXIT_CALL
					? cache_fitting_code(cache, exit->pc, exit_arrival(exit),
							     exit_convention(exit))
					: 0;

		if (code)
			cache_link(cache, id, code);
	}
}

bool unit_generate(struct unit *unit)
{
	struct translator *cache = unit->cache;
	struct detour detours[UNIT_DETOURS];

	unit->first_exit = (uint32_t)cache->exits.count;
	unit->entry = unit->code = ALIGN_UP(cache->code_end, unit_alignment(&cache->config.mode));
	VEC_PUSH(&cache->units,
		 (struct unit_record){ unit->pc, unit->code, (uint32_t)cache->marks.count });
	struct writer writer = {
		.out = cache_out(cache, unit->code),
		.unit = unit,
		.cache = cache,
		.pc = unit->pc,
		.is_summing = mode_takes_sum(&cache->config.mode),
		.temp_in_slot = mode_takes_temp(&cache->config.mode),
		.detours = detours,
		.next_mark = unit->marks,
	};
	write_entry(&writer);
	for (struct block *block = unit->blocks; block; block = block->after)
		write_block(&writer, block);
	write_detours(&writer);
	write_tail(&writer);
	if (writer.log)
		log_end_unit(&writer);
	unit->mark_count = (uint32_t)(writer.next_mark - unit->marks);
	cache->code_end = out_offset(&writer.out);
	cache_publish_code(cache, stub_of(cache, unit->first_exit), cache->stubs_end);
	cache_publish_code(cache, unit->code, cache->code_end);
	unit->was_misjudged = writer.fell_short;
	if (!cache->config.permanent && !unit->was_misjudged)
		link_exits(unit);
	return !unit->was_misjudged;
}

void unit_register(struct unit *unit)
{
	struct translator *cache = unit->cache;

	marks_pack(&cache->marks, unit->marks, unit->mark_count);
	if (unit->was_misjudged)
		return;
	for (uint32_t id = unit->first_exit; id < cache->exits.count; id++)
		if (cache->exits.items[id].kind == EXIT_CALL)
			cache_await(cache, id);
	if (unit->instruction_count)
		add_entries(unit);
	else if (unit->arrival == ARRIVE_DIRECT_CALL)
		cache_add_bridge(cache, unit->pc, unit->entry);
}
