/* The SQL of compact, gc and verify. */
#include "catalog/upkeep/storage.h"

#include "catalog/db/records.h"
#include "catalog/db/table.h"
#include "catalog/vector/sketch.h"

#include <inttypes.h>

#define LIVE_VALUES                                                                             \
    "SELECT DISTINCT object, offset, coalesce(stored, length) AS size, codec FROM rowfs_blobs " \
    "WHERE removed IS NULL AND "                                                                \
    "object IN (SELECT id FROM rowfs_objects WHERE managed)"

static void pack_use_clear(void *pack)
{
    object_unref(((PackUse *)pack)->object);
}

GArray *upkeep_list_packs(Catalog *catalog, GError **error)
{
    g_autoptr(GArray) packs = g_array_new(false, false, sizeof(PackUse));
    g_array_set_clear_func(packs, pack_use_clear);
    g_auto(Query) query = query_start(
        catalog, "SELECT object, count(*), sum(size) FROM (" LIVE_VALUES ") GROUP BY 1 ORDER BY 1",
        NULL);
    while (query_next(&query)) {
        PackUse pack = {query_int(&query, 0), object_get(catalog, query_int(&query, 0), error),
                        (uint64_t)query_int(&query, 1), (uint64_t)query_int(&query, 2)};
        if (!pack.object)
            return NULL;
        g_array_append_val(packs, pack);
    }
    return query_ok(&query, error) ? g_steal_pointer(&packs) : NULL;
}

bool upkeep_each_value(Catalog *catalog, const GArray *packs, ValueVisit visit, void *data,
                       GError **error)
{
    const PackUse *pack = (const PackUse *)packs->data;
    const PackUse *end = pack + packs->len;
    g_auto(Query) query = query_start(catalog, LIVE_VALUES " ORDER BY 1, 2", NULL);
    while (query_next(&query)) {
        while (pack < end && pack->id < query_int(&query, 0))
            pack++;
        if (pack == end || pack->id != query_int(&query, 0))
            continue;
        Descriptor value = {.object = pack->object,
                            .offset = (uint64_t)query_int(&query, 1),
                            .stored = (uint64_t)query_int(&query, 2),
                            .codec = (Codec)query_int(&query, 3)};
        if (!visit(data, pack, &value, error))
            return false;
    }
    return query_ok(&query, error);
}

bool upkeep_note_move(Catalog *catalog, int64_t pack, uint64_t offset, int64_t new_pack,
                      uint64_t new_offset, GError **error)
{
    return query_run(catalog, "INSERT INTO rowfs_moves VALUES (?2, ?3, ?4, ?5)",
                     ARGS(arg_int(pack), arg_int(offset), arg_int(new_pack), arg_int(new_offset)),
                     error);
}

bool upkeep_apply_moves(Draft *draft, GError **error)
{
    draft->changed = true;
    return query_run(
               draft->catalog,
               "UPDATE rowfs_objects SET retired = ?1 WHERE id IN (SELECT object FROM rowfs_moves)",
               NULL, error) &&
           query_run(draft->catalog,
                     "UPDATE rowfs_blobs AS b SET object = new_object, offset = new_offset "
                     "FROM rowfs_moves m WHERE m.object = b.object AND m.offset = b.offset",
                     NULL, error);
}

bool upkeep_expire(Catalog *catalog, int64_t oldest, GError **error)
{
    return query_run(catalog, "UPDATE rowfs_commits SET expired = 1 WHERE id < ?2 AND NOT expired",
                     ARGS(arg_int(oldest)), error);
}

/* An old version keeps its id and commits, from which table_changes() answers for any time. */
static bool purge_rows(Catalog *catalog, const Table *table, int64_t oldest, GError **error)
{
    g_autoptr(GString) blanks = g_string_new("first_input = NULL, identity = NULL");
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        append_sql(blanks, ", v%lld = NULL", column->id);
        if (column->has_files)
            append_sql(blanks, ", b%lld = NULL", column->id);
    }
    return query_execute(
        catalog, error,
        "UPDATE rowfs_rows_%lld SET %s WHERE removed <= %lld AND first_input IS NOT NULL",
        table->id, blanks->str, oldest);
}

static bool purge_tables(Catalog *catalog, int64_t oldest, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    for (guint i = 0; tables && i < tables->len; i++)
        if (!sketch_purge(catalog, tables->pdata[i], oldest, error) ||
            !purge_rows(catalog, tables->pdata[i], oldest, error))
            return false;

    int64_t dropped = 0;
    while (tables &&
           query_one(catalog,
                     "SELECT id FROM rowfs_tables WHERE removed <= ?2 AND id > ?3 ORDER BY id",
                     ARGS(arg_int(oldest), arg_int(dropped)), &dropped, error)) {
        if (!dropped)
            return true;
        if (!query_execute(catalog, error, "DROP TABLE IF EXISTS rowfs_rows_%lld", dropped))
            break;
    }
    return false;
}

#define UNUSED_OBJECT                                                                    \
    "coalesce(retired <= ?2, 1) AND id NOT IN (SELECT object FROM rowfs_blobs WHERE "    \
    "object IS NOT NULL) AND id NOT IN (SELECT object FROM rowfs_inputs) AND id NOT IN " \
    "(SELECT object FROM rowfs_references)"

/* A reference may name a pack in a record of its own. The pack's record then stays too, as that is
 * what says whose file it is. */
