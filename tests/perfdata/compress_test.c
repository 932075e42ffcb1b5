/* The matches that tally finds in runs of samples, judged by what zstd unpacks. */
#include "perfdata/compress.h"
#include "perfdata/run.h"
#include "unit.h"

#include <zstd.h>

#define INSTRUCTIONS 50000
#define CHUNK_SIZE (200 << 10)
#define WINDOW (128 << 20)

struct trial {
	unsigned seed;
	struct compressor *compressor;
	ZSTD_DStream *unpacker;
	byte_list records, packed, unpacked;
	uint64_t size, packed_size, samples;
};

/* How one process's profile differs from the program's. */
struct process {
	uint64_t base, identifier; /* with 0, the samples have none */
	uint64_t task, time;
	unsigned one_changed_in; /* of the blocks, which then ran more often or never. Or 0 */
	unsigned mean_run;	 /* or 0 */
};

static struct address_sum program[INSTRUCTIONS];

/* Of any length in bytes. */
static uint64_t any_number(unsigned *seed)
{
	uint64_t bits = (uint64_t)rand_r(seed) << 33 ^ (uint64_t)rand_r(seed);

	return bits >> rand_r(seed) % 8 * 8;
}

static void make_program(void)
{
	struct address_sum sum = { 0 };
	unsigned seed = 1;

	for (size_t i = 0; i < INSTRUCTIONS; i++) {
		if (rand_r(&seed) % 8 == 0)
			sum = (struct address_sum){ rand_r(&seed) % (1 << 24), any_number(&seed) };
		sum.ip += 1 + rand_r(&seed) % 7;
		program[i] = sum;
	}
}

static struct trial begin(unsigned seed)
{
	return (struct trial){ seed, compressor_create(1, true), .unpacker = ZSTD_createDStream() };
}

static void unpack(struct trial *trial, ZSTD_inBuffer in)
{
	VEC_RESERVE(&trial->unpacked, trial->records.count + 1);
	ZSTD_outBuffer out = { trial->unpacked.items, trial->unpacked.capacity,
			       trial->unpacked.count };

	while (in.pos < in.size)
		assert_false(ZSTD_isError(ZSTD_decompressStream(trial->unpacker, &out, &in)));
	trial->unpacked.count = out.pos;
}

static void flush(struct trial *trial)
{
	struct perf_event_header header;

	assert_ok(compress_records(trial->compressor, &trial->records, &trial->packed));
	for (size_t at = 0; at < trial->packed.count; at += header.size) {
		memcpy(&header, trial->packed.items + at, sizeof(header));
		assert_int_equal(header.type, USER_RECORD_COMPRESSED);
		unpack(trial,
		       (ZSTD_inBuffer){ trial->packed.items + at, header.size, sizeof(header) });
	}
	assert_int_equal(trial->unpacked.count, trial->records.count);
	assert_true(!trial->records.count ||
		    !memcmp(trial->unpacked.items, trial->records.items, trial->records.count));
	trial->size += trial->records.count;
	trial->packed_size += trial->packed.count;
	trial->records.count = trial->packed.count = trial->unpacked.count = 0;
}

static void end(struct trial *trial)
{
	flush(trial);
	compressor_destroy(trial->compressor);
	ZSTD_freeDStream(trial->unpacker);
	VEC_FREE(&trial->records);
	VEC_FREE(&trial->packed);
	VEC_FREE(&trial->unpacked);
}

