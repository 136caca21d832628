/* mountpoint.h - mount points as the system sees them, whether or not a daemon still answers. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* `path`, absolute and with its links resolved as far as it exists. Works on a dead mount. */
char *real_path(const char *path);

/* Whether one real path is the other, or lies below it. */
bool path_is_within(const char *path, const char *directory);

/* The device of the filesystem at a path in `directory`, or 0. It sends no request to a FUSE
 * daemon. */
dev_t device_at(int directory, const char *path);

/* The mount point at or above a real path, or NULL if it cannot be a rowfs mount. `certain` is
 * false if the mount table says only "fuse", as it may for a mount that another program made. */
char *mountpoint_of(const char *path, bool *certain);

/* Whether `point` is /dev/fd/N: a FUSE connection that another program has opened and mounted. */
bool mountpoint_is_handed_over(const char *point);

bool is_fuse_device(const char *path);

/* Unmounts the rowfs mounts at a real path whose daemons have died, and sets `cleared` if any. */
bool mountpoint_clear_dead(const char *point, bool *cleared, GError **error);

/* Makes a real path ready to be mounted on. It clears a dead rowfs mount, refuses a live one or a
 * directory with files, and accepts a missing directory. /dev/fd/N must be a FUSE connection. */
bool mountpoint_prepare(const char *point, GError **error);

/* Unmounts a live or dead rowfs mount, and returns when its daemon has gone. */
bool mountpoint_unmount(const char *path, GError **error);
