/* workers.h - the threads that take the kernel's requests.
 *
 * The kernel wakes idle threads in turn, so each one too many costs cold caches and moves between
 * cores: libfuse's own loop, which keeps all that it ever needed, serves a sixth fewer files. Here
 * one works for each core, and others join only while requests wait on a disk. */
#pragma once

#include <fuse_lowlevel.h>

/* Returns 0 once the session has been unmounted or told to exit, or else a negative errno. */
int workers_run(struct fuse_session *session);
