/* mount_log.h - sends a running mount's messages to a file or syslog, at a limited rate.
 * Threads: any thread may call, and log. */
#pragma once

#include <glib.h>

/* Creates the file if it is missing, and fails if lines cannot be added to it. */
bool mount_log_check_file(const char *path, GError **error);

/* From now on messages go to the absolute path `path`. If that is NULL, they go to syslog when the
 * process is `detached`, and otherwise where they went before. */
void mount_log_start(const char *path, bool detached);

/* Lifts the rate limit, so that the messages of a mount that is ending are not dropped. */
void mount_log_lift_limit(void);
