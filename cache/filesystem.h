/* filesystem.h - which filesystems the cache may lie on. Its index is mapped into memory and relies
 * on locks, which do not hold between machines. So a filesystem must be known to be local. */
#pragma once

#include <stdint.h>

typedef enum {
    FILESYSTEM_LOCAL,
    FILESYSTEM_PROXIED, /* FUSE or 9p: a container's own disk, or a cluster's; used if it is named
                         */
    FILESYSTEM_SHARED,  /* or unknown: never used */
} FilesystemKind;

/* `type` is the f_type of statfs(). */
FilesystemKind filesystem_kind(uint32_t type);

/* Judges a missing path by its nearest ancestor. */
FilesystemKind filesystem_kind_at(const char *path);