static void put_sample(struct trial *trial, const struct process *process, struct address_sum sum)
{
	size_t start = begin_record(&trial->records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	if (process->identifier)
		put_u64(&trial->records, process->identifier);
	put_bytes(&trial->records,
		  &(struct run_fields){ sum.ip, process->task, process->time, sum.period },
		  sizeof(struct run_fields));
	end_record(&trial->records, start);
	trial->samples++;
	if (trial->records.count >= CHUNK_SIZE)
		flush(trial);
}

/* With another record, task, time or event; or only with the chunk. */
static void break_run(struct trial *trial, struct process *process)
{
	size_t start = trial->records.count;

	switch (rand_r(&trial->seed) % 5) {
	case 0:
		begin_record(&trial->records, PERF_RECORD_SAMPLE - rand_r(&trial->seed) % 2, 0);
		for (unsigned words = rand_r(&trial->seed) % 8; words--;)
			put_u64(&trial->records, any_number(&trial->seed));
		end_record(&trial->records, start);
		break;
	case 1:
		process->task++;
		break;
	case 2:
		process->time += any_number(&trial->seed);
		break;
	case 3:
		process->identifier = rand_r(&trial->seed) % 3;
		break;
	default:
		flush(trial);
	}
}

/* 0 if the block has not run. */
static uint64_t period_in(struct trial *trial, const struct process *process, uint64_t usual)
{
	if (!process->one_changed_in || rand_r(&trial->seed) % process->one_changed_in)
		return usual | 1;
	return rand_r(&trial->seed) % 2 ? usual ^ any_number(&trial->seed) : 0;
}

static void put_process(struct trial *trial, struct process process, size_t instructions)
{
	uint64_t period = 0;

	for (size_t i = 0; i < instructions; i++) {
		if (!i || program[i].period != program[i - 1].period)
			period = period_in(trial, &process, program[i].period);
		if (process.mean_run && rand_r(&trial->seed) % process.mean_run == 0)
			break_run(trial, &process);
		if (period)
			put_sample(trial, &process,
				   (struct address_sum){ process.base + program[i].ip, period });
	}
}

static void put_any_process(struct trial *trial, size_t instructions)
{
	static const unsigned run_lengths[] = { 0, 0, 20, 400, 10000 };
	struct process process = { .task = trial->samples };

	process.base = rand_r(&trial->seed) % 2 ? any_number(&trial->seed) << 12 : 0;
	process.identifier = rand_r(&trial->seed) % 4 == 0;
	process.time = any_number(&trial->seed);
	process.one_changed_in = rand_r(&trial->seed) % 12;
	process.mean_run = run_lengths[rand_r(&trial->seed) % ARRAY_SIZE(run_lengths)];
	put_process(trial, process, instructions);
}

TEST(any_records_come_back_as_they_were_also_past_the_window)
{
	struct trial trial = begin(2);

	while (trial.size < WINDOW + WINDOW / 3)
		put_any_process(&trial, rand_r(&trial.seed) % INSTRUCTIONS);
	end(&trial);
}

/* Of the program's second run, which begins that many bytes after the first. */
static uint64_t bits_per_sample(uint64_t base, uint64_t distance)
{
	struct trial trial = begin(3);

	put_process(&trial, (struct process){ .task = 100, .time = 1000 }, INSTRUCTIONS);
	while (trial.size + trial.records.count < distance)
		put_sample(&trial, &(struct process){ .task = 101 },
			   (struct address_sum){ trial.samples, 1 });
	flush(&trial);
	trial.packed_size = 0;
	put_process(&trial, (struct process){ base, .task = 102, .time = 2000 }, INSTRUCTIONS);
	end(&trial);
	return 8 * trial.packed_size / INSTRUCTIONS;
}

TEST(a_program_that_runs_again_takes_a_few_bits_a_sample)
{
	assert_in_range(bits_per_sample(0, 0), 0, 2);
	assert_in_range(bits_per_sample(0x12345000, 0), 0, 6);
}

TEST(a_run_is_matched_up_to_the_end_of_the_window)
{
	assert_in_range(bits_per_sample(0, WINDOW - 40), 0, 2);
	assert_in_range(bits_per_sample(0, WINDOW + 40), 10, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_records_come_back_as_they_were_also_past_the_window),
		cmocka_unit_test(a_program_that_runs_again_takes_a_few_bits_a_sample),
		cmocka_unit_test(a_run_is_matched_up_to_the_end_of_the_window),
	};

	make_program();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
