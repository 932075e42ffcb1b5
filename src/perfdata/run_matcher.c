/*
 * A sample repeats the one before it, but for the low bytes of its address and, now and then, of
 * its period. Those it mostly shares with its *twin*: the sample for the same instruction in an
 * earlier run. Twins come in the same order, so matches with the two take turns, at two fixed
 * distances that cost zstd next to nothing.
 */
#define ZSTD_STATIC_LINKING_ONLY
#include "perfdata/run_matcher.h"

#include "base/hash.h"
#include "perfdata/run.h"

/* The most that perf reads. One run of a compiler writes tens of megabytes. */
#define WINDOW_BITS 27
#define WINDOW (1u << WINDOW_BITS)
/* Under zstd's largest block, so that it makes one of each piece. */
#define LARGEST_PIECE (ZSTD_BLOCKSIZE_MAX - 1)
#define SMALLEST_SAMPLE (sizeof(struct perf_event_header) + sizeof(struct run_fields))
#define LARGEST_SAMPLE (sizeof(struct run_head) + sizeof(struct run_fields))
#define PIECE_SAMPLES (LARGEST_PIECE / SMALLEST_SAMPLE)
#define KEPT_SUMS (WINDOW / SMALLEST_SAMPLE + 2 * PIECE_SAMPLES)
#define KEPT_RUN_BITS 10
#define LANDMARK_BITS 20
#define SHORTEST_RUN 16
#define RESERVED_DISTANCE 4 /* in samples: see match_last_task_and_time() */
#define LEAST_TWINS 6	    /* to pay for a new distance, which takes about four bytes */
#define LONGEST_STEP 15	    /* from one instruction's address to the next */
#define PAGE_OFFSET 0xfff   /* the bits of an address that are the same in each process */

struct past_run {
	uint64_t position; /* in the stream */
	struct run_head {
		struct perf_event_header header;
		uint64_t identifier; /* or 0 */
	} head;
	uint64_t task, time;
	const struct address_sum *sums;
	size_t count;
};

/* A sample that begins a block of code. A later run can have taken the place of its own. */
struct landmark {
	uint32_t run : KEPT_RUN_BITS, sample : 32 - KEPT_RUN_BITS;
};

_Static_assert(KEPT_SUMS <= 1 << (32 - KEPT_RUN_BITS), "a landmark can name any sample");

struct twins {
	const struct address_sum *next, *end;
	uint64_t time;
	uint32_t distance;
};

/* How far the piece has been matched. Both numbers are positions in the stream. */
struct parse {
	ZSTD_Sequence *next;
	uint64_t matched;
	uint64_t repeats; /* from here on, the bytes are those of the sample before */
	struct twins twins;
};

struct run_matcher {
	uint64_t position; /* of the next record */
	size_t piece_size; /* 0 unless it is of runs */
	size_t last_run, sums_used;
	struct parse parse;
	ZSTD_Sequence sequences[4 * PIECE_SAMPLES]; /* three for a sample, and a few for its run */
	struct landmark landmarks[1 << LANDMARK_BITS]; /* by a hash of the next few addresses */
	/* Two rings. The second is long enough for all that is within the window. */
	struct past_run runs[1 << KEPT_RUN_BITS];
	struct address_sum sums[KEPT_SUMS];
};

static inline void add_match(struct parse *parse, uint64_t from, uint64_t to, uint32_t distance)
{
	if (to < from + ZSTD_MINMATCH_MIN)
		return;
	*parse->next++ = (ZSTD_Sequence){ distance, (uint32_t)(from - parse->matched),
					  (uint32_t)(to - from), 0 };
	parse->matched = to;
}

/* How many low bytes hold all their differences. */
static inline unsigned unlike_bytes(uint64_t a, uint64_t b)
{
	return a == b ? 0 : 8 - (unsigned)__builtin_clzll(a ^ b) / 8;
}

static inline bool are_twins(const struct address_sum *a, const struct address_sum *b)
{
	return !((a->ip ^ b->ip) & PAGE_OFFSET);
}

static inline bool has_twin(const struct twins *twins, const struct address_sum *sum)
{
	return twins->next != twins->end && are_twins(twins->next, sum);
}

static bool is_same_head(const struct past_run *a, const struct past_run *b)
{
	return !memcmp(&a->head, &b->head, sizeof(a->head));
}

static uint64_t position_of(const struct past_run *run, size_t sample)
{
	return run->position + sample * run->head.header.size;
}

