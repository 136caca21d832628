#include "catalog/batch.h"

#include "base/number.h"
#include "base/units.h"

#include <string.h>

#define MAX_RECORDS 32
#define MAX_VALUES 2048
#define MAX_BYTES MIB

/* Columns that come to vary one by one must not cost a statement each. */
#define MAX_COMPILES 4

struct Batch {
    Catalog *catalog;
    char *target;
    guint width, capacity;
    sqlite3_stmt *one, *many; /* each compiled when first needed, which costs more than a row */
    GArray *values;           /* of Arg */
    GStringChunk *bytes;      /* that they point to */
    size_t byte_count;

    /* A column that has so far had one value a batch is bound once for all its records. */
    bool *varies;
    unsigned compiles; /* of `many` */
    GArray *bound;     /* of Arg: the first record, then the columns that vary of the others */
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
        .varies = g_new0(bool, width),
        .bound = g_array_new(false, false, sizeof(Arg)),
    };
    return batch;
}

void batch_free(Batch *batch)
{
    sqlite3_finalize(batch->one);
    sqlite3_finalize(batch->many);
    g_array_unref(batch->values);
    g_string_chunk_free(batch->bytes);
    g_array_unref(batch->bound);
    g_free(batch->varies);
    g_free(batch->target);
    g_free(batch);
}

/* OR FAIL spares SQLite the journal with which it would undo half a statement. */
static sqlite3_stmt *compile(const Batch *batch, guint records)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    const char *commit = strstr(batch->target, "(added,") ? "?1, " : "";
    for (guint record = 0; record < records; record++) {
        g_string_append(g_string_append(marks, record ? "), (" : ""), commit);
        for (guint i = 0; i < batch->width; i++) {
            g_string_append(marks, i ? ", ?" : "?");
            if (record == 0 || !batch->varies[i])
                append_integer(marks, 2 + i);
        }
    }
    return query_compile(batch->catalog, NULL, "INSERT OR FAIL INTO %s VALUES (%s)", batch->target,
                         marks->str);
}

static bool is_full(const Batch *batch)
{
    return batch->values->len == batch->capacity * batch->width;
}

/* Reals count as different, since 0.0 equals -0.0. */
static bool is_same(const Arg *a, const Arg *b)
{
    if (a->type != b->type || a->type == SQLITE_FLOAT)
        return false;
    if (a->type == SQLITE_INTEGER)
        return a->integer == b->integer;
    return a->type == SQLITE_NULL ||
           (a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0));
}

bool batch_add(Batch *batch, const Arg *values, GError **error)
{
    Arg *first = (Arg *)g_array_append_vals(batch->values, values, batch->width)->data;
    Arg *record = first + batch->values->len - batch->width;
    for (guint i = 0; i < batch->width; i++) {
        Arg *value = &record[i];
        if (record != first && !batch->varies[i]) {
            if (is_same(value, &first[i])) {
                value->bytes = first[i].bytes;
                continue;
            }
            batch->varies[i] = true;
            g_clear_pointer(&batch->many, sqlite3_finalize);
        }
        if ((value->type == SQLITE_TEXT || value->type == SQLITE_BLOB) && value->size > 0) {
            value->bytes =
                g_string_chunk_insert_len(batch->bytes, value->bytes, (gssize)value->size);
            batch->byte_count += value->size;
        }
    }
    return (!is_full(batch) && batch->byte_count < MAX_BYTES) || batch_flush(batch, error);
}

/* The arguments of `many`, for a full batch. */
static const Arg *gather(Batch *batch)
{
    if (!batch->many && ++batch->compiles == MAX_COMPILES)
        memset(batch->varies, true, batch->width * sizeof(bool));
    const Arg *value = (const Arg *)batch->values->data;
    Arg *bound = (Arg *)g_array_set_size(batch->bound, batch->values->len)->data;
    for (guint record = 0; record < batch->capacity; record++)
        for (guint i = 0; i < batch->width; i++, value++)
            if (record == 0 || batch->varies[i])
                *bound++ = *value;
    return (const Arg *)batch->bound->data;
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
        const Arg *values = records > 1 ? gather(batch) : &g_array_index(batch->values, Arg, i);
        g_auto(Query) query = run(batch, records, values);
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
