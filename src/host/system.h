/*
 * The seam: all that tally asks of the machine about counters passes through these functions.
 * Tests link a scripted host in place of system.c, which must therefore define nothing else.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/utsname.h>

/* perf_event_open(2), always close-on-exec. Gives the descriptor, or minus the errno. */
int host_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		   unsigned long flags);

/* Opens a file or folder of sysfs, procfs or the like. Gives the descriptor, or minus the errno. */
int host_open(const char *path);

/* eax, ebx, ecx and edx of a CPUID leaf. False on a processor that is not x86. */
bool host_cpuid(uint32_t leaf, uint32_t registers[4]);

void host_uname(struct utsname *names);
