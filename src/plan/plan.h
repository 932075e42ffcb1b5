/* Who measures what. Pure: all that matters about the machine comes in through the request. */
#pragma once

#include "diagnose/cause.h"
#include "event/event.h"

enum engine {
	ENGINE_AUTO,
	ENGINE_KERNEL,
	ENGINE_EXACT,
};

enum plan_subject {
	SUBJECT_COMMAND,
	SUBJECT_ATTACHED,
	SUBJECT_CPUS, /* whole CPUs, or cgroups on them */
};

enum plan_method {
	METHOD_NONE,	     /* nothing can measure it; the cause says why */
	METHOD_TASK_COUNTER, /* a kernel counter on each thread */
	METHOD_CPU_COUNTER,  /* a kernel counter on each CPU */
	METHOD_EXACT,
	METHOD_STOPWATCH,
	METHOD_ACCOUNT, /* what the scheduler records of every task: rusage or procfs */
	METHOD_COUNT,
};

enum account {
	ACCOUNT_SWITCHES,
	ACCOUNT_MIGRATIONS,
	ACCOUNT_USER_NS,
	ACCOUNT_SYSTEM_NS,
	ACCOUNT_COUNT,
};

struct plan_request {
	const struct event_list *events;
	enum engine engine;
	enum plan_subject subject;
	const struct cause *pmu_fault;	   /* NULL where hardware counters work */
	const struct cause *kernel_hidden; /* NULL where this user may count kernel mode */
};

struct plan_step {
	struct event event; /* what is measured, under the name that says so */
	enum plan_method method;
	enum account account; /* for METHOD_ACCOUNT */
	struct cause cause;   /* why that is not what was requested, if it is not */
};

/* One step for each event of the request, in order. */
typedef VEC(struct plan_step) plan_steps;

/* Whether the exact engine could count this event. */
bool plan_exact_serves(const struct event *event);

/* Fills in a step that has only its event, which it may rename. Never exits: libtally uses it. */
void plan_settle(const struct plan_request *request, struct plan_step *step);
void plan_make(const struct plan_request *request, plan_steps *steps);
bool plan_uses(const plan_steps *steps, enum plan_method method);
void plan_free(plan_steps *steps);
