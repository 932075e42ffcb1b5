/* Threads, and every way to make a process or replace its program. */
#include "cases.h"

#include <linux/sched.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#define SPUN 7 /* the exit status of spins_and_exits */

static struct thread threads[1000];
static struct gate gate, ready;
static volatile long shared;

static int spin_rounds(void *unused)
{
	EACH_ROUND(round)
		spin(50);
	return 0;
}

static void spin_and_exit(void)
{
	spin_rounds(NULL);
	_exit(SPUN);
}

/* For other cases to execute. */
CASE(spins_and_exits)
{
	spin_and_exit();
}

static char **other_program(void)
{
	arguments[1] = "spins_and_exits";
	return arguments;
}

static void execute(void)
{
	execv(arguments[0], other_program());
	CHECK(false);
}

SCALED(threads_in_one_loop_lose_no_count, 1000000)
{
	for (int i = 0; i < 4; i++)
		start(&threads[i], spin_rounds, NULL);
	for (int i = 0; i < 4; i++)
		join(&threads[i]);
}

static int wait_at_the_gate(void *unused)
{
	gate_pass(&gate);
	return 0;
}

SCALED(thousand_threads_are_alive_at_once, 1000)
{
	gate = gate_create();
	EACH_ROUND(round)
		start(&threads[round], wait_at_the_gate, NULL);
	EACH_ROUND(round)
		gate_open(&gate);
	EACH_ROUND(round)
		join(&threads[round]);
}

static int do_nothing(void *unused)
{
	return 0;
}

SCALED(short_threads_follow_each_other, 500)
{
	EACH_ROUND(round) {
		start(threads, do_nothing, NULL);
		join(threads);
	}
}

/* Hundreds of blocks, which no thread has run and which are out of reach of direct branches. */
#ifdef __aarch64__
__asm__(".pushsection .text; maze: mov x2, x30; .rept 600; adr x1, 1f; br x1; udf 0;"
	"1: add w0, w0, 1; tbz w0, 0, 2f; bl 3f; 2: b 4f; 3: ret; 4:; .endr; ret x2; .popsection");
#else
__asm__(".pushsection .text; maze:; .rept 600; lea 1f(%rip), %rax; jmp *%rax; .fill 5, 1, 0x06;"
	"1: inc %edi; test $1, %dil; jz 2f; call 3f; 2: jmp 4f; 3: ret; 4:; .endr; ret; .popsection");
#endif
int maze(void *);

static int walk_the_maze(void *unused)
{
	gate_pass(&gate);
	return maze(NULL);
}

SCALED(threads_run_code_while_it_is_being_linked, 8)
{
	gate = gate_create();
	EACH_ROUND(round)
		start(&threads[round], walk_the_maze, NULL);
	EACH_ROUND(round)
		gate_open(&gate);
	EACH_ROUND(round)
		join(&threads[round]);
}

static int answer_without_the_kernel(void *unused)
{
	for (long turn = 1; turn < 20; turn += 2) {
		while (shared != turn)
			;
		shared++;
	}
	return 0;
}

UNSTEPPED(threads_that_never_yield_hand_over_to_each_other)
{
	start(threads, answer_without_the_kernel, NULL);
	while (shared < 20)
		for (long turn = ++shared; shared == turn;)
			;
	join(threads);
}

static void *add_under_lock(void *lock)
{
	static __thread long own;

	for (; own < 20000; own++) {
		pthread_mutex_lock(lock);
		shared++;
		pthread_mutex_unlock(lock);
	}
	return NULL;
}

UNSTEPPED(pthreads_keep_their_locks_and_their_own_storage)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_t ids[8];

	for (int i = 0; i < 8; i++)
		CHECK(!pthread_create(&ids[i], NULL, add_under_lock, &lock));
	for (int i = 0; i < 8; i++)
		CHECK(!pthread_join(ids[i], NULL));
	CHECK(shared == 8 * 20000);
}

SCALED(parent_and_forked_child_in_one_loop_count_apart, 1000000)
{
	spin_rounds(NULL);
	pid_t child = in_child(spin_and_exit);
	spin_rounds(NULL);
	CHECK(status_of(child) == SPUN);
}

static void fork_twice(void)
{
	pid_t first = in_child(spin_and_exit), second = in_child(execute);

	CHECK(status_of(first) == SPUN && status_of(second) == SPUN);
}

SCALED(tree_of_forks_and_execs, 1000)
{
	CHECK(status_of(in_child(fork_twice)) == 0);
}

