#include "sql/presigned.h"

#include "base/error.h"
#include "catalog/db/sql_function.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/operand.h"

enum {
    TABLE,
    BLOB,
    SECONDS,
    TO,
    TYPE,
    MOST_ARGUMENTS
};

static const char *text_at(int count, sqlite3_value **arguments, int index)
{
    return index < count ? (const char *)sqlite3_value_text(arguments[index]) : NULL;
}

/* No URL, and no error, for a null blob. */
static char *presign(Access *access, int count, sqlite3_value **arguments, GError **error)
{
    g_auto(Operand) operand = {};
    if (!operand_from_sql(access->catalog, arguments[BLOB], &operand, error) || !operand.has_value)
        return NULL;
    bool is_whole = sqlite3_value_numeric_type(arguments[SECONDS]) == SQLITE_INTEGER;
    ShareOptions options = {
        .seconds = sqlite3_value_int64(arguments[SECONDS]),
        .table = text_at(count, arguments, TABLE),
        .to = text_at(count, arguments, TO),
        .type = text_at(count, arguments, TYPE),
    };
    if (!is_whole || !options.table) {
        fail(error, ERROR_USAGE,
             "it takes the name of the table, a blob, and a whole number of seconds");
        return NULL;
    }

    if (!access->sharer)
        access->sharer = sharer_new(session_reader(access->session), access->catalog, error);
    if (!access->sharer || !access_settle(access, &operand.blob, error))
        return NULL;
    g_autoptr(GArray) shares = share_array_new();
    Share share = {.blob = operand.blob};
    share.blob.descriptor = descriptor_copy(&operand.blob.descriptor);
    g_array_append_val(shares, share);
    return sharer_share(access->sharer, &options, shares, error)
               ? g_steal_pointer(&g_array_index(shares, Share, 0).url)
               : NULL;
}

static void strict_form(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    g_autoptr(GError) error = NULL;
    sqlite3_result_text(context, presign(sqlite3_user_data(context), count, arguments, &error), -1,
                        g_free);
    if (error)
        function_fail(context, "presigned_url", error);
}

static void try_form(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    Access *access = sqlite3_user_data(context);
    g_autoptr(GError) error = NULL;
    sqlite3_result_text(context, presign(access, count, arguments, &error), -1, g_free);
    if (error && !access->told_of_null)
        g_message("try_presigned_url gives null: %s", error->message);
    access->told_of_null |= error != NULL;
}

void presigned_register(sqlite3 *db, Access *access)
{
    const int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    for (int count = TO; count <= MOST_ARGUMENTS; count++) {
        sqlite3_create_function(db, "presigned_url", count, flags, access, strict_form, NULL, NULL);
        sqlite3_create_function(db, "try_presigned_url", count, flags, access, try_form, NULL,
                                NULL);
    }
}
