/* Copies instructions. Only an operand relative to rip has to change. */
#include "exact/translate/log.h"
#include "exact/translate/x86_64/writer.h"

#define VEX_NOT_B 0x20
#define POPF 0x9d

static uint64_t operand_address(const struct writer *writer, const struct instruction *instruction)
{
	int32_t distance;

	memcpy(&distance, instruction->bytes + instruction->shape.modrm_at + 1, sizeof(distance));
	uint64_t address = instruction_end(instruction) + (uint64_t)distance;
	return instruction->shape.address32 && !is_based(writer) ? (uint32_t)address : address;
}

/* Points a scratch register near an address of the program, and gives the distance that is left. */
static int32_t write_approach(struct writer *writer, enum reg reg, uint64_t address)
{
	uint64_t reached = is_based(writer) ? 0 : address;

	if (reg == R11 && r11_reaches(writer, address))
		return (int32_t)(address - writer->scratch_address);
	if (is_based(writer))
		write_base_load(writer, reg, false);
	else
		emit_set(&writer->out, reg, address);
	if (!fits_32((int64_t)(address - reached))) {
		reached = (uint64_t)((int64_t)address / 2);
		emit_lea(&writer->out, reg, reg, (int32_t)reached);
	}
	if (reg == R11)
		learn_r11(writer, reached);
	return (int32_t)(address - reached);
}

void write_address(struct writer *writer, enum reg reg, uint64_t address)
{
	int32_t distance = 0;

	if (!is_based(writer) && address <= UINT32_MAX)
		emit_set(&writer->out, reg, address);
	else
		distance = write_approach(writer, reg, address);
	if (distance)
		emit_lea(&writer->out, reg, reg, distance);
	if (reg == R11)
		learn_r11(writer, address);
}

static unsigned modrm_reg(const struct instruction *instruction)
{
	return instruction->bytes[instruction->shape.modrm_at] >> 3 & 7;
}

static unsigned rex_of(const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;

	return shape->base_extension == BASE_REX ? instruction->bytes[shape->opcode_at] : REX;
}

/* All that comes before the ModRM byte, changed so that the byte can name `base`. */
static void emit_head(struct out *out, const struct instruction *instruction, enum reg base)
{
	const struct shape *shape = &instruction->shape;
	const uint8_t *at = instruction->bytes + shape->opcode_at;
	unsigned not_b = base & 8 ? 0 : VEX_NOT_B;

	emit_bytes(out, instruction->bytes, shape->opcode_at);
	switch (shape->base_extension) {
	case BASE_NO_REX:
		if (base & 8)
			emit_byte(out, REX | REX_B);
		break;
	case BASE_REX:
		emit_byte(out, (*at++ & ~REX_B) | base >> 3);
		break;
	case BASE_VEX2:
		emit_byte(out, VEX3);
		emit_byte(out, (at[1] & 0x80) | 0x40 | not_b | 1); /* R as it was, no X, map 0F */
		emit_byte(out, at[1] & 0x7f);
		at += 2;
		break;
	default:
		emit_byte(out, at[0]);
		emit_byte(out, (at[1] & ~VEX_NOT_B) | not_b);
		at += 2;
	}
	emit_bytes(out, at, (size_t)(instruction->bytes + shape->modrm_at - at));
}

/* The instruction with [base + distance] for its memory operand. */
static void emit_rebased(struct out *out, const struct instruction *instruction, enum reg base,
			 int32_t distance)
{
	unsigned tail = instruction->shape.modrm_at + 5u;

	emit_head(out, instruction, base);
	emit_modrm(out, distance ? 2 : 0, modrm_reg(instruction), base);
	emit_bytes(out, &distance, distance ? sizeof(distance) : 0);
	emit_bytes(out, instruction->bytes + tail, instruction->shape.facts.length - tail);
}

static enum reg unused_register(const struct shape *shape)
{
	static const enum reg candidates[] = { RSI, RDI, RBX, RCX, RDX, RAX };
	const enum reg *reg = candidates;

	while (reg < candidates + ARRAY_SIZE(candidates) - 1 && shape->registers & 1 << *reg)
		reg++;
	return *reg;
}

/* After its copy. A register that it has overwritten is the program's, with no need of a fill. */
static void complete(struct writer *writer, const struct instruction *instruction)
{
	unsigned overwritten = instruction->shape.overwritten;

	advance(writer, instruction);
	if (!overwritten)
		return;
	writer->in_run = false;
	if (overwritten & STOLEN_REGISTERS) {
		writer->holds_stolen = true;
		writer->known_at = NULL;
	}
	writer->is_summing &= !(overwritten & SUM_REGISTERS);
	writer->temp_in_slot &= !(overwritten & TEMP_REGISTERS);
}

