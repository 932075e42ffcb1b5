/* What the processor and the firmware say of the machine. Read once, on first use. */
#pragma once

#include <stdbool.h>

enum pmu_node {
	PMU_NODE_NOT_NEEDED, /* the processor announces its PMU itself, or the firmware is unread */
	PMU_NODE_ABSENT,
	PMU_NODE_DISABLED,
	PMU_NODE_UNBOUND,
	PMU_NODE_BOUND,
};

struct host_platform {
	char arch[32];	     /* as uname gives it */
	char release[96];    /* of the kernel */
	char cpu_vendor[16]; /* from CPUID, such as "GenuineIntel"; empty if it is not x86 */
	bool cpuid_shows_pmu;

	bool guest;	    /* CPUID has the hypervisor bit */
	char signature[16]; /* the hypervisor's in CPUID, or /sys/hypervisor/type */
	char firmware[256]; /* the maker and product in DMI, ACPI and the device tree */

	bool device_tree;
	enum pmu_node node;
	char node_name[64];
	bool node_lacks_interrupts;
};

const struct host_platform *host_platform(void);

/* How a kernel option such as "CONFIG_ARM_PMU" is set: 'y', 'm' or 'n'; 0 if that is not known. */
char host_kernel_option(const char *name);
