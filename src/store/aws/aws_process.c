#include "store/aws/aws_process.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#define MAX_OUTPUT MIB
#define POLL_MILLISECONDS 20

/* Returns an errno. It avoids fork(), whose handler in librowfs would wait for the very call that
 * needs these keys. The signal mask is cleared, because our threads block all signals. */
static int spawn(char *const *argv, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const char *directory = environment_directory();
    if (directory)
        posix_spawn_file_actions_addchdir_np(&actions, directory);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int number = posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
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

/* Waits for the child to exit, not for the pipe to close: an agent that it starts may hold that. */
static bool collect(Client *client, pid_t child, int fd, GString *output, int *status)
{
    /* It ends a little before the waiting requests time out, so that they can report the cause. */
    int64_t deadline = g_get_monotonic_time() + client->timeout * 9 / 10;
    struct pollfd pipe = {fd, POLLIN};
    while (waitpid(child, status, WNOHANG) == 0) {
        if (g_get_monotonic_time() >= deadline || net_is_stopped(client->net) ||
            output->len > MAX_OUTPUT) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
        read_some(&pipe, POLL_MILLISECONDS, output);
    }
    while (output->len <= MAX_OUTPUT && read_some(&pipe, 0, output))
        continue;
    return true;
}

/* Errors show only the program's name, because its arguments may hold a secret. */
bool aws_process_keys(Client *client, const char *command, AwsKeys *keys, GError **error)
{
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(command, NULL, &argv, NULL))
        return fail(error, ERROR_INVALID, "the credential_process is not a valid command line");
    g_autofree char *provider = g_strdup_printf("the credential_process '%s'", argv[0]);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "%s", provider);
    g_auto(Fd) fd = ends[0];
    pid_t child;
    int number = spawn(argv, ends[1], &child);
    close(ends[1]);
    if (number != 0)
        return fail(error, ERROR_FAILED, "%s: %s", provider, g_strerror(number));

    g_autoptr(GError) cause = NULL;
    g_autoptr(GString) output = g_string_new(NULL);
    int status = 0;
    if (!collect(client, child, fd, output, &status))
        return fail(error, ERROR_UNAVAILABLE, "%s did not end", provider);
    if (!g_spawn_check_wait_status(status, &cause))
        return fail(error, ERROR_UNAVAILABLE, "%s failed: %s", provider, cause->message);
    return aws_keys_parse(keys, provider, output, error);
}