/* One byte longer than the original, with a SIB byte that names neither base nor index. */
static void write_absolute(struct writer *writer, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	struct out *out = &writer->out;
	unsigned tail = shape->modrm_at + 5u;

	mark_single(writer);
	emit_bytes(out, instruction->bytes, shape->modrm_at);
	emit_absolute(out, modrm_reg(instruction), (uint32_t)operand_address(writer, instruction));
	emit_bytes(out, instruction->bytes + tail, shape->facts.length - tail);
	complete(writer, instruction);
}

/* An idle X bit would turn the SIB byte's "no index" into r12. */
static bool can_be_absolute(const struct instruction *instruction, uint64_t address)
{
	const struct shape *shape = &instruction->shape;

	return address <= INT32_MAX && shape->base_extension != BASE_VEX3 &&
	       !(rex_of(instruction) & REX_X) && shape->facts.length < LONGEST_INSTRUCTION;
}

static void write_far(struct writer *writer, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	bool takes_r11 = !writer->holds_stolen && !shape->high_byte;
	bool borrowed = !takes_r11 && !writer->temp_in_slot;
	enum reg base = takes_r11 ? R11 : borrowed ? unused_register(shape) : RCX;

	if (borrowed)
		borrow(writer, base);
	else
		mark(writer, 0);
	/* A REX prefix more could make it too long to have a distance as well. */
	uint64_t address = operand_address(writer, instruction);
	int32_t distance = 0;
	if (shape->facts.length < LONGEST_INSTRUCTION)
		distance = write_approach(writer, base, address);
	else
		write_address(writer, base, address);
	const uint8_t *start = writer->out.at;
	emit_rebased(&writer->out, instruction, base, distance);
	keep_scratch(writer, start);
	complete(writer, instruction);
	if (borrowed) {
		mark(writer, STATE_TEMP | (base ^ RCX) << STATE_TEMP_SHIFT);
		give_back(writer, base);
	}
}

static uint8_t *write_verbatim(struct writer *writer, const struct instruction *instruction)
{
	if (!writer->in_run)
		mark(writer, STATE_RUN);
	uint8_t *copy = writer->out.at;
	memcpy(copy, instruction->bytes, sizeof(instruction->bytes));
	writer->out.at += instruction->shape.facts.length;
	if (!(instruction->shape.registers & STOLEN_REGISTERS))
		keep_scratch(writer, copy);
	complete(writer, instruction);
	return copy;
}

/* With no scratch register to be had, the destination itself is given the base first. */
static void write_lea(struct writer *writer, const struct instruction *instruction,
		      uint64_t address)
{
	enum reg to = modrm_reg(instruction) | (rex_of(instruction) & REX_R ? 8 : 0);

	mark_single(writer);
	if (is_based(writer))
		write_base_load(writer, to, false);
	else
		emit_set(&writer->out, to, address);
	complete(writer, instruction);
	if (is_based(writer)) {
		mark(writer, STATE_LEA);
		emit_lea(&writer->out, to, to, (int32_t)address);
	}
}

static void write_relative(struct writer *writer, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	struct out *out = &writer->out;
	uint64_t address = operand_address(writer, instruction);
	int64_t distance =
		(int64_t)(address - (out->address + out_offset(out) + shape->facts.length));
	bool based = is_based(writer), permanent = writer->cache->config.permanent;

	if (!permanent && (fits_32(distance) || shape->address32))
		memcpy(write_verbatim(writer, instruction) + shape->modrm_at + 1, &distance, 4);
	else if (shape->is_lea64 && !shape->address32 &&
		 (!based || (writer->holds_stolen && fits_32((int64_t)address))))
		write_lea(writer, instruction, address);
	else if (!based && can_be_absolute(instruction, address))
		write_absolute(writer, instruction);
	else
		write_far(writer, instruction);
}

/* The ModRM byte, and the SIB byte and displacement that it calls for. */
static unsigned operand_size(const uint8_t *modrm)
{
	unsigned mod = *modrm >> 6, has_sib = (*modrm & 7) == RSP;

	return 1 + has_sib + (mod == 1 ? 1 : mod == 2 || (modrm[has_sib] & 7) == RBP ? 4 : 0);
}

static void emit_operand_to_r11(struct out *out, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	const uint8_t *modrm = instruction->bytes + shape->modrm_at;
	unsigned extension = shape->base_extension == BASE_VEX3
				     ? ~(unsigned)instruction->bytes[shape->opcode_at + 1] >> 5
				     : rex_of(instruction);

	if (shape->address32)
		emit_byte(out, PREFIX_ADDRESS32);
	emit_byte(out, REX | REX_W | REX_R | (extension & (REX_X | REX_B)));
	emit_byte(out, OP_LEA);
	emit_modrm(out, *modrm >> 6, R11, *modrm);
	emit_bytes(out, modrm + 1, operand_size(modrm) - 1);
}

