/* environment.h - settings from environment variables, where an empty one counts as unset, and from
 * the files that they name. Threads: any thread may call. */
#pragma once

#include <glib.h>

static inline const char *either(const char *first, const char *second)
{
    return first ? first : second;
}

const char *environment_get(const char *name);

/* For a daemon, before it has threads: settings go on being relative to this directory. */
void environment_keep_directory(const char *path);

/* The kept directory, in which children are to start. NULL if there is none, or it has gone. */
const char *environment_directory(void);

/* A leading "~/" is the home directory. */
char *absolute_path(const char *path);

/* The path in a variable, or else `fallback`, which may be NULL. It is made absolute. */
char *environment_path(const char *name, const char *fallback);

/* Empty if there is no such file. */
char *read_settings_file(const char *path, GError **error);

/* Without the white space around it. The path may start with "~/". */
char *read_token_file(const char *path, GError **error);
