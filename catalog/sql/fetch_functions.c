#include "catalog/sql/fetch_functions.h"

#include "catalog/db/handle_tag.h"
#include "catalog/sql/operand.h"

const char *fetch_take_handle(sqlite3_context *context, sqlite3_value *value)
{
    const char *text = operand_text(value);
    if (handle_tag_starts(text))
        return text;
    if (handle_tag_occurs(text)) {
        GString *list = g_string_new(text);
        handle_tag_remove(list);
        sqlite3_result_text(context, g_string_free(list, false), -1, g_free);
    } else {
        sqlite3_result_value(context, value);
    }
    return NULL;
}

static void give_zeros(sqlite3_context *context, int, sqlite3_value **arguments)
{
    const char *handle = fetch_take_handle(context, arguments[0]);
    g_auto(Operand) operand = {};
    g_autoptr(GError) error = NULL;
    if (!handle)
        return;
    if (!operand_from_handle(sqlite3_user_data(context), handle, &operand, &error))
        sqlite3_result_error(context, error->message, -1);
    else if (operand.has_value &&
             sqlite3_result_zeroblob64(context, operand.blob.descriptor.length) != SQLITE_OK)
        sqlite3_result_error(context, "the blob is too large for length(); use blob_size()", -1);
}

static void refuse(sqlite3_context *context, int, sqlite3_value **arguments)
{
    if (fetch_take_handle(context, arguments[0]))
        sqlite3_result_error(context,
                             "that needs a blob's bytes, which are not fetched here; "
                             "store what you need of them in a column with 'rowfs sql'",
                             -1);
}

static void give_back(sqlite3_context *context, int, sqlite3_value **arguments)
{
    sqlite3_result_value(context, arguments[0]);
}

static void tolerate(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    static _Atomic bool has_warned;
    if (handle_tag_starts(operand_text(arguments[0])) && !has_warned) {
        has_warned = true;
        g_message("a folder's query sorts or matches rows by a blob, whose bytes are not fetched "
                  "here, so equal bytes count as different; give 'rowfs folder' a query that uses "
                  "another column");
    }
    give_back(context, count, arguments);
}

void fetch_functions_register(Catalog *catalog, sqlite3 *db)
{
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {FETCH_ZEROS, give_zeros}, {FETCH_REFUSED, refuse},   {FETCH_TOLERATED, tolerate},
        {DECLARE_BLOB, give_back}, {DECLARE_TEXT, give_back}, {DECLARE_MIXED, give_back},
        {DECLARE_LIST, give_back},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        sqlite3_create_function(db, functions[i].name, 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                catalog, functions[i].call, NULL, NULL);
}
