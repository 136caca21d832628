#include "write/batch.h"

#include "base/units.h"

#define MAX_RECORDS 64
#define MAX_VALUES 2048
#define MAX_BYTES MIB

struct Batch {
    Catalog *catalog;
    char *target;
    guint width, capacity;
    sqlite3_stmt *one, *many; /* each compiled when first needed, which costs more than a row */
    GArray *values;           /* of Arg */
    GStringChunk *bytes;      /* that they point to */
    size_t byte_count;
};

Batch *batch_new(Catalog *catalog, const char *target, guint width)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){
        .catalog = catalog,
        .target = g_strdup(target),
        .width = width,
        .capacity = CLAMP(MAX_VALUES / width, 1, MAX_RECORDS),
        .values = g_array_new(false, false, sizeof(Arg)),
        .bytes = g_string_chunk_new(16 * KIB),
    };
    return batch;
}

void batch_free(Batch *batch)
{
    sqlite3_finalize(batch->one);
    sqlite3_finalize(batch->many);
    g_array_unref(batch->values);
    g_string_chunk_free(batch->bytes);
    g_free(batch->target);
    g_free(batch);
}

/* OR FAIL spares SQLite the journal with which it would undo half a statement. */
static sqlite3_stmt *compile(const Batch *batch, guint records)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    for (guint record = 0; record < records; record++) {
        g_string_append(marks, record ? "), (?1" : "?1");
        for (guint i = 0; i < batch->width; i++)
            g_string_append(marks, ", ?");
    }
    return query_compile(batch->catalog, NULL, "INSERT OR FAIL INTO %s VALUES (%s)", batch->target,
                         marks->str);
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

/* Of one record, or a full batch. */
static Query run(Batch *batch, guint records, const Arg *values)
{
    sqlite3_stmt **statement = records == 1 ? &batch->one : &batch->many;
    if (!*statement && !(*statement = compile(batch, records)))
        return (Query){batch->catalog, NULL, SQLITE_ERROR};
    Query query = query_start_prepared(batch->catalog, *statement, values);
    query_next(&query);
    return query;
}

bool batch_flush(Batch *batch, GError **error)
{
    guint records = is_full(batch) ? batch->capacity : 1;
    for (guint i = 0; i < batch->values->len; i += records * batch->width) {
        g_auto(Query) query = run(batch, records, &g_array_index(batch->values, Arg, i));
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
    return run(batch, 1, values);
}
