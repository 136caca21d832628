/* environment.h - settings from environment variables, where an empty one counts as unset. */
#pragma once

#include <glib.h>

static inline const char *environment_get(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

/* The path in a variable, or else `fallback`, which may be NULL; a leading "~/" is the home
 * directory. It is made absolute, because a daemon changes its working directory. */
static inline char *environment_path(const char *name, const char *fallback)
{
    const char *path = environment_get(name) ? environment_get(name) : fallback;
    if (path && g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    return path ? g_canonicalize_filename(path, NULL) : NULL;
}
