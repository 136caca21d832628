#include "cli/session.h"

#include "base/error.h"
#include "mount/control_client.h"

#include <sys/stat.h>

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
    return g_strdup(control_catalog(control));
}

Session *session_open(const char *argument, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    g_autofree char *path = locate_catalog(argument, &session->root, error);
    if (!path)
        return NULL;
    session->pool = catalog_pool_open(path, error);
    if (!session->pool)
        return NULL;
    session->catalog = catalog_pool_take(session->pool, error);
    return session->catalog ? g_steal_pointer(&session) : NULL;
}

void session_close(Session *session)
{
    g_clear_pointer(&session->blobs, blob_reader_free);
    g_clear_pointer(&session->reader, reader_free);
    g_clear_pointer(&session->catalog, catalog_pool_return);
    g_clear_pointer(&session->pool, catalog_pool_close);
    g_free(session);
}

BlobReader *session_blobs(Session *session, const ReaderOptions *options, Guessing guessing,
                          GError **error)
{
    if (!session->reader)
        session->reader = reader_new(options);
    if (!session->blobs)
        session->blobs = blob_reader_new(session->reader, session->pool, guessing, error);
    return session->blobs;
}

bool session_find_file(Session *session, const char *path, Entry *entry, GError **error)
{
    if (!tree_resolve(session->catalog, session->root, path, entry, error))
        return false;
    return S_ISREG(entry->mode) || fail(error, ERROR_INVALID, "%s: is a directory", path);
}
