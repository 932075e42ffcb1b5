/* The code that all steps share: the ways in and out, to the interpreter, and through a miss. */
#include "exact/model/x86_64/writer.h"

static const uint8_t kept_registers[] = { RECORD, SIMULATOR, NOW, ORIGINS, NEXT_SITE, END };

static void write_constants(struct compiler *compiler)
{
	const struct simulator *simulator = compiler->simulator;
	struct out *out = &compiler->code;

	emit_op(out, 8, OP_LOAD, NOW, FIELD(now));
	emit_op(out, 8, OP_LOAD, DATA_USED, FIELD(data.used));
	emit_op(out, 8, OP_LEA, DATA_HINTS, FIELD(data.hints));
	emit_set32(out, LINE_BITS, HINT_BITS << 8 | simulator->data.shape.line_shift);
	for (unsigned way = 0; way < USUAL_WAYS; way += 2)
		emit_on_vector(
			out, OP_LOAD_DOUBLES, WAY_NUMBERS + way / 2, 0,
			in_memory(SIMULATOR, IN_COMPILER(way_numbers) + way * sizeof(uint64_t)));
	emit_op(out, 8, OP_LOAD, CODE_USED, FIELD(code.used));
	emit_op(out, 8, OP_LOAD, NEXT_PROBE, FIELD(next_probe));
}

static void write_run(struct compiler *compiler)
{
	const struct simulator *simulator = compiler->simulator;
	struct out *out = &compiler->code;

	compiler->run = out_offset(out);
	for (size_t i = 0; i < ARRAY_SIZE(kept_registers); i++)
		emit_on_stack(out, OP_PUSH, kept_registers[i]);
	emit_op(out, 8, OP_LOAD, SIMULATOR, in_register(RDI));
	emit_op(out, 8, OP_LOAD, RECORD, in_register(RSI));
	emit_op(out, 8, OP_LOAD, END, in_register(RDX));
	emit_op(out, 8, OP_SUBTRACT, RECORD, in_register(END));
	emit_op(out, 8, OP_LOAD, NEXT_SITE, FIELD(next_site));
	emit_set(out, ORIGINS,
		 (uintptr_t)simulator + offsetof(struct simulator, origins[0].site_pcs) -
			 2 * (uintptr_t)simulator->branches.batches);
	write_constants(compiler);
	emit_with_value(out, 8, GROUP1_ADD, in_register(NOW), TICK);
	emit_op(out, 4, OP_GROUP5, GROUP5_JUMP, in_register(RCX));
}

/* With the last step in rdx. */
static void write_leave(struct compiler *compiler)
{
	struct out *out = &compiler->code;

	compiler->leave = out_offset(out);
	emit_op(out, 8, OP_STORE, NOW, FIELD(now));
	emit_op(out, 8, OP_STORE, NEXT_PROBE, FIELD(next_probe));
	emit_op(out, 8, OP_STORE, NEXT_SITE, FIELD(next_site));
	emit_op(out, 8, OP_LEA, RAX, in_record(0));
	for (size_t i = ARRAY_SIZE(kept_registers); i--;)
		emit_on_stack(out, OP_POP, kept_registers[i]);
	emit_ret(out, 0);
}

/* Calls function(simulator, rax, rdx, record). The call of the routine has aligned the stack. */
static uint32_t begin_routine(struct compiler *compiler, uintptr_t function)
{
	struct out *out = &compiler->code;
	uint32_t start = out_offset(out);

	emit_op(out, 8, OP_STORE, NOW, FIELD(now));
	emit_op(out, 8, OP_STORE, NEXT_PROBE, FIELD(next_probe));
	emit_op(out, 8, OP_LOAD, RDI, in_register(SIMULATOR));
	emit_op(out, 8, OP_LOAD, RSI, in_register(RAX));
	emit_op(out, 8, OP_LEA, RCX, in_record(0));
	emit_set(out, RAX, function);
	emit_op(out, 4, OP_GROUP5, GROUP5_CALL, in_register(RAX));
	write_constants(compiler);
	return start;
}

/* From the address in rax, to rdx. Leaves the former shifted. */
static void write_whole_probe(struct out *out)
{
	emit_shift(out, SHIFT_LEFT, RAX, PROBE_ADDRESS_SHIFT);
	emit_op(out, 8, OP_LEA, RDX, in_array(RAX, RDX, 0, -PROBE_BIAS));
}

/* follow_miss(). For this and the next, the stub has stored the pc if that is itemised. */
static void write_any_miss(struct compiler *compiler)
{
	struct out *out = &compiler->code;

	compiler->miss = out_offset(out);
	write_whole_probe(out);
	emit_op(out, 8, OP_LOAD, RAX, in_register(RDX));
	if (compiler->simulator->config.by_address)
		emit_op(out, 8, OP_LOAD, RDX, OF_NEXT_PROBE(probe_pcs));
	begin_routine(compiler, (uintptr_t)follow_miss);
	emit_ret(out, 0);
}

