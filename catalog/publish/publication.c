#include "catalog/publish/publication.h"

#include "base/uri_root.h"
#include "catalog/db/connection.h"
#include "catalog/db/history.h"
#include "catalog/db/records.h"
#include "catalog/upkeep/storage.h"

#define MARK "id || '-' || time"

char *publication_mark(Catalog *catalog, GError **error)
{
    g_auto(Query) query =
        query_start(catalog, "SELECT " MARK " FROM rowfs_commits WHERE id = ?1", NULL);
    g_autofree char *mark = query_next(&query) ? query_string(&query, 0) : g_strdup("0");
    return query_ok(&query, error) ? g_steal_pointer(&mark) : NULL;
}

bool publication_has_mark(Catalog *catalog, const char *mark, bool *has, GError **error)
{
    int64_t found;
    if (!query_one(catalog,
                   "SELECT 1 FROM rowfs_commits WHERE id = CAST(?2 AS INTEGER) AND " MARK " = ?2",
                   ARGS(arg_text(mark)), &found, error))
        return false;
    *has = found;
    return true;
}

/* No reader is ever on commit 0. */
Hold *publication_hold(const char *path)
{
    return hold_new(path, 0);
}

bool publication_is_under_way(const char *path)
{
    return hold_oldest(path, 1) == 0;
}

/* Unlike a copy of the file, this leaves out the free pages, and so what gc has removed. */
static bool copy_records(Catalog *source, const char *path, GError **error)
{
    sqlite3_limit(source->db, SQLITE_LIMIT_ATTACHED, 1);
    bool copied = query_execute(source, error, "VACUUM INTO %Q", path);
    sqlite3_limit(source->db, SQLITE_LIMIT_ATTACHED, 0);
    return copied;
}

Catalog *publication_begin(Catalog *source, const char *path, GError **error)
{
    g_autoptr(Catalog) copy =
        copy_records(source, path, error) ? connection_open_to_change(path, error) : NULL;
    int64_t oldest;
    if (!copy || !history_oldest(copy, &oldest, error) ||
        !query_execute(copy, error,
                       "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;"
                       "PRAGMA secure_delete = ON; BEGIN; DELETE FROM rowfs_published"))
        return NULL;
    g_free(copy->directory);
    copy->directory = g_strdup(source->directory);

    /* A reader may have kept gc from finishing with the commits that it expired. */
    g_autoptr(GPtrArray) unneeded = upkeep_purge(copy, oldest, error);
    return unneeded ? g_steal_pointer(&copy) : NULL;
}

static bool check_portable(Catalog *copy, GError **error)
{
    g_auto(Query) query =
        query_start(copy,
                    "SELECT uri FROM rowfs_blobs "
                    "JOIN rowfs_objects o ON o.id = object WHERE codec = ?2 AND removed IS NULL",
                    ARGS(arg_int(CODEC_SQLITE)));
    if (query_next(&query))
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: values in an SQLite database cannot be read from elsewhere; add it with "
                    "--copy",
                    query_text(&query, 0));
    return query_ok(&query, error);
}

/* Of local files only packs have an ETag, also in the records of references into them. */
bool publication_each_need(Catalog *copy, NeedVisit visit, void *data, GError **error)
{
    if (!check_portable(copy, error))
        return false;
    g_auto(Query) query =
        query_start(copy,
                    "SELECT id, " OBJECT_SELECTION " FROM rowfs_objects WHERE iif(etag IS NULL, "
                    "id IN (SELECT object FROM rowfs_blobs WHERE removed IS NULL), "
                    "id IN (SELECT object FROM rowfs_blobs))",
                    NULL);
    while (query_next(&query)) {
        g_autoptr(Object) object = object_from_query(&query, 1);
        if ((object->managed || uri_is_local(object->uri)) &&
            !visit(data, query_int(&query, 0), object, error))
            return false;
    }
    return query_ok(&query, error);
}

/* Rows show the name of an object that is no pack as `_source`, so that stays. */
bool publication_move(Catalog *copy, int64_t id, const char *name, const Object *uploaded,
                      GError **error)
{
    return query_run(
        copy,
        "UPDATE rowfs_objects SET uri = iif(managed, ?3, uri), "
        "copy = iif(managed, NULL, ?3), etag = ?4, mtime = ?5 WHERE id = ?2",
        ARGS(arg_int(id), arg_text(name), arg_text(uploaded->etag), arg_int(uploaded->mtime)),
        error);
}

/* The publisher's profile means nothing to readers. Without it, an object is read with theirs. */
bool publication_finish(Catalog *copy, const char *uri, GError **error)
{
    g_autofree char *scheme = g_strndup(uri, uri_scheme_length(uri));
    g_autofree char *account = g_strndup(uri, uri_account_length(uri));
    return query_run(copy,
                     "UPDATE rowfs_objects SET copy = ?2 || substr(uri, length(?3) + 1) "
                     "WHERE ?2 != ?3 AND substr(uri, 1, length(?3)) = ?3",
                     ARGS(arg_text(scheme), arg_text(account)), error) &&
           query_execute(copy, error, "COMMIT");
}

bool publication_note_needs(Draft *draft, const char *publication, const GPtrArray *uris,
                            GError **error)
{
    for (guint i = 0; i < uris->len; i++)
        if (!query_run(draft->catalog, "REPLACE INTO rowfs_published VALUES (?2, ?3, ?4, NULL)",
                       ARGS(arg_text(uris->pdata[i]), arg_text(publication), arg_int(draft->time)),
                       error))
            return false;
    return true;
}

bool publication_drop_needs(Draft *draft, const char *publication, int64_t time, GError **error)
{
    return query_run(draft->catalog,
                     "UPDATE rowfs_published SET dropped = ?4 "
                     "WHERE publication = ?2 AND noted < ?3 AND dropped IS NULL",
                     ARGS(arg_text(publication), arg_int(time), arg_int(draft->time)), error);
}

static void publication_clear(void *data)
{
    Publication *publication = data;
    g_free(publication->uri);
    g_free(publication->witness);
}

/* Beside max(), SQLite takes a bare column from the row that has the maximum. */
GArray *publication_list(Catalog *catalog, GError **error)
{
    g_autoptr(GArray) publications = g_array_new(false, false, sizeof(Publication));
    g_array_set_clear_func(publications, publication_clear);
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT publication, uri, max(uri IN (SELECT uri FROM rowfs_objects)) "
                    "FROM rowfs_published GROUP BY publication",
                    NULL);
    while (query_next(&query)) {
        Publication publication = {query_string(&query, 0), query_string(&query, 1)};
        g_array_append_val(publications, publication);
    }
    return query_ok(&query, error) ? g_steal_pointer(&publications) : NULL;
}

GPtrArray *publication_take_dropped(Draft *draft, const char *publication, int64_t time,
                                    GError **error)
{
    g_autoptr(GPtrArray) uris = g_ptr_array_new_with_free_func(g_free);
    g_auto(Query) query = query_start(
        draft->catalog,
        "DELETE FROM rowfs_published WHERE publication = ?2 AND dropped <= ?3 RETURNING uri",
        ARGS(arg_text(publication), arg_int(time)));
    while (query_next(&query))
        g_ptr_array_add(uris, query_string(&query, 0));
    return query_ok(&query, error) ? g_steal_pointer(&uris) : NULL;
}
