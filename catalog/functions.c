#include "catalog/functions.h"

#include "base/error.h"
#include "catalog/connection.h"

#include <string.h>

#define LOAN_PREFIX "lent:"

void functions_lend(Catalog *catalog, const Descriptor *descriptor, GString *handle)
{
    g_ptr_array_add(catalog->loans, (void *)descriptor);
    g_string_printf(handle, LOAN_PREFIX BLOB_HANDLE_PREFIX "%u", catalog->loans->len);
}

void functions_end_loans(Catalog *catalog)
{
    g_ptr_array_set_size(catalog->loans, 0);
}

static bool find_blob(Catalog *catalog, sqlite3_value *argument, Blob *blob, GError **error)
{
    if (sqlite3_value_type(argument) == SQLITE_BLOB) {
        const void *bytes = sqlite3_value_blob(argument);
        size_t size = (size_t)sqlite3_value_bytes(argument);
        *blob = (Blob){.descriptor = {.length = size, .head = g_bytes_new(bytes, size)}};
        return true;
    }
    const char *text = (const char *)sqlite3_value_text(argument);
    int64_t id;
    if (blob_parse_handle(text, &id))
        return blob_get(catalog, id, blob, error);
    if (text && g_str_has_prefix(text, LOAN_PREFIX) &&
        blob_parse_handle(text + strlen(LOAN_PREFIX), &id) && id <= catalog->loans->len) {
        *blob = (Blob){.descriptor = descriptor_copy(catalog->loans->pdata[id - 1])};
        return true;
    }
    return fail(error, ERROR_INVALID, "'%.60s' is not the value of a blob column",
                text ? text : "");
}

bool blob_from_sql(Catalog *catalog, const char *function, sqlite3_context *context,
                   sqlite3_value *argument, Blob *blob)
{
    if (sqlite3_value_type(argument) == SQLITE_NULL)
        return false;
    g_autoptr(GError) error = NULL;
    if (find_blob(catalog, argument, blob, &error))
        return true;
    g_prefix_error(&error, "%s: ", function);
    sqlite3_result_error(context, error->message, -1);
    return false;
}

typedef enum {
    ASK_SIZE,
    ASK_KIND,
    ASK_URI,
    ASK_OFFSET,
    ASK_LENGTH,
    ASK_CODEC,
} Question;

static const char *const names[] = {
    [ASK_SIZE] = "blob_size",     [ASK_KIND] = "blob_kind",     [ASK_URI] = "blob_uri",
    [ASK_OFFSET] = "blob_offset", [ASK_LENGTH] = "blob_length", [ASK_CODEC] = "blob_codec",
};

typedef struct {
    Catalog *catalog;
    Question question;
} Function;

/* What does not apply to the blob is null. */
static void answer(sqlite3_context *context, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    const Function *function = sqlite3_user_data(context);
    Question question = function->question;
    g_auto(Blob) blob = {0};
    if (!blob_from_sql(function->catalog, names[question], context, arguments[0], &blob))
        return;

    const Descriptor *value = &blob.descriptor;
    bool has_range = value->object && value->codec != CODEC_SQLITE;
    if (question == ASK_SIZE)
        sqlite3_result_int64(context, (int64_t)value->length);
    else if (question == ASK_KIND)
        sqlite3_result_text(context, blob_kind(function->catalog, &blob), -1, SQLITE_STATIC);
    else if (question == ASK_URI && value->object)
        sqlite3_result_text(context, value->object->uri, -1, SQLITE_TRANSIENT);
    else if (question == ASK_OFFSET && has_range)
        sqlite3_result_int64(context, (int64_t)value->offset);
    else if (question == ASK_LENGTH && has_range)
        sqlite3_result_int64(context, (int64_t)value->stored);
    else if (question == ASK_CODEC && value->codec != CODEC_NONE)
        sqlite3_result_text(context, codec_name(value->codec), -1, SQLITE_STATIC);
}

void functions_register(Catalog *catalog, sqlite3 *db)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Function function = {catalog, (Question)i};
        sqlite3_create_function_v2(db, names[i], 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                   g_memdup2(&function, sizeof function), answer, NULL, NULL,
                                   g_free);
    }
}
