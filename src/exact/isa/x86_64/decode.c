#include "exact/isa/x86_64/decode.h"

#include "base/util.h"

#include <Zydis/Zydis.h>
#include <pthread.h>

#define ENGINE_REGISTERS (STOLEN_REGISTERS | SUM_REGISTERS | TEMP_REGISTERS)

struct shape_memo shape_memo;
static pthread_mutex_t memo_writers = PTHREAD_MUTEX_INITIALIZER; /* readers take no lock */

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

const char *extension_name(uint8_t extension)
{
	return ZydisISAExtGetString((ZydisISAExt)extension);
}

static bool is_nop(const ZydisDecodedInstruction *in)
{
	return in->meta.category == ZYDIS_CATEGORY_NOP ||
	       in->meta.category == ZYDIS_CATEGORY_WIDENOP;
}

static void note_register(struct shape *shape, ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
		shape->registers |= 1 << (whole - ZYDIS_REGISTER_RAX);
	shape->high_byte |= reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

static void note_memory(struct shape *shape, const struct decoded *decoded,
			const ZydisDecodedOperand *operand)
{
	ZydisInstructionCategory category = decoded->instruction.meta.category;

	note_register(shape, operand->mem.base);
	note_register(shape, operand->mem.index);
	shape->rip_relative |=
		operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP;
	shape->in_fs |= operand->mem.segment == ZYDIS_REGISTER_FS;
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return;
	shape->in_gs |= operand->mem.segment == ZYDIS_REGISTER_GS;
	if (category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1)
		return;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
		shape->facts.flags |= FACT_LOAD;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		shape->facts.flags |= FACT_STORE;
}

static void note_operands(struct shape *shape, const struct decoded *decoded, unsigned first)
{
	for (unsigned i = first; i < decoded->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			note_memory(shape, decoded, operand);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		note_register(shape, operand->reg.value);
		if (operand->reg.value == ZYDIS_REGISTER_GS &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			shape->kind = SHAPE_FORBIDDEN;
	}
}

/* A hypervisor or an enclave can give these operands that the manual does not list. */
static bool may_use_rcx(const ZydisDecodedInstruction *in)
{
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_PADLOCK:
	case ZYDIS_CATEGORY_SGX:
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_VTX:
		return true;
	default:
		return false;
	}
}

static uint16_t overwritten_register(const struct decoded *decoded)
{
	const ZydisDecodedOperand *to = decoded->operands, *from = to + 1;
	struct shape written = { 0 }, read = { 0 };

	if (!decoded->instruction.operand_count_visible ||
	    to->type != ZYDIS_OPERAND_TYPE_REGISTER || to->size < 32)
		return 0;
	note_register(&written, to->reg.value);
	note_operands(&read, decoded, 1);
	switch (decoded->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_POP:
		return written.registers & ~read.registers;
	case ZYDIS_MNEMONIC_XOR:
		return from->type == to->type && from->reg.value == to->reg.value
			       ? written.registers
			       : 0;
	default:
		return 0;
	}
}

/* Flags that the manual calls undefined may in fact be kept, so only these few qualify. */
static bool overwrites_flags(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		return true;
	default:
		return false;
	}
}

static bool ignores_flags(const struct decoded *decoded, const struct shape *shape)
{
	const ZydisDecodedInstruction *in = &decoded->instruction;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_MOV: /* not of segment or control registers */
		return !(shape->facts.flags & (FACT_LOAD | FACT_STORE)) &&
		       in->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && in->opcode != 0x8e;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
		return !(shape->facts.flags & FACT_LOAD);
	default:
		return in->mnemonic == ZYDIS_MNEMONIC_ENDBR64 || is_nop(in);
	}
}

static enum shape_kind branch_kind(const ZydisDecodedInstruction *in)
{
	bool direct = in->raw.imm[0].is_relative;
	/* Intel and AMD disagree on a 16-bit branch. With REX.W, as in TLS calls, there is none. */
	bool narrow = in->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE && !in->raw.rex.W;

	if (narrow || in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    in->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return SHAPE_UNUSUAL;
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return direct ? SHAPE_CALL : SHAPE_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? SHAPE_JUMP : SHAPE_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return SHAPE_RETURN;
	default:
		return in->opcode >= 0xe0 ? SHAPE_COUNTED_LOOP : SHAPE_CONDITIONAL;
	}
}

