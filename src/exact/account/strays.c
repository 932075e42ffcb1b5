/* Finds the calls that have ended unseen, from a later call or return that does not fit them. */
#include "exact/account/frames.h"

#define SEARCHED_FRAMES 8
#define SEARCHED_WORDS 512

void strays_drop(struct task *task)
{
	visits_catch_up(task);
	size_t depth = depth_of(task), elsewhere = MIN(depth_elsewhere(task), depth), kept = 0;
	struct frame *frames = frames_of(task) + elsewhere;

	for (size_t i = 1; i <= depth - elsewhere; i++) {
		struct frame frame = frames[++kept] = frames[i];

		if (!range_holds(task->account.strand.signal_stack, frame.address))
			kept = frames_first_stale(frames, kept);
		frames[kept] =
			(struct frame){ frame.address, frame.return_pc, frames[kept].context };
	}
	set_depth(task, elsewhere + kept);
}

/* Where a callee keeps its return address depends on the architecture, and on its arguments. */
static bool is_on_stack(const struct task *task, const struct frame *frame, uint64_t sp)
{
	uint64_t words[SEARCHED_WORDS], end = frame->address + LEAP_SLACK;
	uint64_t start = MIN(MAX(sp, end - sizeof(words)), end);
	size_t size = space_read_some(task->space, start, words, end - start);

	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (words[i] == frame->return_pc)
			return true;
	return false;
}

/* Ends the calls that are no longer there. False if that leaves none to go on from. */
static bool keep_calls_on_stack(struct task *task, uint64_t sp)
{
	size_t depth = depth_of(task);

	for (size_t i = depth; i > depth_elsewhere(task) && depth - i < SEARCHED_FRAMES; i--) {
		if (!is_on_stack(task, &frames_of(task)[i], sp))
			continue;
		if (i < depth)
			pop_to(task, i);
		return true;
	}
	return false;
}

bool strays_return(struct task *task, uint64_t address, uint64_t return_pc)
{
	strays_drop(task);
	const struct frame *frames = frames_of(task);
	size_t depth = depth_of(task), kept = depth;

	while (kept > depth_elsewhere(task) && frames[kept].address < address)
		kept--;
	bool found = kept && frames[kept].address == address;
	if (kept - found == depth)
		return false;
	pop_to(task, kept - found);
	return found || frames[kept + 1].return_pc == return_pc ||
	       keep_calls_on_stack(task, address);
}

void strays_check_passed(struct task *task, uint64_t address)
{
	struct strand *strand = &task->account.strand;
	struct range passed = { address - (1 << PASSING_REACH_BITS), address };

	if (!strand_counts_around(strand, address - FRAME_GAP))
		return;
	while (strand->activations.count && !VEC_LAST(&strand->activations).awaited &&
	       range_holds(passed, VEC_LAST(&strand->activations).frame))
		strand->activations.count--;
	hits_publish(task);
	if (frames_await_return(task, passed))
		engine_refuse(task->exact,
			      "%s (%d): a call that counts has ended unseen, as when V8's builtins "
			      "move their return address",
			      task->comm, task->pid);
}
