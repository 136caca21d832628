#include "cli/session.h"

#include "base/error.h"
#include "mount/control_client.h"

char *locate_catalog(const char *argument, uint64_t *root, GError **error)
{
    if (root)
        *root = TREE_ROOT;
    if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
        return g_strdup(argument);

    g_autoptr(GError) cause = NULL;
    g_autoptr(Control) control = control_open(argument, &cause);
    if (!control && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!control || control_entry(control) != control_root(control)) {
        fail(error, ERROR_INVALID, "%s: a directory, not a catalog or a rowfs mount point",
             argument);
        return NULL;
    }
    if (root)
        *root = control_root(control);
    return g_strdup(control_catalog(control, error));
}

char *locate_existing_catalog(const char *argument, GError **error)
{
    g_autofree char *path = locate_catalog(argument, NULL, error);
    g_autoptr(Catalog) catalog = path ? catalog_open(path, error) : NULL;
    return catalog ? g_strdup(catalog_path(catalog)) : NULL;
}

Session *session_open(const char *argument, const char *at, const ReaderOptions *options,
                      GError **error)
{
    g_autoptr(Session) session = session_new(options);
    g_autofree char *path = locate_catalog(argument, &session->root, error);
    return path && session_attach(session, path, at, error) ? g_steal_pointer(&session) : NULL;
}