static enum shape_kind kind_of(const ZydisDecodedInstruction *in)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
		return in->length == 2 ? SHAPE_SYSCALL : SHAPE_UNUSUAL;
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_XGETBV:
		return SHAPE_CPU_QUERY;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return SHAPE_DEAD_END;
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
	case ZYDIS_MNEMONIC_SYSENTER:
		return SHAPE_FORBIDDEN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_XBEGIN:
		return SHAPE_UNUSUAL;
	case ZYDIS_MNEMONIC_XCHG: /* of rbx with itself */
		return in->length == 3 && in->raw.modrm.mod == 3 && in->raw.modrm.reg == RBX &&
				       in->raw.modrm.rm == RBX
			       ? SHAPE_MARKER
			       : SHAPE_PLAIN;
	case ZYDIS_MNEMONIC_NOP:
		return in->length == 7 && in->raw.disp.size == 32 ? SHAPE_MARKER : SHAPE_PLAIN;
	default:
		return in->meta.branch_type ? branch_kind(in) : SHAPE_PLAIN;
	}
}

static void note_encoding(struct shape *shape, const ZydisDecodedInstruction *in)
{
	bool rex = in->attributes & ZYDIS_ATTRIB_HAS_REX;
	bool legacy = in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
		      in->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW;
	bool vex2 = in->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && in->raw.vex.size == 2;

	shape->opcode_at = rex ? in->raw.rex.offset : in->raw.prefix_count;
	shape->base_extension = legacy ? (rex ? BASE_REX : BASE_NO_REX)
				: vex2 ? BASE_VEX2
				       : BASE_VEX3;
	shape->modrm_at = in->raw.modrm.offset;
	shape->immediate_at = in->raw.imm[0].offset;
	shape->immediate_size = in->raw.imm[0].size / 8;
	shape->address32 = in->address_width == 32;
	shape->condition = shape->kind == SHAPE_CONDITIONAL ? in->opcode & 0xf : 0;
	shape->is_lea64 = in->mnemonic == ZYDIS_MNEMONIC_LEA && in->operand_width == 64;
}

static bool is_frame_register(ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RBP || reg == ZYDIS_REGISTER_RSP;
}

static enum stack_load stack_load_of(const struct decoded *decoded)
{
	const ZydisDecodedOperand *to = decoded->operands, *from = to + 1;
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	bool from_register = from->type == ZYDIS_OPERAND_TYPE_REGISTER;

	if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return STACK_FROM_FRAME;
	if (mnemonic == ZYDIS_MNEMONIC_XCHG && from_register &&
	    from->reg.value == ZYDIS_REGISTER_RSP)
		return STACK_FROM_MEMORY;
	if (!decoded->instruction.operand_count_visible ||
	    to->type != ZYDIS_OPERAND_TYPE_REGISTER || to->reg.value != ZYDIS_REGISTER_RSP)
		return STACK_KEPT;
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		if (from_register)
			return from->reg.value == ZYDIS_REGISTER_RBP ? STACK_FROM_FRAME
								     : STACK_FROM_REGISTER;
		return is_frame_register(from->mem.base) ? STACK_FROM_REGISTER : STACK_FROM_MEMORY;
	case ZYDIS_MNEMONIC_LEA:
		if (from->mem.base == ZYDIS_REGISTER_RSP)
			return STACK_KEPT;
		return from->mem.base == ZYDIS_REGISTER_RBP && !from->mem.index
			       ? STACK_FROM_FRAME
			       : STACK_FROM_REGISTER;
	case ZYDIS_MNEMONIC_POP:
		return STACK_FROM_REGISTER;
	case ZYDIS_MNEMONIC_XCHG:
		return STACK_FROM_MEMORY;
	default:
		return mnemonic == ZYDIS_MNEMONIC_ADD && from_register ? STACK_FROM_REGISTER
								       : STACK_KEPT;
	}
}

/* Whether [r11] can stand for its one memory operand, as in copy.c. */
static bool can_leave_gs(const struct decoded *decoded, const struct shape *shape)
{
	const ZydisDecodedInstruction *in = &decoded->instruction;
	unsigned operands = 0;

	for (unsigned i = 0; i < in->operand_count; i++)
		if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			operands += decoded->operands[i].mem.type == ZYDIS_MEMOP_TYPE_MEM ? 1 : 2;
	return operands == 1 && shape->kind == SHAPE_PLAIN &&
	       in->attributes & ZYDIS_ATTRIB_HAS_MODRM && in->raw.modrm.mod != 3 &&
	       in->length < LONGEST_INSTRUCTION && !shape->rip_relative && !shape->high_byte &&
	       !(shape->registers & 1 << R11) &&
	       (in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
		in->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX);
}

