#include "store/aws_process.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#define MAX_OUTPUT MIB
#define GLANCE_MILLISECONDS 20

/* Our threads take no signals, and a child would inherit that. */
static void unblock_signals(void *data G_GNUC_UNUSED)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns false if there was nothing to read. At the end, makes poll() ignore the pipe. */
static bool read_some(struct pollfd *pipe, int milliseconds, GString *output)
{
    char part[4096];
    if (poll(pipe, 1, milliseconds) != 1)
        return false;
    ssize_t count = read(pipe->fd, part, sizeof part);
    if (count > 0)
        g_string_append_len(output, part, count);
    else
        pipe->fd = -1;
    return count > 0;
}

/* Waits for the child rather than the pipe's end: it may leave an agent behind that holds it. */
static bool collect(Client *client, pid_t child, int fd, GString *output, int *status)
{
    int64_t deadline = g_get_monotonic_time() + client->patience;
    struct pollfd pipe = {fd, POLLIN};
    while (waitpid(child, status, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline || net_is_stopped(client->net) ||
            output->len > MAX_OUTPUT) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
        read_some(&pipe, GLANCE_MILLISECONDS, output);
    }
    while (output->len <= MAX_OUTPUT && read_some(&pipe, 0, output))
        continue;
    return true;
}

/* Of the command only the program is shown: its arguments may hold a secret. */
bool aws_process_keys(Client *client, const char *command, AwsKeys *keys, GError **error)
{
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, NULL))
        return fail(error, ERROR_INVALID, "the credential_process is not a valid command line");
    g_autofree char *origin = g_strdup_printf("the credential_process '%s'", argv[0]);
    g_autoptr(GError) cause = NULL;
    g_auto(Fd) fd = -1;
    pid_t child;
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                  unblock_signals, NULL, &child, NULL, &fd, NULL, &cause))
        return fail(error, ERROR_FAILED, "%s: %s", origin, cause->message);

    g_autoptr(GString) output = g_string_new(NULL);
    int status = 0;
    if (!collect(client, child, fd, output, &status))
        return fail(error, ERROR_UNAVAILABLE, "%s did not end", origin);
    if (!g_spawn_check_wait_status(status, &cause))
        return fail(error, ERROR_UNAVAILABLE, "%s failed: %s", origin, cause->message);
    return aws_keys_parse(keys, origin, output, error);
}
