/* Follows a step op by op. Compiled code comes here for all but its usual cases. */
#include "exact/model/compiler.h"

#define LONGEST_STRING (1ull << 38) /* bytes; a record that says more has been overwritten */

static ALWAYS_INLINE struct first_level *cache_for(struct simulator *simulator, uint64_t probe)
{
	return probe & PROBE_CODE ? &simulator->code : &simulator->data;
}

NEVER_INLINE void follow_miss(struct simulator *simulator, uint64_t probe, uint64_t pc)
{
	enum outcome outcome = first_level_use(cache_for(simulator, probe), probe, &simulator->now);

	if (outcome == HINTED)
		return;
	size_t number = probe_number(simulator, simulator->next_probe);

	if (simulator->config.by_address)
		simulator->origins->probe_pcs[number] = pc;
	if (has_contexts(simulator))
		simulator->origins->probe_wheres[number] = simulator->where;
	*simulator->next_probe++ = probe | (outcome == MISSED ? 0 : PROBE_WAS_CACHED);
	if (simulator->next_probe == simulator->probes_end)
		stages_pass_probes(simulator);
}

void follow_probe(struct simulator *simulator, uint64_t probe, uint64_t pc)
{
	if (!first_level_hits(cache_for(simulator, probe), probe, simulator->now += TICK))
		follow_miss(simulator, probe, pc);
}

static void learn_way(struct simulator *simulator, struct origin origin, uint32_t site)
{
	uint8_t *ways = &simulator->ways[ways_index(site)];

	if (!site_is_indirect(site) && (*ways || site & BRANCH_TAKEN))
		charge_at(simulator, origin, COST_CONDITIONAL_MISSES, 1);
	*ways |= site & BRANCH_BOTH;
	if (*ways == BRANCH_BOTH && simulator->compiler)
		compiler_note_variation(simulator->compiler, site);
}

void follow_branch(struct simulator *simulator, struct origin origin, uint32_t site,
		   uint64_t target)
{
	uint8_t ways = simulator->ways[ways_index(site)];

	if (UNLIKELY(site & BRANCH_BOTH & ~ways))
		learn_way(simulator, origin, site);
	if (UNLIKELY(simulator->sites_end - simulator->next_site < 2))
		stages_pass_sites(simulator);
	size_t number = site_number(simulator, simulator->next_site);

	if (simulator->config.by_address)
		simulator->origins->site_pcs[number] = origin.pc;
	if (has_contexts(simulator))
		simulator->origins->site_wheres[number] = origin.where;
	simulator->next_site[0] = site;
	simulator->next_site[1] = (uint32_t)target;
	/* `ways` is in none of the CPU's caches, so no branch waits for it. */
	simulator->next_site +=
		MAX(OPAQUE(ways == BRANCH_BOTH), OPAQUE(2 * site_is_indirect(site)));
}

/* A record that is being followed. */
struct walk {
	struct simulator *simulator;
	const struct step *step;
	const uint8_t *record;
};

static uint64_t address_of(const struct walk *walk, const struct op *op)
{
	return op_address(walk->step, op, walk->record);
}

static uint64_t pc_of(const struct walk *walk, const struct op *op)
{
	return op_pc(walk->step, op);
}

/* Makes one access of an operand, which stands for that many to the same lines. */
static void make_access(const struct walk *walk, const struct op *operand, uint64_t address,
			uint64_t times)
{
	struct simulator *simulator = walk->simulator;

	if (simulator->config.accesses_by_address)
		charge(simulator, pc_of(walk, operand), op_tally(operand), times);
	follow_probe(simulator, probe_for(address, operand->size, op_flags(operand)),
		     pc_of(walk, operand));
}

static int64_t lane_of(const uint8_t *record, unsigned word, unsigned lane, unsigned size)
{
	return size == 8 ? (int64_t)record_word(record, word + lane)
			 : (int32_t)(record_word(record, word + lane / 2) >> lane % 2 * 32);
}

