#include "host/cpus.h"

#include "host/files.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define CPU_FOLDER "/sys/devices/system/cpu"
#define SPACE " \t\r\n"

void cpus_add(struct cpus *cpus, int cpu)
{
	cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
	return cpu >= 0 && cpu < CPUS_MAX && (cpus->words[cpu / 64] >> (cpu % 64) & 1);
}

size_t cpus_count(const struct cpus *cpus)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cpus->words); i++)
		count += (size_t)__builtin_popcountll(cpus->words[i]);
	return count;
}

int cpus_next(const struct cpus *cpus, int cpu)
{
	for (cpu++; cpu < CPUS_MAX; cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = cpus->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}

static bool take_cpu(const char **at, int *cpu)
{
	char *end;

	*at += strspn(*at, SPACE);
	if (!isdigit((unsigned char)**at))
		return false;
	unsigned long number = strtoul(*at, &end, 10);
	*cpu = (int)MIN(number, CPUS_MAX);
	*at = end + strspn(end, SPACE);
	return true;
}

static bool take_range(const char **at, int *first, int *last)
{
	if (!take_cpu(at, first))
		return false;
	*last = *first;
	if (**at != '-')
		return true;
	++*at;
	return take_cpu(at, last) && *first <= *last;
}

struct error *cpus_parse(const char *text, struct cpus *cpus)
{
	*cpus = (struct cpus){ 0 };
	for (const char *at = text; at[strspn(at, SPACE)]; at += *at == ',') {
		int first, last;

		if (!take_range(&at, &first, &last) || (*at && *at != ','))
			return error_create("'%.64s' is not a list of CPUs, such as 0-3,8", text);
		if (last >= CPUS_MAX)
			return error_create("'%.64s' names a CPU above %d", text, CPUS_MAX - 1);
		while (first <= last)
			cpus_add(cpus, first++);
	}
	return NULL;
}

const char *cpus_format(const struct cpus *cpus, char *text, size_t size)
{
	size_t length = 0;

	text[0] = '\0';
	CPUS_EACH(cpu, cpus) {
		bool follows = cpus_has(cpus, cpu - 1);

		if (length < size && !(follows && cpus_has(cpus, cpu + 1)))
			length += (size_t)snprintf(text + length, size - length, "%s%d",
						   follows  ? "-"
						   : length ? ","
							    : "",
						   cpu);
	}
	return text;
}

struct error *host_online_cpus(struct cpus *cpus)
{
	char text[4096];
	int number = host_read(text, sizeof(text), CPU_FOLDER "/online");

	if (number)
		return error_from_errno(number, "cannot read " CPU_FOLDER "/online");
	return cpus_parse(text, cpus);
}

static int topology(int cpu, const char *name)
{
	int64_t value = 0;

	host_read_number(&value, CPU_FOLDER "/cpu%d/topology/%s", cpu, name);
	return (int)MAX(value, 0);
}

struct cpu_place host_cpu_place(int cpu)
{
	return (struct cpu_place){
		.socket = topology(cpu, "physical_package_id"),
		.die = topology(cpu, "die_id"),
		.core = topology(cpu, "core_id"),
	};
}
