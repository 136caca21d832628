/* daemon.h - going into the background, but only once the work has begun well. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns in a child, which keeps the terminal for now. The parent exits with 0 when the child
 * detaches, or else as the child does. Call it before any thread, SQLite, LMDB or curl. */
bool daemon_fork(GError **error);

/* Leaves the terminal and the working directory, and sends messages to syslog from now on.
 * Does nothing unless daemon_fork() was called. */
void daemon_detach(void);
