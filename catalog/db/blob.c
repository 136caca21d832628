/* Finds the records of blobs by id, by column and by row. */
#include "catalog/db/connection.h"
#include "catalog/db/records.h"

#include <inttypes.h>
#include <string.h>

void blob_clear(Blob *blob)
{
    descriptor_clear(&blob->descriptor);
}

GArray *blob_array_new(void)
{
    GArray *blobs = g_array_new(false, true, sizeof(Blob));
    g_array_set_clear_func(blobs, (GDestroyNotify)blob_clear);
    return blobs;
}

bool blob_get(Catalog *catalog, int64_t id, Blob *blob, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, "SELECT " BLOB_FIELDS " FROM rowfs_blobs b WHERE id = ?2 AND added <= ?1",
        ARGS(arg_int(id)));
    if (query_next(&query))
        return blob_from_query(&query, blob, error);
    return query_ok(&query, error) &&
           fail(error, ERROR_NOT_FOUND, "%s: there is no blob %" PRId64, catalog_path(catalog), id);
}

bool blob_list(Catalog *catalog, int64_t column, int64_t after, size_t limit, GArray *blobs,
               GError **error)
{
    /* While this stays open, the second query needs no lock of its own. */
    g_auto(Query) table =
        query_start(catalog, "SELECT tab FROM rowfs_columns WHERE id = ?2", ARGS(arg_int(column)));
    if (!query_next(&table))
        return query_ok(&table, error);

    int64_t base = blob_base(query_int(&table, 0));
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT " BLOB_FIELDS " FROM rowfs_blobs b "
                    "WHERE id > ?2 AND id < ?3 AND col = ?4 AND " LIVE " ORDER BY id",
                    ARGS(arg_int(MAX(after, base)), arg_int(base + BLOB_RANGE), arg_int(column)));
    for (size_t count = 0; count < limit && query_next(&query); count++) {
        Blob blob;
        if (!blob_from_query(&query, &blob, error))
            return false;
        g_array_append_val(blobs, blob);
    }
    return query_ok(&query, error);
}

static bool check_row(Catalog *catalog, const Table *table, int64_t row, GError **error)
{
    bool exists;
    return table_has_row(catalog, table->id, row, &exists, error) &&
           (exists || fail(error, ERROR_USAGE, "%s: there is no row %" PRId64, table->name, row));
}

bool blob_find(Catalog *catalog, const Table *table, const Column *column, const char *key,
               const int64_t *rows, size_t count, Blob *blobs, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_auto(Query) query = query_start(
            catalog,
            "SELECT " BLOB_FIELDS " FROM rowfs_blobs b "
            "WHERE tab = ?2 AND row = ?3 AND col = ?4 AND (?5 IS NULL OR key = ?5) AND " LIVE,
            ARGS(arg_int(table->id), arg_int(rows[i]), arg_int(column->id), arg_text(key)));
        if (query_next(&query)
                ? !blob_from_query(&query, &blobs[i], error)
                : !query_ok(&query, error) || !check_row(catalog, table, rows[i], error))
            return false;
    }
    return true;
}

bool blob_parse_handle(const char *text, int64_t *id)
{
    guint64 number;
    if (!text || !g_str_has_prefix(text, BLOB_HANDLE_PREFIX) ||
        !g_ascii_string_to_unsigned(text + strlen(BLOB_HANDLE_PREFIX), 10, 1, INT64_MAX, &number,
                                    NULL))
        return false;
    *id = (int64_t)number;
    return true;
}

/* A column's never changes, and a query's rows ask about the same one over and over. */
static Holds holds_of(Catalog *catalog, int64_t column)
{
    size_t slot = (uint64_t)column % G_N_ELEMENTS(catalog->columns);
    int64_t holds = HOLDS_ANY;
    if (catalog->columns[slot].id == column)
        return catalog->columns[slot].holds;
    if (query_one(catalog, "SELECT holds FROM rowfs_columns WHERE id = ?2", ARGS(arg_int(column)),
                  &holds, NULL)) {
        catalog->columns[slot].id = column;
        catalog->columns[slot].holds = (Holds)holds;
    }
    return (Holds)holds;
}

const char *blob_kind(Catalog *catalog, const Blob *blob)
{
    Holds holds = holds_of(catalog, blob->column);
    const Object *object = blob->descriptor.object;
    if (holds == HOLDS_VIEWS)
        return "view";
    if (holds == HOLDS_REFERENCES || (object && !object->managed))
        return "reference";
    return object ? "managed" : "inline";
}
