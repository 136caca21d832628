#include "write/value_handles.h"

#include "base/json.h"
#include "catalog/sql/operand.h"

static char *make_handle(Catalog *catalog, const BlobValue *blob)
{
    Operand operand = {blob->descriptor.object ? OPERAND_REFERENCE : OPERAND_BYTES,
                       true,
                       {.descriptor = descriptor_copy(&blob->descriptor)},
                       g_strdup(blob->ext)};
    return operand_to_handle(catalog, &operand);
}

char *value_to_handles(Catalog *catalog, const Value *value, bool is_list)
{
    if (!is_list)
        return make_handle(catalog, value->blobs);
    GString *json = g_string_new(NULL);
    for (size_t i = 0; i < value->blob_count; i++) {
        const char *key = value->blobs[i].key ? value->blobs[i].key : "";
        g_autofree char *handle = make_handle(catalog, &value->blobs[i]);
        append_json_string(g_string_append_c(json, i ? ',' : '{'), key, strlen(key));
        g_string_append_printf(json, ":\"%s\"", handle);
    }
    return g_string_free(g_string_append_c(json, '}'), false);
}
