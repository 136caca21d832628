#include "sql/functions.h"

#include "base/error.h"

#include <inttypes.h>

/* A function's first argument: a stored blob, or bytes that the statement has at hand. */
typedef struct {
    const BlobAccess *access;
    Blob blob; /* for bytes at hand, only the length is set */
    bool is_stored;
    const uint8_t *bytes;
    sqlite3_value **rest; /* the other arguments */
    int rest_count;
} Call;

typedef struct {
    const char *name;
    int max_arguments;
    bool (*run)(sqlite3_context *context, const Call *call, GError **error);
} Function;

typedef struct {
    const Function *function;
    BlobAccess access;
} Registration;

/* A missing or null argument leaves `count` as it is. */
static bool get_count(const Call *call, int index, const char *name, uint64_t *count,
                      GError **error)
{
    if (index >= call->rest_count || sqlite3_value_type(call->rest[index]) == SQLITE_NULL)
        return true;
    sqlite3_value *value = call->rest[index];
    if (sqlite3_value_numeric_type(value) != SQLITE_INTEGER || sqlite3_value_int64(value) < 0)
        return fail(error, ERROR_INVALID, "the %s must be an integer, 0 or more", name);
    *count = (uint64_t)sqlite3_value_int64(value);
    return true;
}

static bool read_stored(sqlite3_context *context, const Call *call, uint64_t offset,
                        uint64_t length, GError **error)
{
    int limit = sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1);
    if (length > (uint64_t)limit)
        return fail(error, ERROR_UNSUPPORTED,
                    "%" PRIu64 " bytes are more than the %d of an SQL value; give an offset and a "
                    "length, or use 'rowfs cat'",
                    length, limit);

    BlobReader *reader = call->access->get_reader(call->access->data, error);
    if (!reader)
        return false;
    g_autofree uint8_t *bytes = g_malloc(length);
    BlobRead read = {.blob = &call->blob, .offset = offset, .length = length, .out = bytes};
    if (!blob_reader_read(reader, &read, error))
        return false;
    sqlite3_result_blob64(context, g_steal_pointer(&bytes), length, g_free);
    return true;
}

static bool give_bytes(sqlite3_context *context, const Call *call, GError **error)
{
    uint64_t offset = 0;
    uint64_t length = UINT64_MAX;
    if (!get_count(call, 0, "offset", &offset, error) ||
        !get_count(call, 1, "length", &length, error))
        return false;
    offset = MIN(offset, call->blob.descriptor.length);
    length = MIN(length, call->blob.descriptor.length - offset);

    if (length == 0)
        sqlite3_result_zeroblob(context, 0);
    else if (call->is_stored)
        return read_stored(context, call, offset, length, error);
    else
        sqlite3_result_blob64(context, call->bytes + offset, length, SQLITE_TRANSIENT);
    return true;
}

static bool give_size(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    sqlite3_result_int64(context, (int64_t)call->blob.descriptor.length);
    return true;
}

static bool give_kind(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    sqlite3_result_text(context, blob_kind(call->access->catalog, &call->blob), -1, SQLITE_STATIC);
    return true;
}

static bool give_uri(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    const Object *object = call->blob.descriptor.object;
    if (object)
        sqlite3_result_text(context, object->uri, -1, SQLITE_TRANSIENT);
    return true;
}

static bool has_range(const Descriptor *descriptor)
{
    return descriptor->object && descriptor->codec != CODEC_SQLITE;
}

static bool give_offset(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    if (has_range(&call->blob.descriptor))
        sqlite3_result_int64(context, (int64_t)call->blob.descriptor.offset);
    return true;
}

static bool give_length(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    const Descriptor *descriptor = &call->blob.descriptor;
    sqlite3_result_int64(
        context, (int64_t)(has_range(descriptor) ? descriptor->stored : descriptor->length));
    return true;
}

static bool give_codec(sqlite3_context *context, const Call *call, GError **error G_GNUC_UNUSED)
{
    Codec codec = call->blob.descriptor.codec;
    if (codec != CODEC_NONE)
        sqlite3_result_text(context, codec_name(codec), -1, SQLITE_STATIC);
    return true;
}

static const Function functions[] = {
    {"read_blob", 3, give_bytes},  {"blob_size", 1, give_size},     {"blob_kind", 1, give_kind},
    {"blob_uri", 1, give_uri},     {"blob_offset", 1, give_offset}, {"blob_length", 1, give_length},
    {"blob_codec", 1, give_codec},
};

static bool resolve(Call *call, sqlite3_value *value, GError **error)
{
    if (sqlite3_value_type(value) == SQLITE_BLOB) {
        call->bytes = sqlite3_value_blob(value);
        call->blob.descriptor.length = (uint64_t)sqlite3_value_bytes(value);
        return true;
    }

    const char *text = (const char *)sqlite3_value_text(value);
    int64_t id = 0;
    if (!text || !blob_parse_handle(text, &id))
        return fail(error, ERROR_INVALID, "'%.40s' is not the value of a blob column",
                    text ? text : "");
    call->is_stored = true;
    return blob_get(call->access->catalog, id, &call->blob, error);
}

/* A result that no function sets is null. */
static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
        return;
    const Registration *registration = sqlite3_user_data(context);
    const Function *function = registration->function;
    Call call = {.access = &registration->access, .rest = arguments + 1, .rest_count = count - 1};

    g_autoptr(GError) error = NULL;
    if (!resolve(&call, arguments[0], &error) || !function->run(context, &call, &error)) {
        g_prefix_error(&error, "%s: ", function->name);
        sqlite3_result_error(context, error->message, -1);
    }
    blob_clear(&call.blob);
}

int sql_register_functions(sqlite3 *db, const BlobAccess *access)
{
    /* A blob never changes. Only the user's own SQL may fetch one: no view or trigger in a file. */
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    for (const Function *function = functions; function < functions + G_N_ELEMENTS(functions);
         function++) {
        for (int count = 1; count <= function->max_arguments; count++) {
            Registration *registration = g_new(Registration, 1);
            *registration = (Registration){function, *access};
            int status = sqlite3_create_function_v2(db, function->name, count, flags, registration,
                                                    dispatch, NULL, NULL, g_free);
            if (status != SQLITE_OK)
                return status;
        }
    }
    return SQLITE_OK;
}
