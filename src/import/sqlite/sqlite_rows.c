/* sqlite_rows.c - reads a table in batches, and records the key and hashes of each blob. */
#include "import/sqlite/sqlite_rows.h"

#include "catalog/db/query.h"
#include "import/scan/ext.h"
#include "import/scan/ext_hints.h"
#include "read/codec/sqlite_address.h"

/* A batch is read in one transaction and put after it, since putting may block. The writer gets
 * none of its rows until then. */
#define BATCH_TIME (2 * MILLISECOND)
#define BATCH_BYTES (4 * MIB)

/* The query gives the rowid, the key columns and their joint text, and then each column's value.
 * Last, for each blob column, it tells whether the value was left out to be read in parts. */
enum {
    RESULT_ROWID,
    RESULT_KEY
};

typedef struct {
    Scan *scan;
    const SqliteTable *table;
    Object *object;
    int first_value; /* among the query's results */
    ExtHints *hints;
    GByteArray *detail;
    uint8_t *chunk;
    GPtrArray *cursor; /* of sqlite3_value: where the last batch ended */

    /* The batch. */
    GArray *ids;    /* of int64_t */
    GArray *values; /* of Value */
    GArray *blobs;  /* of BlobValue, in the order of their values */
    GStringChunk *texts;
    size_t bytes;
} Rows;

