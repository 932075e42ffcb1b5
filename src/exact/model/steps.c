/* Makes steps of plans. The program can write to its log,
 * so a plan is checked before it is used. */
#include "base/alloc.h"
#include "exact/model/state.h"

#define CHUNK_SIZE (256 * 1024)
#define MOST_CHUNKS 96
#define MOST_OPS 2048

/* A step while its ops are added. */
struct draft {
	const struct simulator_config *config;
	struct step *step;
	uint64_t base;			/* of its code */
	uint16_t falls[LOG_MOST_PLANS]; /* the offsets of branches that were not taken */
};

static unsigned last_word(const struct log_access *access)
{
	unsigned mask_words = access->pattern == PATTERN_LANES_BY_BITS
				      ? 1
				      : log_words(access->lanes, access->size);

	if (access->pattern < PATTERN_LANES_BY_BITS)
		return access->word >= LOG_ABSOLUTE ? 0 : access->word;
	return access->word + log_words(access->lanes, access->index_size) + mask_words;
}

static bool has_sound_pattern(const struct log_access *access)
{
	if (access->pattern < PATTERN_LANES_BY_BITS)
		return access->pattern == PATTERN_SINGLE || access->size <= LOG_WORD_SIZE;
	return access->lanes <= 64 && (access->size == 4 || access->size == 8) &&
	       (access->index_size == 4 || access->index_size == 8);
}

static bool is_sound(const struct log_plan *plan, unsigned words)
{
	for (const struct log_access *access = plan->accesses;
	     access < plan->accesses + plan->access_count; access++)
		if (last_word(access) > words || access->instruction >= plan->instruction_count ||
		    !access->size || !access->word || !has_sound_pattern(access))
			return false;
	for (unsigned i = 0; i < plan->instruction_count; i++)
		if (plan->lengths[i] - 1u >= LOG_LONGEST_INSTRUCTION)
			return false;
	return plan->allocator_operands <= MIN(LOG_OPERANDS, plan->access_count);
}

static bool find_base(struct draft *draft, uint64_t address, const struct log_plan_head *head)
{
	if (!head->base)
		return true;
	address += offsetof(struct log_plan_head, base) + sizeof(head->base) + (uint64_t)head->base;
	const void *slot =
		draft->config->look(draft->config->context, address, sizeof(draft->base));
	if (slot)
		memcpy(&draft->base, slot, sizeof(draft->base));
	return slot;
}

static bool find_plan(struct draft *draft, uint64_t address, struct log_plan *plan)
{
	const struct simulator_config *config = draft->config;
	const struct log_plan_head *head = config->look(config->context, address, sizeof(*head));
	_Alignas(struct log_plan_head) uint8_t copy[LOG_LONGEST_PLAN];
	size_t size = head ? log_plan_size(head) : 0;

	if (!size || size > sizeof(copy) || !config->look(config->context, address, size))
		return false;
	head = memcpy(copy, head, size);
	return log_plan_size(head) == size && log_plan_unpack(head, plan) &&
	       find_base(draft, address, head);
}

/* The last first. Gives how many, or 0. */
static unsigned find_plans(struct draft *draft, uint32_t key, struct log_plan plans[LOG_MOST_PLANS])
{
	uint64_t address = ALIGN_DOWN(key, LOG_PLAN_ALIGNMENT);

	for (unsigned i = 0; i < LOG_MOST_PLANS; address -= plans[i++].extends) {
		if (!find_plan(draft, address, &plans[i]) ||
		    !is_sound(&plans[i], key % LOG_PLAN_ALIGNMENT))
			break;
		if (!plans[i].extends)
			return i + 1;
	}
	return 0;
}

/* For the last instruction so far. One too many overwrites the last, and spoils the step. */
static struct op *add_op(struct draft *draft, enum op_kind kind, int32_t value, unsigned size)
{
	struct step *step = draft->step;
	uint16_t index = MIN(step->op_count, MOST_OPS - 1);

	step->ops[index] = (struct op){
		.value = value, .kind = kind, .size = (uint8_t)size, .offset = step->last_offset
	};
	step->op_count = index + 1;
	return &step->ops[index];
}

/* From its word, or from the step's pc. */
static uint64_t value_of(const struct draft *draft, const struct log_access *access)
{
	return (uint64_t)access->displacement + (access->word == LOG_IN_CODE ? draft->base : 0) -
	       (access->word < LOG_ABSOLUTE ? 0 : draft->step->pc);
}

static void add_part(struct draft *draft, const struct log_access *access, uint64_t value,
		     unsigned size)
{
	static const enum op_kind kinds[] = { [ACCESS_READ] = OP_READ, [ACCESS_WRITE] = OP_WRITE };
	struct op *op =
		add_op(draft, access->kind < ACCESS_OPERAND ? kinds[access->kind] : OP_OPERAND,
		       (int32_t)value, size);

	op->word = access->word < LOG_ABSOLUTE ? access->word : 0;
}

static void add_access(struct draft *draft, const struct log_access *access)
{
	if (access->pattern >= PATTERN_LANES_BY_BITS) {
		struct op *op = add_op(draft, OP_LANES, 0, 1);

		op->pattern = access->pattern;
		op->lanes = access->lanes;
		op->index_size = access->index_size;
		op->scale = access->scale;
	}
	for (unsigned at = 0; at < access->size; at += LONGEST_ACCESS) {
		uint64_t value = value_of(draft, access) + at,
			 rest = value - (uint64_t)(int32_t)value;
		bool is_far = rest && access->pattern == PATTERN_SINGLE;

		if (is_far)
			add_op(draft, OP_FAR, 0, 2);
		add_part(draft, access, value, MIN(access->size - at, LONGEST_ACCESS));
		if (is_far)
			memcpy(add_op(draft, OP_OPERAND, 0, 0), &rest, sizeof(rest));
	}
}