static int fork_from_thread(void *unused)
{
	pid_t child = (pid_t)raw_call(SYS_clone, SIGCHLD, 0, 0);

	if (!child)
		spin_and_exit();
	CHECK(status_of(child) == SPUN);
	return 0;
}

SCALED(thread_forks, 1000)
{
	start(threads, fork_from_thread, NULL);
	join(threads);
}

SCALED(vfork_child_shares_memory_until_it_exits, 100)
{
	EACH_ROUND(round) {
		pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

		if (!child)
			_exit(++shared > 0); /* NOLINT(clang-analyzer-unix.Vfork) */
		CHECK(shared == round + 1 && status_of(child) == 1);
	}
}

static int execute_from_thread(void *unused)
{
	execute();
	return 0;
}

SCALED(vfork_child_with_its_own_stack_executes, 1000)
{
	char *stack = threads->stack + sizeof(threads->stack);

	CHECK(status_of(clone(execute_from_thread, stack, CLONE_VM | CLONE_VFORK, NULL)) == SPUN);
}

UNSTEPPED(posix_spawn_runs_a_program_or_reports_that_it_cannot)
{
	pid_t child;

	CHECK(posix_spawn(&child, "/proc/absent", NULL, NULL, arguments, environ) == ENOENT);
	CHECK(!posix_spawn(&child, arguments[0], NULL, NULL, other_program(), environ));
	CHECK(status_of(child) == SPUN);
}

SCALED(clone3_makes_a_process, 1000)
{
	struct clone_args request = { .exit_signal = SIGCHLD };
	long child = raw_call(SYS_clone3, (long)&request, sizeof(request), 0);

	if (!child)
		spin_and_exit();
	CHECK(child == -ENOSYS || status_of((pid_t)child) == SPUN);
}

SCALED(process_shares_memory_with_no_exit_signal, 100000)
{
	pid_t child = clone(spin_rounds, threads->stack + sizeof(threads->stack), CLONE_VM, NULL);

	spin_rounds(NULL);
	CHECK(status_of(child) == 0);
}

static void let_a_thread_execute(void)
{
	gate = gate_create();
	start(&threads[0], wait_at_the_gate, NULL);
	start(&threads[1], execute_from_thread, NULL);
	for (;;)
		spin(1000);
}

UNSTEPPED(execve_from_a_thread_that_is_not_the_leader)
{
	for (int i = 0; i < 20; i++)
		CHECK(status_of(in_child(let_a_thread_execute)) == SPUN);
}

static int outlive_the_leader(void *then)
{
	raw_call(SYS_futex, (long)&threads[1].running, FUTEX_WAIT, 1);
	((void (*)(void))then)();
	return 0;
}

static void hand_over_to(void (*then)(void))
{
	threads[1].running = 1;
	raw_call(SYS_set_tid_address, (long)&threads[1].running, 0, 0);
	start(threads, outlive_the_leader, then);
	raw_call(SYS_exit, 0, 0, 0);
}

static void exit_before_a_thread_exits(void)
{
	hand_over_to(spin_and_exit);
}

static void exit_before_a_thread_executes(void)
{
	hand_over_to(execute);
}

SCALED(thread_outlives_its_leader, 1000)
{
	CHECK(status_of(in_child(exit_before_a_thread_exits)) == SPUN);
	CHECK(status_of(in_child(exit_before_a_thread_executes)) == SPUN);
}

static int make_threads_for_ever(void *thread)
{
	for (;;) {
		start(thread, do_nothing, NULL);
		join(thread);
	}
	return 0;
}

static void exit_among_busy_threads(void)
{
	for (int i = 0; i < 3; i++)
		start(&threads[i], make_threads_for_ever, &threads[i + 3]);
	usleep(shared * 50);
	_exit(SPUN);
}

UNSTEPPED(process_exits_while_its_threads_make_more)
{
	for (shared = 0; shared < 60; shared++)
		CHECK(status_of(in_child(exit_among_busy_threads)) == SPUN);
}

static void execute_a_long_spin(void)
{
	arguments[2] = "999999999";
	execute();
}

UNSTEPPED(children_are_killed_at_any_moment_of_their_start)
{
	for (int delay_us = 0; delay_us < 3000; delay_us += 5) {
		pid_t child = in_child(execute_a_long_spin);

		usleep(delay_us);
		CHECK(!kill(child, SIGKILL) && status_of(child) == 128 + SIGKILL);
	}
}

static void execute_with_many_arguments(void)
{
	static char *words[40000];

	for (size_t i = 1; i < sizeof(words) / sizeof(*words); i++)
		words[i - 1] = "";
	CHECK(!fcntl(gate.ends[1], F_SETFD, FD_CLOEXEC));
	execv(arguments[0], words);
}

