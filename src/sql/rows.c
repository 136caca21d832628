#include "sql/rows.h"

#include "base/json.h"
#include "base/number.h"
#include "catalog/db/handle_tag.h"
#include "catalog/sql/operand.h"
#include "catalog/sql/user_sql.h"

struct Rows {
    sqlite3_stmt *statement;
    Access *access;
    BlobDisplay display;
    size_t count;
    GStrv columns;
    uint32_t *widths;
    Value *row;
    GPtrArray *shown; /* of GBytes, that the row borrows */
    GPtrArray *lists; /* of GArray of BlobValue, likewise */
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
                   g_new0(uint32_t, count),
                   g_new(Value, count),
                   g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                   g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    for (size_t i = 0; i < count; i++) {
        rows->columns[i] = g_strdup(sqlite3_column_name(statement, (int)i));
        if (!user_sql_vector_width(access->catalog, statement, (int)i, &rows->widths[i], error))
            return NULL;
    }
    return g_steal_pointer(&rows);
}

void rows_free(Rows *rows)
{
    sqlite3_finalize(rows->statement);
    g_strfreev(rows->columns);
    g_ptr_array_unref(rows->shown);
    g_ptr_array_unref(rows->lists);
    g_free(rows->widths);
    g_free(rows->row);
    g_free(rows);
}

static void forget_row(Rows *rows)
{
    g_ptr_array_set_size(rows->shown, 0);
    g_ptr_array_set_size(rows->lists, 0);
}

void rows_rewind(Rows *rows)
{
    sqlite3_reset(rows->statement);
    sqlite3_clear_bindings(rows->statement);
    forget_row(rows);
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
    return rows->widths[column];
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

static GBytes *take_text(GString *text)
{
    handle_tag_remove(text);
    return g_string_free_to_bytes(text);
}

/* Text is fetched wherever that can be done, since it is no blob to the user. */
static bool shows_content(const Rows *rows, const char *handle)
{
    return rows->display >= SHOW_CONTENT || (handle_tag_is_text(handle) && rows->access->session);
}

static GBytes *show_one(const Rows *rows, const char *handle, GError **error)
{
    if (shows_content(rows, handle))
        return access_read(rows->access, handle, error);
    return rows->display == SHOW_HANDLE ? take_text(g_string_new(handle))
                                        : describe(rows->access->catalog, handle, error);
}

/* The list's JSON, with each handle replaced. */
static GBytes *show_list(const Rows *rows, const char *text, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *opening = g_strconcat("\"", handle_tag(), NULL);
    for (const char *at, *end; (at = strstr(text, opening)) && (end = strchr(at + 1, '"'));
         text = end + 1) {
        g_autofree char *handle = g_strndup(at + 1, end - at - 1);
        g_autoptr(GBytes) shown = show_one(rows, handle, error);
        if (*error)
            return NULL;
        size_t size = 0;
        const char *bytes = shown ? g_bytes_get_data(shown, &size) : NULL;
        g_autofree char *encoded =
            shows_content(rows, handle) ? g_base64_encode((const guchar *)bytes, size) : NULL;
        g_string_append_len(out, text, at - text);
        if (shown)
            append_json_string(out, encoded ? encoded : bytes, encoded ? strlen(encoded) : size);
        else
            g_string_append(out, "null");
    }
    g_string_append(out, text);
    return take_text(g_steal_pointer(&out));
}

/* A list as a column holds it, which is an object of handles. NULL for other JSON. */
static json_t *load_list(const char *text)
{
    g_autoptr(json_t) list = json_loads(text, JSON_ALLOW_NUL, NULL);
    for (void *each = json_object_iter(list); each; each = json_object_iter_next(list, each))
        if (!handle_tag_starts(json_string_value(json_object_iter_value(each))))
            return NULL;
    return json_object_size(list) > 0 ? g_steal_pointer(&list) : NULL;
}

static bool fetch_list(Rows *rows, json_t *list, Value *value, GError **error)
{
    GArray *blobs = g_array_new(false, false, sizeof(BlobValue));
    g_array_set_clear_func(blobs, blob_value_clear);
    g_ptr_array_add(rows->lists, blobs);
    for (void *each = json_object_iter(list); each; each = json_object_iter_next(list, each)) {
        GBytes *bytes =
            access_read(rows->access, json_string_value(json_object_iter_value(each)), error);
        if (*error)
            return false;
        if (!bytes)
            continue;
        char *key = g_strdup(json_object_iter_key(each));
        g_ptr_array_add(rows->shown, g_bytes_new_take(key, strlen(key)));
        BlobValue blob = {{g_bytes_get_size(bytes), bytes}, .key = key};
        g_array_append_val(blobs, blob);
    }
    *value = value_blobs((const BlobValue *)blobs->data, blobs->len);
    return true;
}

/* `error` is not NULL. */
static bool show_tagged(Rows *rows, const char *text, Value *value, GError **error)
{
    bool is_single = handle_tag_starts(text);
    g_autoptr(json_t) list = !is_single && rows->display == SHOW_LISTS ? load_list(text) : NULL;
    if (list)
        return fetch_list(rows, list, value, error);
    GBytes *shown = (is_single ? show_one : show_list)(rows, text, error);
    *value = (Value){VALUE_NULL};
    if (shown) {
        g_ptr_array_add(rows->shown, shown);
        bool is_bytes = is_single && rows->display >= SHOW_CONTENT && !handle_tag_is_text(text);
        value->type = is_bytes ? VALUE_BYTES : VALUE_TEXT;
        value->bytes = g_bytes_get_size(shown) ? g_bytes_get_data(shown, &value->size) : "";
    }
    return !*error;
}

static bool show(Rows *rows, size_t column, GError **error)
{
    Value *value = &rows->row[column];
    value->bytes = sqlite3_column_text(rows->statement, (int)column);
    GError *failure = NULL;
    if (!handle_tag_occurs(value->bytes) || show_tagged(rows, value->bytes, value, &failure))
        return true;
    g_propagate_error(error, failure);
    return false;
}

bool rows_next(Rows *rows, const Value **row, GError **error)
{
    forget_row(rows);
    int status = sqlite3_step(rows->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(sqlite3_db_handle(rows->statement)));

    for (size_t i = 0; status == SQLITE_ROW && i < rows->count; i++) {
        rows->row[i] = value_from_sql(sqlite3_column_value(rows->statement, (int)i));
        if (rows->row[i].type == VALUE_TEXT && !show(rows, i, error)) {
            g_prefix_error(error, "%s: ", rows->columns[i]);
            return false;
        }
    }
    *row = status == SQLITE_ROW ? rows->row : NULL;
    return true;
}
