/* workers.h - the threads that take the kernel's requests.
 *
 * The kernel wakes idle threads in rotation, so surplus threads cost cold caches and moves between
 * cores. libfuse's own loop keeps every thread that it ever started, and serves a sixth fewer
 * files. Here one thread runs for each core, and more are added only while requests wait on a
 * disk. */
#pragma once

#include <fuse_lowlevel.h>

typedef struct Workers Workers;

/* Once the kernel has ended the session, each worker calls `ended` on its own thread. */
Workers *workers_start(struct fuse_session *session, void (*ended)(void));

/* Waits for the handlers that are running, and frees the workers. Returns 0, or the negative errno
 * with which the session failed. */
int workers_stop(Workers *workers);
