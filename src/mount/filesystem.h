/* filesystem.h - the FUSE request handlers, and the state of a mount that they share.
 * Threads: the FUSE workers call them concurrently; a read may be answered from any thread. */
#pragma once

#include "mount/mount_options.h"
#include "mount/open_directories.h"
#include "mount/pending.h"
#include "mount/snapshots.h"
#include "read/blob/blob_reader.h"

#include <fuse_lowlevel.h>
#include <stdatomic.h>

typedef struct ControlServer ControlServer;
typedef struct Primer Primer;
typedef struct Refresher Refresher;
typedef struct Watcher Watcher;

typedef struct {
    Reader *reader;
    CatalogPool *catalogs;
    BlobReader *blobs;
    ControlServer *control;
    Snapshots *snapshots;
    PendingReads *pending;
    Primer *primer;
    Watcher *watcher;             /* NULL if the mount keeps to one commit */
    Refresher *refresher;         /* likewise */
    OpenDirectories *directories; /* likewise */

    _Atomic uint64_t root; /* the entry at the mount point */
    bool shows_hidden;     /* `.rowfs` is reachable there, though that is not the tree's root */
    Permissions permissions;
    bool handed_over;      /* another program has mounted it, with options of its own */
    unsigned no_open_caps; /* the FUSE_CAP_NO_OPEN*_SUPPORT flags that are in use */

    _Atomic uint64_t reads, hits, failures, served_bytes, waited_microseconds;
    _Atomic uint64_t reads_under_way;
    _Atomic int64_t refreshed_at; /* when a refresh last succeeded, by g_get_real_time(); or 0 */

    pthread_mutex_t mutex; /* guards `last_error`; innermost */
    char *last_error;
} Filesystem;

/* Logs an error, and counts it for `rowfs stats`. */
void filesystem_record_failure(Filesystem *fs, const GError *error);

/* The user data of these handlers is a Filesystem. */
extern const struct fuse_lowlevel_ops filesystem_operations;
