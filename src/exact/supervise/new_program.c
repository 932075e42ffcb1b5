#include "exact/supervise/new_program.h"
#include "exact/control/machine.h"
#include "exact/control/random.h"
#include "exact/supervise/fixed_stack.h"
#include "scope/scope.h"

#include <elf.h>
#include <string.h>

#define RANDOM_BYTES 16

/* What the kernel leaves at the stack pointer: argc, argv, the environment,
 * the auxiliary vector. */
struct vectors {
	VEC(uint64_t) words;
	size_t auxv; /* its index */
};

static uint64_t read_word(const struct task *task, struct vectors *vectors)
{
	uint64_t word = 0;

	space_read(task->space, machine_sp(task) + 8 * vectors->words.count, &word, sizeof(word));
	return *VEC_PUSH(&vectors->words, word);
}

static void read_vectors(const struct task *task, struct vectors *vectors)
{
	read_word(task, vectors);
	for (int list = 0; list < 2; list++)
		while (read_word(task, vectors))
			;
	vectors->auxv = vectors->words.count;
	for (uint64_t type = AT_IGNORE; type != AT_NULL; read_word(task, vectors))
		type = read_word(task, vectors);
}

static uint64_t *auxv_value(const struct vectors *vectors, uint64_t type)
{
	for (size_t i = vectors->auxv; i < vectors->words.count; i += 2)
		if (vectors->words.items[i] == type)
			return &vectors->words.items[i + 1];
	return NULL;
}

/* Repoints the arguments and the environment, and the name of the platform. */
static void follow_strings(struct vectors *vectors, const struct fixed_stack *stack)
{
	uint64_t *platform = auxv_value(vectors, AT_PLATFORM);

	for (size_t i = 1; i < vectors->auxv; i++)
		if (vectors->words.items[i])
			vectors->words.items[i] += stack->strings_shift;
	if (platform)
		*platform = stack->platform;
}

static void make_reproducible(struct task *task, struct vectors *vectors)
{
	uint64_t *random = auxv_value(vectors, AT_RANDOM), *words = vectors->words.items;
	const uint64_t *platform = auxv_value(vectors, AT_PLATFORM);
	size_t size = 8 * vectors->words.count;
	uint8_t bytes[RANDOM_BYTES];
	struct fixed_stack stack;

	random_fill(&task->random_state, bytes, sizeof(bytes));
	if (random)
		space_write(task->space, *random, bytes, sizeof(bytes));
	for (size_t i = vectors->auxv; i < vectors->words.count; i += 2) {
		words[i + 1] = machine_model_auxv(words[i], words[i + 1]);
		/* The vDSO differs between kernels, and retries whenever a clock ticks under it. */
		if (words[i] == AT_SYSINFO_EHDR)
			words[i] = AT_IGNORE;
	}
	if (fixed_stack_create(task, size, platform ? *platform : 0, &stack)) {
		follow_strings(vectors, &stack);
		machine_set_sp(task, stack.sp);
	} else {
		task->exact->stack_is_unfixed = true;
	}
	space_write(task->space, machine_sp(task), words, size);
}

void image_prepare(struct task *task)
{
	struct exact *exact = task->exact;
	const struct scope *scope = exact->options.scope;
	bool find_entry = !exact->started && !exact->has_entry_point &&
			  scope_start(scope) == SCOPE_START_ENTRY;
	AUTO(vec_guard) struct vectors vectors = { 0 };

	if (!find_entry && !exact->options.reproducible)
		return;
	read_vectors(task, &vectors);
	const uint64_t *entry = auxv_value(&vectors, AT_ENTRY);
	if (find_entry && entry) {
		exact->has_entry_point = true;
		task->space->entry_point = *entry;
	}
	if (exact->options.reproducible)
		make_reproducible(task, &vectors);
}
