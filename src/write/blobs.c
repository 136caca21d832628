#include "write/blobs.h"

#include "base/json.h"
#include "catalog/db/bulk_insert.h"
#include "catalog/db/records.h"
#include "catalog/tree/names.h"

#include <inttypes.h>
#include <string.h>

/* A blob that the row had. */
typedef struct {
    Blob blob;
    char *ext, *key;
    int64_t mtime;
} Earlier;

struct BlobWriter {
    Draft *draft;
    ObjectWriter *objects;
    ColumnSet *columns;
    BulkInsert *batch;
    BlobCounts counts;

    int64_t row;
    GHashTable *earlier; /* by label, which is empty in the main column */
    GHashTable *taken;   /* the row's labels so far, bare and with their extensions */
    GStringChunk *strings;
    GString *label, *suffix;
};

static void earlier_free(void *data)
{
    Earlier *earlier = data;
    blob_clear(&earlier->blob);
    g_free(earlier->ext);
    g_free(earlier->key);
    g_free(earlier);
}

BlobWriter *blob_writer_new(Draft *draft, ObjectWriter *objects, ColumnSet *columns, int64_t last)
{
    BlobWriter *blobs = g_new(BlobWriter, 1);
    *blobs = (BlobWriter){
        .draft = draft,
        .objects = objects,
        .columns = columns,
        .batch =
            bulk_insert_new(draft->catalog, "rowfs_blobs",
                            "added, id, tab, row, col, key, label, ext, mtime, length, object, "
                            "offset, stored, codec, decoded, skip, detail, head, checksum"),
        .counts.last = last,
        .earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, earlier_free),
        .taken = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(NAME_MAX),
        .label = g_string_new(NULL),
        .suffix = g_string_new(NULL),
    };
    return blobs;
}

void blob_writer_free(BlobWriter *blobs)
{
    bulk_insert_free(blobs->batch);
    g_hash_table_unref(blobs->earlier);
    g_hash_table_unref(blobs->taken);
    g_string_chunk_free(blobs->strings);
    g_string_free(blobs->label, true);
    g_string_free(blobs->suffix, true);
    g_free(blobs);
}

bool blob_writer_flush(BlobWriter *blobs, GError **error)
{
    return bulk_insert_flush(blobs->batch, error);
}

BlobCounts blob_writer_counts(const BlobWriter *blobs)
{
    return blobs->counts;
}

void blob_writer_return_to(BlobWriter *blobs, BlobCounts counts)
{
    blobs->counts = counts;
    g_hash_table_remove_all(blobs->earlier);
}

static bool read_earlier(BlobWriter *blobs, GError **error)
{
    g_auto(Query) query = query_start(blobs->draft->catalog,
                                      "SELECT " BLOB_FIELDS ", label, ext, key, " BLOB_MTIME
                                      " FROM rowfs_blobs b WHERE tab = ?2 AND row = ?3 AND " LIVE,
                                      ARGS(arg_int(blobs->columns->table), arg_int(blobs->row)));
    while (query_next(&query)) {
        Earlier *earlier = g_new0(Earlier, 1);
        g_hash_table_insert(blobs->earlier, query_string(&query, BLOB_FIELD_COUNT), earlier);
        earlier->ext = g_strdup(query_text(&query, BLOB_FIELD_COUNT + 1));
        earlier->key = g_strdup(query_text(&query, BLOB_FIELD_COUNT + 2));
        earlier->mtime = query_int(&query, BLOB_FIELD_COUNT + 3);
        if (!blob_from_query(&query, &earlier->blob, error))
            return false;
    }
    return query_ok(&query, error);
}

bool blob_writer_begin_row(BlobWriter *blobs, int64_t row, bool exists, GError **error)
{
    blobs->row = row;
    g_string_truncate(blobs->suffix, 0);
    if (g_hash_table_size(blobs->taken) > 0) {
        g_hash_table_remove_all(blobs->taken);
        g_string_chunk_clear(blobs->strings);
    }
    return !exists || read_earlier(blobs, error);
}

