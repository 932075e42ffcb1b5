#include "exact/account/logged.h"

#include "exact/account/account.h"
#include "exact/account/records.h"
#include "exact/account/stacks.h"
#include "exact/isa/operands.h"
#include "exact/model/follower.h"
#include "exact/translate/cache.h"

/* The cursor's low bits tell where a segment ends, so the log starts where one would. */
#define LOG_ALIGNMENT LOG_SEGMENT_SIZE

unsigned logged_flags(const struct exact_options *options, unsigned hooks)
{
	const uint64_t *wanted = options->wanted.of;
	unsigned flags = wanted[COST_SYSTEM_CALLS] ? LOG_SYSTEM_CALLS : 0;

	if (wanted[COST_ALLOCATIONS] || wanted[COST_ALLOCATED_BYTES])
		flags |= LOG_ALLOCATIONS;
	for (unsigned i = COST_FETCH_L1_MISSES; i < COST_COUNT; i++)
		flags |= wanted[i] ? LOG_EVERYTHING | LOG_SYSTEM_CALLS : 0;
	return flags && hooks & (HOOKS_SCOPED | HOOKS_CONTEXTS) ? flags | LOG_CONTEXT : flags;
}

size_t logged_area_size(const struct exact *exact, size_t rest)
{
	return exact->arena_config.mode.log ? ALIGN_UP(rest, LOG_ALIGNMENT) + LOG_SIZE : rest;
}

static size_t log_offset(const struct task *task)
{
	return ALIGN_DOWN(task->space->area_size - LOG_SIZE, LOG_ALIGNMENT);
}

static uint8_t *log_of(const struct task *task)
{
	return (uint8_t *)slot64(task, log_offset(task));
}

static uint64_t cursor_of(const struct task *task)
{
	return __atomic_load_n(slot64(task, SLOT_LOG_CURSOR), __ATOMIC_RELAXED) - log_offset(task);
}

static void set_cursor(const struct task *task, uint64_t cursor)
{
	*slot64(task, SLOT_LOG_CURSOR) = log_offset(task) + cursor;
}

static const void *look_in(struct window window, uint64_t address, size_t size)
{
	uint64_t offset = address - window.address;

	return offset < window.size && size <= window.size - offset ? window.local + offset : NULL;
}

static const void *look(void *context, uint64_t offset, size_t size)
{
	const struct space *space = context;
	uint64_t address = space->arena->config.zone + offset;

	return look_in(space->arena->window, address, size)
		       ?: look_in(space->code, address, size)
		       ?: look_in((struct window){ space->data.local, space->data.address, HEADER_SIZE },
				  address, size);
}

static bool profiles(const struct exact_options *options, enum cost cost)
{
	for (size_t i = 0; i < options->event_count; i++)
		if (options->events[i].of[cost])
			return true;
	return false;
}

static bool has_tree(const struct task *task)
{
	return task->exact->options.event_count && task_has_hook(task, HOOKS_CONTEXTS);
}

void logged_open(struct task *task)
{
	const struct exact_options *options = &task->exact->options;
	struct simulator_config config = {
		.log = task->exact->arena_config.mode.log,
		.caches = options->caches,
		.by_address = options->event_count,
		.accesses_by_address =
			profiles(options, COST_READS) || profiles(options, COST_WRITES) ||
			profiles(options, COST_CONDITIONALS) || profiles(options, COST_INDIRECTS),
		.has_tree = has_tree(task),
		.look = look,
		.context = task->space,
	};

	if (!config.log)
		return;
	task->log.follower = follower_create(&config);
	set_cursor(task, LOG_START(0));
}

static bool is_followed(const struct task *task)
{
	return task->log.follower && !task->exact->is_idle;
}

static struct simulator *catch_up(struct task *task, const struct log_cut *cut)
{
	if (!follower_catch_up(task->log.follower, log_of(task), cursor_of(task), cut))
		task_refuse_damage(task);
	return follower_simulator(task->log.follower);
}

void logged_close(struct task *task)
{
	if (!task->log.follower)
		return;
	task->log.earlier = logged_executed(task);
	follower_destroy(TAKE(task->log.follower));
}

void logged_hand_over(struct task *task, unsigned open_size)
{
	uint64_t end = cursor_of(task) - open_size, next = LOG_START(0);

	if (!task->exact->is_idle) {
		next = task->log.follower ? follower_hand_over(task->log.follower, log_of(task),
							       end, (int)*slot32(task, SLOT_CPU))
					  : 0;
		task->log.has_handed_over = true;
	}
	set_cursor(task, next ?: LOG_START(0));
	if (!next || end > LOG_SIZE - open_size) {
		task_refuse_damage(task);
		return;
	}
	if (is_followed(task))
		logged_harvest(task, follower_due_harvest(task->log.follower));
	memmove(log_of(task) + next, log_of(task) + end, open_size);
	set_cursor(task, next + open_size);
}

