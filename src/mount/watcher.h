/* watcher.h - keeps a mount at the catalog's newest commit, and invalidates what has changed.
 * Threads: it has one of its own, which holds no lock that a request takes, because the kernel may
 * wait for a request to be answered before it completes an invalidation. */
#pragma once

#include "mount/filesystem.h"

/* `only` names the table or folder at the mount point, or is NULL. */
Watcher *watcher_start(Filesystem *fs, struct fuse_session *session, const char *only);

/* Moves the mount to the newest commit now. A thread that answers requests must not call it. */
void watcher_poll(Watcher *watcher);

/* Call it while requests are still being answered, since the watcher may be waiting for one. */
void watcher_stop(Watcher *watcher);

/* Call it after the workers have stopped. */
void watcher_free(Watcher *watcher);

/* The kernel has dropped an inode, so no open file needs its old bytes. Any thread may call. */
void watcher_forget(Watcher *watcher, fuse_ino_t inode);
