/* A guard's fault leaves the program's own use of SIGSEGV as it was. */
#include "guards.h"

#include <pthread.h>
#include <setjmp.h>

UNSTEPPED(handler_for_one_fault_is_not_brought_back)
{
	struct sigaction action;
	sigset_t blocked;

	handle(SIGSEGV, do_nothing, SA_RESETHAND);
	CHECK(!raise(SIGSEGV));
	run_in_new_area();
	change_code();
	CHECK(!sigaction(SIGSEGV, NULL, &action) && action.sa_handler == SIG_DFL);
	CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGSEGV));
}

static bool has_action(void *handler)
{
	struct sigaction action;

	return !sigaction(SIGSEGV, NULL, &action) && action.sa_handler == handler;
}

static bool is_blocked(void)
{
	sigset_t set;

	return !sigprocmask(SIG_BLOCK, NULL, &set) && sigismember(&set, SIGSEGV);
}

static void meet_a_guard(void)
{
	run_in_new_area();
	change_code();
}

static void meet_a_guard_while_blocked(int signal, siginfo_t *info, void *context)
{
	meet_a_guard();
	CHECK(is_blocked());
}

static void return_blocked(int signal, siginfo_t *info, void *context)
{
	sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGSEGV);
}

static void inherit_the_block(void)
{
	meet_a_guard_while_blocked(0, NULL, NULL);
}

UNSTEPPED(sigsegv_stays_blocked_however_it_came_to_be)
{
	struct sigaction action = { .sa_sigaction = meet_a_guard_while_blocked };

	mask(SIG_BLOCK, SIGSEGV);
	inherit_the_block();
	CHECK(status_of(in_child(inherit_the_block)) == 0);
	mask(SIG_UNBLOCK, SIGSEGV);
	meet_a_guard();
	CHECK(!is_blocked());
	sigfillset(&action.sa_mask);
	CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
	meet_a_guard();
	CHECK(!is_blocked());
	handle(SIGUSR1, return_blocked, 0);
	CHECK(!raise(SIGUSR1));
	inherit_the_block();
}

UNSTEPPED(a_mask_that_is_refused_changes_nothing)
{
	uint64_t none = 0;

	handle(SIGSEGV, do_nothing, 0);
	mask(SIG_BLOCK, SIGSEGV);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, 8, NULL, 8) == -1 && errno == EFAULT);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, 1ul << 62, NULL, 8) == -1 &&
	      errno == EFAULT);
	CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, 4) == -1 && errno == EINVAL);
	CHECK(syscall(SYS_rt_sigprocmask, 3, &none, NULL, 8) == -1 && errno == EINVAL);
	inherit_the_block();
	CHECK(has_action(do_nothing));
}

static void keep_it_pending(void)
{
	siginfo_t info;
	sigset_t set;

	mask(SIG_BLOCK, SIGSEGV);
	run_in_new_area();
	union sigval value = { .sival_int = 7 };
	CHECK(!(rounds & 1 ? pthread_sigqueue(pthread_self(), SIGSEGV, value)
			   : sigqueue(getpid(), SIGSEGV, value)));
	change_code();
	inherit_the_block();
	sigfillset(&set);
	CHECK(sigtimedwait(&set, &info, &(struct timespec){ 0 }) == SIGSEGV && info.si_int == 7);
	CHECK(sigtimedwait(&set, &info, &(struct timespec){ 0 }) == -1);
}

UNSTEPPED(a_pending_sigsegv_stays_pending)
{
	void *actions[] = { SIG_DFL, do_nothing, SIG_IGN };

	for (rounds = 0; rounds < 6; rounds++) {
		signal(SIGSEGV, actions[rounds / 2]);
		CHECK(status_of(in_child(keep_it_pending)) == 0);
	}
}

static void crash_with_it_pending(void)
{
	handle(SIGSEGV, do_nothing, 0);
	mask(SIG_BLOCK, SIGSEGV);
	raise(SIGSEGV);
	*(volatile char *)map(NULL, PAGE, PROT_NONE) = 0;
}

