/*
 * Preloaded into tally, it stops the program all over its translated code, where a timer seldom
 * would. It turns tally's resumptions into single steps, which tally never sees, and now and then
 * lets a stop through: once for each way to each address, and ever more rarely after that.
 *
 * The program begins and ends this by raising SIGURG. With JOSTLE_SIGNAL, each stop is for that
 * signal. The number of stops goes to standard error.
 */
#include <elf.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS (1 << 22)
#define WAYS 1000003
#define FIRST_STOP 20 /* the pass that gets it; most code that only a stop leads to has fewer */

static bool is_on, is_interrupted[THREADS];
static unsigned passes[WAYS], seed, stops;
static int signal_to_send;

static long trace(int request, pid_t tid, void *address, void *data)
{
	return syscall(SYS_ptrace, request, tid, address, data);
}

__attribute__((constructor)) static void begin(void)
{
	signal_to_send = (int)strtol(getenv("JOSTLE_SIGNAL") ?: "0", NULL, 10);
	unsetenv("JOSTLE_SIGNAL");
	unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void end(void)
{
	if (stops)
		fprintf(stderr, "%u stops\n", stops);
}

long ptrace(enum __ptrace_request request, ...)
{
	va_list arguments;
	long word;

	va_start(arguments, request);
	pid_t tid = va_arg(arguments, pid_t);
	void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);
	va_end(arguments);

	if (request >= PTRACE_PEEKTEXT && request <= PTRACE_PEEKUSER)
		return trace(request, tid, address, &word) ?: word;
	is_interrupted[tid] |= request == PTRACE_INTERRUPT;
	if (is_on && request == PTRACE_CONT && !data && !is_interrupted[tid])
		request = PTRACE_SINGLESTEP;
	return trace(request, tid, address, data);
}

#ifdef __aarch64__
#define ON_INSTRUCTION 0x1e5 /* a breakpoint's control: enabled, in user mode, for four bytes */

static void set_breakpoint(pid_t tid, const uint32_t *address)
{
	uint64_t registers[] = { 0, (uintptr_t)address, address ? ON_INSTRUCTION : 0 };

	trace(PTRACE_SETREGSET, tid, (void *)NT_ARM_HW_BREAK,
	      &(struct iovec){ registers, sizeof(registers) });
}

/* A step between an exclusive load and its store would make the store fail, for ever. */
static bool runs_to_breakpoint(pid_t tid, const siginfo_t *trap)
{
	uint32_t *at = trap->si_addr;

	if (trap->si_code == TRAP_HWBKPT)
		set_breakpoint(tid, NULL);
	if ((ptrace(PTRACE_PEEKTEXT, tid, at, NULL) & 0x3fe00000) != 0x08400000)
		return false;
	while ((ptrace(PTRACE_PEEKTEXT, tid, at++, NULL) & 0x3fe00000) != 0x08000000)
		;
	set_breakpoint(tid, at);
	return true;
}
#else
#define runs_to_breakpoint(tid, trap) false
#endif

static bool is_due(const siginfo_t *trap)
{
	static uintptr_t before;
	uintptr_t address = (uintptr_t)trap->si_addr;
	unsigned passed = ++passes[(before * 257 + address) % WAYS];

	before = address;
	return trap->si_code == TRAP_TRACE &&
	       (passed == FIRST_STOP ||
		(passed > FIRST_STOP && rand_r(&seed) % (16 * passed) == 0));
}

static bool handles_signal(pid_t tid)
{
	unsigned long long blocked = 0, caught = 0;
	char line[256];

	sprintf(line, "/proc/%d/status", tid);
	FILE *status = fopen(line, "re");
	while (fgets(line, sizeof(line), status)) {
		sscanf(line, "SigBlk: %llx", &blocked);
		sscanf(line, "SigCgt: %llx", &caught);
	}
	fclose(status);
	return (caught & ~blocked) >> (signal_to_send - 1) & 1;
}

/* tally blocks in a wait only for calls that it has made the program make. Those are left alone. */
static void go_on(pid_t tid, bool is_awaited)
{
	siginfo_t trap = { 0 };

	trace(PTRACE_GETSIGINFO, tid, NULL, &trap);
	bool runs = is_awaited || runs_to_breakpoint(tid, &trap);
	bool stops_here = !runs && is_due(&trap) && (!signal_to_send || handles_signal(tid));

	stops += stops_here;
	if (stops_here && signal_to_send)
		syscall(SYS_tkill, tid, signal_to_send);
	else if (stops_here || is_interrupted[tid]) /* the trap has used that up */
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	trace(runs || is_interrupted[tid] ? PTRACE_CONT : PTRACE_SINGLESTEP, tid, NULL, NULL);
}

pid_t wait4(pid_t pid, int *stat_loc, int options, struct rusage *usage)
{
	for (;;) {
		pid_t tid = (pid_t)syscall(SYS_wait4, pid, stat_loc, options, usage);

		if (tid <= 0)
			return tid;
		if (*stat_loc != W_STOPCODE(SIGTRAP)) {
			is_interrupted[tid] = false;
			is_on ^= *stat_loc == W_STOPCODE(SIGURG);
			return tid;
		}
		go_on(tid, !(options & WNOHANG));
	}
}
