#include "base/environment.h"

#include "base/error.h"

#include <unistd.h>

static char *kept_directory;

const char *environment_get(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

void environment_keep_directory(const char *path)
{
    kept_directory = g_strdup(path);
}

const char *environment_directory(void)
{
    return kept_directory && access(kept_directory, X_OK) == 0 ? kept_directory : NULL;
}

char *absolute_path(const char *path)
{
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_canonicalize_filename(path, kept_directory);
}

char *environment_path(const char *name, const char *fallback)
{
    const char *path = either(environment_get(name), fallback);
    return path ? absolute_path(path) : NULL;
}

/* A file that cannot be reached counts as missing: a service's HOME is often closed to it. */
char *read_settings_file(const char *path, GError **error)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ? read_token_file(path, error) : g_strdup("");
}

char *read_token_file(const char *path, GError **error)
{
    g_autofree char *absolute = absolute_path(path);
    g_autoptr(GError) cause = NULL;
    char *text;
    if (g_file_get_contents(absolute, &text, NULL, &cause))
        return g_strstrip(text);
    fail(error, ERROR_FAILED, "%s", cause->message);
    return NULL;
}