/*
 * An instruction whose hook has made a hit belongs to the stretch that the hit ends. But where its
 * branch goes is known only when it runs again.
 */
void logged_leave(struct task *task, uint64_t pc, const struct log_cut *cut)
{
	if (!is_followed(task))
		return;
	struct simulator *simulator = catch_up(task, task->account.hits.count ? NULL : cut);
	if (task->account.hits.count && cut)
		simulator_drop_branch(simulator);
	simulator_arrive(simulator, pc);
}

static struct simulator *catch_up_here(struct task *task)
{
	struct simulator *simulator = catch_up(task, NULL);

	if (task->exact->arena_config.mode.log & LOG_CONTEXT)
		simulator_move(simulator, *slot64(task, SLOT_WHERE));
	return simulator;
}

void logged_fetch(struct task *task, uint64_t pc, unsigned length)
{
	if (is_followed(task))
		simulator_fetch(catch_up_here(task), pc, length);
}

void logged_system_call(struct task *task, uint64_t pc, int times)
{
	if (is_followed(task))
		simulator_charge(catch_up_here(task), pc, COST_SYSTEM_CALLS, times);
}

/* Its lines are in the caches by now, so none of its misses would count twice. */
void logged_repeat(struct task *task, uint64_t pc)
{
	uint8_t bytes[LONGEST_INSTRUCTION];
	struct operands operands;
	struct shape shape;

	if (!is_followed(task) || !(task->exact->arena_config.mode.log & LOG_EVERYTHING) ||
	    !space_decode(task->space, pc, bytes, &shape))
		return;
	struct simulator *simulator = catch_up_here(task);
	decode_operands(bytes, shape.facts.length, &operands);
	for (unsigned i = 0; i < operands.count; i++)
		simulator_charge(simulator, pc,
				 operands.memory[i].only_writes ? COST_WRITES : COST_READS, -1);
	if (shape.kind == SHAPE_INDIRECT_JUMP || shape.kind == SHAPE_INDIRECT_CALL)
		simulator_charge(simulator, pc, COST_INDIRECTS, -1);
	if (shape.facts.flags & FACT_CONDITIONAL)
		simulator_charge(simulator, pc, COST_CONDITIONALS, -1);
}

struct costs logged_executed(struct task *task)
{
	struct costs costs = task->log.earlier;

	if (is_followed(task))
		catch_up(task, NULL);
	if (task->log.follower)
		costs_add(&costs, simulator_totals(follower_simulator(task->log.follower)));
	return costs;
}

/* A profile cannot take a system call back, so it goes without the next one at that address. */
static struct costs for_profile(struct task *task, uint64_t pc, struct costs costs)
{
	uint64_t *calls = &costs.of[COST_SYSTEM_CALLS];

	if ((int64_t)*calls < 0) {
		task->log.owed_pc = pc;
		*calls = 0;
	} else if (*calls && task->log.owed_pc == pc) {
		task->log.owed_pc = 0;
		--*calls;
	}
	return costs;
}

/* `where` has SLOT_BANK in its low half, and SLOT_CONTEXT in its high. */
static void take(void *context, uint64_t where, uint64_t pc, const struct costs *costs)
{
	struct task *task = context;

	if (!account_is_collecting(task) || (uint32_t)where)
		return;
	struct costs shown = pc ? for_profile(task, pc, *costs) : *costs;

	if (pc)
		records_costs(task, pc, &shown);
	if (where == ANY_CONTEXT)
		return;
	costs_add(&task->account.logged, costs);
	if (has_tree(task))
		call_tree_add_costs(task, where >> 32, &shown);
}

void logged_harvest(struct task *task, enum harvest harvest)
{
	if (!is_followed(task) || harvest == HARVEST_NOTHING)
		return;
	records_begin_sums(task);
	simulator_harvest(catch_up(task, NULL), harvest, take, task);
}

void logged_forget_code(struct space *space)
{
	EACH_TASK_IN(task, space)
		if (is_followed(task))
			simulator_forget_plans(catch_up(task, NULL));
}

void logged_empty_caches(struct space *space)
{
	EACH_TASK_IN(task, space)
		if (is_followed(task))
			simulator_empty_caches(catch_up(task, NULL));
}

void logged_set_idle(struct exact *exact, bool idle)
{
	EACH_TASK(task, exact) {
		if (idle || !task->log.follower)
			continue;
		logged_close(task);
		logged_open(task);
	}
	exact->is_idle = idle;
}

void logged_rest(struct space *space)
{
	EACH_TASK_IN(task, space)
		if (task->log.follower)
			follower_rest(task->log.follower);
}