static struct shape shape_of(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *in = &decoded->instruction;
	struct shape shape = { .kind = kind_of(in) };

	shape.facts = (struct facts){ in->length, control_facts(shape.kind), in->meta.isa_ext };
	note_encoding(&shape, in);
	shape.is_nop = is_nop(in) || in->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	if (!shape.is_nop)
		note_operands(&shape, decoded, 0);
	if (may_use_rcx(in))
		shape.registers |= 1 << RCX;
	if (shape.in_gs && !can_leave_gs(decoded, &shape))
		shape.kind = SHAPE_FORBIDDEN;
	shape.kills_flags = overwrites_flags(in->mnemonic) && !(shape.facts.flags & FACT_LOAD);
	shape.sets_flags = shape.kills_flags && in->mnemonic != ZYDIS_MNEMONIC_INC &&
			   in->mnemonic != ZYDIS_MNEMONIC_DEC;
	shape.stack_load = stack_load_of(decoded);
	shape.ignores_flags = ignores_flags(decoded, &shape);
	if (!shape.in_gs)
		shape.overwritten = overwritten_register(decoded) & ENGINE_REGISTERS;
	if (!shape.rip_relative)
		shape.registers &= ENGINE_REGISTERS;
	return shape;
}

/* How many leading bytes determine the shape. */
static unsigned significant_bytes(const ZydisDecodedInstruction *in)
{
	if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return in->length; /* the opcode comes last */
	if (in->raw.disp.size)
		return in->raw.disp.offset;
	return in->raw.imm[0].size ? in->raw.imm[0].offset : in->length;
}

/* A full trie only costs speed. */
static void remember(const uint8_t *bytes, unsigned count, const struct shape *shape)
{
	struct shape_memo *memo = &shape_memo;
	struct interner *numbers = &memo->shape_numbers[shape->facts.length];
	unsigned node = 0;

	if (numbers->entries.count == SHAPES_PER_LENGTH ||
	    memo->trie_used + count > ARRAY_SIZE(memo->trie))
		return;
	for (unsigned i = 0; i + 1 < count; i++) {
		if (!memo->trie[node][bytes[i]])
			memo->trie[node][bytes[i]] = ++memo->trie_used;
		node = memo->trie[node][bytes[i]];
	}
	uint32_t number =
		shape->facts.length * SHAPES_PER_LENGTH + intern(numbers, shape, sizeof(*shape));
	memo->shapes[number] = *shape;
	__atomic_store_n(&memo->trie[node][bytes[count - 1]], TRIE_LEAF | number, __ATOMIC_RELEASE);
}

unsigned decode_anew(const uint8_t *bytes, size_t size, struct shape *shape)
{
	ZydisDecoder decoder;
	struct decoded decoded;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* No CPU has MPX any more; its encodings are no-ops. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction,
					       decoded.operands)))
		return 0;
	*shape = shape_of(&decoded);
	pthread_mutex_lock(&memo_writers);
	remember(bytes, significant_bytes(&decoded.instruction), shape);
	pthread_mutex_unlock(&memo_writers);
	return shape->facts.length;
}

#define INT_0X80 "\xcd\x80"
#define CLIENT_REQUEST "\x48\x87\xdb" /* xchg rbx, rbx */
#define MARKER_BEGIN "\x0f\x1f\x80TLYB"
#define MARKER_END "\x0f\x1f\x80TLYE"

enum special shape_special(const struct shape *shape, const uint8_t *bytes)
{
	if (shape->kind == SHAPE_UNUSUAL)
		return memcmp(bytes, INT_0X80, 2) ? SPECIAL_UNUSUAL : SPECIAL_FORBIDDEN;
	if (shape->kind != SHAPE_MARKER)
		return shape->kind == SHAPE_CPU_QUERY ? SPECIAL_CPU_QUERY : SPECIAL_FORBIDDEN;
	if (!memcmp(bytes, CLIENT_REQUEST, sizeof(CLIENT_REQUEST) - 1))
		return SPECIAL_CLIENT_REQUEST;
	if (!memcmp(bytes, MARKER_BEGIN, sizeof(MARKER_BEGIN) - 1))
		return SPECIAL_REGION_BEGIN;
	return memcmp(bytes, MARKER_END, sizeof(MARKER_END) - 1) ? SPECIAL_NOT : SPECIAL_REGION_END;
}