static GPtrArray *purge_objects(Catalog *catalog, int64_t oldest, GError **error)
{
    const Arg *args = ARGS(arg_int(oldest));
    if (!query_run(catalog, "DELETE FROM rowfs_objects WHERE NOT managed AND " UNUSED_OBJECT, args,
                   error))
        return NULL;
    g_autoptr(GPtrArray) packs = object_array_new();
    g_auto(Query) query = query_start(
        catalog,
        "DELETE FROM rowfs_objects AS o WHERE managed AND " UNUSED_OBJECT
        " AND uri NOT IN (SELECT uri FROM rowfs_published)"
        " AND NOT EXISTS (SELECT 1 FROM rowfs_objects WHERE uri = o.uri AND id != o.id) "
        "RETURNING " OBJECT_SELECTION,
        args);
    while (query_next(&query))
        g_ptr_array_add(packs, object_from_query(&query, 0));
    return query_ok(&query, error) ? g_steal_pointer(&packs) : NULL;
}

GPtrArray *upkeep_purge(Catalog *catalog, int64_t oldest, GError **error)
{
    static const char *const statements[] = {
        "DELETE FROM rowfs_blobs WHERE removed <= ?2",
        "DELETE FROM rowfs_entries WHERE removed <= ?2",
        "DELETE FROM rowfs_views WHERE removed <= ?2",
        "DELETE FROM rowfs_shapes WHERE removed <= ?2",
        ("DELETE FROM rowfs_sketches WHERE col IN (SELECT c.id FROM rowfs_columns c JOIN "
         "rowfs_tables t ON t.id = tab WHERE removed IS NOT NULL OR width = 0 OR has_files)"),
        ("DELETE FROM rowfs_references "
         "WHERE input IN (SELECT id FROM rowfs_inputs WHERE removed <= ?2)"),
        ("DELETE FROM rowfs_totals AS t WHERE added < (SELECT max(added) FROM rowfs_totals "
         "WHERE tab = t.tab AND col = t.col AND added <= ?2)"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        if (!query_run(catalog, statements[i], ARGS(arg_int(oldest)), error))
            return NULL;
    return purge_tables(catalog, oldest, error) ? purge_objects(catalog, oldest, error) : NULL;
}

bool upkeep_names_uri(Catalog *catalog, const char *uri, bool *named, GError **error)
{
    int64_t found;
    if (!query_one(catalog, "SELECT 1 FROM rowfs_objects WHERE uri = ?2",
                   ARGS(arg_text(uri_to_stored(catalog, uri))), &found, error))
        return false;
    *named = found;
    return true;
}

/* Each row of the query is a fault, in words. */
static bool find_none(Catalog *catalog, Query *query, GError **error)
{
    if (query_next(query))
        return fail(error, ERROR_INVALID, "%s: the catalog is damaged: %s", catalog_path(catalog),
                    query_text(query, 0));
    return query_ok(query, error);
}

static bool check_column(Catalog *catalog, const Table *table, const Column *column, GError **error)
{
    g_autoptr(sqlite3_stmt) statement =
        query_compile(catalog, error,
                      "SELECT ?2 || ' row ' || id || ' lacks a blob' FROM rowfs_rows_%lld "
                      "WHERE " LIVE " AND b%lld NOT NULL "
                      "AND NOT EXISTS (SELECT 1 FROM rowfs_blobs WHERE id = b%lld AND " LIVE ")",
                      table->id, column->id, column->id);
    if (!statement)
        return false;
    g_auto(Query) query = query_start_prepared(catalog, statement, ARGS(arg_text(table->name)));
    return find_none(catalog, &query, error);
}

static bool check_table(Catalog *catalog, const Table *table, GError **error)
{
    g_auto(Query) count = query_start_rows(
        catalog,
        "SELECT ?2 || ' has ' || count(*) || ' rows, not ' || ?3 FROM rowfs_rows_%lld "
        "WHERE " LIVE " HAVING count(*) != ?3",
        table->id, ARGS(arg_text(table->name), arg_int(table->row_count)));
    if (!find_none(catalog, &count, error))
        return false;
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        if (column->has_files && !check_column(catalog, table, column, error))
            return false;
    }
    return true;
}

bool upkeep_check(Catalog *catalog, bool deep, GError **error)
{
    static const char *const checks[] = {
        "SELECT * FROM pragma_integrity_check(1) WHERE integrity_check != 'ok'",
        ("SELECT 'the file ' || name || ' lacks its blob' FROM rowfs_entries e WHERE " LIVE
         " AND blob NOT NULL "
         "AND NOT EXISTS (SELECT 1 FROM rowfs_blobs WHERE id = blob AND length = e.size)"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        g_auto(Query) query = query_start(catalog, checks[i], NULL);
        if (!find_none(catalog, &query, error))
            return false;
    }
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    for (guint i = 0; tables && i < tables->len; i++)
        if (!check_table(catalog, tables->pdata[i], error) ||
            (deep && !sketch_check(catalog, tables->pdata[i], error)))
            return false;
    return tables != NULL;
}

bool upkeep_each_blob(Catalog *catalog, bool with_inline, BlobVisit visit, void *data,
                      GError **error)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT " BLOB_FIELDS
                    " FROM rowfs_blobs b WHERE (object NOT NULL OR (?2 AND checksum)) AND ((" LIVE
                    ") OR (added < removed AND removed <= ?1 "
                    "AND object IN (SELECT id FROM rowfs_objects WHERE managed) "
                    "AND removed > (SELECT min(id) FROM rowfs_commits WHERE NOT expired))) "
                    "ORDER BY object, offset",
                    ARGS(arg_int(with_inline)));
    while (query_next(&query)) {
        g_auto(Blob) blob = {};
        if (!blob_from_query(&query, &blob, error) || !visit(data, &blob, error))
            return false;
    }
    return query_ok(&query, error);
}