static void follow_lanes(const struct walk *walk, const struct op *op)
{
	const struct op *access = op + 1;
	unsigned indexes = access->word + 1, mask = indexes + log_words(op->lanes, op->index_size);
	uint64_t base = address_of(walk, access);

	for (unsigned lane = 0; lane < op->lanes; lane++) {
		uint64_t index = (uint64_t)lane_of(walk->record, indexes, lane, op->index_size);

		if (op->pattern == PATTERN_LANES_BY_BITS
			    ? record_word(walk->record, mask) >> lane & 1
			    : lane_of(walk->record, mask, lane, access->size) < 0)
			make_access(walk, access, base + index * op->scale, 1);
	}
}

/* How many elements from this one on lie in its line; 1 for one that is in two. */
static uint64_t elements_in_line(uint64_t address, unsigned size, unsigned line, bool down)
{
	unsigned offset = address & (line - 1);

	return offset + size > line ? 1 : down ? offset / size + 1 : (line - offset) / size;
}

/*
 * Elements that stay in the same lines hit, and leave the order of the lines as it is, unless two
 * operands can drive each other out.
 */
static bool follow_string(const struct walk *walk, const struct op *op, uint64_t reached)
{
	struct simulator *simulator = walk->simulator;
	const struct op *first = op + 1, *end = first + op->size;
	struct cache_geometry cache = simulator->config.caches.level[MODEL_D1];
	uint64_t start = address_of(walk, end - 1), distance = reached - start;
	bool down = (int64_t)distance < 0;
	unsigned size = end[-1].size;

	distance = down ? -distance : distance;
	for (uint64_t done = 0, times; done < distance / size && distance < LONGEST_STRING;
	     done += times) {
		uint64_t offset = down ? -done * size : done * size;

		times = cache.ways < op->size ? 1 : distance / size - done;
		for (const struct op *access = first; access < end; access++)
			times = MIN(times, elements_in_line(address_of(walk, access) + offset, size,
							    cache.line, down));
		for (const struct op *access = first; access < end; access++)
			make_access(walk, access, address_of(walk, access) + offset, times);
	}
	charge(simulator, pc_of(walk, op), COST_STRING_STEPS,
	       down ? start / 64 - reached / 64 : reached / 64 - start / 64);
	return distance < LONGEST_STRING;
}

/* `missing` stands for one that the op lacks. */
static uint64_t operand_of(const struct walk *walk, const struct op *op, unsigned index,
			   uint64_t missing)
{
	return index < op->size ? address_of(walk, op + 1 + index) : missing;
}

static struct call_site *call_site_for(struct simulator *simulator, uint64_t sp)
{
	return &simulator->call_sites[sp / 16 % CALL_SITES];
}

/* A profile shows an allocation at the call that asked for it. */
static void follow_allocator(const struct walk *walk, const struct op *op)
{
	struct simulator *simulator = walk->simulator;
	uint64_t sp = operand_of(walk, op, 0, 0), size;

	if (simulator->allocator_sp != UINT64_MAX && sp <= simulator->allocator_sp)
		return;
	simulator->allocator_sp = sp;
	const struct call_site *site = call_site_for(simulator, sp);
	uint64_t pc = site->sp == sp ? site->pc : pc_of(walk, op);
	charge(simulator, pc, COST_ALLOCATIONS, 1);
	/* No allocator can give that much, and it would drown the sum. */
	if (!__builtin_mul_overflow(operand_of(walk, op, 1, 0), operand_of(walk, op, 2, 1),
				    &size) &&
	    size <= INT64_MAX / 2)
		charge(simulator, pc, COST_ALLOCATED_BYTES, size);
}

static void follow_call_or_return(const struct walk *walk, const struct op *op)
{
	struct simulator *simulator = walk->simulator;
	uint64_t sp = address_of(walk, op + 1);

	if (op->kind == OP_ENTER)
		*call_site_for(simulator, sp) = (struct call_site){ sp, pc_of(walk, op) };
	else if (sp >= simulator->allocator_sp)
		simulator->allocator_sp = UINT64_MAX;
}