REFUSED(a_true_fault_with_sigsegv_pending_is_fatal, "SIGSEGV blocked and pending")
{
	CHECK(status_of(in_child(crash_with_it_pending)) == 128 + SIGSEGV);
}

UNSTEPPED(sigsegv_stays_ignored_in_a_new_program)
{
	if (rounds) {
		signal(SIGSEGV, SIG_IGN);
		mask(SIG_BLOCK, SIGSEGV);
		execl("/proc/self/exe", arguments[0], arguments[1], "0", NULL);
	}
	inherit_the_block();
	CHECK(has_action(SIG_IGN));
}

static int reset_the_action(void *unused)
{
	return signal(SIGSEGV, SIG_DFL) == SIG_ERR;
}

UNSTEPPED(a_child_in_the_same_memory_has_its_own_action)
{
	handle(SIGSEGV, do_nothing, 0);
	CHECK(!status_of(clone(reset_the_action, thread.stack + sizeof(thread.stack),
			       CLONE_VM | CLONE_VFORK, NULL)));
	mask(SIG_BLOCK, SIGSEGV);
	inherit_the_block();
	CHECK(has_action(do_nothing));
}

static int write_to_code_while_blocked(void *unused)
{
	char *pages = map(NULL, LARGE, RWX);

	mask(SIG_BLOCK, SIGSEGV);
	for (char *page = pages; page < pages + LARGE / 8; page += PAGE) {
		CHECK(((int (*)(void))memcpy(page, FUNCTION(1), SIZE))() == 1);
		*(volatile char *)page = 0;
	}
	return 0;
}

static void look_at_the_action(void)
{
	CHECK(has_action(do_nothing));
}

static void use_the_handler_meanwhile(void)
{
	unsigned way = rounds % 4;

	start(&thread, write_to_code_while_blocked, NULL);
	while (*(volatile pid_t *)&thread.running)
		way == 0   ? look_at_the_action()
		: way == 1 ? CHECK(!raise(SIGSEGV))
		: way == 2 ? CHECK(!status_of(in_child(look_at_the_action)))
			   : (meet_a_guard(), CHECK(!is_blocked()),
			      (void)(close(pair[0]) + close(pair[1])));
}

/* One process soon gets no more guards. */
UNSTEPPED(other_threads_keep_their_handler_meanwhile)
{
	handle(SIGSEGV, do_nothing, 0);
	for (rounds = 0; rounds < 8; rounds++)
		CHECK(!status_of(in_child(use_the_handler_meanwhile)));
}

static sigjmp_buf escape;
static greg_t last_fault[3];

static void note_last_fault(int signal, siginfo_t *info, void *context)
{
	last_fault[0] = SAVED(context, TRAPNO);
	last_fault[1] = SAVED(context, ERR);
	last_fault[2] = SAVED(context, CR2);
	siglongjmp(escape, 1);
}

UNSTEPPED(a_frame_shows_the_programs_own_last_fault)
{
	char *none = map(NULL, PAGE, PROT_NONE);

	handle(SIGSEGV, note_last_fault, 0);
	handle(SIGILL, note_last_fault, 0);
	handle(SIGUSR1, note_last_fault, 0);
	CHECK(sigsetjmp(escape, 1) || *(volatile char *)none);
	for (int way = 0; way < 2; way++) {
		meet_a_guard();
		if (!sigsetjmp(escape, 1))
			way ? (void)raise(SIGUSR1) : __builtin_trap();
		CHECK(last_fault[0] == 6 && !last_fault[1] && last_fault[2] == (greg_t)none);
	}
}

static void see_no_frame(int signal, siginfo_t *info, void *context)
{
	_exit(info->si_code != SI_KERNEL);
}

REFUSED(sigreturn_has_no_frame, "with no frame")
{
	CHECK(!sigaltstack(&(stack_t){ map(NULL, LARGE, RW), 0, LARGE }, NULL));
	handle(SIGSEGV, see_no_frame, SA_ONSTACK);
	__asm__ volatile("mov $4096, %%rsp; syscall" ::"a"(SYS_rt_sigreturn));
	CHECK(false);
}
