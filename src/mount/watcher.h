/* watcher.h - keeps a mount at the catalog's newest commit, and tells the kernel what has changed.
 * That has a thread of its own and holds no lock that a request takes, since the kernel may wait on
 * a request first. */
#pragma once

#include "mount/filesystem.h"

/* `only` names the table or folder at the mount point, or is NULL. */
Watcher *watcher_start(Filesystem *fs, struct fuse_session *session, const char *only);

/* Returns when the kernel has been told of the newest commit. Not for a thread that answers it. */
void watcher_look(Watcher *watcher);

/* Call it while requests are still answered: the kernel may keep the watcher waiting for one. */
void watcher_stop(Watcher *watcher);

/* Call it once they no longer are. */
void watcher_free(Watcher *watcher);

/* The kernel has dropped an inode, so no open file needs its old bytes. Any thread may call. */
void watcher_forget(Watcher *watcher, fuse_ino_t inode);
