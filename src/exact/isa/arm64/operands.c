/* Which memory an instruction of A64 uses. decode.c has told that it uses some. */
#include "exact/isa/operands.h"

#include "exact/isa/arm64/decode.h"

#define ZEROED_BLOCK 64 /* by dc zva, on every CPU that the model stands for */
#define TAG_GRANULE 16

struct access {
	uint32_t word;
	struct memory_operand *memory;
	bool writes_back;
	int64_t step; /* what that adds to the base, if it is a constant */
};

static bool is_of_vectors(uint32_t word)
{
	return bits_of(word, 26, 1);
}

static unsigned scale_of(uint32_t word)
{
	return is_of_vectors(word) && bits_of(word, 23, 1) ? 4 : word >> 30;
}

/* Its odd modes write the base back, and the first of them uses the base as it was. */
static void set_indexing(struct access *access, unsigned mode, int64_t offset)
{
	access->writes_back = mode & 1;
	access->step = access->writes_back ? offset : 0;
	access->memory->displacement = mode == 1 ? 0 : offset;
}

static void set_index(struct access *access, unsigned extend, unsigned shift)
{
	enum reg index = register_of(access->word, RM);

	if (index != ZERO)
		access->memory->form = (struct address_form){ access->memory->form.base, index,
							      1 << shift, .extend = extend };
}

/* Each of these gives the size. */
static unsigned with_offset(struct access *access)
{
	access->memory->displacement = bits_of(access->word, 10, 12) << scale_of(access->word);
	return 1 << scale_of(access->word);
}

static unsigned unscaled(struct access *access)
{
	set_indexing(access, bits_of(access->word, 10, 2), signed_bits_of(access->word, 12, 9));
	return 1 << scale_of(access->word);
}

static unsigned with_index(struct access *access)
{
	uint32_t word = access->word;

	set_index(access, bits_of(word, 13, 3), bits_of(word, 12, 1) * scale_of(word));
	return 1 << scale_of(word);
}

static unsigned pair(struct access *access)
{
	uint32_t word = access->word;
	unsigned size = 4 << (is_of_vectors(word) ? word >> 30 : word >> 31);
	bool stores_tag = (word & 0xc4400000) == 0x40000000;

	set_indexing(access, bits_of(word, 23, 2),
		     signed_bits_of(word, 15, 7) * (stores_tag ? TAG_GRANULE : size));
	return stores_tag ? TAG_GRANULE : 2 * size;
}

static unsigned literal(struct access *access)
{
	unsigned opc = access->word >> 30;

	access->memory->form.base = NO_REGISTER;
	access->memory->in_code = true;
	access->memory->displacement = distance_of(access->word) - LONGEST_INSTRUCTION;
	return 4 << (is_of_vectors(access->word) ? opc : opc & 1);
}

static unsigned atomic(struct access *access)
{
	return 1 << (access->word >> 30);
}

static unsigned atomic_pair(struct access *access)
{
	return 8 << bits_of(access->word, 30, 1);
}

static unsigned authenticated(struct access *access)
{
	uint32_t word = access->word;

	set_indexing(access, 2 + bits_of(word, 11, 1),
		     8 * (512 * signed_bits_of(word, 22, 1) + bits_of(word, 12, 9)));
	return 8;
}

static unsigned tags(struct access *access)
{
	uint32_t word = access->word;

	set_indexing(access, bits_of(word, 10, 2), signed_bits_of(word, 12, 9) * TAG_GRANULE);
	return bits_of(word, 10, 2) ? TAG_GRANULE << bits_of(word, 23, 1) : TAG_GRANULE;
}

static unsigned zeroed_block(struct access *access)
{
	enum reg base = register_of(access->word, RD);

	access->memory->form.base = base == ZERO ? NO_REGISTER : base;
	return ZEROED_BLOCK;
}

static unsigned structures(struct access *access)
{
	static const uint8_t registers[8] = { 4, 4, 3, 3, 2, 2 };
	unsigned opcode = bits_of(access->word, 12, 4);

	access->writes_back = bits_of(access->word, 23, 1);
	return (opcode == 7 ? 1 : registers[opcode / 2]) * (8 << bits_of(access->word, 30, 1));
}

static unsigned one_structure(struct access *access)
{
	uint32_t word = access->word;
	unsigned scale = bits_of(word, 14, 2), size = bits_of(word, 10, 2);

	access->writes_back = bits_of(word, 23, 1);
	scale = scale == 3 ? size : scale + (scale == 2 && size & 1);
	return (2 * bits_of(word, 13, 1) + bits_of(word, 21, 1) + 1) << scale;
}

/* SVE. Its offset is a register that counts elements, or a number that counts whole accesses. */
static unsigned scalable(struct access *access, unsigned element_shift, unsigned size)
{
	access->memory->scalable = true;
	if (bits_of(access->word, 15, 1) && bits_of(access->word, 13, 1))
		access->memory->displacement = signed_bits_of(access->word, 16, 4) * size;
	else
		set_index(access, EXTEND_NONE, element_shift);
	return size;
}

