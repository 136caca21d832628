#include "cli/foreground.h"

#include "base/error.h"
#include "base/io.h"
#include "cli/caller.h"
#include "cli/daemon.h"
#include "cli/group_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
#define EXIT_BY_SIGNAL 128

/* Those of job control must stop this process too, since it is the one that a shell waits for. */
static sigset_t block_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

/* Waits for a byte on `start_fd`, and ends if the parent closes that without sending one. */
[[noreturn]] static void execute(char *const *argv, int start_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (TEMP_FAILURE_RETRY(read(start_fd, &(char){}, 1)) != 1)
        _exit(EXIT_FAILURE);
    caller_restore_state();
    execvp(argv[0], argv);

    bool missing = errno == ENOENT;
    g_message("%s: %s", argv[0], missing ? "command not found" : g_strerror(errno));
    _exit(missing ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static int forward_signals_until_exit(pid_t child, const sigset_t *signals, GroupSignals *group)
{
    while (true) {
        int number = sigwaitinfo(signals, NULL);
        if (number == SIGCHLD) {
            /* A container's first process also inherits orphans. */
            int status;
            for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
                if (ended == child)
                    return status;
        } else if (number > 0) {
            bool has_it = group_signals_take(group, number) && getpgid(child) == getpgrp();
            if (!has_it)
                kill(child, number);
        }
    }
}

bool foreground_run(char *const *argv, int *status, GError **error)
{
    sigset_t signals = block_signals();
    int start[2];
    pid_t child = pipe2(start, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail_errno(error, "cannot start %s", argv[0]);
    if (child == 0) {
        close(start[1]);
        execute(argv, start[0]);
    }
    g_auto(Fd) reading_end = start[0];
    g_auto(Fd) writing_end = start[1];
    daemon_release_streams();

    /* In this order no signal to the group can count as delivered before the child exists. */
    g_autoptr(GroupSignals) group = group_signals_new(error);
    if (!group)
        return false;
    write_all(writing_end, "", 1);
    *status = forward_signals_until_exit(child, &signals, group);
    return true;
}

void foreground_exit_like(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));

    /* A core file of this process would replace the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    int number = WTERMSIG(status);
    signal(number, SIG_DFL);
    raise(number);
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, number);
    sigprocmask(SIG_SETMASK, &others, NULL);
    /* A container's first process cannot end itself by a signal. */
    _exit(EXIT_BY_SIGNAL + number);
}
