/* mount.c - `rowfs mount`: mounts in the background or the foreground, until it is unmounted. */
#include "cli/daemon.h"
#include "cli/mount_job.h"
#include "mount/fuse_access.h"
#include "mount/mountpoint.h"

static bool run(const Command *command, char **argv, GError **error)
{
    gboolean foreground = false;
    const GOptionEntry entries[] = {
        {"foreground", 'f', 0, G_OPTION_ARG_NONE, &foreground,
         "Stay in the foreground, and log to standard error", NULL},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    g_autoptr(MountJob) job = mount_job_new(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments || !mount_job_check(job, arguments, error))
        return false;
    if (!mountpoint_is_handed_over(mount_job_point(job)) && !fuse_access_check_privilege(error))
        return false;
    if (!foreground && !daemon_fork(argv, error))
        return false;
    daemon_heed_signals();
    return mount_job_open(job, error) &&
           mount_job_serve(job, foreground ? MOUNT_FOREGROUND : MOUNT_BACKGROUND, error);
}

const Command command_mount = {
    .name = "mount",
    .arguments = "SOURCE... MOUNTPOINT",
    .summary = "Show a catalog, or any sources, as files",
    .run = run,
    .example = "rowfs mount 's3://bucket/shard-{000..127}.tar' shards\n"
               "rowfs mount 'train-*.parquet' train --path '{label}/{_rowid}{ext}'\n"
               "rowfs mount data.rowfs photos --only photos",
};
