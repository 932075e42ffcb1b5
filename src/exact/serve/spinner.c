#include "exact/serve/spinner.h"

#include "exact/control/machine.h"
#include "host/files.h"

#include <stdio.h>

#define LONGEST_SPIN_NS 150000
#define SHORTEST_SPIN_NS 20000
#define MOST_CLIENT_SPINS 5000 /* of about 30 ns */
#define FEWEST_CLIENT_SPINS 300
/*
 * In a burst, both sides spin this many times their longest, while no thread lacks a CPU. With
 * less than a wake-up takes, each side's sleep leads to the other's, at every request.
 */
#define SPARE_SPINS 6

struct spinner spinner_create(unsigned cpus)
{
	return (struct spinner){ .cpus = cpus,
				 .spin_ns = LONGEST_SPIN_NS,
				 .client_spins = MOST_CLIENT_SPINS };
}

void spinner_note_client(struct spinner *spinner, bool has_given_up)
{
	spinner->has_spare_cpu &= !has_given_up;
	spinner->client_spins = has_given_up
					? MAX(spinner->client_spins / 2, FEWEST_CLIENT_SPINS)
					: MIN(spinner->client_spins * 9 / 8, MOST_CLIENT_SPINS);
}

uint32_t spinner_client_spins(const struct spinner *spinner)
{
	return spinner->is_in_burst && spinner->has_spare_cpu ? SPARE_SPINS * MOST_CLIENT_SPINS
							      : spinner->client_spins;
}

static bool spin(const uint32_t *word, uint32_t seen, uint64_t duration_ns)
{
	for (uint64_t deadline = monotonic_ns() + duration_ns; monotonic_ns() < deadline;)
		for (int i = 0; i < 8; i++) {
			if (__atomic_load_n(word, __ATOMIC_SEQ_CST) != seen)
				return true;
			machine_relax();
		}
	return false;
}

/* The file counts the machine's threads that are ready to run, with this one. */
static bool finds_spare_cpu(struct spinner *spinner)
{
	unsigned ready;
	char text[128];

	host_read(text, sizeof(text), "/proc/loadavg");
	spinner->has_spare_cpu =
		sscanf(text, "%*s %*s %*s %u", &ready) == 1 && ready <= spinner->cpus;
	return spinner->has_spare_cpu;
}

/* Spinning that does not pay is halved away. */
bool spinner_await(struct spinner *spinner, const uint32_t *word, uint32_t seen)
{
	bool paid = spin(word, seen, spinner->spin_ns);

	spinner->spin_ns = paid ? MIN(2 * spinner->spin_ns, LONGEST_SPIN_NS)
				: MAX(spinner->spin_ns / 2, SHORTEST_SPIN_NS);
	for (unsigned left = spinner->is_in_burst ? SPARE_SPINS : 0;
	     !paid && left && finds_spare_cpu(spinner); left--)
		paid = spin(word, seen, LONGEST_SPIN_NS);
	return paid;
}
