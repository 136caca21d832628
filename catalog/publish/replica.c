/* The SQL that turns a downloaded catalog into a replica, and replaces it with a later one. */
#include "catalog/publish/replica.h"

#include "catalog/db/connection.h"
#include "catalog/db/history.h"
#include "catalog/db/records.h"
#include "catalog/publish/publication.h"
#include "catalog/upkeep/storage.h"

#include <string.h>
#include <unistd.h>

const Object *replica_publication(const Catalog *catalog)
{
    return catalog->publication;
}

Catalog *replica_begin(const char *path, const Object *publication, GError **error)
{
    g_autoptr(Catalog) catalog = connection_open_to_change(path, error);
    if (!catalog ||
        !query_execute(catalog, error,
                       "PRAGMA journal_mode = MEMORY; BEGIN; DELETE FROM rowfs_origin") ||
        !query_run(catalog, "INSERT INTO rowfs_origin VALUES (?2, ?3, ?4, ?5)",
                   ARGS(arg_text(publication->uri), arg_text(publication->etag),
                        arg_int(publication->size), arg_int(publication->mtime)),
                   error) ||
        !connection_pin(catalog, error))
        return NULL;
    return g_steal_pointer(&catalog);
}

/* A local pack's ETag is its name. */
GPtrArray *replica_local_pins(Catalog *catalog, GError **error)
{
    g_autoptr(GPtrArray) packs = object_array_new();
    g_auto(Query) query = query_start(
        catalog,
        "SELECT " OBJECT_SELECTION " FROM rowfs_objects WHERE uri GLOB '[^/]*.pack' AND "
        "etag = '\"' || substr(uri, -37, 32) || '\"' AND NOT instr(uri, '://') AND copy IS NULL "
        "AND +id IN (SELECT object FROM rowfs_blobs)",
        NULL);
    while (query_next(&query))
        g_ptr_array_add(packs, object_from_query(&query, 0));
    return query_ok(&query, error) ? g_steal_pointer(&packs) : NULL;
}

bool replica_repin(Catalog *catalog, const Object *pack, const Object *found, GError **error)
{
    if (found->size != pack->size)
        return fail(error, ERROR_CHANGED, "%s: changed since it was indexed", pack->uri);
    const char *name = uri_to_stored(catalog, pack->uri);
    g_autofree char *plain = g_uri_unescape_string(name, NULL);
    return query_run(
        catalog,
        "UPDATE rowfs_objects SET etag = ?4, mtime = ?5, revision = ?6 WHERE uri IN (?2, ?3)",
        ARGS(arg_text(name), arg_text(plain), arg_text(found->etag), arg_int(found->mtime),
             arg_text(found->revision)),
        error);
}

/* All trust rests on the record of the publication, and in a file that was made to deceive, a write
 * to one table can change another. So the record is read back after the last write. */
static bool check_publication(const Catalog *written, const Object *publication, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_open(written->path, error);
    return catalog && ((catalog->publication && object_equal(catalog->publication, publication)) ||
                       fail(error, ERROR_INVALID, "%s: the catalog is damaged", written->path));
}

bool replica_finish(Catalog *catalog, const Object *publication, GError **error)
{
    return query_execute(catalog, error, "COMMIT; PRAGMA journal_mode = WAL") &&
           check_publication(catalog, publication, error);
}

/* The commits from `held` on, and before `oldest`, have readers here but are gone from `next`. */
typedef struct {
    Catalog *next; /* with the old replica attached */
    int64_t held, oldest;
} HeldCommits;

/* Brings back the records that those commits had. One that `next` lacks was removed by `oldest` at
 * the latest, and nobody can be on a commit between. */
static bool restore_table(const HeldCommits *commits, const char *table, const char *key,
                          GError **error)
{
    g_autoptr(GString) names = g_string_new("removed");
    g_autoptr(GString) values = g_string_new(NULL);
    append_sql(values, "coalesce(o.removed, n.removed, %lld)", commits->oldest);
    g_auto(Query) columns = query_start(
        commits->next, "SELECT name FROM pragma_table_info(?2, 'old') WHERE name != 'removed'",
        ARGS(arg_text(table)));
    while (query_next(&columns)) {
        append_sql(names, ", \"%w\"", query_text(&columns, 0));
        append_sql(values, ", o.\"%w\"", query_text(&columns, 0));
    }
    return query_ok(&columns, error) &&
           query_execute(commits->next, error,
                         "REPLACE INTO main.\"%w\" (%s) SELECT %s FROM old.\"%w\" o "
                         "LEFT JOIN main.\"%w\" n USING (%s) WHERE coalesce(o.removed > %lld, 1) "
                         "AND (n.added IS NULL OR n.removed <= %lld)",
                         table, names->str, values->str, table, table, key, commits->held,
                         commits->oldest);
}