static void follow_system_call(const struct walk *walk, const struct op *op)
{
	struct simulator *simulator = walk->simulator;
	uint64_t operands[LOG_OPERANDS];

	charge(simulator, pc_of(walk, op), COST_SYSTEM_CALLS, 1);
	if (!(simulator->config.log & LOG_EVERYTHING))
		return;
	for (unsigned i = 0; i < LOG_OPERANDS; i++)
		operands[i] = operand_of(walk, op, i, 0);
	struct range range =
		pages_given_back(&simulator->heap_end, (uint32_t)operands[0], operands + 1);
	if (!range.end)
		return;
	stages_finish_probes(simulator);
	pages_forget(&simulator->pages, range);
	first_level_force_searches(&simulator->data, range.start, range.end);
}

static void follow_far(const struct walk *walk, const struct op *op)
{
	uint64_t rest;

	memcpy(&rest, op + 2, sizeof(rest));
	make_access(walk, op + 1, address_of(walk, op + 1) + rest, 1);
}

/* One that has operands. */
static NEVER_INLINE bool follow_other(const struct walk *walk, const struct op *op)
{
	unsigned last_word = walk->step->key % LOG_PLAN_ALIGNMENT;

	if (op->kind == OP_STRING)
		return last_word && follow_string(walk, op, record_word(walk->record, last_word));
	if (op->kind == OP_FAR)
		follow_far(walk, op);
	else if (op->kind == OP_LANES)
		follow_lanes(walk, op);
	else if (op->kind == OP_ALLOCATE)
		follow_allocator(walk, op);
	else if (op->kind == OP_SYSTEM_CALL)
		follow_system_call(walk, op);
	else
		follow_call_or_return(walk, op);
	return true;
}

bool interpret_ops(struct simulator *simulator, const struct step *step, struct op_range range,
		   const uint8_t *record)
{
	for (const struct op *op = step->ops + range.first, *end = op + range.count; op < end;
	     op++) {
		if (UNLIKELY(op->kind > OP_WRITE)) {
			if (!follow_other(&(struct walk){ simulator, step, record }, op))
				return false;
			op += op->size;
			continue;
		}
		uint64_t probe = probe_for(op_address(step, op, record), op->size, op_flags(op));

		if (!first_level_hits(cache_for(simulator, probe), probe, simulator->now += TICK))
			follow_miss(simulator, probe, op_pc(step, op));
	}
	return true;
}

static void follow_fall(struct simulator *simulator, uint64_t pc)
{
	follow_branch(simulator, (struct origin){ simulator->where, pc },
		      branch_site(pc, BRANCH_FALLS), 0);
}

/* A string instruction is followed as far as it has got, whether or not it has completed. */
static bool interpret_part(const struct walk *walk, const struct log_cut *cut)
{
	struct simulator *simulator = walk->simulator;
	const struct op *ops = walk->step->ops, *end = ops + walk->step->op_count;
	bool is_string = false, is_sound = true;

	for (const struct op *op = ops; op < end; op += op_length(op))
		is_string |= op->kind == OP_STRING;
	for (const struct op *op = ops; op < end; op += op_length(op)) {
		if (pc_of(walk, op) >= cut->pc && (!is_string || op->kind == OP_ALLOCATE))
			continue;
		if (op->kind == OP_STRING)
			is_sound &= follow_string(walk, op, cut->string_pointer);
		else if (op->kind == OP_FALL)
			follow_fall(simulator, pc_of(walk, op));
		else
			is_sound &= interpret_ops(simulator, walk->step,
						  (struct op_range){ (uint16_t)(op - ops), 1 },
						  walk->record);
		if (simulator->config.accesses_by_address && op_tally(op))
			charge(simulator, pc_of(walk, op), op_tally(op), 1);
	}
	return is_sound;
}

bool interpret(struct simulator *simulator, struct step *step, const uint8_t *record,
	       const struct log_cut *cut)
{
	uint16_t count = step->op_count - step->fall_count;

	if (has_contexts(simulator))
		simulator_move(simulator, record_word(record, 1));
	if (cut)
		return interpret_part(&(struct walk){ simulator, step, record }, cut);
	for (unsigned i = count; i < step->op_count; i++)
		follow_fall(simulator, op_pc(step, &step->ops[i]));
	if (simulator->config.accesses_by_address)
		runs_count(simulator, step);
	if (sums_runs(simulator))
		runs_add_costs(step, &simulator->in_context);
	open_branch(simulator, step);
	return interpret_ops(simulator, step, (struct op_range){ 0, count }, record);
}
