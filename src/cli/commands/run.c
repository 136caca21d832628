/* run.c - `rowfs run`: mounts for the life of a command. This process starts the daemon and then
 * the command as its children, and ends the daemon when the command has ended. */
#include "base/io.h"
#include "cli/daemon.h"
#include "cli/foreground.h"
#include "cli/mount_job.h"
#include "mount/fuse_access.h"
#include "mount/mountpoint.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

/* Else a pipe could take the number of a standard stream that the caller has closed. */
static void reserve_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

static bool serve_as_daemon(MountJob *job, GError **error)
{
    daemon_release_streams();
    if (!mount_job_open(job, error))
        return false;
    /* A signal to the command's process group, even SIGKILL, must leave this process to unmount. */
    setsid();
    return mount_job_serve(job, MOUNT_SUPERVISED, error);
}

/* A working directory that has been mounted on still shows the empty directory below. */
static void reenter_directory(const char *point)
{
    g_autofree char *directory = real_path(".");
    if (g_str_equal(directory, point) && chdir(point) != 0)
        g_warning("%s: cannot be entered", point);
}

static void end_daemon(pid_t daemon, const char *point)
{
    /* Once it has been waited for, its id may be another process's. */
    if (waitpid(daemon, NULL, WNOHANG) == 0) {
        kill(daemon, SERVE_END_SIGNAL);
        TEMP_FAILURE_RETRY(waitpid(daemon, NULL, 0));
    }
    bool was_dead = false;
    g_autoptr(GError) error = NULL;
    if (!mountpoint_clear_dead(point, &was_dead, &error))
        g_message("%s", error->message);
    if (was_dead)
        g_message("%s: the daemon died, so the command may have failed to read files", point);
}

static bool check_call(char **arguments, char **program, const Command *command, GError **error)
{
    if (!*program)
        return fail(error, ERROR_USAGE, "a command must follow '--'; usage: rowfs run %s",
                    command->arguments);
    const char *point = arguments[g_strv_length(arguments) - 1];
    return !mountpoint_is_handed_over(point) ||
           fail(error, ERROR_USAGE, "%s: only 'rowfs mount' takes a connection", point);
}

static bool run(const Command *command, char **argv, GError **error)
{
    size_t count = 0;
    while (argv[count] && !g_str_equal(argv[count], "--"))
        count++;
    char **program = argv + count + (argv[count] != NULL);
    argv[count] = NULL;

    reserve_standard_descriptors();
    g_autoptr(Cli) cli = cli_new(command, NULL);
    g_autoptr(MountJob) job = mount_job_new(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments || !check_call(arguments, program, command, error) ||
        !mount_job_check(job, arguments, error) || !fuse_access_gain_privilege(error))
        return false;

    daemon_heed_signals();
    const char *point = mount_job_point(job);
    pid_t daemon = daemon_fork_supervised(SERVE_END_SIGNAL, error);
    if (daemon <= 0)
        return daemon == 0 && serve_as_daemon(job, error);

    reenter_directory(point);
    int status;
    bool ran = foreground_run(program, &status, error);
    end_daemon(daemon, point);
    if (ran)
        foreground_exit_like(status);
    return false;
}

const Command command_run = {
    .name = "run",
    .arguments = "SOURCE... MOUNTPOINT [OPTION...] -- COMMAND...",
    .summary = "Mount for the life of a command",
    .run = run,
    .example = "rowfs run 'train-*.parquet' train -- python train.py --data train\n"
               "rowfs run data.rowfs photos --only photos -- cp -r photos copy",
};
