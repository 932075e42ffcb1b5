/* Why a value is missing, or is not quite what was asked for. */
#pragma once

/* The ids that cause_name() gives are stable: add to them, never rename one. */
enum cause_id {
	CAUSE_NONE,
	CAUSE_NO_PMU_GUEST,
	CAUSE_NO_PMU,
	CAUSE_PMU_NOT_DESCRIBED,
	CAUSE_PMU_NOT_BOUND,
	CAUSE_PMU_COUNTS_NOTHING,
	CAUSE_NO_OVERFLOW_INTERRUPT,
	CAUSE_EVENT_UNSUPPORTED,
	CAUSE_MODIFIER_UNSUPPORTED,
	CAUSE_PRECISE_UNSUPPORTED,
	CAUSE_PRECISE_EVENT_UNSUPPORTED,
	CAUSE_OTHER_CORE_TYPE,
	CAUSE_COUNTERS_BUSY,
	CAUSE_GROUP_TOO_LARGE,
	CAUSE_MULTIPLEXED,
	CAUSE_TARGET_IDLE,
	CAUSE_TARGET_GONE,
	CAUSE_PARANOID,
	CAUSE_SECCOMP,
	CAUSE_NOT_OWNER,
	CAUSE_KERNEL_CONFIG,
	CAUSE_TRACEFS_MISSING,
	CAUSE_FD_LIMIT,
	CAUSE_MLOCK_LIMIT,
	CAUSE_PTRACE_DENIED,
	CAUSE_EXACT_UNSUPPORTED,
	CAUSE_UNKNOWN,
};

/* A plain value: copy it freely. All zeros is no cause. */
struct cause {
	enum cause_id id;
	char detail[384]; /* the evidence */
	char fix[384];	  /* the smallest change that helps */
};
