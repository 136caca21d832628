/* journal.h - where a running mount's messages go, at a rate that fills no disk.
 * Threads: any thread may call, and log. */
#pragma once

#include <glib.h>

/* Creates the file if it is missing, and fails if lines cannot be added to it. */
bool journal_check_file(const char *path, GError **error);

/* From now on messages go to `path`, which is absolute; or if that is NULL, to syslog from a
 * process that is `detached`, and else where they went before. */
void journal_start(const char *path, bool detached);

/* Lifts the limit, for the last words. */
void journal_lift_limit(void);
