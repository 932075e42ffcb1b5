#include "measure/topology.h"

#include <stdio.h>
#include <string.h>

struct labelled_cpu {
	int cpu;
	struct place place;
};

static struct place place_of_cpu(int cpu, enum split split)
{
	struct cpu_place at = split > SPLIT_CPU ? host_cpu_place(cpu) : (struct cpu_place){ 0 };
	struct place place = { 0 };
	char *label = place.label;

	if (split == SPLIT_CPU)
		snprintf(label, sizeof(place.label), "%d", cpu);
	else if (split == SPLIT_CORE)
		snprintf(label, sizeof(place.label), "S%d-D%d-C%d", at.socket, at.die, at.core);
	else if (split == SPLIT_DIE)
		snprintf(label, sizeof(place.label), "S%d-D%d", at.socket, at.die);
	else if (split == SPLIT_SOCKET)
		snprintf(label, sizeof(place.label), "S%d", at.socket);
	return place;
}

static int by_label(const void *left_cpu, const void *right_cpu)
{
	const struct labelled_cpu *left = left_cpu, *right = right_cpu;
	int order = strverscmp(left->place.label, right->place.label);

	return order ? order : left->cpu - right->cpu;
}

static void join_group(cpu_groups *groups, struct place place, size_t site)
{
	if (!groups->count || strcmp(VEC_LAST(groups).place.label, place.label) != 0) {
		place.id = (int)groups->count + 1;
		VEC_PUSH(groups, (struct cpu_group){ place, site });
	}
	VEC_LAST(groups).place.cpus++;
}

void topology_arrange(const struct cpus *cpus, enum split split, site_list *sites,
		      cpu_groups *groups)
{
	AUTO(vec_guard) VEC(struct labelled_cpu) sorted = { 0 };

	CPUS_EACH(cpu, cpus)
		VEC_PUSH(&sorted, (struct labelled_cpu){ cpu, place_of_cpu(cpu, split) });
	VEC_SORT(&sorted, by_label);
	VEC_EACH(each, &sorted) {
		if (split >= SPLIT_CPU)
			join_group(groups, each->place, sites->count);
		VEC_PUSH(sites, (struct site){ .thread = { -1, -1 }, .cpu = each->cpu });
	}
}
