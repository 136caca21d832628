#include "cli/open_catalog.h"

#include "base/error.h"
#include "catalog/db/draft.h"
#include "catalog/publish/replica.h"
#include "cli/progress_bar.h"
#include "mount/control_client.h"
#include "ops/publish/subscribe.h"
#include "store/uri/uri.h"

char *locate_catalog(const char *argument, uint64_t *root, GError **error)
{
    if (root)
        *root = TREE_ROOT;
    if (subscribe_takes(argument)) {
        g_autofree char *uri = uri_resolve(NULL, argument, error);
        if (!uri || uri_is_local(uri))
            return g_steal_pointer(&uri);
        draft_refuse_replica(uri, error);
        return NULL;
    }
    if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
        return g_strdup(argument);

    g_autoptr(GError) cause = NULL;
    g_autoptr(Control) control = control_open(argument, &cause);
    if (!control && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!control || control_entry(control) != control_root(control)) {
        fail(error, ERROR_INVALID,
             "%s: a directory, not a catalog or a rowfs mount point; 'rowfs add' makes a catalog",
             argument);
        return NULL;
    }
    if (root)
        *root = control_root(control);
    return g_strdup(control_catalog(control, error));
}

char *locate_for_reading(const char *argument, const ReaderOptions *options, uint64_t *root,
                         GError **error)
{
    if (!subscribe_takes(argument))
        return locate_catalog(argument, root, error);
    if (root)
        *root = TREE_ROOT;
    g_autoptr(Reader) reader = reader_new(options);
    g_autoptr(ProgressBar) bar = progress_bar_new("fetching");
    return subscribe(reader, argument, progress_bar_progress(bar), error);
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
    g_autofree char *path = locate_for_reading(argument, options, &session->root, error);
    return path && session_attach(session, path, at, error) ? g_steal_pointer(&session) : NULL;
}
