#include "sql/read_blob.h"

#include "base/error.h"
#include "catalog/functions.h"

#include <inttypes.h>

#define MAX_ARGUMENTS 3

/* A missing or null argument leaves `count` as it is. */
static bool get_count(sqlite3_value *value, const char *name, uint64_t *count, GError **error)
{
    if (!value || sqlite3_value_type(value) == SQLITE_NULL)
        return true;
    if (sqlite3_value_numeric_type(value) != SQLITE_INTEGER || sqlite3_value_int64(value) < 0)
        return fail(error, ERROR_INVALID, "the %s must be an integer, 0 or more", name);
    *count = (uint64_t)sqlite3_value_int64(value);
    return true;
}

static bool give_bytes(sqlite3_context *context, const Blob *blob, uint64_t offset, uint64_t length,
                       GError **error)
{
    offset = MIN(offset, blob->descriptor.length);
    length = MIN(length, blob->descriptor.length - offset);
    if (length == 0) {
        sqlite3_result_zeroblob(context, 0);
        return true;
    }
    int limit = sqlite3_limit(sqlite3_context_db_handle(context), SQLITE_LIMIT_LENGTH, -1);
    if (length > (uint64_t)limit)
        return fail(error, ERROR_UNSUPPORTED,
                    "%" PRIu64 " bytes are more than the %d of an SQL value; give an offset and a "
                    "length, or use 'rowfs cat'",
                    length, limit);

    const BlobAccess *access = sqlite3_user_data(context);
    BlobReader *reader = access->get_reader(access->data, error);
    if (!reader)
        return false;
    g_autofree uint8_t *bytes = g_malloc(length);
    BlobRead read = {.blob = blob, .offset = offset, .length = length, .out = bytes};
    if (!blob_reader_read(reader, &read, error))
        return false;
    sqlite3_result_blob64(context, g_steal_pointer(&bytes), length, g_free);
    return true;
}

static void read_blob(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const BlobAccess *access = sqlite3_user_data(context);
    g_auto(Blob) blob = {0};
    if (!blob_from_sql(access->catalog, "read_blob", context, arguments[0], &blob))
        return;

    uint64_t offset = 0;
    uint64_t length = UINT64_MAX;
    g_autoptr(GError) error = NULL;
    if (!get_count(count > 1 ? arguments[1] : NULL, "offset", &offset, &error) ||
        !get_count(count > 2 ? arguments[2] : NULL, "length", &length, &error) ||
        !give_bytes(context, &blob, offset, length, &error)) {
        g_prefix_error(&error, "read_blob: ");
        sqlite3_result_error(context, error->message, -1);
    }
}

int read_blob_register(sqlite3 *db, const BlobAccess *access)
{
    /* A blob never changes. Only the user's own SQL may fetch one: no view or trigger in a file. */
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    int status = SQLITE_OK;
    for (int count = 1; count <= MAX_ARGUMENTS && status == SQLITE_OK; count++)
        status = sqlite3_create_function_v2(db, "read_blob", count, flags,
                                            g_memdup2(access, sizeof *access), read_blob, NULL,
                                            NULL, g_free);
    return status;
}
