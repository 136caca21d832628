/* fusermount.h - the system's setuid program that mounts and unmounts for ordinary users. It is
 * named fusermount3, or fusermount where only FUSE 2 is installed. libfuse runs only the first. */
#pragma once

#include <glib.h>

/* Its path, or NULL if there is none. */
char *fusermount_find(void);

/* Whether there is only the one of FUSE 2, so that a user's mount needs fusermount_mount(). */
bool fusermount_is_old(void);

/* Returns the descriptor of the new mount's connection, or -1. `options` has commas. */
int fusermount_mount(const char *point, const char *options, GError **error);

/* The error has the program's own message. */
bool fusermount_unmount(const char *point, bool lazily, GError **error);
