/*
 * A step's code has three parts. An *arrival* fetches its first instruction, unless the step before
 * has just used that line. Its *body* does the other ops, and moves on to the next record. Its
 * *links* each compare that record's key, list the step's last branch as it must then have gone,
 * and go to an arrival. A step with many successors ends in a look at a table.
 */
#include "exact/model/x86_64/writer.h"

#include <sys/mman.h>
#include <sys/platform/x86.h>

/* Of the code, and of the stubs after it. The rest is for the step that goes over the limit. */
#define PART_SIZE (MOST_COMPILED + (1 << 20))
#define IN_TABLE(name) in_array(SIMULATOR, RCX, 0, IN_COMPILER(table[0].name))

typedef struct compiled_run runner(struct simulator *simulator, const uint8_t *record,
				   const uint8_t *end, const uint8_t *entry);

/* It asks libc for the features, so GLIBC_TUNABLES can take one away. */
struct compiler *compiler_create(struct simulator *simulator)
{
	if (!CPU_FEATURE_ACTIVE(AVX) || !CPU_FEATURE_ACTIVE(BMI1))
		return NULL;
	struct compiler *compiler = (struct compiler *)simulator->compiler_room;
	uint8_t *code = mmap(NULL, 2 * PART_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (code == MAP_FAILED)
		return NULL;
	compiler->simulator = simulator;
	compiler->code = (struct out){ code, code, (uintptr_t)code };
	compiler->stubs = (struct out){ code, code + PART_SIZE, (uintptr_t)code };
	compiler->table[0].key = UINT32_MAX; /* no key that leads here */
	for (unsigned way = 0; way < USUAL_WAYS; way++)
		compiler->way_numbers[way] = way;
	write_routines(compiler);
	return compiler;
}

void compiler_destroy(struct compiler *compiler)
{
	VEC_FREE(&compiler->sleepers);
	munmap(compiler->code.start, 2 * PART_SIZE);
}

static void note_size(struct compiler *compiler)
{
	compiler->simulator->compiled_size =
		out_offset(&compiler->code) + out_offset(&compiler->stubs) - PART_SIZE;
}

void compiler_empty(struct compiler *compiler)
{
	compiler->code.at = compiler->code.start + compiler->routines_end;
	compiler->stubs.at = compiler->code.start + PART_SIZE;
	VEC_EACH(sleeper, &compiler->sleepers)
		compiler->first_sleepers[ways_index(sleeper->site) % SLEEPER_LISTS] = 0;
	compiler->sleepers.count = 0;
	for (size_t i = 0; i < TABLE_SIZE; i++)
		if (compiler->table[i].entry)
			compiler->table[i] = (struct table_entry){ .key = i ? 0 : UINT32_MAX };
}

/* For the site that is listed next. */
static void write_origin(struct compiler *compiler, uint64_t pc)
{
	struct out *out = &compiler->code;

	if (has_contexts(compiler->simulator)) {
		emit_op(out, 8, OP_LOAD, RAX, FIELD(where));
		emit_op(out, 8, OP_STORE, RAX,
			in_array(ORIGINS, NEXT_SITE, 1,
				 offsetof(struct origins, site_wheres) -
					 offsetof(struct origins, site_pcs)));
	}
	if (compiler->simulator->config.by_address) {
		emit_set(out, RAX, pc);
		emit_op(out, 8, OP_STORE, RAX, in_array(ORIGINS, NEXT_SITE, 1, 0));
	}
}

/* LONGEST_NOP bytes. */
static void emit_listing(struct out *out, uint32_t site)
{
	emit_store_32(out, in_memory(NEXT_SITE, 0), site);
	emit_with_value(out, 8, GROUP1_ADD, in_register(NEXT_SITE), sizeof(site));
}

void write_conditional(struct compiler *compiler, uint64_t pc, uint32_t site)
{
	uint32_t *first = &compiler->first_sleepers[ways_index(site) % SLEEPER_LISTS];

	write_origin(compiler, pc);
	if (compiler->simulator->ways[ways_index(site)] == BRANCH_BOTH) {
		emit_listing(&compiler->code, site);
		return;
	}
	VEC_PUSH(&compiler->sleepers,
		 (struct sleeper){ out_offset(&compiler->code), site, *first });
	*first = (uint32_t)compiler->sleepers.count;
	emit_long_nop(&compiler->code);
}

void compiler_note_variation(struct compiler *compiler, uint32_t site)
{
	for (uint32_t *link = &compiler->first_sleepers[ways_index(site) % SLEEPER_LISTS]; *link;) {
		struct sleeper *sleeper = &compiler->sleepers.items[*link - 1];

		if (ways_index(sleeper->site) != ways_index(site)) {
			link = &sleeper->next;
			continue;
		}
		emit_listing(&(struct out){ .at = compiler->code.start + sleeper->code },
			     sleeper->site);
		*link = sleeper->next;
	}
}

/* With the target in edx. */
static void write_indirect(struct compiler *compiler, uint64_t pc)
{
	struct out *out = &compiler->code;

	write_origin(compiler, pc);
	emit_store_32(out, in_memory(NEXT_SITE, 0), branch_site(pc, BRANCH_BOTH));
	emit_op(out, 4, OP_STORE, RDX, in_memory(NEXT_SITE, sizeof(uint32_t)));
	emit_with_value(out, 8, GROUP1_ADD, in_register(NEXT_SITE), 2 * sizeof(uint32_t));
}

/* `from` is NULL if any step can come before. It ends in the body, or in a jump to that. */
static void write_arrival(struct compiler *compiler, const struct step *from, struct step *step)
{
	const struct first_level *code = &compiler->simulator->code;
	bool has_line =
		from && line_of(code, from->pc + from->length - 1) == line_of(code, step->pc);
	struct out *out = &compiler->code;

	if (!has_line && step->entry) {
		emit_branch(out, OP_JUMP, step->entry);
		return;
	}
	compiler->step = step;
	if (!has_line)
		step->entry = out_offset(out);
	if (has_contexts(compiler->simulator))
		write_move(compiler);
	if (has_first_fetch(step))
		write_fixed(compiler, step->ops, has_line);
	if (step->body)
		emit_branch(out, OP_JUMP, step->body);
	else
		write_body(compiler, step);
}

/* Has the step's last link go on to the code that is written next. Gives where it led before. */
static uint32_t continue_links(struct compiler *compiler, struct step *step)
{
	struct out *out = &compiler->code;
	uint32_t end = step->link + sizeof(uint32_t), distance,
		 new_distance = out_offset(out) - end;

	memcpy(&distance, out->start + step->link, sizeof(distance));
	if (!new_distance && !step->links)
		out->at -= JUMP_SIZE;
	else
		memcpy(out->start + step->link, &new_distance, sizeof(new_distance));
	return end + distance;
}

static void write_link(struct compiler *compiler, struct step *from, struct step *step)
{
	uint32_t way_out = continue_links(compiler, from);
	uint64_t pc = from->pc + from->last_offset;
	unsigned way = way_gone(from->ending, from->pc + from->length, step->pc);
	struct out *out = &compiler->code;

	emit_with_value(out, 4, GROUP1_COMPARE, in_record(0), (int32_t)step->key);
	from->link = emit_branch(out, IF_NOT_EQUAL, way_out);
	from->links++;
	if (from->ending == ENDING_CONDITIONAL)
		write_conditional(compiler, pc, branch_site(pc, way));
	if (from->ending == ENDING_INDIRECT) {
		emit_set32(out, RDX, (uint32_t)step->pc);
		write_indirect(compiler, pc);
	}
	write_arrival(compiler, from, step);
}

/* Lists a conditional branch that has gone both ways, and has led to the table's entry at rcx. */
static void write_either_way(struct compiler *compiler, const struct step *from)
{
	uint64_t pc = from->pc + from->last_offset;
	struct out *out = &compiler->code;

	_Static_assert(BRANCH_FALLS == BRANCH_TAKEN - 1, "a borrow makes one the other");
	write_origin(compiler, pc);
	emit_set32(out, RAX, (uint32_t)(from->pc + from->length));
	emit_op(out, 4, OP_SUBTRACT, RAX, IN_TABLE(pc));
	emit_with_value(out, 4, GROUP1_COMPARE, in_register(RAX), 1);
	emit_set32(out, RAX, branch_site(pc, BRANCH_TAKEN));
	emit_with_value(out, 4, GROUP1_BORROW, in_register(RAX), 0);
	emit_op(out, 4, OP_STORE, RAX, in_memory(NEXT_SITE, 0));
	emit_with_value(out, 8, GROUP1_ADD, in_register(NEXT_SITE), sizeof(uint32_t));
}

static void write_table_link(struct compiler *compiler, struct step *from)
{
	uint32_t way_out = continue_links(compiler, from);
	struct out *out = &compiler->code;

	from->link = 0;
	emit_op(out, 4, OP_LOAD, RAX, in_record(0));
	emit_op(out, 4, OP_LOAD, RCX, in_register(RAX));
	emit_with_value(out, 4, GROUP1_AND, in_register(RCX),
			(TABLE_SIZE - 1) * LOG_PLAN_ALIGNMENT);
	emit_op(out, 4, OP_COMPARE, RAX, IN_TABLE(key));
	emit_branch(out, IF_NOT_EQUAL, way_out);
	if (from->ending == ENDING_CONDITIONAL)
		write_either_way(compiler, from);
	if (from->ending == ENDING_INDIRECT) {
		emit_op(out, 4, OP_LOAD, RDX, IN_TABLE(pc));
		write_indirect(compiler, from->pc + from->last_offset);
	}
	emit_op(out, 4, OP_GROUP5, GROUP5_JUMP, IN_TABLE(entry));
}

static void need_entry(struct compiler *compiler, struct step *step)
{
	if (step->entry)
		return;
	write_arrival(compiler, NULL, step);
	note_size(compiler);
}

/* Before it ends in a look at the table. */
static unsigned most_links(const struct compiler *compiler, const struct step *step)
{
	uint32_t site = branch_site(step->pc + step->last_offset, 0);

	if (step->ending == ENDING_CONDITIONAL)
		return compiler->simulator->ways[ways_index(site)] == BRANCH_BOTH ? 4 : UINT8_MAX;
	return step->ending == ENDING_INDIRECT ? 1 : 2;
}

void compiler_add(struct compiler *compiler, struct step *from, struct step *step)
{
	if (from && from->link && from->links < most_links(compiler, from))
		write_link(compiler, from, step);
	else if (from && from->link && from->links < UINT8_MAX)
		write_table_link(compiler, from);
	if (!step->body)
		need_entry(compiler, step);
	note_size(compiler);
}

struct compiled_run compiler_run(struct compiler *compiler, struct step *step,
				 const uint8_t *record, const uint8_t *end)
{
	need_entry(compiler, step);
	const uint8_t *entry = compiler->code.start + step->entry;

	compiler->table[step->key / LOG_PLAN_ALIGNMENT % TABLE_SIZE] =
		(struct table_entry){ step->key, (uint32_t)step->pc, entry };
	return ((runner *)(compiler->code.start + compiler->run))(compiler->simulator, record, end,
								  entry);
}
