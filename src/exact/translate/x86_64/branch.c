/* Direct branches, and the ends of blocks. */
#include "exact/translate/x86_64/writer.h"

#define SHORT_CONDITIONAL 0x70

static unsigned short_form(unsigned opcode)
{
	return opcode == OP_JUMP ? SHORT_JUMP : SHORT_CONDITIONAL + opcode - OP_CONDITIONAL;
}

void write_known_branch(struct out *out, unsigned opcode, uint32_t target)
{
	int distance = short_distance(out, target);

	if (!fits_8(distance) || opcode == OP_CALL)
		emit_branch(out, opcode, target);
	else
		emit_short_branch(out, short_form(opcode), distance);
}

uint32_t write_exit(struct writer *writer, unsigned opcode, struct exit exit)
{
	struct translator *cache = writer->cache;
	uint32_t id = cache_add_exit(cache, exit);

	cache->exits.items[id].site =
		emit_patchable_branch(&writer->out, opcode, stub_of(cache, id));
	return id;
}

static void write_short_forward(struct writer *writer, unsigned opcode, struct block *to)
{
	uint32_t site = out_offset(&writer->out) + 1,
		 back = to->last_short ? site - to->last_short : 0;

	writer->fell_short |= back > INT8_MAX;
	emit_short_branch(&writer->out, short_form(opcode), back > INT8_MAX ? 0 : (int)back);
	to->last_short = site;
}

/* One instruction, which takes the edge with the convention at the block's end. */
static void write_edge(struct writer *writer, unsigned opcode, const struct block *from,
		       const struct edge *edge)
{
	struct block *to = edge->block;
	struct out *out = &writer->out;

	if (!to) {
		write_exit(writer, opcode,
			   (struct exit){ .pc = edge->pc,
					  .debt = from->out.debt,
					  .holds_stolen = from->out.holds_stolen,
					  .lends_sum = from->out.lends_sum,
					  .holds_temp = from->out.holds_temp });
	} else if (to->code) {
		write_known_branch(out, opcode, to->code);
	} else if (writer->backend.has_guesses &&
		   to->guessed_code - from->after->guessed_code <= INT8_MAX - JUMP_SIZE) {
		write_short_forward(writer, opcode, to);
	} else {
		uint32_t site = emit_branch(out, opcode, 0);

		memcpy(out->start + site, &to->last_forward, sizeof(to->last_forward));
		to->last_forward = site;
	}
}

void link_forward_branches(struct writer *writer, const struct block *block)
{
	for (uint32_t site = block->last_forward, before; site; site = before) {
		memcpy(&before, writer->out.start + site, sizeof(before));
		link_here(&writer->out, site);
	}
	for (uint32_t site = block->last_short, back; site; site = back ? site - back : 0) {
		uint32_t distance = block->code - (site + 1);

		back = writer->out.start[site];
		writer->out.start[site] = (uint8_t)distance;
		writer->fell_short |= distance > INT8_MAX;
	}
}

void write_fall_through(struct writer *writer, const struct block *block)
{
	/* A trap shows the address after it, and the next block may begin with no code. */
	if (leads_to_next_block(block, &block->next) && block->ending != SHAPE_DEAD_END)
		return;
	arrive(writer, block, &block->next);
	mark(writer, 0);
	write_edge(writer, OP_JUMP, block, &block->next);
}

/* These branch a short way only, so they hop to a jump that can go anywhere. */
static void write_counted_loop(struct writer *writer, const struct block *block,
			       const struct instruction *loop)
{
	struct out *out = &writer->out;

	mark_single(writer);
	if (loop->shape.address32)
		emit_byte(out, PREFIX_ADDRESS32);
	emit_short_branch(out, loop->bytes[loop->shape.immediate_at - 1], 2);
	arrive(writer, block, &block->next);
	writer->owed = writer->cache->config.mode.count_not_taken;
	mark(writer, 0);
	writer->owed = false;
	emit_short_branch(out, SHORT_JUMP, 0);
	uint8_t *after_hop = out->at;
	arrive(writer, block, &block->taken);
	mark(writer, 0);
	write_edge(writer, OP_JUMP, block, &block->taken);
	after_hop[-1] = (uint8_t)(out->at - after_hop);
	write_fall_through(writer, block);
}

void write_ending(struct writer *writer, struct block *block)
{
	const struct instruction *last = block->length ? block_last(block) : NULL;
	const uint8_t *start = writer->out.at;

	switch (last ? last->shape.kind : SHAPE_PLAIN) {
	case SHAPE_CONDITIONAL:
		mark_single(writer);
		write_edge(writer, OP_CONDITIONAL + (last->shape.condition ^ block->inverted),
			   block, &block->taken);
		keep_scratch(writer, start);
		write_fall_through(writer, block);
		break;
	case SHAPE_COUNTED_LOOP:
		write_counted_loop(writer, block, last);
		break;
	case SHAPE_JUMP:
		if (block->inverted || leads_to_next_block(block, &block->taken))
			break;
		mark_single(writer);
		write_edge(writer, OP_JUMP, block, &block->taken);
		break;
	case SHAPE_CALL:
	case SHAPE_INDIRECT_CALL:
		write_call(writer, block, last);
		break;
	case SHAPE_INDIRECT_JUMP:
		write_indirect_jump(writer, last);
		break;
	case SHAPE_RETURN:
		write_return(writer, last);
		break;
	case SHAPE_SYSCALL:
		need_rcx(writer);
		mark(writer, 0);
		write_address(writer, R11, instruction_end(last));
		emit_branch(&writer->out, OP_JUMP, gate_of(REQUEST_SYSCALL));
		break;
	default:
		write_fall_through(writer, block);
	}
}