/* GS is the engine's, so the program's base is added in r11. A CS prefix means nothing. */
static void write_in_gs(struct writer *writer, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	unsigned tail = shape->modrm_at + operand_size(instruction->bytes + shape->modrm_at);
	struct instruction plain = *instruction;
	struct out *out = &writer->out;

	for (uint8_t *prefix = plain.bytes; prefix < plain.bytes + shape->opcode_at; prefix++)
		if (*prefix == PREFIX_GS || *prefix == PREFIX_FS || *prefix == PREFIX_ADDRESS32)
			*prefix = PREFIX_CS;
	steal_r11(writer);
	borrow(writer, RCX);
	emit_operand_to_r11(out, instruction);
	emit_fill(out, RCX, SLOT_PROGRAM_GS);
	emit_add_r11_to_rcx(out, 0);
	emit_lea(out, R11, RCX, 0);
	give_back(writer, RCX);
	mark(writer, 0);
	emit_head(out, &plain, R11);
	emit_modrm(out, 0, modrm_reg(instruction), R11);
	emit_bytes(out, instruction->bytes + tail, shape->facts.length - tail);
	advance(writer, instruction);
}

/* That may have set the trap flag. The trap then has to come between the next two instructions. */
static bool follows_popf(const struct writer *writer, const struct instruction *instruction)
{
	const struct instruction *at = instruction;

	while (at > writer->unit->instructions && instruction - at-- < 2)
		if (at->bytes[at->shape.facts.length - 1] == POPF)
			return true;
	return false;
}

static void write_copy(struct writer *writer, const struct instruction *instruction)
{
	/* Padding aligns nothing here, and takes room in the CPU's caches. */
	if (instruction->shape.is_nop && !follows_popf(writer, instruction)) {
		advance(writer, instruction);
		writer->in_run = false;
		return;
	}
	unsigned used = instruction->shape.registers, read = used & ~instruction->shape.overwritten;
	if (read & STOLEN_REGISTERS)
		need_r11(writer);
	writer->slot_is_current &= !(used & STOLEN_REGISTERS);
	if (used & SUM_REGISTERS)
		(read & SUM_REGISTERS ? lend_sum : save_sum)(writer);
	if (read & TEMP_REGISTERS)
		need_rcx(writer);
	if (instruction->shape.in_gs)
		write_in_gs(writer, instruction);
	else if (instruction->shape.rip_relative)
		write_relative(writer, instruction);
	else
		write_verbatim(writer, instruction);
}

static bool is_simple(const struct writer *writer, const struct instruction *instruction)
{
	unsigned taken = STOLEN_REGISTERS | (writer->is_summing ? SUM_REGISTERS : 0) |
			 (writer->temp_in_slot ? TEMP_REGISTERS : 0);

	return !instruction->shape.rip_relative && !instruction->shape.in_gs &&
	       !instruction->shape.is_nop && !(instruction->shape.registers & taken);
}

/* Copies up to the first instruction that needs more, and gives that. */
static const struct instruction *
write_simple(struct writer *writer, const struct instruction *first, const struct instruction *end)
{
	const struct instruction *instruction = first;
	uint8_t *at = writer->out.at;

	if (!writer->in_run)
		mark(writer, STATE_RUN);
	do {
		memcpy(at, instruction->bytes, sizeof(instruction->bytes));
		at += instruction->shape.facts.length;
	} while (++instruction < end && is_simple(writer, instruction));
	writer->pc += (uint64_t)(at - writer->out.at);
	writer->debt.instructions += (int16_t)(instruction - first);
	const uint8_t *start = writer->out.at;
	writer->out.at = at;
	keep_scratch(writer, start);
	return instruction;
}

void write_plain_copies(struct writer *writer, const struct instruction *first, unsigned count)
{
	for (const struct instruction *at = first, *end = first + count; at < end;) {
		if (is_simple(writer, at))
			at = write_simple(writer, at, end);
		else
			write_copy(writer, at++);
	}
}

void write_copies(struct writer *writer, const struct instruction *first, unsigned count)
{
	(writer->log ? log_copies : write_plain_copies)(writer, first, count);
}

void write_target_load(struct writer *writer, const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	struct out *out = &writer->out;
	unsigned modrm = instruction->bytes[shape->modrm_at], tail = shape->modrm_at + 1u;
	int32_t distance =
		shape->rip_relative
			? write_approach(writer, R11, operand_address(writer, instruction))
			: 0;

	if (shape->in_fs)
		emit_byte(out, PREFIX_FS);
	if (shape->address32)
		emit_byte(out, PREFIX_ADDRESS32);
	if (shape->rip_relative) {
		emit_on_memory(out, OP_LOAD, R11, R11, distance);
		return;
	}
	if (modrm >> 6 == 3 && (modrm & 7) == (R11 & 7) && rex_of(instruction) & REX_B)
		return;
	emit_byte(out, rex_of(instruction) | REX_W | REX_R);
	emit_byte(out, OP_LOAD);
	emit_modrm(out, modrm >> 6, R11, modrm);
	emit_bytes(out, instruction->bytes + tail, shape->facts.length - tail);
}
