#include "exact/model/predictor.h"

#define STRONGEST 31 /* so a sum fits a byte */
/* A sum nearer to 0 than this goes on learning even when it was right. */
#define MARGIN 6
#define TARGET_HISTORY_BITS 3
#define INDEX_MASK ((1 << PREDICTOR_BITS) - 1)

/*
 * `taken` is 0 or -1. A bit of a product depends on no higher bit
 * of its factors, so one multiplication gives indexes for the latest 14, 28 and 64 bits of history.
 */
static ALWAYS_INLINE void follow_conditional(struct predictor *predictor, uint64_t history,
					     const uint32_t *site, uint64_t own, int taken,
					     const uint32_t ***missed)
{
	uint64_t hash = (history ^ own) * GOLDEN_RATIO;
	int8_t *counters[PREDICTOR_TABLES] = {
		&predictor->counters[0][own & INDEX_MASK],
		&predictor->counters[1][hash & INDEX_MASK],
		&predictor->counters[2][hash >> PREDICTOR_BITS & INDEX_MASK],
		&predictor->counters[3][hash >> (64 - PREDICTOR_BITS)],
	};
	/* Not below 0 if the branch is predicted as it went; the further from 0, the surer. */
	int8_t sureness =
		(int8_t)((*counters[0] + *counters[1] + *counters[2] + *counters[3]) ^ taken);

	if (LIKELY(sureness >= MARGIN))
		return;
	**missed = site;
	*missed += sureness < 0;
	int step = taken | 1;
#pragma GCC unroll 4
	for (unsigned table = 0; table < PREDICTOR_TABLES; table++) {
		int8_t counter = *counters[table];
		int moved = OPAQUE(counter + step);

		*counters[table] = (int8_t)OPAQUE(counter == step * STRONGEST ? counter : moved);
	}
}

/* Only a miss makes entries, so a branch with one target needs only the first table. */
static ALWAYS_INLINE bool misses_indirect(struct predictor *predictor, uint64_t history,
					  uint64_t own, uint32_t target)
{
	uint64_t hash = history * GOLDEN_RATIO;
	uint64_t lengths[TARGET_TABLES] = { 0, hash << (64 - 18), hash };
	struct target_entry *entries[TARGET_TABLES];
	uint32_t tags[TARGET_TABLES], predicted = 0;

#pragma GCC unroll 4
	for (unsigned table = 0; table < TARGET_TABLES; table++) {
		uint64_t key = lengths[table] + own * GOLDEN_RATIO;

		entries[table] = &predictor->targets[table][key >> (64 - TARGET_BITS)];
		tags[table] = (uint32_t)(key >> (32 - TARGET_BITS));
		uint32_t seen = OPAQUE(entries[table]->target);
		predicted = OPAQUE(entries[table]->tag == tags[table] ? seen : predicted);
	}
	if (LIKELY(predicted == target))
		return false;
#pragma GCC unroll 4
	for (unsigned table = 0; table < TARGET_TABLES; table++)
		*entries[table] = (struct target_entry){ tags[table], target };
	return true;
}

size_t predictor_follow(struct predictor *predictor, const uint32_t *sites, size_t count,
			const uint32_t **missed)
{
	uint64_t history = predictor->history;
	const uint32_t **first = missed;

	for (const uint32_t *site = sites, *end = sites + count; site < end; site++) {
		uint64_t way = OPAQUE((uint64_t)(*site & BRANCH_BOTH)),
			 own = *site >> BRANCH_HASH_SHIFT;

		if (UNLIKELY(way == BRANCH_BOTH)) {
			uint32_t target = site[1];

			if (misses_indirect(predictor, history, own, target))
				*missed++ = site;
			history = history << TARGET_HISTORY_BITS ^
				  target * GOLDEN_RATIO >> (64 - 2 * TARGET_HISTORY_BITS);
			site++;
			continue;
		}
		follow_conditional(predictor, history, site, own, BRANCH_FALLS - (int)way, &missed);
		history = 2 * history + way - BRANCH_FALLS;
	}
	predictor->history = history;
	return (size_t)(missed - first);
}
