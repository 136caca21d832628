/* mountpoint.h - mount points as the system sees them, whether or not a daemon still answers. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `path`, absolute and with its links resolved as far as it exists. Works on a dead mount. */
char *real_path(const char *path);

/* Whether one real path is the other, or lies below it. */
bool path_is_within(const char *path, const char *directory);

/* The rowfs mount point at or above a real path, or NULL if that lies in another filesystem. */
char *mountpoint_of(const char *path);

/* Makes a real path ready to be mounted on: clears a dead rowfs mount, and refuses a live one or
 * a directory that has files. A missing directory is fine. */
bool mountpoint_prepare(const char *point, GError **error);

/* Unmounts a live or dead rowfs mount, and returns when its daemon has gone. */
bool mountpoint_unmount(const char *path, GError **error);
