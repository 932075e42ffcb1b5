/* The code of a step's ops. It has only their hits: all that is rare lies apart, in *stubs*. */
#include "exact/model/x86_64/writer.h"

#define WIDE_ACCESS 16 /* one this long often spans lines */

static void branch_to_stub(struct compiler *compiler, unsigned opcode)
{
	emit_branch(&compiler->code, opcode, out_offset(&compiler->stubs));
}

static void emit_interpretation(struct compiler *compiler, struct out *out, const struct op *op,
				unsigned count)
{
	_Static_assert(offsetof(struct op_range, count) == 2, "it is passed in one register");
	emit_set(out, RAX, (uintptr_t)compiler->step);
	emit_set32(out, RDX, count << 16 | (uint32_t)(op - compiler->step->ops));
	emit_branch(out, OP_CALL, compiler->interpret);
	compiler->has_used_data = true;
}

/* Ends the stub that the code just written branches to. */
static void come_back(struct compiler *compiler)
{
	emit_branch(&compiler->stubs, OP_JUMP, out_offset(&compiler->code));
}

static void write_interpreting_stub(struct compiler *compiler, const struct op *op, unsigned count)
{
	emit_interpretation(compiler, &compiler->stubs, op, count);
	come_back(compiler);
}

/* The op starts `offset` bytes after the address in rax. */
static void end_stub_of_miss(struct compiler *compiler, const struct op *op, int64_t offset,
			     uint32_t routine)
{
	emit_set32(&compiler->stubs, RDX,
		   (uint32_t)probe_for((uint64_t)offset, op->size, op_flags(op)) + PROBE_BIAS);
	if (compiler->simulator->config.by_address) {
		emit_set(&compiler->stubs, SPARE, op_pc(compiler->step, op));
		emit_op(&compiler->stubs, 8, OP_STORE, SPARE, OF_NEXT_PROBE(probe_pcs));
	}
	emit_branch(&compiler->stubs, OP_CALL, routine);
	come_back(compiler);
}

static void write_tick(struct compiler *compiler)
{
	emit_with_value(&compiler->code, 8, GROUP1_ADD, in_register(NOW), TICK);
}

/* Only lines of one set need different times. Those of a step's code follow one another. */
static void write_tick_if_needed(struct compiler *compiler, const struct first_level *cache)
{
	bool is_data = cache == &compiler->simulator->data;
	uint64_t sets_reach = (uint64_t)(cache->shape.sets - 1) << cache->shape.line_shift;

	if (is_data ? compiler->has_used_data : compiler->step->length > sets_reach)
		write_tick(compiler);
	compiler->has_used_data |= is_data;
}

/* With the way in rcx. */
static void write_use(struct compiler *compiler, const struct first_level *cache)
{
	emit_op(&compiler->code, 8, OP_STORE, NOW, in_ways(compiler, cache, RCX));
}

uint64_t line_of(const struct first_level *cache, uint64_t address)
{
	return address % PROBE_ADDRESSES >> cache->shape.line_shift;
}

/* The stub finds the line's address in rax. */
static void write_fixed_line(struct compiler *compiler, const struct first_level *cache,
			     uint64_t line)
{
	struct operand hint = in_hints(compiler, cache, NO_INDEX);
	struct out *out = &compiler->code;

	hint.displacement += (int32_t)(line % HINT_COUNT * sizeof(*cache->hints));
	emit_op(out, 4, OP_LOAD_16, RCX, hint);
	emit_set(out, RAX, line << cache->shape.line_shift);
	emit_op(out, 8, OP_COMPARE, RAX, in_tags(compiler, cache, RCX));
	branch_to_stub(compiler, IF_NOT_EQUAL);
	write_tick_if_needed(compiler, cache);
	write_use(compiler, cache);
}