/* An op with all the accesses from `first` to `end` as its operands. */
static void add_with(struct draft *draft, enum op_kind kind, const struct log_access *first,
		     const struct log_access *end)
{
	add_op(draft, kind, 0, (unsigned)(end - first));
	for (; first < end; first++)
		add_part(draft, first, value_of(draft, first), MIN(first->size, LONGEST_ACCESS));
}

/* A fetch from the line that the instruction before ended in changes nothing. */
static void add_fetch(struct draft *draft, unsigned length)
{
	struct step *step = draft->step;
	uint64_t pc = step->pc + step->length;

	if (draft->config->log & LOG_EVERYTHING &&
	    (!step->length ||
	     ((pc + length - 1) ^ (pc - 1)) >= draft->config->caches.level[MODEL_I1].line))
		add_op(draft, OP_FETCH, step->length, length);
}

/* Gives where its accesses end. */
static const struct log_access *add_accesses(struct draft *draft, const struct log_access *first,
					     const struct log_access *end, unsigned instruction)
{
	const struct log_access *access = first;

	while (access < end && access->instruction == instruction && access->kind < ACCESS_OPERAND)
		access++;
	if (first < access && first->pattern == PATTERN_STRING)
		add_with(draft, OP_STRING, first, access);
	else
		for (; first < access; first++)
			add_access(draft, first);
	return access;
}

static void add_ending(struct draft *draft, const struct log_plan *plan,
		       const struct log_access *first, const struct log_access *end)
{
	bool is_for_predictor =
		plan->ending == ENDING_CONDITIONAL || plan->ending == ENDING_INDIRECT;

	if (plan->ending == ENDING_SYSTEM_CALL)
		add_with(draft, OP_SYSTEM_CALL, first, end);
	else if (first < end && plan->ending == ENDING_RETURN)
		add_with(draft, OP_LEAVE, first, first + 1);
	else if (first < end && plan->calls && draft->config->by_address)
		add_with(draft, OP_ENTER, first, first + 1);
	draft->step->ending =
		draft->config->log & LOG_EVERYTHING && is_for_predictor ? plan->ending : 0;
}

static void add_plan(struct draft *draft, const struct log_plan *plan)
{
	const struct log_access *access = plan->accesses, *end = access + plan->access_count;
	struct step *step = draft->step;

	if (step->ending)
		draft->falls[step->fall_count++] = step->last_offset;
	for (unsigned i = 0; i < plan->instruction_count; i++) {
		step->last_offset = step->length;
		add_fetch(draft, plan->lengths[i]);
		if (!i && plan->allocator_operands) {
			access += plan->allocator_operands;
			add_with(draft, OP_ALLOCATE, plan->accesses, access);
		}
		access = add_accesses(draft, access, end, i);
		step->length += plan->lengths[i];
	}
	add_ending(draft, plan, access, end);
}

static struct step *room_for_step(struct simulator *simulator)
{
	if (simulator->chunk_left <
	    sizeof(struct runs) + sizeof(struct step) + MOST_OPS * sizeof(struct op)) {
		VEC_PUSH(&simulator->step_chunks, must_calloc(CHUNK_SIZE, 1));
		simulator->chunk_left = CHUNK_SIZE;
	}
	simulator->chunk_left -= simulator->config.accesses_by_address ? sizeof(struct runs) : 0;
	return (void *)(VEC_LAST(&simulator->step_chunks) + CHUNK_SIZE - simulator->chunk_left);
}

static struct step *make_step(struct simulator *simulator, uint32_t key)
{
	struct log_plan plans[LOG_MOST_PLANS];
	struct draft draft = { .config = &simulator->config };
	unsigned count = find_plans(&draft, key, plans);

	if (!count || (draft.config->log & LOG_CONTEXT && !(key % LOG_PLAN_ALIGNMENT)))
		return NULL;
	struct step *step = draft.step = room_for_step(simulator);
	if (draft.config->accesses_by_address)
		*runs_of(step) = (struct runs){ 0 };
	*step = (struct step){ .key = key, .pc = plans[count - 1].pc + draft.base };
	while (count)
		add_plan(&draft, &plans[--count]);
	for (unsigned i = 0; i < step->fall_count; i++)
		add_op(&draft, OP_FALL, 0, 0)->offset = draft.falls[i];
	if (step->op_count == MOST_OPS)
		return NULL;
	simulator->chunk_left -= sizeof(*step) + step->op_count * sizeof(*step->ops);
	return step;
}

/* The one that was wanted last comes first in its bucket. */
struct step *step_find(struct simulator *simulator, uint32_t key)
{
	struct step **first = bucket_for(simulator, key), **link = first;

	while (*link && (*link)->key != key)
		link = &(*link)->next;
	struct step *step = *link ?: (*link = make_step(simulator, key));
	if (step && link != first) {
		*link = step->next;
		step->next = *first;
		*first = step;
	}
	return step;
}

bool steps_are_many(const struct simulator *simulator)
{
	return simulator->step_chunks.count > MOST_CHUNKS;
}

/* A bucket that is not written stays without a page. */
void steps_free(struct simulator *simulator)
{
	VEC_EACH(chunk, &simulator->step_chunks)
		free(*chunk);
	VEC_FREE(&simulator->step_chunks);
	simulator->chunk_left = 0;
	for (size_t i = 0; i < STEP_BUCKETS; i++)
		if (simulator->steps[i])
			simulator->steps[i] = NULL;
}
