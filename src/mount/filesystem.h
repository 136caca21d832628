/* filesystem.h - the FUSE handlers, and what they work with.
 * Threads: FUSE's workers call them side by side; reads may be answered from any thread. */
#pragma once

#include "mount/snapshots.h"
#include "read/blob_reader.h"

#include <fuse_lowlevel.h>
#include <stdatomic.h>

typedef struct ControlServer ControlServer;
typedef struct Watcher Watcher;

typedef struct {
    Reader *reader;
    CatalogPool *catalogs;
    BlobReader *blobs;
    ControlServer *control;
    Snapshots *snapshots;
    Watcher *watcher; /* NULL if the mount keeps to one commit */

    _Atomic uint64_t root; /* the entry at the mount point */
    bool borrows_hidden;   /* `.rowfs` is reachable there, though that is not the tree's root */
    uid_t uid;
    gid_t gid;

    _Atomic uint64_t reads, hits, failures, served_bytes, waited_microseconds;
    _Atomic uint64_t reads_under_way;

    pthread_mutex_t mutex; /* guards the rest; innermost */
    char *last_error;
    int64_t logged_at;
} Filesystem;

/* Their user data is a Filesystem. */
extern const struct fuse_lowlevel_ops filesystem_operations;
