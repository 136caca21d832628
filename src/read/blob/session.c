#include "read/blob/session.h"

#include "base/error.h"

#include <string.h>
#include <sys/stat.h>

Session *session_new(const ReaderOptions *options)
{
    return g_memdup2(&(Session){options, TREE_ROOT}, sizeof(Session));
}

Session *session_new_on(Reader *reader)
{
    return g_memdup2(&(Session){.root = TREE_ROOT, .reader = reader, .reader_is_lent = true},
                     sizeof(Session));
}

void session_free(Session *session)
{
    session_detach(session);
    if (!session->reader_is_lent)
        g_clear_pointer(&session->reader, reader_free);
    g_free(session);
}

bool session_attach(Session *session, const char *path, const char *at, GError **error)
{
    session->pool = catalog_pool_open(path, at, error);
    session->catalog = session->pool ? catalog_pool_take(session->pool, error) : NULL;
    if (!session->catalog)
        session_detach(session);
    return session->catalog != NULL;
}

void session_detach(Session *session)
{
    g_clear_pointer(&session->blobs, blob_reader_free);
    g_clear_pointer(&session->catalog, catalog_pool_return);
    g_clear_pointer(&session->pool, catalog_pool_close);
}

Reader *session_reader(Session *session)
{
    if (!session->reader)
        session->reader = reader_new(session->options);
    return session->reader;
}

BlobReader *session_blobs(Session *session, Guessing guessing, GError **error)
{
    if (!session->blobs)
        session->blobs = blob_reader_new(session_reader(session), session->pool, session->catalog,
                                         guessing, error);
    return session->blobs;
}

bool session_find_file(Session *session, const char *path, Entry *entry, GError **error)
{
    if (!tree_resolve(session->catalog, session->root, path, entry, error))
        return false;
    return S_ISREG(entry->mode) || fail(error, ERROR_INVALID, "%s: is a directory", path);
}

/* False for a link, and for any failure. `directories` maps paths to their Entry. */
static bool find_plain_file(Session *session, GHashTable *directories, const char *path,
                            Entry *entry)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    g_autofree char *prefix = g_strndup(path, name - path);
    Entry *directory = g_hash_table_lookup(directories, prefix);
    if (!directory) {
        if (!tree_resolve(session->catalog, session->root, prefix, entry, NULL))
            return false;
        directory = g_memdup2(entry, sizeof *entry);
        g_hash_table_insert(directories, g_steal_pointer(&prefix), directory);
    }
    return tree_lookup(session->catalog, directory->id, name, entry, NULL) && S_ISREG(entry->mode);
}

GArray *session_find_files(Session *session, const char *const *paths, size_t count, GError **error)
{
    g_autoptr(GHashTable) directories =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(Entry));
    for (size_t i = 0; i < count; i++) {
        Entry file;
        if (!find_plain_file(session, directories, paths[i], &file) &&
            !session_find_file(session, paths[i], &file, error))
            return NULL;
        g_array_append_val(files, file);
    }
    return g_steal_pointer(&files);
}
