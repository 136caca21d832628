#include "catalog/sql/operand.h"

#include "catalog/db/connection.h"
#include "catalog/db/query.h"

#include <string.h>

#define LOAN_PREFIX "lent:"

void operand_clear(Operand *operand)
{
    blob_clear(&operand->blob);
    g_clear_pointer(&operand->ext, g_free);
}

GArray *operand_array_new(void)
{
    GArray *operands = g_array_new(false, true, sizeof(Operand));
    g_array_set_clear_func(operands, (GDestroyNotify)operand_clear);
    return operands;
}

char *operand_lend(Catalog *catalog, Operand *operand)
{
    if (!catalog->loans)
        catalog->loans = operand_array_new();
    g_array_append_val(catalog->loans, *operand);
    *operand = (Operand){};
    return g_strdup_printf(LOAN_PREFIX BLOB_HANDLE_PREFIX "%u", catalog->loans->len);
}

void operand_end_loans(Catalog *catalog)
{
    g_clear_pointer(&catalog->loans, g_array_unref);
}

static const Operand *find_loan(Catalog *catalog, const char *text)
{
    int64_t number;
    if (!g_str_has_prefix(text, LOAN_PREFIX) ||
        !blob_parse_handle(text + strlen(LOAN_PREFIX), &number) || !catalog->loans ||
        number > catalog->loans->len)
        return NULL;
    return &g_array_index(catalog->loans, Operand, number - 1);
}

bool operand_is_lent(Catalog *catalog, const char *text)
{
    return find_loan(catalog, text) != NULL;
}

bool operand_from_handle(Catalog *catalog, const char *handle, Operand *operand, GError **error)
{
    int64_t id;
    if (blob_parse_handle(handle, &id)) {
        Blob blob;
        if (!blob_get(catalog, id, &blob, error))
            return false;
        *operand = (Operand){FROM_STORED, true, blob};
        return true;
    }
    const Operand *loan = find_loan(catalog, handle);
    if (!loan)
        return fail(error, ERROR_INVALID,
                    "'%.60s' is not the value of a blob column; for text as bytes, write "
                    "CAST(... AS BLOB)",
                    handle);
    *operand = *loan;
    operand->blob.descriptor = descriptor_copy(&loan->blob.descriptor);
    operand->ext = g_strdup(loan->ext);
    return true;
}

bool operand_from_sql(Catalog *catalog, sqlite3_value *value, Operand *operand, GError **error)
{
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        *operand = (Operand){FROM_NULL};
        return true;
    }
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return operand_from_handle(catalog, (const char *)sqlite3_value_text(value), operand,
                                   error);

    const void *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    *operand = (Operand){FROM_BYTES, true, {.descriptor = {size, g_bytes_new(bytes, size)}}};
    return true;
}

bool operand_complete(Catalog *catalog, Operand *operand, GError **error)
{
    if (operand->origin != FROM_STORED)
        return true;
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT coalesce((SELECT ext FROM rowfs_shapes WHERE tab = b.tab AND " LIVE
                    "), ext), col, row FROM rowfs_blobs b WHERE id = ?2",
                    ARGS(arg_int(operand->blob.id)));
    if (!query_next(&query))
        return query_ok(&query, error);
    operand->ext = g_strdup(query_text(&query, 0));
    operand->target = (ViewTarget){query_int(&query, 1), query_int(&query, 2)};

    bool is_view;
    if (!view_forward(catalog, &operand->target, &is_view, error))
        return false;
    operand->origin = is_view ? FROM_VIEW : FROM_STORED;
    return true;
}