static void rows_clear(Rows *rows)
{
    object_unref(rows->object);
    g_byte_array_unref(rows->detail);
    g_free(rows->chunk);
    ext_hints_free(rows->hints);
    g_ptr_array_unref(rows->cursor);
    g_array_unref(rows->ids);
    g_array_unref(rows->values);
    g_array_unref(rows->blobs);
    g_string_chunk_free(rows->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

static const Column *column_at(const SqliteTable *table, size_t index)
{
    return &g_array_index(table->columns, Column, index);
}

static const KeyColumn *key_at(const SqliteTable *table, size_t index)
{
    return &g_array_index(table->key, KeyColumn, index);
}

static void append_is_large(GString *sql, const SqliteTable *table, const Column *column)
{
    if (table->can_seek)
        append_sql(sql, "typeof(\"%w\") = 'blob' AND length(\"%w\") > %d", column->name,
                   column->name, (int)SQLITE_CHUNK);
    else
        g_string_append(sql, "0");
}

static void append_results(GString *sql, const SqliteTable *table)
{
    g_string_append(sql, table->rowid ? table->rowid : "NULL");
    for (size_t i = 0; i < table->key->len; i++)
        append_sql(sql, ", \"%w\"", key_at(table, i)->name);
    for (size_t i = 0; i < table->key->len && table->joint_key; i++)
        append_sql(sql, "%squote(\"%w\")", i > 0 ? " || ',' || " : ", ", key_at(table, i)->name);

    g_autoptr(GString) flags = g_string_new(NULL);
    for (size_t i = 0; i < table->columns->len; i++) {
        const Column *column = column_at(table, i);
        if (column->type != COLUMN_BLOB) {
            append_sql(sql, ", \"%w\"", column->name);
            continue;
        }
        size_t start = g_string_append(flags, ", ")->len;
        append_is_large(flags, table, column);
        append_sql(sql, ", CASE WHEN %s THEN NULL ELSE \"%w\" END", flags->str + start,
                   column->name);
    }
    g_string_append(sql, flags->str);
}

/* Rows come in stored order, from the start or after the cursor. */
static DatabaseQuery *prepare(Database *database, const SqliteTable *table, bool after_cursor,
                              GError **error)
{
    g_autoptr(GString) names = g_string_new(table->rowid);
    g_autoptr(GString) order = g_string_new(table->rowid);
    g_autoptr(GString) bounds = g_string_new(table->rowid ? "?" : NULL);
    for (size_t i = 0; i < table->key->len && !table->rowid; i++) {
        const KeyColumn *key = key_at(table, i);
        const char *comma = i > 0 ? ", " : "";
        append_sql(names, "%s\"%w\"", comma, key->name);
        append_sql(order, "%s\"%w\" COLLATE \"%w\"", comma, key->name, key->collation);
        append_sql(bounds, "%s? COLLATE \"%w\"", comma, key->collation);
    }

    g_autoptr(GString) sql = g_string_new("SELECT ");
    append_results(sql, table);
    append_sql(sql, " FROM \"%w\"", table->name);
    if (after_cursor)
        append_sql(sql, " WHERE (%s) > (%s)", names->str, bounds->str);
    append_sql(sql, " ORDER BY %s", order->str);
    return database_prepare(database, sql->str, error);
}

static void save_cursor(Rows *rows, DatabaseQuery *query)
{
    int first = rows->table->rowid ? RESULT_ROWID : RESULT_KEY;
    int count = rows->table->rowid ? 1 : (int)rows->table->key->len;
    for (int i = first; i < first + count; i++)
        g_ptr_array_add(rows->cursor, sqlite3_value_dup(sqlite3_column_value(query, i)));
}

static Value read_value(Rows *rows, DatabaseQuery *query, int result)
{
    int type = sqlite3_column_type(query, result);
    if (type == SQLITE_NULL)
        return (Value){};
    if (type == SQLITE_INTEGER)
        return value_integer(sqlite3_column_int64(query, result));
    if (type == SQLITE_FLOAT)
        return value_real(sqlite3_column_double(query, result));

    Value value = {.type = type == SQLITE_TEXT ? VALUE_TEXT : VALUE_BYTES};
    const void *bytes = database_bytes(query, result, &value.size);
    value.bytes = g_string_chunk_insert_len(rows->texts, bytes, (gssize)value.size);
    rows->bytes += value.size;
    return value;
}

static void hash_part(Rows *rows, const uint8_t *bytes, size_t size, BlobValue *blob)
{
    if (blob->descriptor.length == 0)
        blob->ext = ext_from_bytes(bytes, size);
    blob->descriptor.length += size;
    address_add_hashes(rows->detail, bytes, size);
}

static bool hash_in_parts(Rows *rows, DatabaseQuery *query, const Column *column, BlobValue *blob,
                          GError **error)
{
    Database *database = sqlite3_db_handle(query);
    g_autoptr(DatabaseBlob) handle = NULL;
    if (sqlite3_blob_open(database, "main", rows->table->name, column->name,
                          sqlite3_column_int64(query, RESULT_ROWID), 0, &handle) != SQLITE_OK)
        return database_fail(database, error);

    size_t length = sqlite3_blob_bytes(handle);
    for (size_t offset = 0; offset < length; offset += SQLITE_CHUNK) {
        size_t size = MIN(SQLITE_CHUNK, length - offset);
        if (sqlite3_blob_read(handle, rows->chunk, (int)size, (int)offset) != SQLITE_OK)
            return database_fail(database, error);
        hash_part(rows, rows->chunk, size, blob);
    }
    return true;
}

static void add_keys(Rows *rows, DatabaseQuery *query)
{
    const SqliteTable *table = rows->table;
    /* A table with a rowid lets its primary key be null, even in many rows. */
    bool by_rowid = table->key->len == 0;
    for (size_t i = 0; i < table->key->len; i++)
        by_rowid |= sqlite3_column_type(query, RESULT_KEY + (int)i) == SQLITE_NULL;

    if (by_rowid && table->rowid)
        address_add_key(rows->detail, table->rowid, "", query, RESULT_ROWID);
    for (size_t i = 0; i < table->key->len && !by_rowid; i++)
        address_add_key(rows->detail, key_at(table, i)->name, key_at(table, i)->collation, query,
                        RESULT_KEY + (int)i);
}

static bool read_blob(Rows *rows, DatabaseQuery *query, size_t index, bool is_large, GError **error)
{
    const Column *column = column_at(rows->table, index);
    BlobValue blob = {};
    size_t size;
    const uint8_t *bytes = database_bytes(query, rows->first_value + (int)index, &size);
    g_byte_array_set_size(rows->detail, 0);
    hash_part(rows, bytes, size, &blob);
    if (is_large && !hash_in_parts(rows, query, column, &blob, error))
        return false;

    if (blob.descriptor.length > 0) {
        address_add_column(rows->detail, rows->table->name, column->name,
                           is_large ? rows->table->rowid : "");
        add_keys(rows, query);
        blob.descriptor.object = object_ref(rows->object);
        blob.descriptor.codec = CODEC_SQLITE;
        blob.descriptor.detail = g_bytes_new(rows->detail->data, rows->detail->len);
    }
    g_array_append_val(rows->blobs, blob);
    return true;
}

/* In SQLite, a row's file name or MIME type counts for more than its blob's first bytes. */
static void apply_hints(Rows *rows)
{
    size_t width = rows->table->columns->len;
    const Value *values = &g_array_index(rows->values, Value, rows->values->len - width);
    const char *ext = ext_hints_read(rows->hints, values, width);
    if (ext)
        g_array_index(rows->blobs, BlobValue, rows->blobs->len - 1).ext =
            g_string_chunk_insert(rows->texts, ext);
}

static bool read_row(Rows *rows, DatabaseQuery *query, GError **error)
{
    const SqliteTable *table = rows->table;
    guint earlier_blobs = rows->blobs->len;
    int flag = rows->first_value + (int)table->columns->len;
    for (size_t i = 0; i < table->columns->len; i++) {
        int result = rows->first_value + (int)i;
        Value value = {};
        if (column_at(table, i)->type == COLUMN_BLOB) {
            bool is_large = sqlite3_column_int(query, flag++);
            value.blob_count = is_large || sqlite3_column_type(query, result) != SQLITE_NULL;
            if (value.blob_count > 0 && !read_blob(rows, query, i, is_large, error))
                return false;
        } else {
            value = read_value(rows, query, result);
        }
        g_array_append_val(rows->values, value);
    }
    if (rows->blobs->len > earlier_blobs)
        apply_hints(rows);
    if (table->joint_key) {
        Value joint_key = read_value(rows, query, rows->first_value - 1);
        g_array_append_val(rows->values, joint_key);
    }
    int64_t id = sqlite3_column_int64(query, RESULT_ROWID);
    g_array_append_val(rows->ids, id);
    return true;
}

/* Leaves a cursor unless the table has ended. */
static bool read_batch(Rows *rows, DatabaseQuery *query, GError **error)
{
    for (size_t i = 0; i < rows->cursor->len; i++)
        sqlite3_bind_value(query, (int)i + 1, rows->cursor->pdata[i]);
    g_ptr_array_set_size(rows->cursor, 0);

    int status = sqlite3_step(query);
    for (int64_t deadline = g_get_monotonic_time() + BATCH_TIME; status == SQLITE_ROW;) {
        if (!read_row(rows, query, error))
            return false;
        if (rows->bytes + rows->values->len * sizeof(Value) > BATCH_BYTES ||
            g_get_monotonic_time() > deadline) {
            save_cursor(rows, query);
            break;
        }
        status = sqlite3_step(query);
    }
    return sqlite3_reset(query) == SQLITE_OK || database_fail(sqlite3_db_handle(query), error);
}

static bool put_batch(Rows *rows, GError **error)
{
    Value *values = (Value *)rows->values->data;
    for (size_t i = 0, blob = 0; i < rows->values->len; i++)
        if (values[i].blob_count > 0)
            values[i].blobs = &g_array_index(rows->blobs, BlobValue, blob++);

    for (size_t i = 0; i < rows->ids->len; i++) {
        size_t width = rows->values->len / rows->ids->len;
        Row row = {values + i * width, width, .has_id = rows->table->key->len == 0,
                   .id = g_array_index(rows->ids, int64_t, i)};
        if (!scan_put_row(rows->scan, &row, error))
            return false;
    }
    g_array_set_size(rows->ids, 0);
    g_array_set_size(rows->values, 0);
    g_array_set_size(rows->blobs, 0);
    g_string_chunk_clear(rows->texts);
    rows->bytes = 0;
    return true;
}

static void declare_columns(Rows *rows)
{
    const SqliteTable *table = rows->table;
    for (size_t i = 0; i < table->columns->len; i++) {
        const Column *column = column_at(table, i);
        scan_add_column(rows->scan, column);
        ext_hints_add_column(rows->hints, column->name, column->type);
    }
    if (table->joint_key)
        scan_add_column(rows->scan, &(Column){.name = table->joint_key, .type = COLUMN_TEXT});
    if (table->key->len > 0)
        scan_set_key(rows->scan, table->joint_key ? table->joint_key : key_at(table, 0)->name);
}

bool sqlite_put_rows(Scan *scan, Database *database, const SqliteTable *table, GError **error)
{
    g_auto(Rows) rows = {
        .scan = scan,
        .table = table,
        /* With no version, so that a write to one row leaves the descriptors of the others. */
        .object = object_new(&(Object){.uri = scan_object(scan)->uri}),
        .first_value = RESULT_KEY + (int)table->key->len + (table->joint_key != NULL),
        .hints = ext_hints_new(),
        .detail = g_byte_array_new(),
        .chunk = g_malloc(SQLITE_CHUNK),
        .cursor = g_ptr_array_new_with_free_func((GDestroyNotify)sqlite3_value_free),
        .ids = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .values = g_array_new(FALSE, FALSE, sizeof(Value)),
        .blobs = g_array_new(FALSE, FALSE, sizeof(BlobValue)),
        .texts = g_string_chunk_new(64 * KIB),
    };
    g_array_set_clear_func(rows.blobs, blob_value_clear);
    declare_columns(&rows);

    g_autoptr(DatabaseQuery) first = prepare(database, table, false, error);
    g_autoptr(DatabaseQuery) next = first ? prepare(database, table, true, error) : NULL;
    for (DatabaseQuery *query = first; next; query = next) {
        if (!read_batch(&rows, query, error) || !put_batch(&rows, error))
            return false;
        if (rows.cursor->len == 0)
            return true;
    }
    return false;
}
