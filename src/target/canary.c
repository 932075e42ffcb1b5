#include "target/canary.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_killed(pid_t child)
{
	int status = 0;

	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return WIFSIGNALED(status);
}

bool canary_survives(void (*call)(void))
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL); /* ignored, it would lose the status */
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0); /* its death is to leave no core file */
		call();
		_exit(0);
	}
	bool killed = child > 0 && is_killed(child);
	signal(SIGCHLD, inherited);
	return !killed;
}