/* From a hint's index in rcx, to the way of its set that was used longest ago, in rdx. */
static void write_oldest_way(struct compiler *compiler, const struct first_level *cache)
{
	struct operand times = in_ways(compiler, cache, RDX);
	struct out *out = &compiler->code;

	emit_op(out, 4, OP_LOAD, RDX, in_register(RCX));
	emit_with_value(out, 4, GROUP1_AND, in_register(RDX), cache->shape.sets - 1);
	emit_shift(out, SHIFT_LEFT, RDX, __builtin_ctz(2 * USUAL_WAYS));
	for (int pair = 0; pair < USUAL_WAYS / 2; pair++) {
		times.displacement = 2 * (USUAL_WAYS + pair) * (int)sizeof(uint64_t);
		emit_on_vector(out, OP_OR_DOUBLES, pair, WAY_NUMBERS + pair, times);
	}
	emit_on_vector(out, OP_LEAST_DOUBLES, 0, 0, in_register(1));
	emit_on_vector(out, OP_LEAST_DOUBLES, 2, 2, in_register(3));
	emit_on_vector(out, OP_LEAST_DOUBLES, 0, 0, in_register(2));
	emit_on_vector(out, OP_HIGH_DOUBLE, 1, 0, in_register(0));
	emit_on_vector(out, OP_LEAST_DOUBLES, 0, 0, in_register(1));
	emit_on_vector(out, OP_FROM_VECTOR, 0, 0, in_register(SPARE));
	emit_with_value(out, 4, GROUP1_AND, in_register(SPARE), USUAL_WAYS - 1);
	emit_op(out, 4, OP_LEA, RDX, in_array(RDX, SPARE, 0, 2 * USUAL_WAYS));
}

/* Goes on if its hint shows that the line of rax is not cached, with the hint's index in rcx. */
static void write_check_of_absence(struct compiler *compiler, const struct first_level *cache)
{
	struct out *out = &compiler->code;

	emit_op(out, 8, OP_LOAD, RCX, in_register(RAX));
	emit_shift(out, SHIFT_RIGHT, RCX, cache->shape.line_shift);
	emit_op(out, 4, OP_LOAD_16, RCX, in_register(RCX));
	emit_op(out, 4, OP_LOAD_16, SPARE, in_hints(compiler, cache, RCX));
	emit_op(out, 4, OP_LOAD, SPARE, in_tags(compiler, cache, SPARE));
	emit_op(out, 4, OP_XOR, SPARE, in_register(RAX));
	emit_with_value(out, 4, GROUP1_AND, in_register(SPARE),
			(HINT_COUNT - 1) << cache->shape.line_shift);
	emit_branch(out, IF_EQUAL, compiler->miss);
}

/* follow_miss(), with no search. Data must lie in one line. Of code, only that of rax is new. */
static uint32_t write_plain_miss(struct compiler *compiler, const struct first_level *cache,
				 uint32_t pass)
{
	unsigned shift = cache->shape.line_shift;
	struct out *out = &compiler->code;
	uint32_t start = out_offset(out);

	if (!cache->is_usual) {
		emit_branch(out, OP_JUMP, compiler->miss);
		return compiler->miss;
	}
	if (cache == &compiler->simulator->data) {
		emit_op(out, 4, OP_LOAD_BYTE, SPARE, in_register(RDX));
		emit_op(out, 4, OP_ADD, SPARE, in_register(RAX));
		emit_op(out, 4, OP_XOR, SPARE, in_register(RAX));
		emit_with_value(out, 4, GROUP1_COMPARE, in_register(SPARE), 1 << shift);
		emit_branch(out, IF_NOT_BELOW, compiler->miss);
	}
	write_check_of_absence(compiler, cache);
	write_whole_probe(out);
	emit_op(out, 8, OP_STORE, RDX, in_memory(NEXT_PROBE, 0));
	if (has_contexts(compiler->simulator)) {
		emit_op(out, 8, OP_LOAD, RDX, FIELD(where));
		emit_op(out, 8, OP_STORE, RDX, OF_NEXT_PROBE(probe_wheres));
	}
	write_oldest_way(compiler, cache);
	emit_store_16(out, RDX, in_hints(compiler, cache, RCX));
	emit_shift(out, SHIFT_RIGHT, RAX, PROBE_ADDRESS_SHIFT + shift);
	emit_shift(out, SHIFT_LEFT, RAX, shift);
	emit_op(out, 8, OP_STORE, RAX, in_tags(compiler, cache, RDX));
	emit_with_value(out, 8, GROUP1_ADD, in_register(NOW), TICK);
	emit_op(out, 8, OP_STORE, NOW, in_ways(compiler, cache, RDX));
	emit_op(out, 4, OP_PREFETCH_TO_WRITE, 1, in_memory(NEXT_PROBE, PREFETCH_DISTANCE));
	emit_with_value(out, 8, GROUP1_ADD, in_register(NEXT_PROBE), sizeof(uint64_t));
	emit_op(out, 8, OP_COMPARE, NEXT_PROBE, FIELD(probes_end));
	emit_branch(out, IF_EQUAL, pass);
	emit_ret(out, 0);
	return start;
}

void write_routines(struct compiler *compiler)
{
	struct out *out = &compiler->code;

	write_run(compiler);
	uint32_t fail = out_offset(out);
	emit_on_stack(out, OP_POP, RAX);
	emit_set32(out, RECORD, 0);
	emit_set32(out, END, 0);
	write_leave(compiler);
	write_any_miss(compiler);
	uint32_t pass = begin_routine(compiler, (uintptr_t)stages_pass_probes);
	emit_ret(out, 0);
	compiler->code_miss = write_plain_miss(compiler, &compiler->simulator->code, pass);
	compiler->probe_miss = out_offset(out); /* which goes on into the next */
	emit_op(out, 8, OP_ADD, RAX, in_tags(compiler, &compiler->simulator->data, RCX));
	compiler->data_miss = write_plain_miss(compiler, &compiler->simulator->data, pass);
	compiler->count_run = begin_routine(compiler, (uintptr_t)runs_count);
	emit_ret(out, 0);
	compiler->move = begin_routine(compiler, (uintptr_t)simulator_move);
	emit_ret(out, 0);
	compiler->interpret = begin_routine(compiler, (uintptr_t)interpret_ops);
	emit_op(out, 4, OP_TEST_BYTE, RAX, in_register(RAX));
	emit_branch(out, IF_EQUAL, fail);
	emit_ret(out, 0);
	compiler->routines_end = out_offset(out);
}
