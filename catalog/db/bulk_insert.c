/* Collects records in memory, and inserts them with one statement. */
#include "catalog/db/bulk_insert.h"

#include "base/units.h"
#include "catalog/db/arg_rows.h"

#define MAX_VALUES 2048
#define MAX_BYTES MIB

struct BulkInsert {
    Catalog *catalog;
    char *table;
    GPtrArray *columns; /* the names of those that take a value */
    bool has_commit;

    Arg *values; /* of the records that wait, one after the other */
    guint count, capacity;
    GStringChunk *bytes; /* that they point to */
    size_t byte_count;

    bool *is_used; /* a column that has only been null is left out of the statement */
    sqlite3_stmt *insert;
};

BulkInsert *bulk_insert_new(Catalog *catalog, const char *table, const char *columns)
{
    BulkInsert *batch = g_new(BulkInsert, 1);
    *batch = (BulkInsert){
        .catalog = catalog,
        .table = g_strdup(table),
        .columns = g_ptr_array_new_with_free_func(g_free),
        .bytes = g_string_chunk_new(16 * KIB),
    };
    g_auto(GStrv) names = g_strsplit(columns, ", ", 0);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "added"))
            batch->has_commit = true;
        else
            g_ptr_array_add(batch->columns, g_strdup(*name));
    }
    guint width = batch->columns->len;
    batch->capacity = MAX(MAX_VALUES / width, 1);
    batch->values = g_new(Arg, (size_t)batch->capacity * width);
    batch->is_used = g_new0(bool, width);
    return batch;
}

void bulk_insert_free(BulkInsert *batch)
{
    sqlite3_finalize(batch->insert);
    g_ptr_array_unref(batch->columns);
    g_string_chunk_free(batch->bytes);
    g_free(batch->values);
    g_free(batch->is_used);
    g_free(batch->table);
    g_free(batch);
}

static void note_use(BulkInsert *batch, guint column, const Arg *value)
{
    if (value->type != SQLITE_NULL && !batch->is_used[column]) {
        batch->is_used[column] = true;
        g_clear_pointer(&batch->insert, sqlite3_finalize);
    }
}

/* OR FAIL spares SQLite the journal with which it would undo half a statement. */
static sqlite3_stmt *compile(const BulkInsert *batch)
{
    g_autoptr(GString) names = g_string_new(batch->has_commit ? "added" : "");
    g_autoptr(GString) values = g_string_new(batch->has_commit ? "?1" : "");
    for (guint i = 0; i < batch->columns->len; i++) {
        if (!batch->is_used[i])
            continue;
        const char *comma = names->len ? ", " : "";
        append_sql(names, "%s%s", comma, batch->columns->pdata[i]);
        append_sql(values, "%sc%u", comma, i);
    }
    return query_compile(batch->catalog, NULL, "INSERT OR FAIL INTO %s (%s) SELECT %s FROM %s(?2)",
                         batch->table, names->str, values->str,
                         arg_rows_function(batch->catalog, batch->columns->len));
}

static Query insert(BulkInsert *batch, const Arg *values, guint count)
{
    if (!batch->insert && !(batch->insert = compile(batch)))
        return (Query){batch->catalog, NULL, SQLITE_ERROR};
    ArgRows rows = {values, batch->columns->len, count};
    arg_rows_bind(batch->insert, 2, &rows);
    Query query = query_start_prepared(batch->catalog, batch->insert, NULL);
    query_next(&query);
    return query;
}

bool bulk_insert_add(BulkInsert *batch, const Arg *values, GError **error)
{
    guint width = batch->columns->len;
    Arg *record = &batch->values[(size_t)batch->count++ * width];
    for (guint i = 0; i < width; i++) {
        const Arg *value = &values[i];
        note_use(batch, i, value);
        record[i] = *value;
        if ((value->type == SQLITE_TEXT || value->type == SQLITE_BLOB) && value->size > 0) {
            record[i].bytes =
                g_string_chunk_insert_len(batch->bytes, value->bytes, (gssize)value->size);
            batch->byte_count += value->size;
        }
    }
    return (batch->count < batch->capacity && batch->byte_count < MAX_BYTES) ||
           bulk_insert_flush(batch, error);
}

bool bulk_insert_flush(BulkInsert *batch, GError **error)
{
    if (batch->count == 0)
        return true;
    g_auto(Query) query = insert(batch, batch->values, batch->count);
    g_string_chunk_clear(batch->bytes);
    batch->count = 0;
    batch->byte_count = 0;
    return query_ok(&query, error);
}

Query bulk_insert_now(BulkInsert *batch, const Arg *values)
{
    for (guint i = 0; i < batch->columns->len; i++)
        note_use(batch, i, &values[i]);
    return insert(batch, values, 1);
}
