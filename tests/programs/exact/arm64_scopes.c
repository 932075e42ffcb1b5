/*
 * `run` calls each of six functions once, and has a region. `wait` spins after a line of input.
 * The other arguments are for the model.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <tally.h>
#include <ucontext.h>
#include <unistd.h>

#define OPAQUE __attribute__((noipa))

static jmp_buf escape;
static ucontext_t first, second;
static char other_stack[64 * 1024];
static volatile int sink;

static OPAQUE void helper(void)
{
	sink++;
}

OPAQUE void leaf(void)
{
	for (int i = 0; i < 10; i++)
		sink += i;
}

OPAQUE void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	sink++;
}

OPAQUE void jumps_out(void)
{
	for (int i = 0; i < 37; i++)
		helper();
	_longjmp(escape, 1);
}

static void on_signal(int signal)
{
	sink += signal;
}

OPAQUE void signalled(void)
{
	kill(getpid(), SIGUSR1);
	sink++;
}

/* A leaf that a signal makes call `preemption`, which goes back to it as that of a recent Go does.
 */
void interrupted_leaf(pid_t pid, int signal), preemption(void);
__asm__(".text; .globl interrupted_leaf, preemption; .type interrupted_leaf, %function; .type preemption, %function;"
	"interrupted_leaf: mov x9, x27; mov x8, 129; svc 0; mov x27, x9;"
	"mov x9, 20; 1: subs x9, x9, 1; b.ne 1b; ret; .size interrupted_leaf, . - interrupted_leaf;"
	"preemption: mov x27, x30; ldr x30, [sp]; add sp, sp, 16; ret x27");

static void preempt(int signal, siginfo_t *info, void *context)
{
	mcontext_t *interrupted = &((ucontext_t *)context)->uc_mcontext;

	(void)signal, (void)info;
	interrupted->sp -= 16;
	*(unsigned long *)interrupted->sp = interrupted->regs[30];
	interrupted->regs[30] = interrupted->pc;
	interrupted->pc = (unsigned long)preemption;
}

static void go_back(void)
{
	swapcontext(&second, &first);
}

static OPAQUE void visit_other_stack(void)
{
	getcontext(&second);
	second.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	makecontext(&second, go_back, 0);
	swapcontext(&first, &second);
}

OPAQUE void after_switch(void)
{
	helper();
	sink++;
}

static inline void spin(unsigned long times)
{
	__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(times) : : "cc");
}

static OPAQUE void region(void)
{
	__asm__ volatile("" ::: "memory");
	TALLY_REGION_BEGIN("loop");
	__asm__ volatile("mov x9, 100; 1: subs x9, x9, 1; b.ne 1b" ::: "x9", "cc");
	TALLY_REGION_END("loop");
}

static OPAQUE int wait_and_spin(void)
{
	char byte;

	if (read(STDIN_FILENO, &byte, 1) != 1)
		return 1;
	spin(1000000);
	return write(STDOUT_FILENO, "woken\n", 6) != 6;
}

OPAQUE void allocate(void)
{
	void *volatile block = malloc(100);

	block = realloc(block, 500);
	block = calloc(7, 9);
	getppid();
}

/* Callgrind's request to toggle collection. x4 points to its words. */
#define TOGGLE                                                                                     \
	"ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61; orr x10, x10, x10;"

static OPAQUE int request(void)
{
	static unsigned long words[6] = { 'C' << 24 | 'T' << 16 | 2 };

	__asm__ volatile("mov x4, %0; mov x9, 100;" TOGGLE
			 "1: ldp x5, x6, [x4]; ldr x6, [x4, 8]; str x6, [x4, 16];"
			 "subs x9, x9, 1; b.ne 1b;" TOGGLE
			 :
			 : "r"(words)
			 : "x3", "x4", "x5", "x6", "x9", "cc", "memory");
	return 0;
}

static OPAQUE int gather(void)
{
	__asm__ volatile(".arch_extension sve; ptrue p0.d; index z0.d, 0, 1;"
			 "ld1d z0.d, p0/z, [%0, z0.d, lsl 3]" ::"r"(other_stack)
			 : "v0");
	return 0;
}

static OPAQUE int change_length(void)
{
	return prctl(PR_SVE_SET_VL, prctl(PR_SVE_GET_VL) == 16 ? 32 : 16) < 0;
}

static OPAQUE int run_other(const char *name)
{
	if (!strcmp(name, "allocate")) {
		sink = !strdup(name); /* the heap is made outside the scope */
		allocate();
		return 0;
	}
	if (!strcmp(name, "request"))
		return request();
	if (!strcmp(name, "gather"))
		return gather();
	return strcmp(name, "length") ? wait_and_spin() : change_length();
}

int main(int argc, char **argv)
{
	if (strcmp(argv[argc - 1], "run") != 0)
		return run_other(argv[argc - 1]);
	signal(SIGUSR1, on_signal);
	leaf();
	recursive(5);
	if (!_setjmp(escape))
		jumps_out();
	signalled();
	sigaction(SIGURG, &(struct sigaction){ .sa_sigaction = preempt, .sa_flags = SA_SIGINFO },
		  NULL);
	interrupted_leaf(getpid(), SIGURG);
	visit_other_stack();
	after_switch();
	region();
	_exit(0);
}