static void take(BlobWriter *blobs, const char *text)
{
    g_hash_table_add(blobs->taken, g_string_chunk_insert(blobs->strings, text));
}

static bool label_is_taken(BlobWriter *blobs, const char *ext)
{
    ext = name_ext_after(blobs->label->str, ext);
    g_string_append(g_string_assign(blobs->suffix, blobs->label->str), ext ? ext : "");
    return g_hash_table_contains(blobs->taken, blobs->label->str) ||
           g_hash_table_contains(blobs->taken, blobs->suffix->str);
}

/* Sets the label so that no two files of the row have one name. True if that changed it.
 * A suffix is noted only once another blob follows, which spares the rows that have just one. */
static bool choose_label(BlobWriter *blobs, const TableColumn *column, const char *key,
                         const char *ext)
{
    GString *label = g_string_truncate(blobs->label, 0);
    if (column == blobs->columns->main && !key) {
        g_string_assign(blobs->suffix, ext ? ext : "");
        return false;
    }
    take(blobs, blobs->suffix->str);

    bool changed = name_append_label(label, column->column.name, key);
    size_t length = label->len;
    for (guint number = g_hash_table_size(blobs->taken); label_is_taken(blobs, ext); number++) {
        g_string_append_printf(g_string_truncate(label, length), "~%u", number);
        changed = true;
    }
    take(blobs, label->str);
    return changed;
}

static bool insert(BlobWriter *blobs, const Blob *blob, const char *key, const char *ext,
                   int64_t mtime, int64_t object, GError **error)
{
    const Descriptor *value = &blob->descriptor;
    bool plain = value->stored == value->length || !object;
    /* A value that comes from another row keeps its checksum, so that damage stays visible. */
    uint32_t checksum =
        object || value->checksum ? value->checksum : descriptor_inline_checksum(value);
    return bulk_insert_add(blobs->batch,
                           ARGS(arg_int(blob->id), arg_int(blobs->columns->table),
                                arg_int(blobs->row), arg_int(blob->column), arg_text(key),
                                arg_text(blobs->label->len ? blobs->label->str : NULL),
                                arg_text(ext), arg_id(mtime), arg_int(value->length),
                                arg_id(object), arg_int(value->offset),
                                plain ? arg_null() : arg_int(value->stored), arg_id(value->codec),
                                arg_id(value->decoded), arg_id(value->skip),
                                arg_bytes(value->detail), arg_bytes(value->head), arg_id(checksum)),
                           error);
}

static bool is_unchanged(const Earlier *earlier, const Blob *blob, const char *key, const char *ext)
{
    return earlier->blob.column == blob->column && g_strcmp0(earlier->key, key) == 0 &&
           g_strcmp0(earlier->ext, ext) == 0 &&
           descriptor_equal(&earlier->blob.descriptor, &blob->descriptor);
}

/* `key` is NULL but in a list. */
static bool put(BlobWriter *blobs, TableColumn *column, const BlobValue *value, const char *key,
                int64_t *id, GError **error)
{
    Blob blob = {.column = column->column.id, .descriptor = value->descriptor};
    Object *source = blob.descriptor.object;
    if (!descriptor_is_valid(&blob.descriptor))
        return fail(error, ERROR_INVALID,
                    "row %" PRId64 ", column %s: the value does not fit in %s", blobs->row,
                    column->column.name, source ? source->uri : "its bytes");
    int64_t object = 0;
    if (source && !object_writer_refer(blobs->objects, source, &object, error))
        return false;

    const char *ext = name_is_ext(value->ext) ? value->ext : NULL;
    bool renamed = choose_label(blobs, column, key, ext);
    const Earlier *earlier = g_hash_table_lookup(blobs->earlier, blobs->label->str);
    if (earlier && is_unchanged(earlier, &blob, key, ext)) {
        *id = earlier->blob.id;
        g_hash_table_remove(blobs->earlier, blobs->label->str);
        return true;
    }

    if (blobs->counts.last >= BLOB_RANGE - 1)
        return fail(error, ERROR_UNSUPPORTED, "the table has had as many blobs as one can have");
    *id = blob.id = blob_base(blobs->columns->table) + ++blobs->counts.last;
    blobs->counts.without_ext += !ext;
    blobs->counts.renamed += renamed;
    column->column.blob_count++;
    column->column.blob_bytes += blob.descriptor.length;
    int64_t mtime = earlier ? draft_time_after(blobs->draft, earlier->mtime) : blobs->draft->time;
    return insert(blobs, &blob, key, ext, mtime == blobs->draft->time ? 0 : mtime, object, error);
}

