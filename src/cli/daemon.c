#include "cli/daemon.h"

#include "base/error.h"
#include "base/io.h"
#include "cli/cli.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <syslog.h>

/* The child's end of the pipe on which it says that it is ready. */
static int ready_fd = -1;

static int await_child(pid_t child, int ready)
{
    char byte;
    if (TEMP_FAILURE_RETRY(read(ready, &byte, 1)) == 1)
        return EXIT_SUCCESS;
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    g_message("the daemon died: %s", g_strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

bool daemon_fork(GError **error)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail_errno(error, "cannot start the daemon");
    if (child > 0) {
        close(ends[1]);
        _exit(await_child(child, ends[0]));
    }

    /* Killing the command must not leave a mount to appear later. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    close(ends[0]);
    ready_fd = ends[1];
    return true;
}

static void log_to_syslog(const char *domain G_GNUC_UNUSED, GLogLevelFlags level,
                          const char *message, void *data G_GNUC_UNUSED)
{
    if (level & (G_LOG_LEVEL_INFO | G_LOG_LEVEL_DEBUG))
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    append_printable(line, message, strlen(message));
    syslog(level & G_LOG_LEVEL_MESSAGE ? LOG_NOTICE : LOG_WARNING, "%s", line->str);
}

void daemon_detach(void)
{
    if (ready_fd < 0)
        return;
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();
    if (chdir("/") != 0)
        g_warning("cannot leave the working directory");

    openlog("rowfs", LOG_PID, LOG_DAEMON);
    g_log_set_default_handler(log_to_syslog, NULL);
    g_auto(Fd) nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);

    write_all(ready_fd, "", 1);
    close(g_steal_fd(&ready_fd));
}