/* None, unless the landmark begins enough twins of the samples from that one on. */
static struct twins twins_at(const struct run_matcher *matcher, struct landmark landmark,
			     const struct past_run *run, size_t sample)
{
	const struct past_run *past = &matcher->runs[landmark.run];
	uint64_t distance = position_of(run, sample) - position_of(past, landmark.sample);

	if (!landmark.sample || (size_t)landmark.sample + LEAST_TWINS > past->count ||
	    distance <= RESERVED_DISTANCE * LARGEST_SAMPLE || distance > WINDOW ||
	    !is_same_head(past, run))
		return (struct twins){ 0 };
	for (unsigned i = 0; i < LEAST_TWINS; i++)
		if (!are_twins(past->sums + landmark.sample + i, run->sums + sample + i))
			return (struct twins){ 0 };
	return (struct twins){ past->sums + landmark.sample, past->sums + past->count, past->time,
			       (uint32_t)distance };
}

/* Notes it for later runs, and looks for new twins if the sample has none. */
static inline void pass_landmark(struct run_matcher *matcher, const struct past_run *run,
				 size_t sample, struct twins *twins)
{
	const struct address_sum *sums = run->sums + sample;
	uint64_t key = run->head.identifier << 12 | (sums->ip & PAGE_OFFSET);

	for (unsigned i = 1; i < LEAST_TWINS; i++)
		key = key << 8 ^ (sums[i].ip - sums[i - 1].ip);
	struct landmark *landmark = &matcher->landmarks[hash_index(key, LANDMARK_BITS)];

	if (!has_twin(twins, sums))
		*twins = twins_at(matcher, *landmark, run, sample);
	*landmark = (struct landmark){ matcher->last_run, sample };
}

/* Lengths that are all the same cost no bits, so a twin's turn is half of a sample if it can be. */
static inline uint64_t start_of_turn(uint64_t earliest, uint64_t at, uint64_t end, uint32_t size)
{
	return end - size / 2 >= earliest ? end - size / 2 : at;
}

/* From the period before the sample at `at`, which has that many new bytes, to its address. */
static inline void match_sample(struct parse *parse, const struct past_run *run,
				const struct address_sum *sum, uint64_t at, unsigned new_period)
{
	const struct address_sum *twin = parse->twins.next, *last = sum - 1;
	uint32_t size = run->head.header.size;
	uint64_t ip = at + size - sizeof(struct run_fields), start = ip, end = ip;

	if (new_period) {
		add_match(parse, parse->repeats, at - sizeof(last->period), size);
		parse->repeats = at - sizeof(last->period) + new_period;
	}
	if (has_twin(&parse->twins, sum)) {
		unsigned like = sizeof(last->period) - unlike_bytes(twin[-1].period, last->period);

		if (like == sizeof(last->period) && !new_period)
			like += sizeof(run->time) - unlike_bytes(parse->twins.time, run->time);
		end += twin->ip == sum->ip ? sizeof(sum->ip) : 1;
		start = new_period ? at - like : start_of_turn(at - like, at, end, size);
	}
	add_match(parse, parse->repeats, start, size);
	add_match(parse, start, end, parse->twins.distance);
	parse->repeats = MAX(end, ip + unlike_bytes(sum->ip, last->ip));
}

static inline void pass_twin(struct twins *twins)
{
	if (twins->next != twins->end)
		twins->next++;
}

/*
 * zstd has short codes for the last three distances, but its own search keeps only two of them up
 * to date. A run that then used the stale third would be unpacked wrongly. So each ends with one in
 * that place which no other match has, and which comes only after three others.
 */
static void match_last_task_and_time(struct parse *parse, uint64_t task, uint32_t sample_size)
{
	static const uint8_t samples_back[] = { 2, 3, RESERVED_DISTANCE, 2, 3 };

	add_match(parse, parse->repeats, task, sample_size);
	for (size_t i = 0; i < ARRAY_SIZE(samples_back); i++, task += ZSTD_MINMATCH_MIN)
		add_match(parse, task, task + ZSTD_MINMATCH_MIN, samples_back[i] * sample_size);
}

/* From its sample `first` on, which stays literal, as the last period does. */
static void match_run(struct run_matcher *matcher, const struct past_run *kept, size_t first)
{
	/* These copies stay in registers. */
	const struct past_run run = *kept;
	struct parse parse = matcher->parse;
	uint64_t at = parse.repeats = position_of(&run, first + 1);
	unsigned new_period = 0;

	pass_twin(&parse.twins);
	for (size_t i = first + 1; i < run.count; i++, at += run.head.header.size) {
		const struct address_sum *sum = run.sums + i, *last = sum - 1;

		if ((sum->ip - last->ip > LONGEST_STEP || sum->period != last->period) &&
		    i + LEAST_TWINS <= run.count)
			pass_landmark(matcher, kept, i, &parse.twins);
		match_sample(&parse, &run, sum, at, new_period);
		new_period = unlike_bytes(sum->period, last->period);
		pass_twin(&parse.twins);
	}
	match_last_task_and_time(&parse,
				 at - sizeof(struct run_fields) + offsetof(struct run_fields, task),
				 run.head.header.size);
	matcher->parse = parse;
}

