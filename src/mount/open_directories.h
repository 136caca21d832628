/* open_directories.h - keeps each listing of a directory at one commit.
 *
 * A listing takes many requests. If it went on at a later commit, it would name a replaced file
 * twice: once in its old place, and once at the end. So an open directory stays at the commit that
 * it was opened at, until it is rewound. The kernel keeps one copy of a directory's listing for all
 * readers, and that is kept from mixing commits too.
 *
 * A mount that never follows a commit needs none of this. Threads: any thread may call. */
#pragma once

#include "catalog/db/hold.h"

#include <fuse_lowlevel.h>

typedef struct OpenDirectories OpenDirectories;

/* What a listing shows. */
typedef struct {
    int64_t commit;
    uint64_t root; /* the entry at the mount point as of that commit */
} ListedVersion;

OpenDirectories *open_directories_new(struct fuse_session *session, ListedVersion version);
void open_directories_free(OpenDirectories *directories);

/* Stores a handle in `file`, by which the next two functions identify the open directory. */
void open_directories_add(OpenDirectories *directories, fuse_ino_t inode,
                          struct fuse_file_info *file);
void open_directories_remove(OpenDirectories *directories, const struct fuse_file_info *file);

/* The version to list. If `starts` is true, the directory first moves to the newest version. */
ListedVersion open_directories_version(OpenDirectories *directories,
                                       const struct fuse_file_info *file, bool starts);

/* Listings that start from now on show `version`. `changed` is the set of the inodes whose listings
 * differ in it, and `hold` keeps the version before from gc. */
void open_directories_advance(OpenDirectories *directories, ListedVersion version,
                              GHashTable *changed, Hold *hold);
