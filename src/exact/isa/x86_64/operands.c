#include "exact/isa/operands.h"

#include "base/util.h"
#include "exact/isa/x86_64/decode.h"

#include <Zydis/Zydis.h>

static uint8_t general_number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? (uint8_t)(whole - ZYDIS_REGISTER_RAX)
		       : NO_REGISTER;
}

/* Hints name memory, and neither read nor write it. */
static bool is_hint(const ZydisDecodedInstruction *in)
{
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLDEMOTE:
		return true;
	default:
		return in->mnemonic == ZYDIS_MNEMONIC_CLFLUSH ||
		       in->meta.isa_set == ZYDIS_ISA_SET_AVX512PF_512;
	}
}

static unsigned vector_size(ZydisRegister reg)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

/* The forms with 64-bit indexes have odd opcodes. */
static void describe_lanes(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *all,
			   const ZydisDecodedOperand *operand, struct memory_operand *memory)
{
	memory->mask_is_vector = in->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
	memory->index_size = in->opcode & 1 ? 8 : 4;
	memory->lanes = in->avx.vector_length / 8 / MAX(memory->size, memory->index_size);
	memory->lanes = MIN(memory->lanes, vector_size(operand->mem.index) / memory->index_size);
	memory->vector_index = ZydisRegisterGetId(operand->mem.index);
	memory->mask =
		ZydisRegisterGetId(memory->mask_is_vector ? all[2].reg.value : in->avx.mask.reg);
}

static bool is_stack_slot(const ZydisDecodedOperand *operand)
{
	return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	       operand->mem.base == ZYDIS_REGISTER_RSP;
}

static struct memory_operand describe(const ZydisDecodedInstruction *in,
				      const ZydisDecodedOperand *all,
				      const ZydisDecodedOperand *operand)
{
	ZydisRegister base = operand->mem.base;
	bool stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
		     operand->mem.segment == ZYDIS_REGISTER_SS;
	struct memory_operand memory = {
		.form = { .base = general_number(base),
			  .index = in->mnemonic == ZYDIS_MNEMONIC_XLAT
					   ? NO_REGISTER
					   : general_number(operand->mem.index),
			  .scale = MAX(operand->mem.scale, 1),
			  .in_fs = operand->mem.segment == ZYDIS_REGISTER_FS,
			  .in_gs = operand->mem.segment == ZYDIS_REGISTER_GS,
			  .address32 = in->address_width == 32 && !stack },
		.displacement = operand->mem.disp.value,
		.size = MAX(operand->size / 8, 1),
		.only_writes = !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ),
		.in_code = base == ZYDIS_REGISTER_RIP || base == ZYDIS_REGISTER_EIP,
	};

	if (is_stack_slot(operand) && memory.only_writes)
		memory.displacement = -(int64_t)memory.size;
	else if (in->mnemonic == ZYDIS_MNEMONIC_POP && memory.only_writes &&
		 memory.form.base == RSP)
		memory.displacement += memory.size;
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		describe_lanes(in, all, operand, &memory);
	return memory;
}

static void add_memory(struct operands *operands, struct memory_operand memory)
{
	if (operands->count == MOST_MEMORY_OPERANDS)
		return;
	operands->memory[operands->count++] = memory;
	if (operands->count == 2 && operands->memory[0].only_writes) {
		operands->memory[1] = operands->memory[0];
		operands->memory[0] = memory;
	}
}

/* Small enough for the sum of a record's to fit 32 bits. */
static int16_t constant_added(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *all)
{
	bool adds = in->mnemonic == ZYDIS_MNEMONIC_ADD;
	int64_t change = 0;

	if ((adds || in->mnemonic == ZYDIS_MNEMONIC_SUB) &&
	    all[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		change = adds ? all[1].imm.value.s : -all[1].imm.value.s;
	if (in->mnemonic == ZYDIS_MNEMONIC_LEA && all[1].mem.base == all->reg.value &&
	    !all[1].mem.index)
		change = all[1].mem.disp.value;
	return in->operand_width == 64 && change == (int16_t)change ? (int16_t)change : 0;
}

static void note_change(struct operands *operands, const ZydisDecodedInstruction *in,
			const ZydisDecodedOperand *all, const ZydisDecodedOperand *operand)
{
	uint8_t number = general_number(operand->reg.value);
	bool moves_stack =
		in->mnemonic == ZYDIS_MNEMONIC_PUSH || in->mnemonic == ZYDIS_MNEMONIC_POP;

	if (number == RSP && moves_stack && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		operands->stack_change =
			in->operand_width / 8 * (in->mnemonic == ZYDIS_MNEMONIC_POP ? 1 : -1);
	else if (number == RSP && constant_added(in, all))
		operands->stack_change = constant_added(in, all);
	else if (number != NO_REGISTER)
		operands->changed |= 1 << number;
	operands->changes_fs |= operand->reg.value == ZYDIS_REGISTER_FS;
}

static bool repeats(const ZydisDecodedInstruction *in, const struct operands *operands)
{
	ZydisInstructionAttributes any =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;

	return in->meta.category == ZYDIS_CATEGORY_STRINGOP && in->attributes & any &&
	       in->address_width == 64 && operands->count &&
	       operands->memory[operands->count - 1].form.base == RDI;
}

void decode_operands(const uint8_t *bytes, unsigned length, struct operands *operands)
{
	ZydisDecodedOperand all[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	*operands = (struct operands){ 0 };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, length, &in, all)) || is_hint(&in))
		return;
	for (const ZydisDecodedOperand *operand = all; operand < all + in.operand_count;
	     operand++) {
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->actions &&
		    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			add_memory(operands, describe(&in, all, operand));
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			note_change(operands, &in, all, operand);
	}
	/* The decoder does not list the pointers of every string instruction as written. */
	if (in.meta.category == ZYDIS_CATEGORY_STRINGOP)
		operands->changed |= 1 << RSI | 1 << RDI;
	operands->changes_fs |= in.mnemonic == ZYDIS_MNEMONIC_WRFSBASE;
	operands->repeats = repeats(&in, operands);
}

int64_t stack_change_of(const uint8_t *bytes, unsigned length)
{
	struct operands operands;

	decode_operands(bytes, length, &operands);
	return operands.stack_change;
}
