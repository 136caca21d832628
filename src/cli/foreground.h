/* foreground.h - runs a user's command as if the caller had started it: in the same process group,
 * with the same descriptors, and getting each signal once. Threads: only for a process that has
 * one. */
#pragma once

#include <glib.h>

/* Returns when the command has ended, with a status as waitpid() gives it. A command that cannot
 * be executed exits with 126, or 127 if it is not found. It is killed if this process is.
 * Afterwards signals stay blocked, and standard input and output are /dev/null. */
bool foreground_run(char *const *argv, int *status, GError **error);

/* Ends this process in the same way as a child with this status. */
[[noreturn]] void foreground_exit_like(int status);