/* The rows of a table that was dropped need their SQL table again, which was verified in `old`.
 * Rows that come back are missing from the sketches, so searches must do without those. */
static bool restore_rows(const HeldCommits *commits, Catalog *old, GError **error)
{
    g_auto(Query) tables =
        query_start(old,
                    "SELECT s.name, sql, t.id FROM rowfs_tables t JOIN sqlite_schema s "
                    "ON s.name = 'rowfs_rows_' || t.id AND type = 'table' "
                    "WHERE coalesce(removed > ?2, 1)",
                    ARGS(arg_int(commits->held)));
    while (query_next(&tables)) {
        const char *definition = strchr(query_text(&tables, 1), '(');
        if (!query_execute(commits->next, error, "CREATE TABLE IF NOT EXISTS main.%s %s",
                           query_text(&tables, 0), definition) ||
            !restore_table(commits, query_text(&tables, 0), "version", error) ||
            (query_count_changes(commits->next) > 0 &&
             !query_run(commits->next,
                        "DELETE FROM main.rowfs_sketches "
                        "WHERE col IN (SELECT id FROM main.rowfs_columns WHERE tab = ?2)",
                        ARGS(arg_int(query_int(&tables, 2))), error)))
            return false;
    }
    return query_ok(&tables, error);
}

static bool restore_all(const HeldCommits *commits, Catalog *old, GError **error)
{
    Catalog *next = commits->next;
    sqlite3_limit(next->db, SQLITE_LIMIT_ATTACHED, 1);
    return query_execute(next, error, "ATTACH %Q AS old; BEGIN", old->path) &&
           restore_table(commits, "rowfs_blobs", "id", error) &&
           restore_table(commits, "rowfs_entries", "id", error) &&
           restore_table(commits, "rowfs_shapes", "id", error) &&
           restore_table(commits, "rowfs_views", "col, row, added", error) &&
           restore_rows(commits, old, error) &&
           query_execute(next, error,
                         "INSERT OR IGNORE INTO main.rowfs_totals SELECT * FROM old.rowfs_totals;"
                         "INSERT OR IGNORE INTO main.rowfs_inputs SELECT * FROM old.rowfs_inputs;"
                         "INSERT OR IGNORE INTO main.rowfs_objects SELECT * FROM old.rowfs_objects "
                         "WHERE id IN (SELECT object FROM main.rowfs_blobs WHERE removed NOT NULL) "
                         "OR id IN (SELECT object FROM main.rowfs_inputs);"
                         "COMMIT; DETACH old; PRAGMA wal_checkpoint") &&
           check_publication(next, next->publication, error);
}

/* As in gc, commits are expired before holds are looked for, so no reader can start in between. */
static bool keep_held_commits(Catalog *old, Catalog *next, GError **error)
{
    HeldCommits commits = {next};
    if (!history_oldest(next, &commits.oldest, error) ||
        !upkeep_expire(old, MIN(commits.oldest, old->commit), error))
        return false;
    commits.held = hold_oldest(old->path, old->commit);
    return commits.held >= commits.oldest || restore_all(&commits, old, error);
}

static bool replace_content(Catalog *old, Catalog *next, GError **error)
{
    if (!connection_copy(next, old, error))
        return false;
    connection_checkpoint(old);
    return true;
}

bool replica_advance(const char *path, const char *next_path, bool *follows, GError **error)
{
    g_autoptr(Catalog) old = connection_open_to_change(path, error);
    g_autoptr(Catalog) next = old ? connection_open_to_change(next_path, error) : NULL;
    g_autofree char *mark = next ? publication_mark(old, error) : NULL;
    if (!mark || !publication_has_mark(next, mark, follows, error))
        return false;
    return !*follows || (keep_held_commits(old, next, error) && replace_content(old, next, error));
}

void remove_database(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *file = g_strconcat(path, suffixes[i], NULL);
        unlink(file);
    }
}

bool replica_each_external_uri(Catalog *catalog, UriVisit visit, void *data, GError **error)
{
    g_auto(Query) query = query_start(
        catalog,
        "SELECT uri FROM rowfs_objects WHERE (uri GLOB '/*' OR uri GLOB 'http://*' OR uri GLOB "
        "'https://*') AND copy IS NULL AND +id IN (SELECT object FROM rowfs_blobs WHERE " LIVE ")",
        NULL);
    while (query_next(&query))
        if (!visit(data, query_text(&query, 0), error))
            return false;
    return query_ok(&query, error);
}
