/* mount_job.h - the options and the steps that `rowfs mount` and `rowfs run` share. The steps are
 * called in the order below. Threads: the main one. */
#pragma once

#include "cli/cli.h"
#include "mount/serve.h"

typedef struct MountJob MountJob;

typedef enum {
    MOUNT_BACKGROUND, /* after daemon_fork() */
    MOUNT_FOREGROUND,
    MOUNT_SUPERVISED, /* after daemon_fork_supervised() */
} MountMode;

/* Adds the options of a mount to `cli`, which must outlive the job. */
MountJob *mount_job_new(Cli *cli);

void mount_job_free(MountJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountJob, mount_job_free)

/* Checks what needs no reading of the sources. `arguments` are the sources and then the mount
 * point, from cli_parse(). It starts no thread, so the process may still fork. */
bool mount_job_check(MountJob *job, char *const *arguments, GError **error);

/* As serve() takes it. */
const char *mount_job_point(const MountJob *job);

/* Finds the catalog, which may mean fetching it or indexing the sources. */
bool mount_job_open(MountJob *job, GError **error);

/* Mounts, calls daemon_ready(), and returns when the mount has ended. */
bool mount_job_serve(MountJob *job, MountMode mode, GError **error);
