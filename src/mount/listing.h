/* listing.h - one answer to READDIRPLUS. */
#pragma once

#include "mount/filesystem.h"

/* Lists a directory from a cookie. `size` is the buffer's, and gets how much of it was used. */
bool listing_fill(fuse_req_t request, fuse_ino_t directory, const struct fuse_file_info *file,
                  uint64_t cookie, char *buffer, size_t *size, GError **error);
