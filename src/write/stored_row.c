/* Reads a row's cells and blobs with one query each. */
#include "write/stored_row.h"

#include "catalog/db/records.h"

enum {
    ROW_VERSION,
    FIRST_INPUT,
    IDENTITY,
    FIRST_VALUE
};

typedef struct {
    StoredRow row;
    ColumnSet *columns;
    unsigned revision; /* for which `select` was made */
    sqlite3_stmt *select;
    GPtrArray *held; /* of sqlite3_value */
    GArray *blobs;   /* of BlobValue, column after column */
    GArray *owners;  /* of int64_t: the column of each */
} RowReader;

static void stored_blob_clear(void *data)
{
    BlobValue *blob = data;
    descriptor_clear(&blob->descriptor);
    g_free((char *)blob->ext);
    g_free((char *)blob->key);
}

StoredRow *stored_row_new(ColumnSet *columns)
{
    RowReader *reader = g_new(RowReader, 1);
    *reader = (RowReader){
        .columns = columns,
        .held = g_ptr_array_new_with_free_func((GDestroyNotify)sqlite3_value_free),
        .blobs = g_array_new(false, false, sizeof(BlobValue)),
        .owners = g_array_new(false, false, sizeof(int64_t)),
    };
    g_array_set_clear_func(reader->blobs, stored_blob_clear);
    return &reader->row;
}

void stored_row_free(StoredRow *row)
{
    RowReader *reader = (RowReader *)row;
    sqlite3_finalize(reader->select);
    g_ptr_array_unref(reader->held);
    g_array_unref(reader->blobs);
    g_array_unref(reader->owners);
    g_free(row->values);
    g_free(reader);
}

static bool prepare(RowReader *reader, GError **error)
{
    const ColumnSet *columns = reader->columns;
    if (reader->select && reader->revision == columns->revision)
        return true;

    g_autoptr(GString) fields = g_string_new("version, first_input, identity");
    for (guint i = 0; i < columns->all->len; i++)
        append_sql(fields, ", v%lld", column_set_at(columns, i)->column.id);
    sqlite3_finalize(reader->select);
    reader->select = query_compile(
        columns->catalog, error, "SELECT %s FROM rowfs_rows_%lld WHERE id = ?2 AND removed IS NULL",
        fields->str, columns->table);
    reader->revision = columns->revision;
    reader->row.values = g_renew(Value, reader->row.values, columns->all->len);
    return reader->select != NULL;
}

static bool read_values(RowReader *reader, int64_t id, GError **error)
{
    const ColumnSet *columns = reader->columns;
    StoredRow *row = &reader->row;
    g_auto(Query) query = query_start_prepared(columns->catalog, reader->select, ARGS(arg_int(id)));
    row->version = 0;
    if (!query_next(&query))
        return query_ok(&query, error);

    *row = (StoredRow){query_int(&query, ROW_VERSION), query_int(&query, FIRST_INPUT),
                       query_int(&query, IDENTITY), row->values};
    for (guint i = 0; i < columns->all->len; i++) {
        sqlite3_value *value =
            sqlite3_value_dup(sqlite3_column_value(reader->select, FIRST_VALUE + (int)i));
        g_ptr_array_add(reader->held, value);
        bool is_list = column_set_at(columns, i)->column.type == COLUMN_BLOB_LIST;
        row->values[i] = is_list ? (Value){VALUE_NULL} : value_from_sql(value);
    }
    return true;
}

static bool read_blobs(RowReader *reader, int64_t id, GError **error)
{
    g_auto(Query) query =
        query_start(reader->columns->catalog,
                    "SELECT " BLOB_FIELDS ", ext, key FROM rowfs_blobs b "
                    "WHERE tab = ?2 AND row = ?3 AND removed IS NULL ORDER BY col, id",
                    ARGS(arg_int(reader->columns->table), arg_int(id)));
    while (query_next(&query)) {
        Blob blob;
        if (!blob_from_query(&query, &blob, error))
            return false;
        BlobValue value = {blob.descriptor, g_strdup(query_text(&query, BLOB_FIELD_COUNT)),
                           g_strdup(query_text(&query, BLOB_FIELD_COUNT + 1))};
        g_array_append_val(reader->blobs, value);
        g_array_append_val(reader->owners, blob.column);
    }
    return query_ok(&query, error);
}

bool stored_row_read(StoredRow *row, int64_t id, GError **error)
{
    RowReader *reader = (RowReader *)row;
    g_ptr_array_set_size(reader->held, 0);
    g_array_set_size(reader->blobs, 0);
    g_array_set_size(reader->owners, 0);
    if (!prepare(reader, error) || !read_values(reader, id, error) ||
        !read_blobs(reader, id, error))
        return false;

    /* Columns are in the order of their ids, as the blobs are. */
    guint next = 0;
    for (guint i = 0; row->version && i < reader->columns->all->len; i++) {
        int64_t column = column_set_at(reader->columns, i)->column.id;
        guint first = next;
        while (next < reader->owners->len && g_array_index(reader->owners, int64_t, next) == column)
            next++;
        row->values[i].blobs =
            next > first ? &g_array_index(reader->blobs, BlobValue, first) : NULL;
        row->values[i].blob_count = next - first;
    }
    return true;
}
