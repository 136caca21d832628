/* environment.h - settings from environment variables, where an empty one counts as unset, and from
 * the files that they name.
 * Threads: any thread may call. */
#pragma once

#include <glib.h>

static inline const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

const char *environment_get(const char *name);

/* Makes relative paths in settings resolve against `path`. A daemon calls it before any thread. */
void environment_keep_directory(const char *path);

/* That directory, in which child processes are to start. NULL if none was set, or it has gone. */
const char *environment_directory(void);

/* Makes a path from the settings absolute. A leading "~/" stands for the home directory. */
char *absolute_path(const char *path);

/* The path in a variable, or else `fallback`, which may be NULL. It is made absolute. */
char *environment_path(const char *name, const char *fallback);

/* Returns the file's text, or an empty string if there is no such file. */
char *read_settings_file(const char *path, GError **error);

/* Returns the file's text without the white space around it. The path may start with "~/". */
char *read_token_file(const char *path, GError **error);
