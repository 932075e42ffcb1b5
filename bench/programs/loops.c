/* Tight loops, as in small benchmarks and numerical code. A setting is a size. */
#include "kernels.h"

#define SIDE 400
#define CELLS (SIDE * SIDE)

static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static int table[SIDE][SIDE], numbers[CELLS], results[CELLS];
static char text[CELLS];

static void multiply(size_t side)
{
	for (size_t round = 0; round < 6; round++)
		for (size_t i = 0; i < side; i++)
			for (size_t k = 0; k < side; k++)
				for (size_t j = 0; j < side; j++)
					product[i][j] += left[i][k] * right[k][j];
	KEEP(product);
}

static void find_shortest_paths(size_t side)
{
	for (size_t round = 0; round < 6; round++)
		for (size_t k = 0; k < side; k++)
			for (size_t i = 0; i < side; i++)
				for (size_t j = 0; j < side; j++)
					if (table[i][k] + table[k][j] < table[i][j])
						table[i][j] = table[i][k] + table[k][j];
	KEEP(table);
}

static void sieve(size_t end)
{
	for (size_t round = 0; round < 500; round++) {
		memset(text, 1, end);
		for (size_t i = 2; i < end; i++)
			for (size_t j = text[i] ? 2 * i : end; j < end; j += i)
				text[j] = 0;
		KEEP(text);
	}
}

static void sort_by_insertion(size_t count)
{
	for (size_t i = 1; i < count; i++) {
		int number = numbers[i];
		size_t at = i;

		for (; at && numbers[at - 1] > number; at--)
			numbers[at] = numbers[at - 1];
		numbers[at] = number;
	}
	KEEP(numbers);
}

static void fill_knapsack(size_t room)
{
	for (size_t i = 0; i < 8000; i++) {
		size_t weight = (size_t)numbers[i] % 90 + 1;
		int worth = numbers[i + 1] % 50;

		for (size_t at = room; at >= weight; at--)
			if (results[at - weight] + worth > results[at])
				results[at] = results[at - weight] + worth;
	}
	KEEP(results);
}

static void count_words(size_t size)
{
	for (size_t round = 0; round < 2000; round++) {
		size_t words = 0;
		bool in_word = false;

		for (size_t i = 0; i < size; i++) {
			if (text[i] == ' ' || text[i] == '\n') {
				in_word = false;
			} else if (!in_word) {
				in_word = true;
				words++;
			}
		}
		KEEP(words);
	}
}

static void encode_runs(size_t size)
{
	for (size_t round = 0; round < 3000; round++) {
		int *next = results;

		for (size_t start = 0, end; start < size; start = end) {
			for (end = start + 1; end < size && text[end] == text[start];)
				end++;
			*next++ = (int)(end - start) << 8 | text[start];
		}
		KEEP(next);
	}
}

static void filter(size_t count)
{
	for (int round = 0; round < 2000; round++) {
		size_t kept = 0;

		for (size_t i = 0; i < count; i++)
			if (text[i] != ' ')
				results[kept++] = numbers[i] + round;
		KEEP(kept);
	}
}

static void fill_inputs(void)
{
	for (size_t i = 0; i < CELLS; i++) {
		numbers[i] = (int)(next_random() % 1000000);
		table[i / SIDE][i % SIDE] = numbers[i] % 999 + 1;
		left[i / SIDE][i % SIDE] = right[i / SIDE][i % SIDE] = numbers[i] % 9;
		text[i] = (char)(i % 12 == 11 ? ' ' : 'a' + i / 12 % 26);
	}
}

int main(int argc, char **argv)
{
	static const struct kernel kernels[] = {
		{ "multiply", multiply, { SIDE } },
		{ "paths", find_shortest_paths, { SIDE } },
		{ "sieve", sieve, { CELLS } },
		{ "insertion", sort_by_insertion, { 40000 } },
		{ "knapsack", fill_knapsack, { 40000 } },
		{ "words", count_words, { CELLS } },
		{ "runs", encode_runs, { CELLS } },
		{ "filter", filter, { CELLS } },
		{ 0 },
	};

	(void)argc;
	fill_inputs();
	return run_kernel(kernels, argv);
}