/* The sizes of an element in memory and in the register. A load that extends signs inverts both. */
static unsigned contiguous(struct access *access)
{
	unsigned stored = bits_of(access->word, 23, 2), held = bits_of(access->word, 21, 2);
	unsigned inverted = stored > held ? 3 : 0;

	stored ^= inverted;
	return scalable(access, stored, SHORTEST_VECTOR << stored >> (held ^ inverted));
}

static unsigned several_vectors(struct access *access)
{
	return scalable(access, bits_of(access->word, 23, 2),
			(bits_of(access->word, 21, 2) + 1) * SHORTEST_VECTOR);
}

static unsigned whole_register(struct access *access)
{
	uint32_t word = access->word;
	unsigned size = bits_of(word, 14, 1) ? SHORTEST_VECTOR : SHORTEST_VECTOR / 8;

	access->memory->scalable = true;
	access->memory->displacement =
		(8 * signed_bits_of(word, 16, 6) + bits_of(word, 10, 3)) * size;
	return size;
}

static unsigned repeated_element(struct access *access)
{
	unsigned stored = bits_of(access->word, 23, 2);

	stored ^= stored > bits_of(access->word, 13, 2) ? 3 : 0;
	access->memory->displacement = bits_of(access->word, 16, 6) << stored;
	return 1 << stored;
}

static unsigned repeated_part(struct access *access)
{
	uint32_t word = access->word;
	unsigned size = SHORTEST_VECTOR << bits_of(word, 21, 1);

	if (bits_of(word, 13, 1))
		access->memory->displacement = signed_bits_of(word, 16, 4) * size;
	else
		set_index(access, EXTEND_NONE, bits_of(word, 23, 2));
	return size;
}

/* The first row that matches counts. */
static const struct addressing {
	uint32_t mask, value;
	unsigned (*describe)(struct access *access);
} addressings[] = {
	{ 0x3b000000, 0x39000000, with_offset },
	{ 0x3a000000, 0x28000000, pair },
	{ 0x3b200000, 0x38000000, unscaled },
	{ 0x3b200c00, 0x38200800, with_index },
	{ 0x3b000000, 0x18000000, literal },
	{ 0x3fa00000, 0x08200000, atomic_pair },
	{ 0x3f200c00, 0x19000000, unscaled },
	{ 0xff200400, 0xf8200400, authenticated },
	{ 0xff200000, 0xd9200000, tags },
	{ 0xffffff00, 0xd50b7400, zeroed_block },
	{ 0xbf000000, 0x0c000000, structures },
	{ 0xbf000000, 0x0d000000, one_structure },
	{ 0xffc0a000, 0x85800000, whole_register },
	{ 0xffc0a000, 0xe5800000, whole_register },
	{ 0xfe408000, 0x84408000, repeated_element },
	{ 0xfe00c000, 0xa4000000, repeated_part },
	{ 0xfe00c000, 0xa400c000, several_vectors },
	{ 0xfe00e000, 0xe4006000, several_vectors },
	{ 0xfe10e000, 0xe410e000, several_vectors },
	{ 0xbe000000, 0xa4000000, contiguous },
	{ 0, 0, atomic },
};

static const struct addressing *addressing_of(uint32_t word)
{
	const struct addressing *row = addressings;

	while ((word & row->mask) != row->value)
		row++;
	return row;
}

void decode_operands(const uint8_t *bytes, unsigned length, struct operands *operands)
{
	struct access access = { word_at(bytes), .memory = operands->memory };
	enum reg base = register_of(access.word, RN);
	struct shape shape = { 0 };

	decode(bytes, length, &shape);
	/* Any field may name a result, and 31 there may be the stack pointer. */
	*operands = (struct operands){ .changed = shape.registers |
						  1u << register_of(access.word, RD) };
	if (!(shape.facts.flags & (FACT_LOAD | FACT_STORE)))
		return;
	const struct addressing *row = addressing_of(access.word);
	access.memory->form = (struct address_form){ base, NO_REGISTER, .scale = 1 };
	access.memory->only_writes = !(shape.facts.flags & FACT_LOAD);
	access.memory->size = (uint16_t)row->describe(&access);
	operands->count = 1;
	if (row->describe != atomic && row->describe != atomic_pair)
		operands->changed = access.memory->only_writes || is_of_vectors(access.word)
					    ? 0
					    : 1u << register_of(access.word, RD) |
						      (uint32_t)(row->describe == pair)
							      << register_of(access.word, RA);
	operands->changed |= (uint32_t)access.writes_back << base;
}

int64_t stack_change_of(const uint8_t *bytes, unsigned length)
{
	uint32_t word = word_at(bytes);
	struct memory_operand memory;
	struct access access = { word, .memory = &memory };
	struct shape shape = { 0 };

	/* add or sub sp, sp, #N */
	if ((word & 0xbf8003ff) == 0x910003ff)
		return (bits_of(word, 30, 1) ? -1 : 1) *
		       ((int64_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1));
	decode(bytes, length, &shape);
	if (shape.facts.flags & (FACT_LOAD | FACT_STORE) && register_of(word, RN) == SP)
		addressing_of(word)->describe(&access);
	return access.step;
}
