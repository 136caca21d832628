/* The SQL on the records of publications. */
#include "catalog/publish/publication.h"

#include "catalog/db/query.h"

#define MARK "id || '-' || time"

/* A publication of format 1 held every commit up to its own, and its mark lacks this suffix. */
#define REDACTED "'-2'"

char *publication_mark(Catalog *catalog, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, "SELECT " MARK " || " REDACTED " FROM rowfs_commits WHERE id = ?1", NULL);
    g_autofree char *mark = query_next(&query) ? query_string(&query, 0) : g_strdup("0");
    return query_ok(&query, error) ? g_steal_pointer(&mark) : NULL;
}

bool publication_has_mark(Catalog *catalog, const char *mark, bool *has, GError **error)
{
    int64_t found;
    if (!query_one(catalog,
                   "SELECT 1 FROM rowfs_commits WHERE id = CAST(?2 AS INTEGER) AND ?2 IN (" MARK
                   ", " MARK " || " REDACTED ")",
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

/* The commit of `present` counts even if its publisher was killed before it could record that. */
GArray *publication_list_commits(Catalog *catalog, const char *publication, const char *present,
                                 bool with_history, GError **error)
{
    g_autoptr(GArray) commits = g_array_new(false, false, sizeof(int64_t));
    g_auto(Query) query = query_start(
        catalog,
        "SELECT id FROM rowfs_commits WHERE id IN (?1, CAST(?3 AS INTEGER)) "
        "OR (?4 AND NOT expired) "
        "OR (id < CAST(?3 AS INTEGER) AND (?3 IN (SELECT " MARK " FROM rowfs_commits) OR "
        "id IN (SELECT number FROM rowfs_published_commits WHERE publication = ?2)))",
        ARGS(arg_text(publication), arg_text(present), arg_int(with_history)));
    while (query_next(&query))
        g_array_append_vals(commits, &(int64_t){query_int(&query, 0)}, 1);
    return query_ok(&query, error) ? g_steal_pointer(&commits) : NULL;
}

bool publication_note_commits(Draft *draft, const char *publication, const GArray *commits,
                              GError **error)
{
    bool noted =
        query_run(draft->catalog, "DELETE FROM rowfs_published_commits WHERE publication = ?2",
                  ARGS(arg_text(publication)), error);
    for (guint i = 0; noted && i < commits->len; i++)
        noted = query_run(draft->catalog, "INSERT INTO rowfs_published_commits VALUES (?2, ?3)",
                          ARGS(arg_text(publication), arg_int(g_array_index(commits, int64_t, i))),
                          error);
    return noted;
}

bool publication_knows(Catalog *catalog, const char *publication, const Object *object, bool *knows,
                       GError **error)
{
    int64_t found;
    if (!query_one(
            catalog,
            "SELECT 1 FROM rowfs_published WHERE uri = ?2 AND publication = ?3 AND etag = ?4",
            ARGS(arg_text(object->uri), arg_text(publication), arg_text(object->etag)), &found,
            error))
        return false;
    *knows = found;
    return true;
}

bool publication_note_needs(Draft *draft, const char *publication, GHashTable *needs,
                            GError **error)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, needs);
    for (void *uri, *etag; g_hash_table_iter_next(&iterator, &uri, &etag);)
        if (!query_run(
                draft->catalog,
                "INSERT INTO rowfs_published VALUES (?2, ?3, ?4, NULL, ?5) ON CONFLICT "
                "DO UPDATE SET noted = ?4, dropped = NULL, etag = coalesce(?5, etag)",
                ARGS(arg_text(uri), arg_text(publication), arg_int(draft->time), arg_text(etag)),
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
    g_free(publication->sample);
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
