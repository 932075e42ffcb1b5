/* The calls of switches' functions, and the hits that wait for the tracer. */
#include "exact/account/stacks.h"

#include <stdio.h>

void hits_queue(struct task *task, const struct switch_hit *hit)
{
	struct queued_hit *queued =
		VEC_PUSH(&task->account.hits, (struct queued_hit){ *hit, .has_name = hit->name });

	snprintf(queued->name, sizeof(queued->name), "%s", hit->name ?: "");
}

void hits_publish(struct task *task)
{
	const struct strand *strand = &task->account.strand;

	*slot64(task, SLOT_AWAITED) =
		strand->activations.count ? ~VEC_LAST(&strand->activations).frame : 0;
}

/* A loop, a signal or the growth of a Go stack can bring one call to its entry again. */
static bool is_active(const struct strand *strand, uint64_t frame, uint32_t function)
{
	for (size_t i = strand->activations.count;
	     i-- && strand->activations.items[i].frame == frame;)
		if (strand->activations.items[i].function == function)
			return true;
	return false;
}

/* With no `arguments` it queues no hit. */
static void activate(struct task *task, uint64_t pc, uint64_t frame,
		     const struct switch_hit *arguments)
{
	const place_list *places = &task->space->code_map.places;
	struct strand *strand = &task->account.strand;

	for (size_t i = places_from(places, pc); i < places->count && places->items[i].pc == pc;
	     i++) {
		const struct place *place = &places->items[i];

		if (!(place->tags & PLACE_SWITCH) || is_active(strand, frame, place->function))
			continue;
		VEC_PUSH(&strand->activations,
			 (struct activation){ frame, place->function, false });
		if (!arguments)
			continue;
		struct switch_hit hit = *arguments;
		hit.place = SWITCH_ENTRY;
		hit.function = place->function;
		hit.address = pc;
		hits_queue(task, &hit);
		VEC_LAST(&task->account.hits).frame = frame;
	}
	hits_publish(task);
}

void hits_enter(struct task *task, uint64_t pc, uint64_t frame, const struct switch_hit *arguments)
{
	unsigned tags = places_tags(&task->space->code_map.places, pc);

	if (tags & PLACE_SCHEDULER) {
		if (!FRAME_GAP && !task->account.is_yielding && !(tags & PLACE_SCOPE))
			frames_shelter(task, frame, true);
		task->account.is_yielding = true;
	}
	activate(task, pc, frame, arguments);
}

void hits_reenter(struct task *task, uint64_t pc, uint64_t frame)
{
	activate(task, pc, frame, NULL);
}

void hits_return(struct task *task, struct range dead)
{
	struct strand *strand = &task->account.strand;

	while (strand->activations.count &&
	       VEC_LAST(&strand->activations).frame - dead.start < dead.end - dead.start) {
		struct activation ended = VEC_POP(&strand->activations);

		if (ended.awaited)
			hits_queue(task, &(struct switch_hit){ .place = SWITCH_RETURN,
							       .function = ended.function });
	}
	hits_publish(task);
}
