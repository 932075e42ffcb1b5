/* The code that is written or changed outside units. */
#include "exact/isa/log.h"
#include "exact/isa/x86_64/emit.h"
#include "exact/translate/backend.h"
#include "exact/translate/x86_64/writer.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>

void backend_write_gates(const struct translator *cache)
{
	for (unsigned gate = 0; gate < GATE_COUNT; gate++) {
		struct out out = cache_out(cache, gate_of(gate));

		emit_branch(&out, OP_JUMP,
			    (uint32_t)(cache->config.gates[gate] - cache->config.code.address));
	}
}

static unsigned gate_for(const struct translator *cache, const struct exit *exit)
{
	if (exit_has_temp_in_slot(cache, exit))
		return exit->lends_sum ? GATE_LINK_LENDING_WITHOUT_TEMP : GATE_LINK_WITHOUT_TEMP;
	return exit->lends_sum ? GATE_LINK_LENDING : REQUEST_LINK;
}

void backend_write_stub(const struct translator *cache, uint32_t id)
{
	const struct exit *exit = &cache->exits.items[id];
	struct out out = cache_out(cache, stub_of(cache, id));

	if (exit->kind == EXIT_CALL)
		emit_on_memory(&out, OP_STORE, R11, RSP, 0);
	else if (exit->holds_stolen)
		emit_spill(&out, R11, SLOT_STOLEN);
	emit_near(&out, OP_LEA, R11, out.address + stub_of(cache, id));
	emit_branch(&out, OP_JUMP, gate_of(gate_for(cache, exit)));
}

void backend_patch_branch(const struct translator *cache, uint32_t site, uint32_t code)
{
	patch_branch(cache->config.code.local, site, code);
}

bool backend_is_patchable(const struct exit *exit)
{
	return exit->kind > EXIT_CALL || exit->site % 8 <= 4;
}

void backend_close_entry(const struct translator *cache, const struct entry *entry)
{
	uint8_t jump[JUMP_SIZE] = { SHORT_JUMP, (uint8_t) - (JUMP_SIZE + SHORT_BRANCH_SIZE) };
	uint32_t distance = gate_of(entry->kind) - (entry->code + JUMP_SIZE);

	/* No table has a landing: see space_forget_returns(). */
	if (entry->kind == ARRIVE_BY_RETURN)
		return;
	/* The entry starts its unit, or follows the jump that does: see write_check(). */
	if (!cache->config.mode.fast_loop) {
		jump[0] = OP_JUMP;
		memcpy(jump + 1, &distance, sizeof(distance));
	}
	patch_code(cache->config.code.local, entry->code, jump,
		   jump[0] == OP_JUMP ? JUMP_SIZE : SHORT_BRANCH_SIZE);
}

uint32_t backend_way_back(const struct translator *cache, uint32_t exit, uint32_t code)
{
	(void)cache, (void)exit;
	return code;
}

int64_t backend_base_number(const struct translator *cache)
{
	return (int64_t)(cache->config.base_slot - cache->config.code.address);
}

void backend_relocate(const struct translator *cache, uint32_t site, int64_t change)
{
	uint32_t value;

	memcpy(&value, cache->config.code.local + site, sizeof(value));
	value += (uint32_t)change;
	memcpy(cache->config.code.local + site, &value, sizeof(value));
}

/* Before Zen 3, which is family 19h, AMD's pext is a slow loop in microcode. */
void translation_mode_fit_cpu(struct translation_mode *mode)
{
	if (mode->sums == SUMS_BOTH)
		mode->sums = SUMS_NOTHING;
	mode->reads_fs_base = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
	mode->cursor_in_sum = mode->log & LOG_EVERYTHING && !(mode->hooks & HOOKS_CONTEXTS);
	mode->fast_loop = __builtin_cpu_is("amd");
	mode->fixed_tables = !__builtin_cpu_supports("bmi2") || __builtin_cpu_is("amdfam15h") ||
			     __builtin_cpu_is("amdfam17h");
}
