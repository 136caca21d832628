/* info_file.c - the report of `rowfs info` on one file. */
#include "catalog/provenance/object_info.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/user_sql.h"
#include "cli/commands/info.h"
#include "sql/rows.h"

/* The report's fields. The values borrow from the blob, its owner and the row's statement. */
typedef struct {
    GPtrArray *names;
    GArray *values;
} Record;

static void record_clear(Record *record)
{
    g_ptr_array_unref(record->names);
    g_array_unref(record->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Record, record_clear)

static void add(Record *record, const char *name, Value value)
{
    g_ptr_array_add(record->names, g_strdup(name));
    g_array_append_val(record->values, value);
}

static Value number_if(bool exists, uint64_t number)
{
    return exists ? value_integer((int64_t)number) : (Value){.type = VALUE_NULL};
}

static void add_blob_fields(Record *record, Catalog *catalog, const BlobOwner *owner,
                            const Blob *blob)
{
    add(record, "table", text_or_null(owner->table));
    add(record, "_rowid", number_if(owner->table, (uint64_t)owner->row));
    add(record, "column", text_or_null(owner->column));
    add(record, "key", text_or_null(owner->key));

    const Descriptor *descriptor = &blob->descriptor;
    const Object *object = descriptor->object;
    bool has_range = descriptor_has_range(descriptor);
    add(record, "size", value_integer((int64_t)descriptor->length));
    add(record, "kind", text_or_null(blob_kind(catalog, blob)));
    add(record, "uri", text_or_null(object ? object->uri : NULL));
    add(record, "etag", text_or_null(object ? object->etag : NULL));
    add(record, "offset", number_if(has_range, descriptor->offset));
    add(record, "length", number_if(has_range, descriptor->stored));
    add(record, "codec",
        text_or_null(descriptor->codec == CODEC_NONE ? NULL : codec_name(descriptor->codec)));
}

static Rows *select_row(Access *access, const BlobOwner *owner, GError **error)
{
    char *text = sqlite3_mprintf("SELECT * FROM \"%w\" WHERE _rowid = %lld", owner->table,
                                 (long long)owner->row);
    sqlite3_stmt *statement;
    const char *tail;
    bool prepared = user_sql_prepare(access->catalog, catalog_db(access->catalog), text, &statement,
                                     &tail, error);
    sqlite3_free(text);
    return prepared ? rows_new(statement, access, SHOW_DESCRIPTOR, error) : NULL;
}

static bool add_row(Record *record, Rows *rows, GError **error)
{
    const Value *row = NULL;
    if (!rows_next(rows, &row, error))
        return false;
    for (size_t i = 0; row && i < rows_column_count(rows); i++) {
        g_autofree char *name = g_strconcat("row.", rows_columns(rows)[i], NULL);
        if (!g_str_equal(name, "row._rowid"))
            add(record, name, row[i]);
    }
    return true;
}

bool print_file_info(Catalog *catalog, const Entry *file, OutputFormat format, GError **error)
{
    g_auto(Blob) blob = {};
    g_auto(BlobOwner) owner = {};
    if (!blob_get(catalog, file->blob, &blob, error) ||
        !blob_owner(catalog, file->blob, &owner, error))
        return false;

    g_auto(Record) record = {g_ptr_array_new_with_free_func(g_free),
                             g_array_new(false, false, sizeof(Value))};
    add_blob_fields(&record, catalog, &owner, &blob);
    Access access = {.catalog = catalog};
    g_autoptr(Rows) rows = owner.table ? select_row(&access, &owner, error) : NULL;
    if (owner.table && (!rows || !add_row(&record, rows, error)))
        return false;
    return print_record(format, (const char *const *)record.names->pdata,
                        (const Value *)record.values->data, record.values->len, error);
}
