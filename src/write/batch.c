#include "write/batch.h"

#include "base/units.h"

#define MAX_RECORDS 64
#define MAX_VALUES 2048
#define MAX_BYTES MIB

struct Batch {
    Catalog *catalog;
    guint width, capacity;
    sqlite3_stmt *one, *many;
    GArray *values;      /* of Arg */
    GStringChunk *bytes; /* that they point to */
    size_t byte_count;
};

/* OR FAIL spares SQLite the journal with which it would undo half a statement. */
static sqlite3_stmt *compile(const Batch *batch, const char *target, guint records, GError **error)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    for (guint record = 0; record < records; record++) {
        g_string_append(marks, record ? "), (?1" : "?1");
        for (guint i = 0; i < batch->width; i++)
            g_string_append(marks, ", ?");
    }
    return query_compile(batch->catalog, error, "INSERT OR FAIL INTO %s VALUES (%s)", target,
                         marks->str);
}

Batch *batch_new(Catalog *catalog, const char *target, guint width, GError **error)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){
        .catalog = catalog,
        .width = width,
        .capacity = CLAMP(MAX_VALUES / width, 1, MAX_RECORDS),
        .values = g_array_new(false, false, sizeof(Arg)),
        .bytes = g_string_chunk_new(16 * KIB),
    };
    if (!(batch->one = compile(batch, target, 1, error)) ||
        !(batch->many = compile(batch, target, batch->capacity, error)))
        g_clear_pointer(&batch, batch_free);
    return batch;
}

void batch_free(Batch *batch)
{
    sqlite3_finalize(batch->one);
    sqlite3_finalize(batch->many);
    g_array_unref(batch->values);
    g_string_chunk_free(batch->bytes);
    g_free(batch);
}

static bool is_full(const Batch *batch)
{
    return batch->values->len == batch->capacity * batch->width;
}

bool batch_add(Batch *batch, const Arg *values, GError **error)
{
    g_array_append_vals(batch->values, values, batch->width);
    Arg *end = &g_array_index(batch->values, Arg, batch->values->len);
    for (Arg *value = end - batch->width; value < end; value++) {
        if ((value->type == SQLITE_TEXT || value->type == SQLITE_BLOB) && value->size > 0) {
            value->bytes =
                g_string_chunk_insert_len(batch->bytes, value->bytes, (gssize)value->size);
            batch->byte_count += value->size;
        }
    }
    return (!is_full(batch) && batch->byte_count < MAX_BYTES) || batch_flush(batch, error);
}

static Query run(Batch *batch, sqlite3_stmt *statement, const Arg *values)
{
    Query query = query_start_prepared(batch->catalog, statement, values);
    query_next(&query);
    return query;
}

bool batch_flush(Batch *batch, GError **error)
{
    bool full = is_full(batch);
    for (guint i = 0; i < batch->values->len; i += full ? batch->values->len : batch->width) {
        g_auto(Query) query =
            run(batch, full ? batch->many : batch->one, &g_array_index(batch->values, Arg, i));
        if (!query_ok(&query, error))
            return false;
    }
    g_array_set_size(batch->values, 0);
    g_string_chunk_clear(batch->bytes);
    batch->byte_count = 0;
    return true;
}

Query batch_insert_now(Batch *batch, const Arg *values)
{
    return run(batch, batch->one, values);
}
