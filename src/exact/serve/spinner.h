/*
 * How long a server and its client spin for each other before they sleep. To wake a thread takes
 * longer than most requests, and on a busy host many times as long. But a spin may keep another
 * thread from its CPU.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct spinner {
	unsigned cpus; /* that tally may keep busy */
	uint64_t spin_ns;
	uint32_t client_spins;
	bool is_in_burst;   /* the last answer was new code, and more such requests will follow */
	bool has_spare_cpu; /* when it last looked */
};

struct spinner spinner_create(unsigned cpus);
/* `has_given_up`: the client was asleep before the server even came. */
void spinner_note_client(struct spinner *spinner, bool has_given_up);
uint32_t spinner_client_spins(const struct spinner *spinner);
/* Spins until the word is no longer `seen`, or gives false. */
bool spinner_await(struct spinner *spinner, const uint32_t *word, uint32_t seen);
