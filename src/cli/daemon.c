#include "cli/daemon.h"

#include "base/error.h"
#include "base/io.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

/* The child's end of the pipe on which it says that it is ready. */
static int ready_fd = -1;

/* The caller's descriptors, of int. Whoever waits for one of its pipes to close, or for one of its
 * locks, would wait for as long as the daemon kept them. NULL unless it is to detach. */
static GArray *inherited;

static bool is_named(int fd, char *const *arguments)
{
    for (; *arguments; arguments++) {
        const char *name = strstr(*arguments, "/fd/");
        if (name && strtol(name + strlen("/fd/"), NULL, 10) == fd)
            return true;
    }
    return false;
}

static bool list_inherited(char *const *arguments, GError **error)
{
    DIR *all = opendir("/proc/self/fd");
    if (!all)
        return fail_errno(error, "cannot start the daemon: /proc/self/fd");
    inherited = g_array_new(false, false, sizeof(int));
    for (const struct dirent *entry; (entry = readdir(all));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(all) && !is_named(fd, arguments))
            g_array_append_val(inherited, fd);
    }
    closedir(all);
    return true;
}

/* If the child ends before it is ready, this process exits as the child did. */
static void wait_until_ready(pid_t child, int ready)
{
    char byte;
    if (TEMP_FAILURE_RETRY(read(ready, &byte, 1)) == 1)
        return;
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    g_message("the daemon died before it had mounted: %s", g_strsignal(WTERMSIG(status)));
    _exit(EXIT_FAILURE);
}

pid_t daemon_fork_supervised(int end_signal, GError **error)
{
    /* Where the caller ignores it, no child can be waited for. */
    signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        fail_errno(error, "cannot start the daemon");
    } else if (child > 0) {
        close(ends[1]);
        wait_until_ready(child, ends[0]);
        close(ends[0]);
    } else {
        /* Killing the parent must not leave a mount to appear later. */
        prctl(PR_SET_PDEATHSIG, end_signal);
        if (getppid() != parent)
            _exit(EXIT_FAILURE);
        close(ends[0]);
        ready_fd = ends[1];
    }
    return child;
}

bool daemon_fork(char *const *arguments, GError **error)
{
    pid_t child = list_inherited(arguments, error) ? daemon_fork_supervised(SIGTERM, error) : -1;
    if (child > 0)
        _exit(EXIT_SUCCESS);
    return child == 0;
}

/* Its number stays taken, so that no /dev/fd/N comes to mean a file of the daemon's own. */
static void release(int fd)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing >= 0 && nothing != fd) {
        dup2(nothing, fd);
        close(nothing);
    }
}

void daemon_release_streams(void)
{
    release(STDIN_FILENO);
    release(STDOUT_FILENO);
}

static void detach(void)
{
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();
    if (chdir("/") != 0)
        g_warning("cannot leave the working directory");

    daemon_release_streams();
    release(STDERR_FILENO);
    for (guint i = 0; i < inherited->len; i++)
        release(g_array_index(inherited, int, i));
    g_array_unref(g_steal_pointer(&inherited));
}

/* The protocol of sd_notify(3): one datagram to a path, or after an @ to an abstract name. */
static void notify_manager(const char *socket_name)
{
    static const char message[] = "READY=1\n";
    struct sockaddr_un address = {AF_UNIX};
    size_t length = MIN(strlen(socket_name), sizeof address.sun_path);
    memcpy(address.sun_path, socket_name, length);
    if (socket_name[0] == '@')
        address.sun_path[0] = '\0';

    g_auto(Fd) fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
                         offsetof(struct sockaddr_un, sun_path) + length) < 0)
        g_warning("NOTIFY_SOCKET %s: %s", socket_name, g_strerror(errno));
}

void daemon_ready(void)
{
    /* A daemon that forked is no service's main process, whatever it has inherited. */
    const char *socket_name = g_getenv("NOTIFY_SOCKET");
    if (inherited)
        detach();
    if (ready_fd >= 0) {
        write_all(ready_fd, "", 1);
        close(g_steal_fd(&ready_fd));
    } else if (socket_name && *socket_name) {
        notify_manager(socket_name);
    }
}

static void quit(int number)
{
    _exit(128 + number);
}

void daemon_heed_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    if (getpid() == 1) {
        signal(SIGTERM, quit);
        signal(SIGINT, quit);
    }
}