static GBytes *bytes_of_value(const Value *value)
{
    if (value->type == VALUE_TEXT || value->type == VALUE_BYTES)
        return g_bytes_new_static(value->bytes, value->size);
    GString *text = g_string_new(NULL);
    if (value->type == VALUE_INTEGER)
        append_sql(text, "%lld", value->integer);
    else
        append_sql(text, "%!.15g", value->real);
    return g_string_free_to_bytes(text);
}

bool blob_writer_put(BlobWriter *blobs, TableColumn *column, const Value *value, StoredBlob *stored,
                     GError **error)
{
    g_autoptr(GBytes) text = value->blob_count ? NULL : bytes_of_value(value);
    BlobValue made = {
        .descriptor = {.length = text ? g_bytes_get_size(text) : 0, .head = text},
        .ext = value->type == VALUE_BYTES ? NULL : ".txt",
    };
    const BlobValue *blob = text ? &made : value->blobs;
    stored->length = blob->descriptor.length;
    return put(blobs, column, blob, NULL, &stored->id, error);
}

bool blob_writer_put_list(BlobWriter *blobs, TableColumn *column, const Value *value, GString *json,
                          GError **error)
{
    g_string_assign(json, "{");
    for (size_t i = 0; i < value->blob_count; i++) {
        const char *key = value->blobs[i].key ? value->blobs[i].key : "";
        int64_t id = 0;
        if (!put(blobs, column, &value->blobs[i], key, &id, error))
            return false;
        append_json_string(i ? g_string_append_c(json, ',') : json, key, strlen(key));
        g_string_append_printf(json, ":\"" BLOB_HANDLE_PREFIX "%" PRId64 "\"", id);
    }
    g_string_append_c(json, '}');
    return true;
}

static bool remove_blob(BlobWriter *blobs, const Blob *blob, GError **error)
{
    for (guint i = 0; i < blobs->columns->all->len; i++) {
        Column *column = &column_set_at(blobs->columns, i)->column;
        if (column->id == blob->column) {
            column->blob_count--;
            column->blob_bytes -= blob->descriptor.length;
        }
    }
    return query_run(blobs->draft->catalog, "UPDATE rowfs_blobs SET removed = ?1 WHERE id = ?2",
                     ARGS(arg_int(blob->id)), error);
}

bool blob_writer_end_row(BlobWriter *blobs, GError **error)
{
    if (g_hash_table_size(blobs->earlier) == 0)
        return true;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, blobs->earlier);
    for (void *earlier; g_hash_table_iter_next(&iterator, NULL, &earlier);)
        if (!remove_blob(blobs, &((Earlier *)earlier)->blob, error))
            return false;
    g_hash_table_remove_all(blobs->earlier);
    return true;
}

bool blob_writer_remove_row(BlobWriter *blobs, int64_t row, GError **error)
{
    g_auto(Query) query =
        query_start(blobs->draft->catalog,
                    "SELECT id, col, length FROM rowfs_blobs WHERE tab = ?2 AND row = ?3 AND " LIVE,
                    ARGS(arg_int(blobs->columns->table), arg_int(row)));
    while (query_next(&query)) {
        Blob blob = {.id = query_int(&query, 0),
                     .column = query_int(&query, 1),
                     .descriptor.length = (uint64_t)query_int(&query, 2)};
        if (!remove_blob(blobs, &blob, error))
            return false;
    }
    return query_ok(&query, error);
}
