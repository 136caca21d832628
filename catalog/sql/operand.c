#include "catalog/sql/operand.h"

#include "catalog/db/connection.h"
#include "catalog/db/handle_tag.h"
#include "catalog/db/query.h"

void operand_clear(Operand *operand)
{
    blob_clear(&operand->blob);
    g_clear_pointer(&operand->ext, g_free);
}

static GArray *operand_array_new(void)
{
    GArray *operands = g_array_new(false, true, sizeof(Operand));
    g_array_set_clear_func(operands, (GDestroyNotify)operand_clear);
    return operands;
}

char *operand_to_handle(Catalog *catalog, Operand *operand)
{
    if (!catalog->operands)
        catalog->operands = operand_array_new();
    g_array_append_val(catalog->operands, *operand);
    *operand = (Operand){};
    return g_strdup_printf("%s" TAGGED_TEMPORARY "%u", handle_tag(), catalog->operands->len);
}

void operand_forget_handles(Catalog *catalog)
{
    g_clear_pointer(&catalog->operands, g_array_unref);
}

void operand_accept_stored_handles(Catalog *catalog)
{
    catalog->accepts_stored_handles = true;
}

bool operand_from_handle(Catalog *catalog, const char *handle, Operand *operand, GError **error)
{
    int64_t number;
    if (handle_tag_parse_id(handle, &number) ||
        (catalog->accepts_stored_handles && blob_parse_handle(handle, &number))) {
        Blob blob;
        if (!blob_get(catalog, number, &blob, error))
            return false;
        *operand = (Operand){OPERAND_STORED, true, blob};
        return true;
    }
    if (!handle_tag_parse(handle, TAGGED_TEMPORARY, &number) || !catalog->operands ||
        number > catalog->operands->len) {
        g_autoptr(GString) text = g_string_new(handle);
        handle_tag_remove(text);
        return fail(error, ERROR_INVALID,
                    "'%.60s' is not the value of a blob column; for text as bytes, write "
                    "CAST(... AS BLOB)",
                    text->str);
    }
    const Operand *kept = &g_array_index(catalog->operands, Operand, number - 1);
    *operand = *kept;
    operand->blob.descriptor = descriptor_copy(&kept->blob.descriptor);
    operand->ext = g_strdup(kept->ext);
    return true;
}

bool operand_from_sql(Catalog *catalog, sqlite3_value *value, Operand *operand, GError **error)
{
    if (sqlite3_value_type(value) == SQLITE_NULL) {
        *operand = (Operand){OPERAND_NULL};
        return true;
    }
    if (sqlite3_value_type(value) != SQLITE_BLOB)
        return operand_from_handle(catalog, (const char *)sqlite3_value_text(value), operand,
                                   error);

    const void *bytes = sqlite3_value_blob(value);
    size_t size = (size_t)sqlite3_value_bytes(value);
    *operand = (Operand){OPERAND_BYTES, true, {.descriptor = {size, g_bytes_new(bytes, size)}}};
    return true;
}

bool operand_complete(Catalog *catalog, Operand *operand, GError **error)
{
    if (operand->kind != OPERAND_STORED)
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
    operand->kind = is_view ? OPERAND_VIEW : OPERAND_STORED;
    return true;
}