void write_fixed(struct compiler *compiler, const struct op *op, bool has_first_line)
{
	const struct simulator *simulator = compiler->simulator;
	const struct first_level *cache =
		op->kind == OP_FETCH ? &simulator->code : &simulator->data;
	uint64_t first = (compiler->step->pc + (uint64_t)op->value) % PROBE_ADDRESSES;
	uint64_t last_line = line_of(cache, first + op->size - 1);
	uint64_t more_lines = last_line - line_of(cache, first);

	if (more_lines > 1 || (more_lines && cache->shape.sets == 1)) {
		emit_interpretation(compiler, &compiler->code, op, 1);
		return;
	}
	if (has_first_line && !more_lines)
		return;
	if (has_first_line || !more_lines) {
		write_fixed_line(compiler, cache, last_line);
		end_stub_of_miss(compiler, op,
				 (int64_t)(first - (last_line << cache->shape.line_shift)),
				 op->kind == OP_FETCH ? compiler->code_miss : compiler->data_miss);
		return;
	}
	write_fixed_line(compiler, cache, last_line - 1);
	write_fixed_line(compiler, cache, last_line);
	emit_set(&compiler->stubs, RAX, first);
	end_stub_of_miss(compiler, op, 0, compiler->miss);
}

/* Leaves the word plus the displacement in rax. */
static void write_address(struct out *out, unsigned word, int64_t displacement)
{
	emit_op(out, 8, OP_LOAD, RAX, in_record(log_word_offset(word)));
	if (displacement)
		emit_with_value(out, 8, GROUP1_ADD, in_register(RAX), displacement);
}

/*
 * As first_level_hits(), for the address in `reg`. Leaves the way in rcx, and in `reg` the distance
 * from its tag.
 */
static void write_probe(struct compiler *compiler, unsigned reg, unsigned size)
{
	const struct first_level *cache = &compiler->simulator->data;
	struct out *out = &compiler->code;

	emit_extraction(out, RCX, in_register(reg), LINE_BITS);
	emit_op(out, 4, OP_LOAD_16, RCX, in_hints(compiler, cache, RCX));
	emit_op(out, 8, OP_SUBTRACT, reg, in_tags(compiler, cache, RCX));
	emit_with_value(out, 8, GROUP1_COMPARE, in_register(reg),
			(1 << cache->shape.line_shift) - (int)size + 1);
	branch_to_stub(compiler, IF_NOT_BELOW);
}

/* Accesses in a row, off one word, that lie in at most two lines. Those are in different sets. */
struct group {
	unsigned count, longest;
	int64_t first, last; /* displacements of bytes */
};

static struct group group_at(const struct first_level *cache, const struct op *op,
			     const struct op *end)
{
	uint64_t line = 1ull << cache->shape.line_shift;
	struct group group = { .first = INT64_MAX, .last = INT64_MIN };

	for (const struct op *at = op;
	     at < end && (at->kind == OP_READ || at->kind == OP_WRITE) && at->word == op->word;
	     at++) {
		struct group more = { group.count + 1, MAX(group.longest, at->size),
				      MIN(group.first, (int64_t)at->value),
				      MAX(group.last, (int64_t)at->value + at->size - 1) };

		if ((uint64_t)(more.last - more.first) > line || cache->shape.sets == 1)
			break;
		group = more;
	}
	return group;
}

/* Gives how many ops it has taken. */
static unsigned write_accesses(struct compiler *compiler, const struct op *op, const struct op *end)
{
	const struct first_level *cache = &compiler->simulator->data;
	struct group group = group_at(cache, op, end);

	if (!group.count) {
		emit_interpretation(compiler, &compiler->code, op, 1);
		return 1;
	}
	bool has_one_place = group.last - group.first < group.longest;
	bool is_one = has_one_place && group.longest < WIDE_ACCESS;

	write_address(&compiler->code, op->word, group.first);
	if (!is_one)
		emit_op(&compiler->code, 8, OP_LEA, RDX, in_memory(RAX, group.last - group.first));
	write_probe(compiler, RAX, is_one ? group.longest : 1);
	write_tick_if_needed(compiler, cache);
	write_use(compiler, cache);
	if (!is_one) {
		write_probe(compiler, RDX, 1);
		write_use(compiler, cache);
	}
	/* After an access to the same bytes, any other hits and changes nothing. */
	if (!has_one_place || op->size < group.longest) {
		write_interpreting_stub(compiler, op, group.count);
		return group.count;
	}
	if (!is_one)
		write_address(&compiler->stubs, op->word, group.first);
	end_stub_of_miss(compiler, op, 0, is_one ? compiler->probe_miss : compiler->data_miss);
	return group.count;
}

static void write_return(struct compiler *compiler, const struct op *op)
{
	write_address(&compiler->code, op[1].word, op[1].value);
	emit_op(&compiler->code, 8, OP_COMPARE, RAX, FIELD(allocator_sp));
	branch_to_stub(compiler, IF_NOT_BELOW);
	write_interpreting_stub(compiler, op, 1);
}