/* The pipe closes once the old program is gone, and the arguments keep the kernel busy. */
UNSTEPPED(children_are_killed_in_the_middle_of_execve)
{
	for (int i = 0; i < 20; i++) {
		gate = gate_create();
		pid_t child = in_child(execute_with_many_arguments);

		close(gate.ends[1]);
		CHECK(read(gate.ends[0], &(char){ 0 }, 1) == 0 && !kill(child, SIGKILL));
		status_of(child);
	}
}

static void execute_by_descriptor(void)
{
	fexecve(open(arguments[0], O_RDONLY | O_CLOEXEC), other_program(), environ);
}

SCALED(execveat_runs_a_descriptor, 1000)
{
	CHECK(execv("/proc/absent", arguments) == -1 && errno == ENOENT);
	CHECK(status_of(in_child(execute_by_descriptor)) == SPUN);
}

static void orphan_a_child(void)
{
	in_child(spin_and_exit);
}

SCALED(orphan_is_counted_and_comes_to_its_subreaper, 1000)
{
	int status;

	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	CHECK(status_of(in_child(orphan_a_child)) == 0);
	CHECK(wait(&status) > 0 && WEXITSTATUS(status) == SPUN);
}

static void fork_and_execute(void)
{
	CHECK(status_of(in_child(execute)) == SPUN);
}

/* Where the system forbids it, the case goes on without. */
SCALED(children_live_in_namespaces_of_their_own, 1000)
{
	raw_call(SYS_unshare, CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS, 0, 0);
	CHECK(status_of(in_child(fork_and_execute)) == 0);
}

SCALED(program_gives_up_root, 1000)
{
	raw_call(SYS_setuid, 65534, 0, 0);
	fork_and_execute();
}

SCALED(program_forbids_core_dumps_and_forks, 1000)
{
	CHECK(!prctl(PR_SET_DUMPABLE, 0));
	CHECK(status_of(in_child(spin_and_exit)) == SPUN);
}

SCALED(program_forks_with_no_descriptor_to_spare, 1000)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 64 }));
	fork_and_execute();
}

SCALED(program_limits_its_files_and_memory_and_forks, 1000)
{
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }));
	CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 30, 1 << 30 }));
	fork_and_execute();
}

static int report_ready_and_wait(void *unused)
{
	gate_open(&ready);
	return wait_at_the_gate(NULL);
}

SCALED(program_closes_every_descriptor, 1000)
{
	CHECK(open("/dev/null", O_RDONLY) == 3);
	closefrom(0);
	gate = gate_create();
	ready = gate_create();
	start(threads, report_ready_and_wait, NULL);
	gate_pass(&ready);
	gate_open(&gate);
	join(threads);
	fork_and_execute();
}

/* It would take too long under emulation. */
#ifdef __x86_64__
static volatile pid_t newborn;

static int wait_for_ever(void *unused)
{
	return pause();
}

static int kill_newborns(void *seed)
{
	for (unsigned state = (uintptr_t)seed;;) {
		while (!newborn)
			sched_yield();
		spin(1 + rand_r(&state) % 600000);
		kill(__atomic_exchange_n(&newborn, 0, __ATOMIC_SEQ_CST), SIGKILL);
	}
	return 0;
}

/* Each time that the engine needs more room for tasks, it is for one that is being killed. */
static void add_threads_after_victims(void)
{
	static struct thread killer, victim, sleepers[17];

	start(&killer, kill_newborns, (void *)(uintptr_t)getpid());
	for (int i = 0; i < 17; i++) {
		pid_t child = clone(wait_for_ever, victim.stack + sizeof(victim.stack),
				    CLONE_VM | CLONE_PARENT_SETTID | SIGCHLD, NULL, &newborn);

		CHECK(status_of(child) == 128 + SIGKILL);
		start(&sleepers[i], wait_for_ever, NULL);
	}
}

UNSTEPPED(children_that_share_memory_are_killed_at_birth)
{
	for (int i = 0; i < 50; i++)
		CHECK(!status_of(in_child(add_threads_after_victims)));
}
#endif

static int execute_again(void *unused)
{
	return execv(arguments[0], arguments);
}

/* For a tally to attach to. */
CASE(executes_from_a_thread_for_ever)
{
	start(threads, execute_again, NULL);
	pause();
}

CASE(reads_the_clock)
{
	EACH_ROUND(round)
		CHECK(!clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 }));
}
