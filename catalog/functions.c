#include "catalog/functions.h"

bool blob_from_sql(Catalog *catalog, sqlite3_context *context, sqlite3_value *handle, Blob *blob)
{
    if (sqlite3_value_type(handle) == SQLITE_NULL)
        return false;

    if (sqlite3_value_type(handle) == SQLITE_BLOB) {
        const void *bytes = sqlite3_value_blob(handle);
        size_t size = (size_t)sqlite3_value_bytes(handle);
        *blob = (Blob){.descriptor = {.length = size, .head = g_bytes_new(bytes, size)}};
        return true;
    }

    int64_t id;
    if (sqlite3_value_type(handle) != SQLITE_TEXT ||
        !blob_parse_handle((const char *)sqlite3_value_text(handle), &id)) {
        sqlite3_result_error(context, "the argument is not a blob of a stored row", -1);
        return false;
    }
    g_autoptr(GError) error = NULL;
    if (!blob_get(catalog, id, blob, &error)) {
        sqlite3_result_error(context, error->message, -1);
        return false;
    }
    return true;
}

static bool get_argument(sqlite3_context *context, sqlite3_value **arguments, Blob *blob)
{
    return blob_from_sql(sqlite3_user_data(context), context, arguments[0], blob);
}

static void sql_size(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob))
        sqlite3_result_int64(context, (int64_t)blob.descriptor.length);
}

static void sql_kind(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob))
        sqlite3_result_text(context, blob_kind(sqlite3_user_data(context), &blob), -1,
                            SQLITE_STATIC);
}

static void sql_uri(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob) && blob.descriptor.object)
        sqlite3_result_text(context, blob.descriptor.object->uri, -1, SQLITE_TRANSIENT);
}

static bool has_range(const Blob *blob)
{
    return blob->descriptor.object && blob->descriptor.codec != CODEC_SQLITE;
}

static void sql_codec(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob) && blob.descriptor.codec != CODEC_NONE)
        sqlite3_result_text(context, codec_name(blob.descriptor.codec), -1, SQLITE_STATIC);
}

static void sql_offset(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob) && has_range(&blob))
        sqlite3_result_int64(context, (int64_t)blob.descriptor.offset);
}

static void sql_length(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    g_auto(Blob) blob = {0};
    if (get_argument(context, arguments, &blob) && has_range(&blob))
        sqlite3_result_int64(context, (int64_t)blob.descriptor.stored);
}

void functions_register(Catalog *catalog, sqlite3 *db)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"blob_size", sql_size},     {"blob_kind", sql_kind},     {"blob_uri", sql_uri},
        {"blob_offset", sql_offset}, {"blob_length", sql_length}, {"blob_codec", sql_codec},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        sqlite3_create_function(db, functions[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                catalog, functions[i].call, NULL, NULL);
}
