#include "sql/rows.h"

#include "base/json.h"
#include "base/number.h"
#include "catalog/sql/operand.h"
#include "catalog/sql/unveil.h"
#include "catalog/sql/user_sql.h"

struct Rows {
    sqlite3_stmt *statement;
    Access *access;
    BlobDisplay display;
    size_t count;
    GStrv columns;
    Output *outputs;
    Value *row;
    GPtrArray *shown; /* of GBytes, that the row borrows */
};

Rows *rows_new(sqlite3_stmt *statement, Access *access, BlobDisplay display, GError **error)
{
    size_t count = (size_t)sqlite3_column_count(statement);
    g_autoptr(Rows) rows = g_new(Rows, 1);
    *rows = (Rows){statement,
                   access,
                   display,
                   count,
                   g_new0(char *, count + 1),
                   g_new0(Output, count),
                   g_new(Value, count),
                   g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    for (size_t i = 0; i < count; i++) {
        rows->columns[i] = unveil_column_name(statement, (int)i);
        if (!user_sql_output(access->catalog, statement, (int)i, &rows->outputs[i], error))
            return NULL;
    }
    return g_steal_pointer(&rows);
}

void rows_free(Rows *rows)
{
    sqlite3_finalize(rows->statement);
    g_strfreev(rows->columns);
    g_ptr_array_unref(rows->shown);
    g_free(rows->outputs);
    g_free(rows->row);
    g_free(rows);
}

void rows_rewind(Rows *rows)
{
    sqlite3_reset(rows->statement);
    sqlite3_clear_bindings(rows->statement);
    g_ptr_array_set_size(rows->shown, 0);
}

sqlite3_stmt *rows_statement(Rows *rows)
{
    return rows->statement;
}

size_t rows_column_count(const Rows *rows)
{
    return rows->count;
}

const char *const *rows_columns(const Rows *rows)
{
    return (const char *const *)rows->columns;
}

uint32_t rows_vector_width(const Rows *rows, size_t column)
{
    return rows->outputs[column].width;
}

/* "reference, 1024 bytes at 512 of s3://bucket/a.tar". NULL, and no error, for a view of no value.
 */
static GBytes *describe(Catalog *catalog, const char *handle, GError **error)
{
    g_auto(Operand) operand = {};
    if (!operand_from_handle(catalog, handle, &operand, error) || !operand.has_value)
        return NULL;
    const Descriptor *value = &operand.blob.descriptor;
    GString *text = g_string_new(blob_kind(catalog, &operand.blob));
    append_integer(g_string_append(text, ", "), (int64_t)value->length);
    g_string_append(text, " bytes");
    if (value->codec != CODEC_NONE)
        g_string_append(g_string_append(text, " as "), codec_name(value->codec));
    if (descriptor_has_range(value))
        append_integer(g_string_append(text, " at "), (int64_t)value->offset);
    if (value->object)
        g_string_append(g_string_append(text, " of "), value->object->uri);
    return g_string_free_to_bytes(text);
}

static GBytes *show_one(const Rows *rows, const char *handle, GError **error)
{
    return rows->display == SHOW_CONTENT ? access_read(rows->access, handle, error)
                                         : describe(rows->access->catalog, handle, error);
}

/* The list's JSON, with each handle replaced. */
static GBytes *show_list(const Rows *rows, const char *text, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(json_t) list = json_loads(valid, 0, NULL);
    for (void *each = json_object_iter(list); each; each = json_object_iter_next(list, each)) {
        const char *handle = json_string_value(json_object_iter_value(each));
        g_autoptr(GBytes) shown = show_one(rows, handle ? handle : "", error);
        if (!shown)
            return NULL;
        size_t size;
        const void *bytes = g_bytes_get_data(shown, &size);
        g_autofree char *string = rows->display == SHOW_CONTENT
                                      ? g_base64_encode(bytes, size)
                                      : g_utf8_make_valid(bytes, (gssize)size);
        json_object_iter_set_new(list, each, json_string(string));
    }
    char *shown = list ? json_dumps(list, JSON_COMPACT) : g_strdup(text);
    return g_bytes_new_take(shown, strlen(shown));
}

static bool show(Rows *rows, size_t column, GError **error)
{
    Output output = rows->outputs[column];
    Value *value = &rows->row[column];
    if (rows->display == SHOW_HANDLE || value->type != VALUE_TEXT ||
        (!output.is_computed && output.type < COLUMN_BLOB))
        return true;
    const char *text = (const char *)sqlite3_column_text(rows->statement, (int)column);
    value->bytes = text;
    bool is_list = output.type == COLUMN_BLOB_LIST;
    if (!is_list && !blob_parse_handle(text, &(int64_t){}) &&
        !operand_is_lent(rows->access->catalog, text))
        return true;

    g_autoptr(GError) failure = NULL;
    GBytes *shown = (is_list ? show_list : show_one)(rows, text, &failure);
    if (failure) {
        g_propagate_prefixed_error(error, g_steal_pointer(&failure), "%s: ", rows->columns[column]);
        return false;
    }
    *value = (Value){VALUE_NULL};
    if (shown) {
        g_ptr_array_add(rows->shown, shown);
        value->type = rows->display == SHOW_CONTENT && !is_list ? VALUE_BYTES : VALUE_TEXT;
        value->bytes = g_bytes_get_size(shown) ? g_bytes_get_data(shown, &value->size) : "";
    }
    return true;
}

bool rows_next(Rows *rows, const Value **row, GError **error)
{
    g_ptr_array_set_size(rows->shown, 0);
    int status = sqlite3_step(rows->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(sqlite3_db_handle(rows->statement)));

    for (size_t i = 0; status == SQLITE_ROW && i < rows->count; i++) {
        rows->row[i] = value_from_sql(sqlite3_column_value(rows->statement, (int)i));
        if (!show(rows, i, error))
            return false;
    }
    *row = status == SQLITE_ROW ? rows->row : NULL;
    return true;
}
