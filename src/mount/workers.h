/* workers.h - the threads that take the kernel's requests.
 *
 * The kernel wakes idle threads in turn, so each one too many costs cold caches and moves between
 * cores: libfuse's own loop, which keeps all that it ever needed, serves a sixth fewer files. Here
 * one works for each core, and others join only while requests wait on a disk. */
#pragma once

#include <fuse_lowlevel.h>

typedef struct Workers Workers;

/* `ended` is called, on their threads and perhaps often, once the kernel has ended the session. */
Workers *workers_start(struct fuse_session *session, void (*ended)(void));

/* Waits for the handlers that are running, and frees the workers. Returns 0, or the negative errno
 * with which the session failed. */
int workers_stop(Workers *workers);
