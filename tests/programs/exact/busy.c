/*
 * For a tally to attach to. Until its input ends, its threads keep checking their own work:
 * arithmetic through calls, code that they write, signals, new threads and children.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int holds, const char *what)
{
	if (!holds) {
		puts(what);
		exit(1);
	}
}

static __attribute__((noinline)) long fibonacci(long n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void ignore(int signal)
{
}

static void *calculate(void *unused)
{
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	for (volatile long n = 24;; usleep(100))
		check(fibonacci(n) == 46368, "a wrong sum");
	return unused;
}

static void *write_code(void *unused)
{
	uint8_t *code = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, (uint8_t[]){ 0xb8, 0, 0, 0, 0, 0xc3 }, 6); /* mov eax, value; ret */
	for (int value = 0;; value++, usleep(5000)) {
		memcpy(code + 1, &value, sizeof(value));
		check(((int (*)(void))code)() == value, "stale code");
	}
	return unused;
}

/* Natively these are dropped. Under ptrace, they can wake a thread that does not get them. */
static void *be_pestered(void *unused)
{
	pid_t self = gettid();

	if (!fork()) {
		close_range(0, ~0u, 0);
		while (!kill(self, SIGWINCH))
			usleep(500);
		_exit(0);
	}
	for (;;)
		usleep(100);
	return unused;
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void *make_children(void *unused)
{
	for (int status;; usleep(3000)) {
		pid_t child = fork();
		pthread_t thread;

		if (!child)
			_exit(5);
		check(waitpid(child, &status, 0) == child && status == 5 << 8, "a child failed");
		check(!pthread_create(&thread, NULL, do_nothing, NULL), "no thread");
		pthread_join(thread, NULL);
	}
	return unused;
}

int main(void)
{
	void *(*const jobs[])(void *) = { calculate, write_code, make_children, be_pestered };
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);
	pthread_t thread;
	sigset_t alarms;

	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarms, NULL);
	signal(SIGALRM, ignore);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
	for (int i = 0; i < 4; i++)
		check(!pthread_create(&thread, NULL, jobs[i], NULL), "no thread");
	epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
	check(write(STDOUT_FILENO, "!", 1) == 1, "no output");
	check(epoll_wait(poller, &event, 1, -1) == 1, "an interrupted wait");
	return 0;
}
