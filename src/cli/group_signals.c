#include "cli/group_signals.h"

#include "base/error.h"
#include "base/io.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct GroupSignals {
    pid_t child;
    int socket;
};

/* `pkill rowfs` would otherwise signal both processes, and look like a signal to the group. */
static void change_name(void)
{
    prctl(PR_SET_NAME, "group-signals");
    g_autofree char *arguments = NULL;
    size_t length;
    if (g_file_get_contents("/proc/self/cmdline", &arguments, &length, NULL)) {
        memset(program_invocation_name, 0, length);
        g_strlcpy(program_invocation_name, "group-signals", length);
    }
}

[[noreturn]] static void answer_questions(int fd)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    change_name();
    for (int number; TEMP_FAILURE_RETRY(read(fd, &number, sizeof number)) == sizeof number;) {
        sigemptyset(&signals);
        sigaddset(&signals, number);
        bool pending = sigtimedwait(&signals, NULL, &(struct timespec){}) == number;
        write_all(fd, &pending, sizeof pending);
    }
    _exit(EXIT_SUCCESS);
}

GroupSignals *group_signals_new(GError **error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0) {
        fail_errno(error, "cannot start a process");
        return NULL;
    }
    if (child == 0) {
        /* It keeps none of the command's pipes open. */
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            close(fd);
        close(ends[0]);
        answer_questions(ends[1]);
    }
    close(ends[1]);
    return g_memdup2(&(GroupSignals){child, ends[0]}, sizeof(GroupSignals));
}

bool group_signals_take(GroupSignals *group, int number)
{
    bool pending = false;
    return send(group->socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           TEMP_FAILURE_RETRY(read(group->socket, &pending, sizeof pending)) > 0 && pending;
}

void group_signals_free(GroupSignals *group)
{
    close(group->socket);
    waitpid(group->child, NULL, 0);
    g_free(group);
}
