/* listing.h - builds one reply to a READDIRPLUS request. */
#pragma once

#include "mount/filesystem.h"

/* Lists a directory from `cookie` on. `size` gives the buffer's size, and gets the bytes used. */
bool listing_fill(fuse_req_t request, fuse_ino_t directory, const struct fuse_file_info *file,
                  uint64_t cookie, char *buffer, size_t *size, GError **error);
