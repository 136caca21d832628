/* fuse_access.h - what this process needs in order to mount: /dev/fuse, and either the privilege
 * or the system's setuid fusermount. */
#pragma once

#include <glib.h>

/* The error says what works without FUSE. */
bool fuse_access_check_device(GError **error);

/* Whether this process may mount by itself, as root may. */
bool fuse_access_is_privileged(void);

/* Fails if there is neither the privilege to mount nor a fusermount. */
bool fuse_access_check_privilege(GError **error);

/* If this process cannot mount as it is, moves it to a new user and mount namespace in which it
 * can, with the same uid and gid. Call it before there are threads. */
bool fuse_access_gain_privilege(GError **error);
