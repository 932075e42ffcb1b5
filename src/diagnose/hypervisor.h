/* Names the hypervisor, and its setting for a virtual PMU. */
#pragma once

#include "host/platform.h"

struct hypervisor {
	const char *name;
	const char *setting; /* phrased as a fix */
};

/* NULL if nothing shows that the machine is virtual. */
const struct hypervisor *hypervisor_of(const struct host_platform *platform);