/* Of the run that the records begin with. Its count is 0 if it is too short to be worth a piece. */
static struct past_run read_run(struct cursor in, struct address_sum *sums, size_t most)
{
	struct past_run run = { .sums = sums };
	struct perf_event_header *header = &run.head.header;
	struct run_fields fields;

	if (cursor_left(&in) < SHORTEST_RUN * SMALLEST_SAMPLE)
		return run;
	memcpy(header, in.at, sizeof(*header));
	size_t head = header->size - sizeof(fields);
	if (header->type != PERF_RECORD_SAMPLE ||
	    (head != sizeof(*header) && head != sizeof(run.head)))
		return run;
	memcpy(&run.head, in.at, head);
	memcpy(&fields, in.at + head, sizeof(fields));
	run.task = fields.task;
	run.time = fields.time;
	size_t count = run_decode(header, in.at + sizeof(*header), in, sums, most);
	run.count = count < SHORTEST_RUN ? 0 : count;
	return run;
}

static bool goes_on_with(const struct past_run *last, const struct past_run *run)
{
	return position_of(last, last->count) == run->position && is_same_head(last, run) &&
	       last->task == run->task && last->time == run->time &&
	       last->sums + last->count == run->sums;
}

/* Gives the run that now ends with its samples. */
static const struct past_run *keep_run(struct run_matcher *matcher, const struct past_run *run)
{
	struct past_run *last = &matcher->runs[matcher->last_run];

	if (goes_on_with(last, run)) {
		last->count += run->count;
	} else {
		matcher->last_run = (matcher->last_run + 1) % ARRAY_SIZE(matcher->runs);
		last = &matcher->runs[matcher->last_run];
		*last = *run;
		matcher->parse.twins = (struct twins){ 0 };
	}
	matcher->sums_used += run->count;
	if (matcher->sums_used + PIECE_SAMPLES > KEPT_SUMS)
		matcher->sums_used = 0;
	return last;
}

static size_t take_runs(struct run_matcher *matcher, struct cursor in)
{
	struct parse *parse = &matcher->parse;

	parse->next = matcher->sequences;
	parse->matched = matcher->position;
	for (struct past_run run;
	     (run = read_run(in, matcher->sums + matcher->sums_used, PIECE_SAMPLES)).count;) {
		run.position = matcher->position;
		const struct past_run *kept = keep_run(matcher, &run);

		match_run(matcher, kept, kept->count - run.count);
		matcher->position = position_of(&run, run.count);
		in.at += matcher->position - run.position;
	}
	*parse->next++ =
		(ZSTD_Sequence){ .litLength = (uint32_t)(matcher->position - parse->matched) };
	return (size_t)(in.at - in.start);
}

/* The first record, and those after it up to a run. */
static size_t take_others(struct run_matcher *matcher, struct cursor in)
{
	struct address_sum sums[SHORTEST_RUN];
	struct perf_event_header header;

	do {
		memcpy(&header, in.at, sizeof(header));
		in.at += header.size;
	} while (cursor_left(&in) && !read_run(in, sums, ARRAY_SIZE(sums)).count);
	matcher->position += (size_t)(in.at - in.start);
	return (size_t)(in.at - in.start);
}

size_t run_matcher_take(struct run_matcher *matcher, const uint8_t *records, size_t size)
{
	matcher->piece_size = take_runs(matcher, cursor_over(records, MIN(size, LARGEST_PIECE), 0));
	return matcher->piece_size ?: take_others(matcher, cursor_over(records, size, 0));
}

/* zstd shows it only the block, but takes any distance within the window. */
static size_t produce(void *context, ZSTD_Sequence *sequences, size_t room, const void *block,
		      size_t size, const void *history, size_t history_size, int level,
		      size_t window)
{
	const struct run_matcher *matcher = context;
	size_t count = (size_t)(matcher->parse.next - matcher->sequences);

	(void)block, (void)history, (void)history_size, (void)level;
	if (size != matcher->piece_size || room < count || window < WINDOW)
		return ZSTD_SEQUENCE_PRODUCER_ERROR; /* it then searches by itself */
	memcpy(sequences, matcher->sequences, count * sizeof(*sequences));
	return count;
}

struct run_matcher *run_matcher_create(ZSTD_CStream *zstd)
{
	struct run_matcher *matcher = NEW(struct run_matcher);

	/* A page that is read before it is written takes two faults, and interrupts other CPUs. */
	memset(matcher->landmarks, 0, sizeof(matcher->landmarks));
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, WINDOW_BITS);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, ZSTD_ps_disable);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableSeqProducerFallback, 1);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_searchForExternalRepcodes, ZSTD_ps_enable);
	ZSTD_registerSequenceProducer(zstd, matcher, produce);
	return matcher;
}

void run_matcher_destroy(struct run_matcher *matcher)
{
	free(matcher);
}