/* As runs_count(). */
static void write_count(struct compiler *compiler, struct step *step)
{
	struct operand runs =
		in_memory(RAX, (int)offsetof(struct runs, count) - (int)sizeof(struct runs));
	struct out *out = &compiler->code;

	emit_set(out, RAX, (uintptr_t)step);
	if (has_contexts(compiler->simulator)) {
		emit_op(out, 8, OP_LOAD, RCX, FIELD(where_of_runs));
		emit_op(out, 8, OP_COMPARE, RCX,
			in_memory(RAX,
				  (int)offsetof(struct runs, where) - (int)sizeof(struct runs)));
		branch_to_stub(compiler, IF_NOT_EQUAL);
	}
	emit_with_value(out, 8, GROUP1_COMPARE, runs, 0);
	branch_to_stub(compiler, IF_EQUAL);
	emit_with_value(out, 8, GROUP1_ADD, runs, 1);
	emit_branch(&compiler->stubs, OP_CALL, compiler->count_run);
	come_back(compiler);
}

static void write_sums(struct compiler *compiler, const struct step *step)
{
	struct costs costs = { 0 };

	runs_add_costs(step, &costs);
	for (const enum cost *cost = run_costs; cost < run_costs + RUN_COSTS; cost++)
		if (costs.of[*cost])
			emit_with_value(&compiler->code, 8, GROUP1_ADD,
					in_memory(SIMULATOR,
						  (int64_t)(offsetof(struct simulator, in_context) +
							    *cost * sizeof(*costs.of))),
					(int64_t)costs.of[*cost]);
}

void write_move(struct compiler *compiler)
{
	emit_op(&compiler->code, 8, OP_LOAD, RAX, in_record(log_word_offset(1)));
	if (!compiler->simulator->config.accesses_by_address) {
		emit_op(&compiler->code, 8, OP_STORE, RAX, FIELD(where));
		return;
	}
	emit_op(&compiler->code, 8, OP_COMPARE, RAX, FIELD(where));
	branch_to_stub(compiler, IF_NOT_EQUAL);
	emit_branch(&compiler->stubs, OP_CALL, compiler->move);
	come_back(compiler);
}

/* Gives how many it has taken. */
static unsigned write_ops(struct compiler *compiler, const struct op *op, const struct op *end)
{
	const struct first_level *code = &compiler->simulator->code;
	uint64_t pc = op_pc(compiler->step, op);

	if (op->kind == OP_FETCH)
		write_fixed(compiler, op, line_of(code, pc) == line_of(code, pc - 1));
	else if (op->kind <= OP_WRITE && !op->word)
		write_fixed(compiler, op, false);
	else if (op->kind <= OP_WRITE)
		return write_accesses(compiler, op, end);
	else if (op->kind == OP_FALL)
		write_conditional(compiler, pc, branch_site(pc, BRANCH_FALLS));
	else if (op->kind == OP_LEAVE && op[1].word)
		write_return(compiler, op);
	else
		emit_interpretation(compiler, &compiler->code, op, 1);
	return op_length(op);
}

void write_body(struct compiler *compiler, struct step *step)
{
	const struct op *end = step->ops + step->op_count;
	struct out *out = &compiler->code;

	step->body = out_offset(out);
	compiler->has_used_data = false;
	if (record_size(step->key) > log_record_size(1))
		emit_op(out, 4, OP_PREFETCH, 0, in_record(PREFETCH_DISTANCE));
	if (compiler->simulator->config.accesses_by_address)
		write_count(compiler, step);
	if (sums_runs(compiler->simulator))
		write_sums(compiler, step);
	for (const struct op *op = step->ops + has_first_fetch(step); op < end;)
		op += write_ops(compiler, op, end);
	write_tick(compiler);
	emit_with_value(out, 8, GROUP1_ADD, in_register(RECORD), record_size(step->key));
	branch_to_stub(compiler, IF_CARRY);
	step->link = emit_branch(out, OP_JUMP, out_offset(&compiler->stubs));
	emit_set(&compiler->stubs, RDX, (uintptr_t)step);
	emit_branch(&compiler->stubs, OP_JUMP, compiler->leave);
}
